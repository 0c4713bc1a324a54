//! A disk that is nearly full fails large commits and accepts small ones. That must not change
//! what a strategy returns.

use crash_server::domain::crash::multiplier_curve::MultiplierCurve;
use crash_server::domain::crash::player_bet::CrashAction;
use crash_server::domain::money::Multiplier;
use crash_server::engine::input::PlayerCommand;
use fastrand::Rng;
use serde_json::{Value, json};

use super::directory::query_value;
use super::scripted::{Script, create_bet, create_request, create_rules};

const STAKE: u64 = 1000;
const EXPECTED_RETURN: f64 = 0.99;
/// Above a progress write with one cash-out, and below a close.
const CLOSE_ONLY_BYTES: u64 = 600;
const UNLIMITED_BYTES: u64 = 1 << 40;

#[derive(Debug, Clone, Copy)]
enum Strategy {
    Target(u64),
    /// Sends a cash-out when the multiplier has this value.
    Manual(u64),
}

/// Plays one bet for each strategy in each round, with a commit size limit from the take-off to
/// the first failed commit. The account ids follow the order of `strategies`.
fn play_rounds(
    strategies: &[Strategy],
    round_count: u32,
    mut get_max_bytes: impl FnMut() -> u64,
) -> Script {
    let mut rules = create_rules();
    for (name, value) in
        [("bettingMs", 10), ("cooldownMs", 0), ("tickMs", 10), ("growthPerSecond", 5)]
    {
        rules[name] = json!(value);
    }
    let curve: MultiplierCurve = serde_json::from_value(rules["growthPerSecond"].clone()).unwrap();
    let mut script = Script::with_chain(rules, None, "salt", 2 * round_count);
    strategies.iter().for_each(|_| _ = script.add_player(1_000_000 * STAKE));
    for round in 1..=u64::from(round_count) {
        for (strategy, player) in strategies.iter().zip(1..) {
            let target = if let Strategy::Target(target) = *strategy { Some(target) } else { None };
            script.submit_command(
                player,
                PlayerCommand::Crash(create_request("bet", round, 0, create_bet(STAKE, target))),
            );
        }
        wait_for_frame(&mut script, &["started"]);
        script.log.directory.limit_commit_size(get_max_bytes());
        let started_at = script.now;
        while !step_and_find_frame(&mut script, &["paused", "closed"]) {
            for (strategy, player) in strategies.iter().zip(1..) {
                if let Strategy::Manual(exit) = *strategy
                    && script.now - started_at
                        == curve.find_time_reaching(Multiplier::from_hundredths(exit))
                {
                    script.submit_command(
                        player,
                        PlayerCommand::Crash(create_request("out", round, 0, CrashAction::CashOut)),
                    );
                }
            }
        }
        script.log.directory.limit_commit_size(UNLIMITED_BYTES);
        if !script.log.frames.iter().any(|(_, frame)| frame["type"] == "waiting") {
            wait_for_frame(&mut script, &["waiting"]);
        }
    }
    script
}

fn step_and_find_frame(script: &mut Script, types: &[&str]) -> bool {
    script.log.frames.clear();
    script.log.effects.clear();
    script.run_until(script.now + 1);
    let has_type = |frame: &Value| types.iter().any(|name| frame["type"] == *name);
    !script.find_frames(has_type).is_empty()
}

fn wait_for_frame(script: &mut Script, types: &[&str]) {
    assert!(
        (0..2000).any(|_| step_and_find_frame(script, types)),
        "timed out waiting for {types:?}"
    );
}

/// The crash point in hundredths and the payout of each of the account's bets.
fn list_results(script: &Script, account: u64) -> Vec<(u64, u64)> {
    let sql = "SELECT CAST(round(100 * (record ->> 'result')) AS INTEGER), coalesce(payout, 0)
               FROM bets JOIN rounds USING (round) LEFT JOIN settlements ON bet = bets.id WHERE account = ?";
    let mut query = script.log.directory.ledger.prepare(sql).unwrap();
    query.query_map([account], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
}

fn count_events(script: &Script, kind: &str) -> u32 {
    query_value(
        &script.log.directory.ledger,
        &format!("SELECT count(*) FROM events WHERE kind = '{kind}'"),
    )
}

#[test]
fn a_failing_close_pays_no_bet_whose_exit_is_above_the_crash_point() {
    let (strategies, round_count) =
        ([Strategy::Target(150), Strategy::Manual(200), Strategy::Manual(900)], 30);
    let script = play_rounds(&strategies, round_count, || CLOSE_ONLY_BYTES);
    assert_eq!(count_events(&script, "recovered"), round_count, "every close must fail once");
    assert_eq!(count_events(&script, "roundInterrupted"), 0);
    for (strategy, account) in strategies.into_iter().zip(1..) {
        let results = list_results(&script, account);
        assert_eq!(results.len(), round_count as usize);
        for (crash_point, payout) in results {
            let (Strategy::Target(exit) | Strategy::Manual(exit)) = strategy;
            assert!(
                crash_point >= exit || payout == 0,
                "{strategy:?} was paid {payout} at crash point {crash_point}"
            );
            // The curve rises by 0.5% in the millisecond in which a manual cash-out is sent.
            assert!(
                crash_point < exit * 102 / 100 || payout >= STAKE * exit / 100,
                "{strategy:?} was paid {payout} at crash point {crash_point}"
            );
        }
    }
}

#[test]
fn fixed_strategies_return_what_the_edge_says_under_random_size_limits() {
    let (strategies, round_count) =
        ([Strategy::Target(130), Strategy::Target(300), Strategy::Manual(200)], 200);
    let mut rng = Rng::with_seed(1);
    let script = play_rounds(&strategies, round_count, || rng.u64(40..1000));
    assert!(
        count_events(&script, "roundInterrupted") > round_count / 20,
        "cash-outs must fail too"
    );
    for (strategy, account) in strategies.into_iter().zip(1..) {
        let (Strategy::Target(exit) | Strategy::Manual(exit)) = strategy;
        let results = list_results(&script, account);
        assert_eq!(results.len(), round_count as usize);
        if let Strategy::Target(_) = strategy {
            for &(crash_point, payout) in &results {
                assert_eq!(
                    payout,
                    if crash_point >= exit { STAKE * exit / 100 } else { 0 },
                    "{strategy:?} at crash point {crash_point}"
                );
            }
        }
        let paid: u64 = results.iter().map(|(_, payout)| payout).sum();
        let actual = paid as f64 / (STAKE * u64::from(round_count)) as f64;
        let variance = EXPECTED_RETURN * (exit as f64 / 100.0 - EXPECTED_RETURN);
        let tolerance = 4.0 * (variance / f64::from(round_count)).sqrt();
        assert!(
            (actual - EXPECTED_RETURN).abs() < tolerance,
            "{strategy:?} returned {actual}, expected {EXPECTED_RETURN} ± {tolerance}"
        );
    }
}
