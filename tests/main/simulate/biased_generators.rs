//! Each test of `simulate` finds the defect that it is for.

use crash_server::config::Settings;
use crash_server::domain::money::Currency;
use crash_server::fair::endpoint::{HouseEdge, compute_crash_point_from_bits};
use crash_server::fair::status::Status;
use crash_server::simulation::{Block, Distribution, SimulatedBet, Simulation};
use fastrand::Rng;

const CRASH: Distribution = Distribution::Crash(HouseEdge::DEFAULT);

fn draw_crash_point(rng: &mut Rng, house_edge: f64) -> u64 {
    compute_crash_point_from_bits(rng.u64(..1 << 52), house_edge.try_into().unwrap())
}

/// The names of the failed tests. `draw_outcome` also gets the block's earlier outcomes.
fn list_failures(
    distribution: Distribution,
    draw_outcome: fn(&mut Rng, &[u64]) -> u64,
) -> Vec<&'static str> {
    let (rules, stake) = (Settings::default().rules(), (100.into(), Currency::PLAY));
    let list_bets =
        |target| SimulatedBet::list_for_target(distribution, &rules, stake, target).unwrap();
    let bets = [2.0, 50.0].into_iter().flat_map(list_bets).collect();
    let generate_block = |block_index, round_count| {
        let (mut rng, mut block) = (Rng::with_seed(block_index), Block::default());
        for _ in 0..round_count {
            block.outcomes.push(draw_outcome(&mut rng, &block.outcomes));
        }
        block
    };
    let simulation = Simulation { distribution, round_count: 100_000, bets };
    let report = simulation.run_rounds(generate_block, |_| Ok(())).unwrap();
    let p_values = [
        ("returns", report.returns.iter().map(|target| target.p_value).fold(1.0, f64::min)),
        ("chiSquare", report.tests.chi_square.unwrap().p_value),
        ("chiSquareByValue", report.tests.chi_square_by_value.unwrap().p_value),
        ("runs", report.tests.runs.unwrap().p_value),
        ("serialCorrelation", report.tests.serial_correlation.unwrap().p_value),
    ];
    let failures: Vec<_> = p_values
        .into_iter()
        .filter(|&(_, p)| p < report.p_value_threshold)
        .map(|(name, _)| name)
        .collect();
    assert_eq!(report.status, if failures.is_empty() { Status::Matches } else { Status::Mismatch });
    failures
}

#[test]
fn a_correct_generator_passes() {
    assert_eq!(list_failures(CRASH, |rng, _| draw_crash_point(rng, 0.01)), [""; 0]);
    assert_eq!(list_failures(Distribution::Dice, |rng, _| rng.u64(..=10_000)), [""; 0]);
}

#[test]
fn a_wrong_distribution_fails_the_returns_or_a_chi_square_test() {
    let higher_edge = list_failures(CRASH, |rng, _| draw_crash_point(rng, 0.03));
    assert_eq!(higher_edge, ["returns", "chiSquare", "chiSquareByValue"]);
    let modulo_bias = list_failures(Distribution::Dice, |rng, _| rng.u64(..1 << 16) % 10_001);
    assert!(modulo_bias.contains(&"chiSquare"), "{modulo_bias:?}");
    let truncated_tail = list_failures(CRASH, |rng, _| draw_crash_point(rng, 0.01).min(4999));
    assert!(truncated_tail.contains(&"returns"), "{truncated_tail:?}");
    let missing_values = list_failures(CRASH, |rng, _| match draw_crash_point(rng, 0.01) {
        crash_point if crash_point % 100 == 50 => crash_point + 1,
        crash_point => crash_point,
    });
    assert_eq!(missing_values, ["chiSquareByValue"]);
}

#[test]
fn dependent_outcomes_with_the_right_distribution_fail_the_runs_or_the_correlation_test() {
    fn draw_or_repeat<const LAG: usize>(rng: &mut Rng, earlier: &[u64]) -> u64 {
        let repeated = earlier.iter().nth_back(LAG - 1).filter(|_| rng.u8(..40) == 0);
        repeated.copied().unwrap_or_else(|| draw_crash_point(rng, 0.01))
    }
    assert_eq!(list_failures(CRASH, draw_or_repeat::<1>), ["runs", "serialCorrelation"]);
    assert_eq!(list_failures(CRASH, draw_or_repeat::<7>), ["serialCorrelation"]);
}
