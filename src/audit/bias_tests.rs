//! Statistical tests for events that the operator could correlate with endpoints.
//!
//! A flight that has reached `m` ends at `r` or higher with probability `m / r`. For an event that is
//! independent of the endpoint, this tail probability is uniform on 0 to 1. Selecting high endpoints
//! makes it small, and avoiding them makes it large.

use serde::Serialize;

use super::findings::Findings;
use super::round::Round;
use super::signed_statements::AnnouncedRules;
use super::text::{format_count, format_p_value};
use crate::domain::crash::bet::{Bet, EndReason, Settlement};

/// The highest false-positive probability of one test.
const SIGNIFICANCE_LEVEL: f64 = 1e-6;

/// Retiring chains to avoid high endpoints leaves short chains. Only this many games of each chain
/// are tested, so that long honest chains do not dilute the short ones.
const INITIAL_GAME_COUNT: u32 = 100;

/// A one-sided test of whether one kind of event coincides with high endpoints, or with low ones.
#[derive(Debug, Clone, Default, Serialize)]
pub struct BiasTest {
    pub events: &'static str,
    /// `high` or `low`: the direction that is tested.
    side: &'static str,
    #[serde(rename = "rounds")]
    pub round_count: u64,
    /// Round counts by quintile of the endpoint's conditional distribution, lowest first.
    #[serde(rename = "fifths")]
    pub quintile_counts: [u64; 5],
    /// An upper bound on the p-value.
    #[serde(rename = "probability")]
    p_value: f64,
    #[serde(skip)]
    statistic: f64,
    #[serde(skip)]
    squared_weight_sum: f64,
    /// The round with the lowest tail probability, and that probability.
    #[serde(skip)]
    most_extreme: Option<(u64, f64)>,
}

impl BiasTest {
    fn new(events: &'static str, side: &'static str) -> Self {
        Self { events, side, p_value: 1.0, ..Self::default() }
    }

    /// Adds `weight` events that occurred when the flight had reached `reached` hundredths.
    fn add_upper_tail(&mut self, round: &Round, reached: f64, weight: f64) {
        let reached = if reached < 101.0 { 100.0 * round.get_return_rate() } else { reached };
        let tail = match round.endpoint.hundredths() {
            100 => 1.0,
            endpoint => (reached / endpoint as f64).min(1.0),
        };
        self.add_sample(round, 1.0 - tail, tail, weight);
    }

    fn add_lower_tail(&mut self, round: &Round) {
        let endpoint = round.endpoint.hundredths() as f64;
        let tail = 1.0 - 100.0 * round.get_return_rate() / (endpoint + 1.0);
        self.add_sample(round, tail, tail, 1.0);
    }

    /// `quantile` ranks the endpoint. `tail` is the probability of one as extreme towards `side`.
    fn add_sample(&mut self, round: &Round, quantile: f64, tail: f64, weight: f64) {
        self.round_count += 1;
        self.quintile_counts[((quantile * 5.0) as usize).min(4)] += 1;
        self.statistic += weight * (0.5 - tail);
        self.squared_weight_sum += weight * weight;
        // A uniform variable is sub-Gaussian with variance 1/12, so this bound holds at any count.
        self.p_value = (-6.0 * self.statistic.max(0.0).powi(2) / self.squared_weight_sum).exp();
        if self.most_extreme.is_none_or(|(_, lowest_tail)| tail < lowest_tail) {
            self.most_extreme = Some((round.number, tail));
        }
    }

    pub fn is_significant(&self) -> bool {
        self.p_value < SIGNIFICANCE_LEVEL
    }

    pub fn format_summary(&self) -> String {
        let result = match (self.round_count, self.is_significant()) {
            (0, _) => return "None occurred.".into(),
            (_, true) => "significant",
            (_, false) => "no significant",
        };
        let p_value = format_p_value(self.p_value);
        format!(
            "In {}, {result} bias towards {} endpoints (p at most {p_value}).",
            format_count(self.round_count, "round"),
            self.side
        )
    }

    pub fn add_conclusions(&self, findings: &mut Findings) {
        if self.is_significant() {
            let reason = format!(
                "{} are biased towards {} endpoints: p is under {:.0e} over {}, of which this one \
                 is the most extreme",
                self.events,
                self.side,
                self.p_value.max(1e-300),
                format_count(self.round_count, "round"),
            );
            findings.add_fault(self.most_extreme.map(|(round, _)| round), reason);
        }
    }
}

pub struct BiasTests {
    interruptions: BiasTest,
    cancellations: BiasTest,
    disconnects: BiasTest,
    initial_games: BiasTest,
}

impl Default for BiasTests {
    fn default() -> Self {
        Self {
            interruptions: BiasTest::new("interruptions", "high"),
            cancellations: BiasTest::new("cancellations by the server", "high"),
            disconnects: BiasTest::new("cash-outs on disconnect", "high"),
            initial_games: BiasTest::new("the first rounds of chains", "low"),
        }
    }
}

impl BiasTests {
    pub fn add_round(&mut self, round: &Round) {
        if round.index <= INITIAL_GAME_COUNT {
            self.initial_games.add_lower_tail(round);
        }
    }

    pub fn add_interruption(&mut self, round: &Round, flight_ms: u64, rules: &AnnouncedRules) {
        // An honest flight continues after `flight_ms`: for up to two ticks if the server dies, and
        // for a second if its disk stalls. On a fast curve a whole second would remove the test's
        // power, so it counts for at most 30%.
        let get_hundredths_after = |delay_ms: u64| {
            rules.curve.get_multiplier(flight_ms.saturating_add(delay_ms)).hundredths() as f64
        };
        let tick_ms = rules.notice.rules.tick_ms;
        let after_stall =
            get_hundredths_after(tick_ms.saturating_add(1_000)).min(1.3 * get_hundredths_after(0));
        let reached = after_stall.max(get_hundredths_after(tick_ms.saturating_mul(2)));
        self.interruptions.add_upper_tail(round, reached, 1.0);
    }

    pub fn add_bets(&mut self, round: &Round, bets: &[Bet]) {
        let is_cancelled_by_server = |bet: &&Bet| matches!(bet.settlement, Some(Settlement::Cancelled(reason)) if reason != EndReason::Player);
        // With many players every round has cancellations, so their count is the weight.
        let cancelled_count = bets.iter().filter(is_cancelled_by_server).count();
        if cancelled_count > 0 {
            self.cancellations.add_upper_tail(round, 100.0, cancelled_count as f64);
        }
        let first_disconnect = (bets.iter().filter_map(Bet::get_cash_out))
            .filter(|cash_out| cash_out.by == EndReason::Disconnect)
            .map(|cash_out| cash_out.multiplier)
            .min();
        if let Some(multiplier) = first_disconnect {
            self.disconnects.add_upper_tail(round, multiplier.hundredths() as f64, 1.0);
        }
    }

    /// A single chain's endpoints were fixed in advance, so low ones are evidence only if the
    /// operator `could_select_chains`.
    pub fn get_applicable_tests(
        &self,
        has_rules: bool,
        could_select_chains: bool,
    ) -> Vec<BiasTest> {
        let event_tests = [&self.interruptions, &self.cancellations, &self.disconnects];
        (event_tests.into_iter().filter(|_| has_rules))
            .chain(could_select_chains.then_some(&self.initial_games))
            .cloned()
            .collect()
    }
}
