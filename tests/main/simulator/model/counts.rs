//! How often each case occurred, which shows what a run covers.

use std::collections::BTreeMap;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Counts(BTreeMap<&'static str, u64>);

impl Counts {
    pub fn get(&self, case: &str) -> u64 {
        self.0.get(case).copied().unwrap_or(0)
    }

    pub fn add(&mut self, case: &'static str, count: u64) {
        *self.0.entry(case).or_default() += count;
    }

    pub fn increment(&mut self, case: &'static str) {
        self.add(case, 1);
    }

    pub fn merge(mut self, other: Self) -> Self {
        other.0.into_iter().for_each(|(case, count)| self.add(case, count));
        self
    }
}
