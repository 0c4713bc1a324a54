//! A histogram of endpoints, with the counts that their exact distribution predicts.

use serde::Serialize;

use super::round::Round;

/// The lower bound of each bin, in hundredths.
pub const BIN_BOUNDS: [u64; 11] = [100, 101, 120, 150, 200, 300, 500, 1_000, 2_000, 5_000, 10_000];

#[derive(Debug, Clone, Serialize)]
pub struct EndpointBin {
    pub from: f64,
    #[serde(rename = "rounds")]
    pub round_count: u64,
    pub expected: f64,
}

#[derive(Default)]
pub struct EndpointDistribution {
    counts: [u64; BIN_BOUNDS.len()],
    /// The sum of `1 - houseEdge` over the rounds.
    return_rate_sum: f64,
}

impl EndpointDistribution {
    pub fn add_round(&mut self, round: &Round) {
        let endpoint = round.endpoint.hundredths();
        self.counts[BIN_BOUNDS[1..].partition_point(|&bound| bound <= endpoint)] += 1;
        self.return_rate_sum += round.get_return_rate();
    }

    pub fn get_bins(&self) -> Vec<EndpointBin> {
        let get_expected_from = |index: usize| match BIN_BOUNDS.get(index) {
            Some(100) => self.counts.iter().sum::<u64>() as f64,
            Some(&bound) => self.return_rate_sum * 100.0 / bound as f64,
            None => 0.0,
        };
        let build_bin = |index: usize| EndpointBin {
            from: BIN_BOUNDS[index] as f64 / 100.0,
            round_count: self.counts[index],
            expected: get_expected_from(index) - get_expected_from(index + 1),
        };
        (0..BIN_BOUNDS.len()).map(build_bin).collect()
    }
}
