//! Chi-square, runs and serial-correlation tests. Each is `None` if the rounds are too few for its
//! limiting distribution.

use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::distribution::{Distribution, HISTOGRAM_SIZE, compute_normal_p_value};
use super::sums::{MAX_LAG, Sums};

const MIN_EXPECTED_PER_BIN: f64 = 20.0;
/// Of two consecutive outcomes on the rarer side of the runs threshold.
const MIN_EXPECTED_PAIRS: f64 = 200.0;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TestResult {
    /// A z-score if there are no degrees of freedom.
    pub statistic: f64,
    pub degrees_of_freedom: Option<usize>,
    pub p_value: f64,
}

impl TestResult {
    fn from_chi_square(statistic: f64, degrees_of_freedom: usize) -> Option<Self> {
        let p_value = ChiSquared::new(degrees_of_freedom as f64).ok()?.sf(statistic);
        Some(Self { statistic, degrees_of_freedom: Some(degrees_of_freedom), p_value })
    }
}

/// Pearson's test. Neighbouring outcomes share a bin until it has `min_probability` and an expected
/// count of 20. A smaller remainder joins the last bin.
pub fn run_chi_square_test(
    sums: &Sums,
    distribution: Distribution,
    min_probability: f64,
) -> Option<TestResult> {
    let round_count = sums.round_count as f64;
    let min_probability = min_probability.max(MIN_EXPECTED_PER_BIN / round_count);
    let (mut statistic, mut bin_count, mut observed, mut start_survival) = (0.0, 0, 0, 1.0);
    for (index, count) in sums.histogram.iter().enumerate() {
        observed += count;
        let survival = distribution.get_histogram_survival(index + 1);
        let probability = start_survival - survival;
        if probability.min(survival) >= min_probability || index + 1 == HISTOGRAM_SIZE {
            let expected = probability * round_count;
            statistic += (observed as f64 - expected).powi(2) / expected;
            (bin_count, observed, start_survival) = (bin_count + 1, 0, survival);
        }
    }
    TestResult::from_chi_square(statistic, bin_count - 1)
}

fn has_enough_pairs(sums: &Sums, distribution: Distribution) -> bool {
    let high_probability = distribution.get_survival(distribution.get_runs_threshold());
    high_probability.min(1.0 - high_probability).powi(2) * sums.round_count as f64
        >= MIN_EXPECTED_PAIRS
}

/// The Wald-Wolfowitz test of the number of runs of high and of low outcomes.
pub fn run_runs_test(sums: &Sums, distribution: Distribution) -> Option<TestResult> {
    let (round_count, high_count) = (sums.round_count as f64, sums.high_count as f64);
    let expected_changes = 2.0 * high_count * (round_count - high_count) / round_count;
    let variance = expected_changes * (expected_changes - 1.0) / (round_count - 1.0);
    (has_enough_pairs(sums, distribution) && variance > 0.0).then(|| {
        let statistic = (sums.change_count as f64 - expected_changes) / variance.sqrt();
        TestResult {
            statistic,
            degrees_of_freedom: None,
            p_value: compute_normal_p_value(statistic),
        }
    })
}

/// The sample autocorrelation of the ranks at each lag from 1. Empty if there is no test.
pub fn compute_autocorrelations(sums: &Sums, distribution: Distribution) -> Vec<f64> {
    let round_count = sums.round_count as f64;
    let mean = sums.lags[0].members / 2.0 / round_count;
    let get_covariance = |lag: usize| {
        sums.lags[lag].products - mean * sums.lags[lag].members
            + (round_count - lag as f64) * mean * mean
    };
    let is_testable = has_enough_pairs(sums, distribution) && get_covariance(0) > 0.0;
    (1..=MAX_LAG)
        .filter(|_| is_testable)
        .map(|lag| get_covariance(lag) / get_covariance(0))
        .collect()
}

/// The Ljung-Box test of all the lags together.
pub fn run_serial_correlation_test(
    autocorrelations: &[f64],
    round_count: u64,
) -> Option<TestResult> {
    let round_count = round_count as f64;
    let terms = autocorrelations
        .iter()
        .zip(1..)
        .map(|(correlation, lag)| correlation * correlation / (round_count - f64::from(lag)));
    TestResult::from_chi_square(
        round_count * (round_count + 2.0) * terms.sum::<f64>(),
        autocorrelations.len(),
    )
}
