//! Decoding, and detection of a file's format from its first bytes.

use std::io::{self, Read};

use serde::de::IgnoredAny;

/// How much of a file is used to detect its format.
const HEAD_BYTES: u64 = 1 << 20;

/// `input` as UTF-8 with no byte-order mark. Invalid UTF-8 passes through, for parsers to reject.
pub fn decode_utf8(input: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

pub fn read_head(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    input.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

/// All of `input`, or `None` if it is longer than `limit` bytes.
pub fn read_limited(input: impl Read, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let length = input.take(limit + 1).read_to_end(&mut bytes)?;
    Ok((length as u64 <= limit).then_some(bytes))
}

pub fn is_json(head: &[u8]) -> bool {
    matches!(head.trim_ascii_start().first(), Some(b'{' | b'['))
}

/// The number of a first line that is a comment or a Markdown fence, if a JSON document follows it.
pub fn find_text_before_json(head: &[u8]) -> Option<u64> {
    let mut lines = split_lines(head);
    let ((number, first), (_, second)) = (lines.next()?, lines.next()?);
    let is_markup =
        ["```", "//", "/*", "#"].iter().any(|start| first.starts_with(start.as_bytes()));
    (is_markup && is_json(second) && !is_json_lines(head)).then_some(number)
}

/// Whether one of the first two lines is a complete object. The other may be damaged.
pub fn is_json_lines(head: &[u8]) -> bool {
    let mut lines = split_lines(head).map(|(_, line)| line);
    let is_object =
        |line: &[u8]| line.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(line).is_ok();
    let (Some(first), Some(second)) = (lines.next(), lines.next()) else { return false };
    is_object(first) || !first.ends_with(b"[") && !first.starts_with(b"[") && is_object(second)
}

/// The trimmed lines that are not empty, with their numbers from 1.
pub fn split_lines(bytes: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    let lines = bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    (1..).zip(lines).filter(|(_, line)| !line.is_empty())
}
