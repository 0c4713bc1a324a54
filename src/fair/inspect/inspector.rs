//! The inspector's entry points.

use super::error::{Code, Error};
use super::options::{Defaults, Options};
use super::report::Report;
use super::seed_list::ListDocument;
use super::{dispatch, non_records};

/// Inspects one record or one seed's list.
///
/// The size and depth limits apply to each record of a list. The caller bounds the list itself.
pub fn inspect(input: &[u8], options: Options) -> Result<Report, Error> {
    let mut bets = Vec::new();
    let report = inspect_streaming(input, options, Defaults::default(), &mut |bet| bets.push(bet))?;
    Ok(Report { bets, ..report })
}

/// Like [`inspect`], but passes the report of each bet of a list to `on_bet` and does not keep it.
pub fn inspect_streaming(
    input: &[u8],
    options: Options,
    defaults: Defaults,
    on_bet: &mut dyn FnMut(Report),
) -> Result<Report, Error> {
    let text = decode_utf8(input)?;
    // Single records are the common case, so the text is parsed as a list only after that fails.
    dispatch::inspect_record(text, options, defaults).or_else(|error| {
        if error.code == Code::InvalidJson {
            return Err(error);
        }
        if let Some(error) = non_records::detect_format(text) {
            return Err(error);
        }
        ListDocument::parse(text)?.ok_or(error)?.inspect_bets(options, defaults, on_bet)
    })
}

/// The number of bets in `input` if it is a seed's list. No bet is inspected.
pub fn count_list_bets(input: &[u8]) -> Option<usize> {
    Some(ListDocument::parse(decode_utf8(input).ok()?).ok()??.count_bets())
}

fn decode_utf8(input: &[u8]) -> Result<&str, Error> {
    let text = str::from_utf8(input)
        .map_err(|error| Error::new(Code::InvalidJson, format!("not UTF-8 text: {error}")))?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn damaged_records_never_panic(case: usize, offset: usize, cut in 0usize..9, text in r#"[-0-9eu"\\\[\]{},:.dé]{0,6}"#) {
            let cases: Vec<Value> =
                serde_json::from_str(include_str!("../../../vectors/inspector.json")).unwrap();
            let mut bytes = cases[case % cases.len()]["record"].to_string().into_bytes();
            let offset = offset % bytes.len();
            bytes.splice(offset..bytes.len().min(offset + cut), text.bytes());
            match inspect(&bytes, Options { explain: true }) {
                Ok(report) => prop_assert!(report.to_string().contains(&report.status.to_string())),
                Err(error) => prop_assert!(!error.message.is_empty()),
            }
        }
    }
}
