//! The insider test's power and its false alarms, on seeded play.

use crash_server::domain::crash::bet::{Bet, CashOut, EndReason, Settlement};
use crash_server::domain::insider_evidence::{InsiderEvidence, InsiderSignal, Trial};
use crash_server::domain::money::{Amount, Currency, Multiplier};
use crash_server::fair::endpoint::{HouseEdge, compute_crash_point_from_bits, to_multiplier};
use fastrand::Rng;

/// A stake, the multiplier in hundredths at which it is cashed out, and why.
type Order = (u64, u64, EndReason);

struct Account {
    rng: Rng,
    house_edge: HouseEdge,
    evidence: InsiderEvidence,
    round: u64,
    loss_streak: u32,
    last_crash_point: u64,
}

impl Account {
    fn new(seed: u64, house_edge: f64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            house_edge: house_edge.try_into().unwrap(),
            evidence: InsiderEvidence::default(),
            round: 0,
            loss_streak: 0,
            last_crash_point: 100,
        }
    }

    /// Only an insider's `strategy` uses its second parameter, the crash point.
    fn play_round(&mut self, strategy: impl Fn(&mut Self, u64) -> Vec<Order>) {
        let crash_point = compute_crash_point_from_bits(self.rng.u64(..1 << 52), self.house_edge);
        let orders = strategy(self, crash_point);
        self.loss_streak = if orders[0].1 > crash_point { self.loss_streak + 1 } else { 0 };
        self.last_crash_point = crash_point;
        self.round += 1;
        self.evidence.add_trial(self.round, &settle_orders(&orders, crash_point));
    }
}

fn settle_orders(orders: &[Order], crash_point: u64) -> Trial {
    let mut trial = Trial::default();
    for &(stake, exit, by) in orders {
        let (stake, multiplier) = (Amount::new(stake).unwrap(), Multiplier::from_hundredths(exit));
        let payout = stake.checked_mul(multiplier).unwrap();
        let cash_out = CashOut { by, elapsed_ms: 0, multiplier, payout };
        let settlement = (exit <= crash_point).then_some(Settlement::CashedOut(cash_out));
        let bet = Bet { id: 1, currency: Currency::PLAY, stake, target: None, settlement };
        trial.add_crash_bet(&bet, to_multiplier(crash_point));
    }
    trial
}

const HONEST_STRATEGY_COUNT: u64 = 8;

fn choose_honest_orders(account: &mut Account, strategy_index: u64) -> Vec<Order> {
    use EndReason::*;
    let rng = &mut account.rng;
    match strategy_index % HONEST_STRATEGY_COUNT {
        0 => vec![(100, 101, Auto)],
        1 => vec![(100 << account.loss_streak.min(12), 200, Auto)],
        2 => vec![(rng.u64(10..10_000), rng.u64(101..500), Player)],
        // Two bets that win and lose together, and two that hedge each other.
        3 => vec![(500, 150, Player), (500, 151, Player)],
        4 => vec![(1000, 130, Auto), (100, rng.u64(500..5000), Player)],
        5 => vec![(100, 100_000, Cap), (100, 10_000, Auto)],
        6 => vec![(
            account.last_crash_point.min(9999),
            account.last_crash_point.clamp(101, 2000),
            Auto,
        )],
        // An interruption at 1.00x is a refund.
        _ => vec![(100, [100, 120, 300][rng.usize(..3)], Interruption), (100, 110, Disconnect)],
    }
}

#[test]
fn a_million_honest_bets_of_mixed_strategies_flag_nobody() {
    let (mut p_values, mut bet_count) = (Vec::new(), 0);
    for seed in 0..2000 {
        // Without a house edge, honest accounts come closest to the bound.
        let mut account = Account::new(seed, if seed < 1000 { 0.0 } else { 0.01 });
        for _ in 0..if seed % 250 < 8 { 5000 } else { 200 } {
            account.play_round(|account, _| choose_honest_orders(account, seed));
        }
        bet_count += account.evidence.bet_count;
        p_values.push(account.evidence.get_p_value());
    }
    assert!(bet_count > 1_000_000, "{bet_count}");
    // The p-value is each account's lowest ever, and must be valid at every level.
    for level in [0.5, 0.1, 0.01, 0.001, 1e-6] {
        let count = p_values.iter().filter(|&&p_value| p_value <= level).count();
        println!("{count} of 2000 honest accounts ({bet_count} bets) reached p <= {level}");
        assert!(count as f64 <= level * 2000.0, "{count} accounts at level {level}");
    }
}

/// Sums over every crash point, so that a factor whose mean is above 1 fails without sampling noise.
#[test]
fn one_round_cannot_raise_the_mean_of_the_statistic() {
    const MAX_CRASH_POINT: u64 = 20_000;
    for exits in [[101, 101], [101, 102], [150, 400], [1000, 1010]] {
        let orders = exits.map(|exit| (100, exit, EndReason::Player));
        let get_weighted_statistic = |crash_point: u64| {
            let get_survival = |hundredths: u64| 100.0 / hundredths as f64;
            let above =
                if crash_point < MAX_CRASH_POINT { get_survival(crash_point + 1) } else { 0.0 };
            let mut evidence = InsiderEvidence::default();
            evidence.add_trial(1, &settle_orders(&orders, crash_point));
            (get_survival(crash_point) - above) * evidence.get_max_statistic()
        };
        let mean: f64 = (100..=MAX_CRASH_POINT).map(get_weighted_statistic).sum();
        assert!((0.95..=1.0).contains(&mean), "exits {exits:?}: mean {mean}");
    }
}

/// Cashes out at `percent` of the crash point, or loses at 1.01x if there is no room.
fn cash_out_below(crash_point: u64, percent: u64) -> Order {
    (100, (crash_point.min(1_000_000) * percent / 100).max(101), EndReason::Player)
}

#[test]
fn insiders_are_flagged_within_a_bounded_number_of_rounds() {
    use EndReason::Auto;
    use InsiderSignal::{CashOutTiming, Returns};
    type Strategy = fn(&mut Account, u64) -> Vec<Order>;
    #[rustfmt::skip]
    let insiders: [(&str, Strategy, u64, u64, Option<InsiderSignal>); 8] = [
        // The name, the strategy, honest rounds before it, the highest median, and the usual signal.
        ("1% before the crash", |_, point| vec![cash_out_below(point, 99)], 0, 12, Some(CashOutTiming)),
        ("20% before the crash", |_, point| vec![cash_out_below(point, 80)], 0, 40, None),
        ("with a decoy bet", |_, point| vec![(100, 200, Auto), cash_out_below(point, 99)], 0, 20, Some(CashOutTiming)),
        ("after 5000 honest rounds", |_, point| vec![cash_out_below(point, 99)], 5000, 20, Some(CashOutTiming)),
        ("in one round of five", |account, point| vec![if account.round % 5 == 0 { cash_out_below(point, 99) } else { (100, 200, Auto) }], 0, 250, None),
        ("stakes 10x on wins", |_, point| vec![(if point >= 200 { 1000 } else { 100 }, 200, Auto)], 0, 90, Some(Returns)),
        ("stakes 2x on wins", |_, point| vec![(if point >= 200 { 200 } else { 100 }, 200, Auto)], 0, 600, Some(Returns)),
        ("stakes 10x on wins after 5000 honest rounds", |_, point| vec![(if point >= 200 { 1000 } else { 100 }, 200, Auto)], 5000, 130, Some(Returns)),
    ];
    for (name, strategy, honest_round_count, max_median, expected_signal) in insiders {
        let play_until_flagged = |seed| {
            let mut account = Account::new(seed, 0.01);
            (0..honest_round_count).for_each(|_| account.play_round(|_, _| vec![(100, 200, Auto)]));
            while !account.evidence.is_flagged() {
                assert!(account.round < honest_round_count + 4 * max_median, "{name}, seed {seed}");
                account.play_round(strategy);
            }
            (account.round - honest_round_count, account.evidence.signal)
        };
        let mut results: Vec<_> = (0..21).map(play_until_flagged).collect();
        results.sort_by_key(|&(round_count, _)| round_count);
        println!("{name}: median {} rounds, at most {}", results[10].0, results[20].0);
        assert!(results[10].0 <= max_median, "{name}: {results:?}");
        if let Some(expected) = expected_signal {
            let count = results.iter().filter(|&&(_, signal)| signal == expected).count();
            assert!(count > 10, "{name}: {results:?}");
        }
    }
}

#[test]
fn extreme_wins_keep_the_evidence_finite_and_storable() {
    let mut evidence = InsiderEvidence::default();
    let trial = Trial::from_seed_bet(1.into(), Amount::new((1 << 53) - 1).unwrap());
    (1..5000).for_each(|index| evidence.add_trial(index, &trial));
    assert!(evidence.is_flagged() && evidence.get_p_value() > 0.0);
    let stored = serde_json::to_string(&evidence).unwrap();
    assert_eq!(serde_json::from_str::<InsiderEvidence>(&stored).unwrap(), evidence);
}
