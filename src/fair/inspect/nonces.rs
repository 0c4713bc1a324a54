//! Gaps and repeats in the nonces of a seed's list.

use schemars::JsonSchema;
use serde::Serialize;

use super::finding::Finding;
use crate::fair::check::State;

/// How many nonces of each category the detail text lists. The fields hold them all.
const MAX_LISTED: usize = 10;

#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, JsonSchema)]
pub struct Nonces {
    /// Runs of nonces that the list lacks: the first and the last of each.
    pub missing: Vec<[u64; 2]>,
    pub repeated: Vec<u64>,
    /// Nonces past the seed's bet count.
    pub extra: Vec<u64>,
}

impl Nonces {
    /// Compares `listed` with `bet_count` nonces from `first` up. Time depends on the list alone.
    pub(super) fn from_listed_nonces(
        mut listed: Vec<u64>,
        first: u64,
        bet_count: Option<u64>,
    ) -> Self {
        listed.sort_unstable();
        let end = bet_count.map(|count| first + count);
        let (mut nonces, mut next) = (Self::default(), first);
        for copies in listed.chunk_by(|a, b| a == b) {
            let nonce = copies[0];
            if copies.len() > 1 {
                nonces.repeated.push(nonce);
            }
            if end.is_some_and(|end| nonce >= end) {
                nonces.extra.push(nonce);
            } else {
                nonces.add_missing(next, nonce);
                next = nonce.saturating_add(1);
            }
        }
        nonces.add_missing(next, end.unwrap_or(next));
        nonces
    }

    fn add_missing(&mut self, from: u64, until: u64) {
        if from < until {
            self.missing.push([from, until - 1]);
        }
    }

    pub(super) fn to_finding(&self, bet_count: Option<u64>) -> Finding {
        let format_run = |&[from, to]: &[u64; 2]| {
            if from == to { from.to_string() } else { format!("{from} to {to}") }
        };
        let problems = [
            format_category("missing", &self.missing, format_run),
            format_category("repeated", &self.repeated, u64::to_string),
            format_category("past the bet count", &self.extra, u64::to_string),
        ];
        let problems = problems.into_iter().flatten().collect::<Vec<_>>().join(" ");
        match bet_count {
            Some(count) if problems.is_empty() => {
                Finding::new(State::Matches, format!("All {count} bets are listed, once each."))
            }
            // With no count, the list does not claim to be complete.
            None if self.repeated.is_empty() => {
                let detail = format!("The list has no betCount. {problems}");
                Finding::new(State::NotProvided, detail.trim_end().to_owned())
            }
            _ => Finding::new(State::Mismatch, problems),
        }
    }
}

fn format_category<T>(
    category: &str,
    items: &[T],
    format_item: impl Fn(&T) -> String,
) -> Option<String> {
    let shown: Vec<_> = items.iter().take(MAX_LISTED).map(format_item).collect();
    let more = if items.len() > MAX_LISTED { " and more" } else { "" };
    (!items.is_empty()).then(|| format!("Nonces {category}: {}{more}.", shown.join(", ")))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn agrees_with_counting(listed in prop::collection::vec(1u64..12, 0..15), count in 0u64..12) {
            let nonces = Nonces::from_listed_nonces(listed.clone(), 1, Some(count));
            let count_copies = |nonce: u64| listed.iter().filter(|&&other| other == nonce).count();
            let select = |test: &dyn Fn(u64) -> bool| (1..12).filter(|&n| test(n)).collect::<Vec<_>>();
            let missing: Vec<_> = nonces.missing.iter().flat_map(|&[from, to]| from..=to).collect();
            prop_assert_eq!(missing, select(&|n| n <= count && count_copies(n) == 0));
            prop_assert_eq!(nonces.repeated, select(&|n| count_copies(n) > 1));
            prop_assert_eq!(nonces.extra, select(&|n| n > count && count_copies(n) > 0));
        }
    }
}
