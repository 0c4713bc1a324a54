//! JSON Lines on all cores, in memory that does not grow with the file.
//!
//! ```
//! use crash_server::import::lines::{Chunk, LinesError, map_chunks};
//!
//! let file = "\u{feff}{}\r\n\r\n[]\r\n".as_bytes();
//! let mut numbers = Vec::new();
//! let map = |chunk: &Chunk| chunk.lines().map(|line| line.number).collect::<Vec<_>>();
//! map_chunks(file, 1024, map, |batch| Ok::<_, LinesError>(numbers.extend(batch)))?;
//! assert_eq!(numbers, [1, 3]);
//! # Ok::<(), LinesError>(())
//! ```

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::mpsc;

use memchr::{memchr_iter, memrchr};

const CHUNK_BYTES: usize = 256 * 1024;
const CHUNKS_AHEAD_PER_THREAD: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum LinesError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("line {line} is longer than the limit of {limit} bytes")]
    TooLong { line: u64, limit: usize },
}

/// A line that is not empty, without the white space around it.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    /// Counted from 1, empty lines included.
    pub number: u64,
    pub bytes: &'a [u8],
}

/// Whole lines that follow each other.
pub struct Chunk {
    first_line: u64,
    bytes: Vec<u8>,
}

impl Chunk {
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut start = 0;
        let ends = memchr_iter(b'\n', &self.bytes).chain([self.bytes.len()]);
        ends.zip(self.first_line..).filter_map(move |(end, number)| {
            let bytes = self.bytes[start..end].trim_ascii();
            start = end + 1;
            (!bytes.is_empty()).then_some(Line { number, bytes })
        })
    }
}

/// Runs `map` on the chunks of `input` in parallel, and passes its results to `sink` in file order.
///
/// Stops at the first error, after `sink` has received all results before it. It waits for rayon's
/// threads, so do not call it on one.
pub fn map_chunks<T: Send, E: From<LinesError>>(
    input: impl Read,
    max_line_bytes: usize,
    map: impl Fn(&Chunk) -> T + Sync,
    mut sink: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    let input = super::text::decode_utf8(input);
    let mut reader =
        Reader { input, max_line_bytes, next_line: 1, partial_line: Vec::new(), error: None };
    let max_pending = CHUNKS_AHEAD_PER_THREAD * rayon::current_num_threads();
    let map = &map;
    rayon::in_place_scope(|scope| {
        let mut pending = VecDeque::new();
        let mut is_at_end = false;
        loop {
            while !is_at_end && pending.len() < max_pending {
                let chunk;
                (chunk, is_at_end) = reader.read_chunk();
                let (sender, receiver) = mpsc::sync_channel(1);
                // Sending fails only after `sink` has returned an error.
                scope.spawn(move |_| drop(sender.send(map(&chunk))));
                pending.push_back(receiver);
            }
            // A result goes missing only if `map` panicked, and the scope passes that on.
            match pending.pop_front().and_then(|receiver| receiver.recv().ok()) {
                Some(result) => sink(result)?,
                None => return reader.error.take().map_or(Ok(()), |error| Err(error.into())),
            }
        }
    })
}

struct Reader<R> {
    input: R,
    max_line_bytes: usize,
    next_line: u64,
    /// The start of a line that the last read cut in two.
    partial_line: Vec<u8>,
    error: Option<LinesError>,
}

impl<R: Read> Reader<R> {
    /// The next chunk, and whether it is the last.
    fn read_chunk(&mut self) -> (Chunk, bool) {
        let mut bytes = Vec::with_capacity(self.partial_line.len() + CHUNK_BYTES);
        bytes.append(&mut self.partial_line);
        let read = self.input.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut bytes);
        let at_end = matches!(read, Ok(count) if count < CHUNK_BYTES);
        self.error = read.err().map(LinesError::Io);

        let first_line = self.next_line;
        let mut start = 0;
        for end in memchr_iter(b'\n', &bytes).chain([bytes.len()]) {
            let line = &bytes[start..end];
            if line.strip_suffix(b"\r").unwrap_or(line).len() > self.max_line_bytes {
                let limit = self.max_line_bytes;
                self.error = Some(LinesError::TooLong { line: self.next_line, limit });
                bytes.truncate(start);
                break;
            }
            self.next_line += u64::from(end < bytes.len());
            start = end + 1;
        }
        if !at_end {
            self.partial_line = bytes.split_off(memrchr(b'\n', &bytes).map_or(0, |end| end + 1));
        }
        (Chunk { first_line, bytes }, at_end || self.error.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type NumberedLine = (u64, Vec<u8>);

    fn read_lines(input: impl Read, limit: usize) -> (Vec<NumberedLine>, Result<(), LinesError>) {
        let mut lines = Vec::new();
        let map = |chunk: &Chunk| -> Vec<_> {
            chunk.lines().map(|line| (line.number, line.bytes.to_vec())).collect()
        };
        let result = map_chunks(input, limit, map, |batch| {
            lines.extend(batch);
            Ok(())
        });
        (lines, result)
    }

    #[test]
    fn lines_keep_their_order_and_numbers_across_chunks() {
        let file: String = (1..=300_000).step_by(2).map(|n| format!("{n:020}\r\n\n")).collect();
        let (lines, result) = read_lines(file.trim_end().as_bytes(), 20);
        assert!(result.is_ok());
        assert_eq!(lines.len(), 150_000);
        assert!(lines.iter().all(|(number, bytes)| format!("{number:020}").as_bytes() == bytes));
    }

    #[test]
    fn an_endless_line_is_refused_after_the_lines_before_it() {
        let (lines, result) = read_lines(b"first\n\n".chain(io::repeat(b'x')), 1 << 20);
        assert_eq!(lines, [(1, b"first".to_vec())]);
        assert!(matches!(result, Err(LinesError::TooLong { line: 3, .. })));
    }
}
