//! The result of a simulation, and its text form.

use indicatif::HumanCount;
use serde::Serialize;

use super::distribution::{Distribution, HISTOGRAM_SIZE};
use super::randomness_tests::{self, TestResult};
use super::sums::{Measurement, Sums};
use super::targets::TargetReturn;
use crate::audit::distribution::{BIN_BOUNDS, EndpointBin};
use crate::audit::returns::{ReturnSample, Z_SCORE_95_PERCENT};
use crate::audit::text::format_p_value;
use crate::fair::status::Status;

/// The probability that a correct generator gets `mismatch`. The tests share it equally.
const SIGNIFICANCE_LEVEL: f64 = 0.001;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RandomnessTests {
    /// About 100 equally probable bins, which find a smooth bias.
    pub chi_square: Option<TestResult>,
    /// Up to one bin for each outcome, which finds a missing or a favoured value.
    pub chi_square_by_value: Option<TestResult>,
    pub runs: Option<TestResult>,
    pub serial_correlation: Option<TestResult>,
}

impl RandomnessTests {
    fn list_results(&self) -> [(&'static str, Option<TestResult>); 4] {
        [
            ("Chi-square by percentile", self.chi_square),
            ("Chi-square by value", self.chi_square_by_value),
            ("Runs about the median", self.runs),
            ("Serial correlation", self.serial_correlation),
        ]
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SimulationReport {
    pub status: Status,
    #[serde(rename = "rounds")]
    pub round_count: u64,
    pub significance_level: f64,
    /// A test or a return fails if its p-value is under this.
    pub p_value_threshold: f64,
    pub returns: Vec<TargetReturn>,
    pub tests: RandomnessTests,
    /// By lag, from 1.
    pub autocorrelations: Vec<f64>,
    pub histogram: Vec<EndpointBin>,
    #[serde(skip)]
    pub(super) distribution: Distribution,
    /// A bet's label, and its cumulative return.
    #[serde(skip)]
    pub(super) convergence: (String, Vec<ReturnSample>),
}

impl SimulationReport {
    pub(super) fn from_sums(measurement: &Measurement, sums: &Sums) -> Self {
        let (distribution, round_count) = (measurement.distribution, sums.round_count);
        let returns: Vec<_> = (measurement.bets.iter().zip(&sums.win_counts))
            .map(|(bet, &win_count)| bet.summarize_wins(distribution, win_count, round_count))
            .collect();
        let autocorrelations = randomness_tests::compute_autocorrelations(sums, distribution);
        let tests = RandomnessTests {
            chi_square: randomness_tests::run_chi_square_test(sums, distribution, 0.0095),
            chi_square_by_value: randomness_tests::run_chi_square_test(sums, distribution, 0.0),
            runs: randomness_tests::run_runs_test(sums, distribution),
            serial_correlation: randomness_tests::run_serial_correlation_test(
                &autocorrelations,
                round_count,
            ),
        };
        let p_values: Vec<_> = (tests.list_results().into_iter())
            .map(|(_, result)| result.map(|result| result.p_value))
            .chain(returns.iter().map(|target| Some(target.p_value)))
            .collect();
        let p_value_threshold = SIGNIFICANCE_LEVEL / p_values.len() as f64;
        let status = if p_values.iter().flatten().any(|&p_value| p_value < p_value_threshold) {
            Status::Mismatch
        } else if p_values.contains(&None) {
            Status::Incomplete
        } else {
            Status::Matches
        };
        Self {
            status,
            round_count,
            significance_level: SIGNIFICANCE_LEVEL,
            p_value_threshold,
            returns,
            tests,
            autocorrelations,
            histogram: build_histogram(sums, distribution),
            distribution,
            convergence: (measurement.sampled_bet.format_label(), build_samples(measurement, sums)),
        }
    }

    pub(super) fn describe_status(&self) -> &'static str {
        match self.status {
            Status::Matches => "No test found a deviation",
            Status::Incomplete => "Too few rounds for some tests",
            Status::Mismatch => "A test found a deviation",
        }
    }

    pub(super) fn describe_threshold(&self) -> String {
        format!(
            "A row fails if its p-value is under {:.1e}, so a correct generator fails about one run in {}.",
            self.p_value_threshold,
            HumanCount((1.0 / self.significance_level).round() as u64),
        )
    }

    fn format_result(&self, p_value: f64) -> String {
        if p_value < self.p_value_threshold { "fail" } else { "pass" }.into()
    }

    /// The header, and a row for each bet.
    pub(super) fn format_return_rows(&self) -> Vec<Vec<String>> {
        let format_percent = |fraction: f64| format!("{:.3}%", fraction * 100.0);
        let rows = self.returns.iter().map(|target| {
            vec![
                target.bet.clone(),
                HumanCount(target.wins).to_string(),
                format_percent(target.actual_return),
                target.interval.map(format_percent).join(" to "),
                format_percent(target.theoretical_return),
                format_p_value(target.p_value),
                self.format_result(target.p_value),
            ]
        });
        let header = ["Target", "Wins", "Return", "95% interval", "In theory", "p-value", "Result"];
        [header.map(String::from).into()].into_iter().chain(rows).collect()
    }

    /// The header, and a row for each test.
    pub(super) fn format_test_rows(&self) -> Vec<Vec<String>> {
        let rows = self.tests.list_results().map(|(name, result)| match result {
            Some(TestResult { statistic, degrees_of_freedom, p_value }) => vec![
                name.into(),
                format!("{statistic:.3}"),
                degrees_of_freedom.map_or("-".into(), |count| count.to_string()),
                format_p_value(p_value),
                self.format_result(p_value),
            ],
            None => [name, "-", "-", "-", "not run"].map(String::from).into(),
        });
        let header = ["Test", "Statistic", "Degrees of freedom", "p-value", "Result"];
        [header.map(String::from).into()].into_iter().chain(rows).collect()
    }

    pub fn format_text(&self) -> String {
        format!(
            "{}\n{}\n{}\n{}: {}",
            format_table(&self.format_return_rows()),
            format_table(&self.format_test_rows()),
            self.describe_threshold(),
            self.status,
            self.describe_status().to_lowercase(),
        )
    }
}

fn format_table(rows: &[Vec<String>]) -> String {
    let get_width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(get_width).collect();
    let format_row = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            if column == 0 { format!("{cell:<width$}") } else { format!("  {cell:>width$}") }
        });
        cells.collect::<String>() + "\n"
    };
    rows.iter().map(format_row).collect()
}

fn build_histogram(sums: &Sums, distribution: Distribution) -> Vec<EndpointBin> {
    let minimum = distribution.get_minimum();
    let mut bounds: Vec<_> = match distribution {
        Distribution::Crash(_) => BIN_BOUNDS.map(|bound| (bound - minimum) as usize).into(),
        Distribution::Dice => (0..10_000).step_by(1000).collect(),
    };
    bounds.push(HISTOGRAM_SIZE);
    let build_bin = |&[start, end]: &[usize; 2]| EndpointBin {
        from: (minimum + start as u64) as f64 / 100.0,
        round_count: sums.histogram[start..end].iter().sum(),
        expected: sums.round_count as f64
            * (distribution.get_histogram_survival(start)
                - distribution.get_histogram_survival(end)),
    };
    bounds.array_windows().map(build_bin).collect()
}

fn build_samples(measurement: &Measurement, sums: &Sums) -> Vec<ReturnSample> {
    let bet = measurement.sampled_bet;
    let (probability, ratio) =
        (bet.get_win_probability(measurement.distribution), bet.get_payout_ratio());
    let build_sample = |&(round, win_count): &(u64, u64)| ReturnSample {
        round,
        actual: ratio * win_count as f64 / round as f64,
        theoretical: ratio * probability,
        margin: *Z_SCORE_95_PERCENT
            * ratio
            * (probability * (1.0 - probability) / round as f64).sqrt(),
    };
    sums.samples
        .iter()
        .chain([&(sums.round_count, sums.sampled_win_count)])
        .map(build_sample)
        .collect()
}
