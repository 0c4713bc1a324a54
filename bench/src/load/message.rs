//! The members of the server's messages that the generator reads, borrowed from the frame.

use serde::Deserialize;

use crate::chain::to_hundredths;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Message<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    pub id: Option<&'a str>,
    pub code: &'a str,
    pub by: &'a str,
    pub wallet: &'a str,
    pub round: Option<u64>,
    pub slot: usize,
    pub balance: Option<u64>,
    pub payout: u64,
    pub multiplier: Option<f64>,
    pub elapsed_ms: Option<u64>,
    pub starts_in_ms: Option<u64>,
    pub rules: Option<Rules>,
    pub record: Option<Record>,
    pub receipt: Receipt<'a>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rules {
    pub growth_per_second: f64,
    pub max_multiplier: f64,
}

impl Rules {
    /// The curve, in hundredths.
    pub fn get_multiplier_at(&self, elapsed_ms: u64) -> u64 {
        (100.0 * libm::exp(self.growth_per_second * elapsed_ms as f64 / 1000.0)) as u64
    }

    pub fn get_cap(&self) -> u64 {
        to_hundredths(self.max_multiplier)
    }
}

/// The record of a round or of a Dice bet.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub round: u64,
    pub result: f64,
    pub flight_ms: u64,
    pub bet_count: usize,
    pub nonce: u64,
}

#[derive(Default, Deserialize)]
pub struct Receipt<'a> {
    entry: &'a str,
}

impl Receipt<'_> {
    /// The flight time at which the server applied a cash-out.
    pub fn get_timestamp_ms(&self) -> Option<u64> {
        self.entry.split(' ').find_map(|field| field.strip_prefix("ms="))?.parse().ok()
    }
}
