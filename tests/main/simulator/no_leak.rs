//! Nothing leaks: two rounds that differ only in their crash point look the same, byte for byte and
//! millisecond for millisecond, until the earlier flight ends.

use crash_server::domain::crash::player_bet::CrashAction;
use crash_server::domain::money::Multiplier;
use crash_server::domain::rules::Rules;
use crash_server::engine::input::{Input, PlayerCommand};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::scripted::{Log, Script, create_bet, create_request, create_rules};

const PLAYERS: u64 = 4;
const BETTING_MS: u64 = 200;

#[derive(Debug, Clone)]
enum Step {
    Play { id: u8, slot: u8, action: CrashAction },
    Connect,
    Disconnect,
    GetSnapshot,
    StallEngine(u64),
    StallWriter(u64),
    SlowCommits(u64),
    InjectFault,
    ClearFaults,
    Restart,
    Stop,
}

/// The wait before it, the player and the step.
type Steps = Vec<(u64, u64, Step)>;

/// Close together, so that targets, caps and crash points often meet; or far up, where the curve skips.
fn generate_multipliers() -> impl Strategy<Value = u64> {
    prop_oneof![100..110u64, 100..400u64, 100..400u64, 100..2_000_000u64]
}

fn generate_requests(actions: impl Strategy<Value = CrashAction>) -> impl Strategy<Value = Step> {
    (0..30u8, 0..2u8, actions).prop_map(|(id, slot, action)| Step::Play { id, slot, action })
}

fn generate_bets() -> impl Strategy<Value = Step> {
    generate_requests(
        (1..1000u64, prop::option::of(generate_multipliers()))
            .prop_map(|(stake, at)| create_bet(stake, at)),
    )
}

fn generate_steps() -> impl Strategy<Value = Steps> {
    let any = prop_oneof![
        30 => generate_requests(Just(CrashAction::CashOut)),
        4 => generate_requests(Just(CrashAction::Cancel)),
        6 => generate_bets(),
        8 => Just(Step::Connect),
        8 => Just(Step::Disconnect),
        8 => Just(Step::GetSnapshot),
        2 => (0..1500u64).prop_map(Step::StallEngine),
        2 => (0..1500u64).prop_map(Step::StallWriter),
        3 => (0..200u64).prop_map(Step::SlowCommits),
        1 => Just(Step::InjectFault),
        3 => Just(Step::ClearFaults),
        1 => Just(Step::Restart),
        1 => Just(Step::Stop),
    ];
    let opening = prop::collection::vec((0..20u64, 1..=PLAYERS, generate_bets()), 0..10);
    let rest = prop::collection::vec((0..120u64, 1..=PLAYERS, any), 0..40);
    (opening, rest).prop_map(|(opening, rest)| [opening, rest].concat())
}

fn generate_rules() -> impl Strategy<Value = Value> {
    let growth = prop_oneof![0.5..3.0, 3.0..100.0];
    let caps = (1000..5000u64, prop::option::of(1..3000u64));
    (growth, 20..400u64, caps).prop_map(|(growth, tick_ms, (max_payout, max_loss))| {
        let mut rules = create_rules();
        rules["bettingMs"] = json!(BETTING_MS);
        rules["growthPerSecond"] = json!(growth);
        rules["tickMs"] = json!(tick_ms);
        rules["currencies"]["PLAY"]["maxPayout"] = json!(max_payout);
        rules["currencies"]["PLAY"]["maxRoundLoss"] = json!(max_loss);
        rules
    })
}

/// Plays until the first round has ended. The salt makes the stored crash point differ too.
fn play_round(rules: &Value, crash_point: u64, salt: &str, steps: &Steps) -> Log {
    let mut script = Script::new(rules.clone(), crash_point, salt);
    (0..PLAYERS).for_each(|_| _ = script.add_player(2000));
    for (wait_ms, player, step) in steps {
        let now = script.now + wait_ms;
        script.run_until(now);
        match *step {
            _ if script.log.ended_at.is_some() => break,
            Step::Play { id, slot, action } => {
                script.submit_command(
                    *player,
                    PlayerCommand::Crash(create_request(&id.to_string(), 1, slot, action)),
                );
            }
            Step::Connect => {
                script.submit_command(*player, PlayerCommand::Connect { token: "token".into() })
            }
            Step::Disconnect => script.submit_command(*player, PlayerCommand::Disconnect),
            Step::GetSnapshot => script.submit_command(*player, PlayerCommand::GetSnapshot),
            Step::StallEngine(ms) => script.server().engine_stalled_until = now + ms,
            Step::StallWriter(ms) => script.server().writer_stalled_until = now + ms,
            Step::SlowCommits(ms) => script.server().delays_ms = (ms, 1),
            Step::InjectFault => script.log.directory.inject_write_fault("UPDATE ON rounds"),
            Step::ClearFaults => script.log.directory.clear_faults(),
            Step::Restart => script.restart_server(),
            Step::Stop => script.submit_input(Input::Stop),
        }
    }
    script.log.directory.clear_faults();
    while script.log.ended_at.is_none() && script.server().get_next_time() < u64::MAX {
        let due = script.server().get_next_time().max(script.now);
        script.run_until(due);
    }
    script.log
}

fn take_before<T>(end: u64, timed: &[(u64, T)]) -> &[(u64, T)] {
    &timed[..timed.partition_point(|(at, _)| *at < end)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, ..crate::seeded() })]
    #[test]
    fn two_crash_points_look_the_same_until_the_earlier_flight_ends(
        rules in generate_rules(),
        crash_points in [generate_multipliers(), generate_multipliers()],
        steps in generate_steps(),
    ) {
        let one = play_round(&rules, crash_points[0], "one", &steps);
        let other = play_round(&rules, crash_points[1], "other", &steps);

        let lower = Multiplier::from_hundredths(crash_points[0].min(crash_points[1]));
        let flight_ms = serde_json::from_value::<Rules>(rules).unwrap().get_flight_ms(lower);
        let crash = one.took_off_at.map_or(u64::MAX, |at| at + flight_ms);
        // An interruption may end both flights sooner, but only at the same moment.
        let end = |log: &Log| log.ended_at.unwrap_or(u64::MAX).min(crash);
        prop_assert_eq!(end(&one), end(&other));
        let end = end(&one);
        prop_assert!(!take_before(end, &one.frames).is_empty());
        prop_assert_eq!(take_before(end, &one.frames), take_before(end, &other.frames));
        prop_assert_eq!(take_before(end, &one.effects), take_before(end, &other.effects));
    }
}
