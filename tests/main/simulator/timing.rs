//! The rules at their exact milliseconds, on the real engine and writer with a virtual clock.

use crash_server::domain::crash::multiplier_curve::MultiplierCurve;
use crash_server::domain::crash::player_bet::CrashAction::{Cancel, CashOut};
use crash_server::domain::money::{Amount, Multiplier};
use crash_server::engine::input::Input;
use crash_server::storage::tables::notices;
use num_bigint::BigUint;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::scripted::{Script, TAKE_OFF, create_bet, create_rules};
use crate::support::vectors;

/// When the default curve first shows 2.00x, 2.01x and 2.05x.
const AT_200: u64 = TAKE_OFF + 11_553;
const AT_201: u64 = TAKE_OFF + 11_636;
const AT_205: u64 = TAKE_OFF + 11_964;

fn get_time_at(hundredths: u64) -> u64 {
    TAKE_OFF + MultiplierCurve::DEFAULT.find_time_reaching(Multiplier::from_hundredths(hundredths))
}

/// Players 1, 2, ... have each bet 100, with these targets.
fn start_round(rules: Value, crash_point: u64, targets: &[Option<u64>]) -> Script {
    let mut script = Script::new(rules, crash_point, "salt");
    for &target in targets {
        let player = script.add_player(1000);
        script.send_request(0, player, "bet", create_bet(100, target));
    }
    script
}

/// The type or the error code of each response to a request.
fn list_responses(script: &Script, id: &str) -> Vec<Value> {
    let frames = script.find_frames(|frame| frame["id"] == id).into_iter();
    frames.map(|(_, frame)| frame.get("code").unwrap_or(&frame["type"]).clone()).collect()
}

/// When, by whom and how much.
fn list_payouts(script: &Script, player: u64) -> Vec<(u64, &str, u64)> {
    let frames =
        script.find_frames(|frame| frame["type"] == "cashedOut" && frame["to"][0] == player);
    let paid = frames.into_iter();
    paid.map(|(at, it)| (*at, it["by"].as_str().unwrap(), it["payout"].as_u64().unwrap())).collect()
}

fn get_close(script: &Script) -> (u64, &Value) {
    let (at, frame) = script.find_frames(|frame| frame["type"] == "closed")[0];
    (*at, &frame["record"])
}

#[test]
fn bets_and_cancels_count_until_the_millisecond_before_the_close() {
    for at in [TAKE_OFF - 1, TAKE_OFF, TAKE_OFF + 1] {
        // Also when the engine gets to them only after the close.
        for stall_until in [0, TAKE_OFF + 500] {
            let mut script = start_round(create_rules(), 200, &[None]);
            let late = script.add_player(1000);
            script.run_until(0);
            script.server().engine_stalled_until = stall_until;
            script.send_request(at, late, "late", create_bet(100, None));
            script.send_request(at, 1, "cancel", Cancel);
            script.run_until(TAKE_OFF + 600);
            let expected =
                if at < TAKE_OFF { ["betAccepted", "betCancelled"] } else { ["betting_closed"; 2] };
            assert_eq!(
                [list_responses(&script, "late"), list_responses(&script, "cancel")].concat(),
                expected
            );
        }
    }
}

#[test]
fn a_manual_cash_out_wins_from_101_up_to_the_crash_point() {
    let moments = [TAKE_OFF + 165, TAKE_OFF + 166, AT_200 - 1, AT_200, AT_201 - 1, AT_201];
    let mut script = start_round(create_rules(), 200, &[None; 6]);
    for (at, player) in moments.into_iter().zip(1..) {
        script.send_request(at, player, "out", CashOut);
    }
    script.run_until(AT_201);
    let responses = list_responses(&script, "out");
    assert_eq!([&responses[0], &responses[5]], ["too_early", "too_late"]);
    for (player, payout) in [(2, 101), (3, 199), (4, 200), (5, 200)] {
        assert_eq!(
            list_payouts(&script, player),
            [(moments[player as usize - 1], "player", payout)]
        );
    }
    assert_eq!(get_close(&script).0, AT_201, "the end has a timer of its own");
}

/// Around 5,000x the curve moves by 0.30 each millisecond, and never shows 5,000.00.
const CRASH_POINTS: [u64; 3] = [102, 200, 500_000];

#[test]
fn a_target_wins_exactly_itself_up_to_the_crash_point() {
    assert!(get_time_at(499_999) == get_time_at(500_001), "the curve skips these");
    for crash_point in CRASH_POINTS {
        let mut script = start_round(
            create_rules(),
            crash_point,
            &[crash_point - 1, crash_point, crash_point + 1].map(Some),
        );
        script.run_until(get_time_at(crash_point + 1));
        assert_eq!(
            list_payouts(&script, 1),
            [(get_time_at(crash_point - 1), "auto", crash_point - 1)]
        );
        assert_eq!(list_payouts(&script, 2), [(get_time_at(crash_point), "auto", crash_point)]);
        assert_eq!(list_payouts(&script, 3), []);
        assert_eq!(script.log.frames.last().unwrap().1["type"], "closed", "payouts come first");
        let ticks = script.find_frames(|frame| frame["type"] == "tick");
        let highest = ticks.last().unwrap().1["multiplier"].as_f64().unwrap();
        assert!(highest <= crash_point as f64 / 100.0);
    }
}

#[test]
fn each_kind_of_cap_wins_up_to_the_crash_point() {
    for crash_point in CRASH_POINTS {
        for cap in [crash_point - 1, crash_point, crash_point + 1] {
            let mut capped = [create_rules(), create_rules(), create_rules()];
            capped[0]["maxMultiplier"] = json!(cap as f64 / 100.0);
            capped[1]["currencies"]["PLAY"]["maxPayout"] = json!(cap);
            capped[2]["currencies"]["PLAY"]["maxRoundLoss"] = json!(cap - 100);
            for mut rules in capped {
                rules["tickMs"] = json!(10_000);
                let mut script = start_round(rules, crash_point, &[None]);
                script.run_until(get_time_at(crash_point + 1));
                let expected = (cap <= crash_point).then_some((get_time_at(cap), "cap", cap));
                assert_eq!(list_payouts(&script, 1), expected.as_slice(), "{cap} of {crash_point}");
            }
        }
    }
}

#[test]
fn where_the_curve_skips_a_manual_cash_out_wins_only_what_it_shows() {
    let at = get_time_at(500_000);
    let shown = MultiplierCurve::DEFAULT.get_multiplier(at - TAKE_OFF).hundredths();
    for crash_point in [shown - 1, shown, shown + 1] {
        let mut script = start_round(create_rules(), crash_point, &[None]);
        script.send_request(at, 1, "out", CashOut);
        script.run_until(at + 1);
        let expected = (shown <= crash_point).then_some((at, "player", shown));
        assert_eq!(list_payouts(&script, 1), expected.as_slice());
    }
}

#[test]
fn a_target_that_was_reached_comes_before_a_request_when_the_tick_is_late() {
    let mut script = start_round(create_rules(), 300, &[Some(200)]);
    script.run_until(AT_200 - 1);
    script.server().engine_stalled_until = AT_205 + 10;
    script.send_request(AT_205, 1, "out", CashOut);
    script.run_until(get_time_at(301));
    assert_eq!(list_payouts(&script, 1), [(AT_205 + 10, "auto", 200)]);
    assert_eq!(list_responses(&script, "out"), ["already_settled"]);
}

#[test]
fn every_request_near_the_end_gets_one_final_response_by_its_timestamp() {
    for (stall_ms, commit_ms) in [(0, 0), (300, 0), (0, 300), (200, 200)] {
        let mut script = start_round(create_rules(), 200, &[None; 20]);
        script.run_until(AT_201 - 20);
        script.server().engine_stalled_until = AT_201 - 20 + stall_ms;
        script.server().delays_ms = (commit_ms, 0);
        let timestamps = || (AT_201 - 10..).zip(1..=20);
        timestamps()
            .for_each(|(at, player)| script.send_request(at, player, &at.to_string(), CashOut));
        script.run_until(AT_201 + 5000);
        for (at, _) in timestamps() {
            let expected = if at < AT_201 { "cashedOut" } else { "too_late" };
            assert_eq!(list_responses(&script, &at.to_string()), [expected]);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..crate::seeded() })]
    #[test]
    fn the_largest_stakes_are_paid_to_the_unit(target in 101..100_000u64, less in prop_oneof![0..2u64, 0..1u64 << 40]) {
        let most = BigUint::from(Amount::MAX.get());
        let largest = u64::try_from((most * 100u32 + 99u32) / target).unwrap();
        let stake = largest - less;
        let mut fast = create_rules();
        fast["growthPerSecond"] = json!(10);
        let mut script = Script::new(fast, target, "salt");
        let player = script.add_player(stake);
        script.send_request(0, player, "bet", create_bet(stake, Some(target)));
        script.run_until(TAKE_OFF + 1000);
        let paid: Vec<_> = list_payouts(&script, player).into_iter().map(|paid| paid.2.into()).collect();
        prop_assert_eq!(vec![BigUint::from(stake) * target / 100u32], paid as Vec<BigUint>);
    }
}

#[test]
fn a_stall_interrupts_only_once_it_is_over_a_second() {
    let recorded = TAKE_OFF + 5000;
    for (stall_ms, status) in [(1000, "crashed"), (1001, "interrupted")] {
        let mut script = start_round(create_rules(), 200, &[None, Some(200), Some(201)]);
        script.run_until(recorded);
        script.server().engine_stalled_until = recorded + stall_ms;
        script.run_until(AT_201);
        assert_eq!(get_close(&script).1["status"], status);
        if stall_ms > 1000 {
            assert_eq!(get_close(&script).1["flightMs"], 5000);
            assert_eq!(list_payouts(&script, 1), [(recorded + 1001, "interruption", 134)]);
            assert_eq!(list_payouts(&script, 2), [(recorded + 1001, "auto", 200)]);
            assert_eq!(list_payouts(&script, 3), []);
        }
    }
}

#[test]
fn a_stalled_disk_stops_the_ticks_after_a_second() {
    let mut script = start_round(create_rules(), 200, &[None]);
    script.run_until(TAKE_OFF + 5000);
    script.server().writer_stalled_until = TAKE_OFF + 9000;
    script.run_until(TAKE_OFF + 9000);
    assert_eq!(script.log.ended_at, Some(TAKE_OFF + 6001));
    assert_eq!(
        script.find_frames(|frame| frame["type"] == "tick").last().unwrap().0,
        TAKE_OFF + 6000
    );
    assert_eq!(list_payouts(&script, 1), [(TAKE_OFF + 9000, "interruption", 143)]);
}

#[test]
fn a_slow_close_is_no_interruption() {
    let mut script = start_round(create_rules(), 200, &[None]);
    script.run_until(AT_201 - 1);
    script.server().writer_stalled_until = AT_201 + 5000;
    script.run_until(AT_201 + 5000);
    let (at, record) = get_close(&script);
    assert_eq!((at, &record["status"]), (AT_201 + 5000, &json!("crashed")));
    assert_eq!(record["flightMs"], AT_201 - TAKE_OFF);
    assert_eq!(list_payouts(&script, 1), []);
}

#[test]
fn a_step_of_the_wall_clock_moves_nothing_in_a_round() {
    for step_ms in [-3_600_000, 3_600_000] {
        for step_at in [3000, TAKE_OFF + 3000] {
            let mut script = start_round(create_rules(), 200, &[Some(200)]);
            script.run_until(step_at);
            script.wall_step_ms = step_ms;
            script.run_until(AT_201);
            assert_eq!(list_payouts(&script, 1), [(AT_200, "auto", 200)]);
            let (at, record) = get_close(&script);
            assert_eq!((at, &record["status"]), (AT_201, &json!("crashed")));
            assert!(
                ["openedAt", "startedAt", "closedAt"].map(|name| record[name].as_u64()).is_sorted()
            );
        }
    }
}

#[test]
fn rules_precede_their_first_round_though_the_wall_clock_steps_back() {
    let mut script = start_round(create_rules(), 100, &[]);
    script.run_until(TAKE_OFF + 1000);
    script.rules["tickMs"] = json!(50);
    script.restart_server();
    script.wall_step_ms = -3_600_000;
    script.run_until(3 * TAKE_OFF);
    let announced_at = notices::list_notices(&script.log.directory.ledger).unwrap()[1].announced_at;
    let (_, second) = script.find_frames(|frame| frame["record"]["round"] == 2)[0];
    assert_eq!(second["record"]["openedAt"], announced_at);
}

#[test]
fn a_failure_right_after_a_recovered_flight_is_announced_too() {
    let mut script = start_round(create_rules(), 200, &[None]);
    script.run_until(TAKE_OFF + 1000);
    script.log.directory.inject_write_fault("UPDATE ON rounds");
    script.run_until(TAKE_OFF + 3000);
    script.log.directory.clear_faults();
    script.log.directory.inject_write_fault("INSERT ON rounds");
    script.run_until(TAKE_OFF + 9000);
    let broadcasts =
        script.find_frames(|frame| frame["type"] == "paused" || frame["type"] == "closed");
    let broadcasts: Vec<_> = broadcasts.iter().map(|(_, frame)| &frame["type"]).collect();
    assert_eq!(broadcasts, ["paused", "closed", "paused"]);
}

#[test]
fn an_engine_that_is_stopped_while_paused_sleeps() {
    let mut script = start_round(create_rules(), 200, &[]);
    script.log.directory.inject_write_fault("UPDATE ON rounds");
    script.run_until(TAKE_OFF);
    script.submit_input(Input::Stop);
    script.run_until(TAKE_OFF);
    assert!(script.server().is_stopped());
    assert_eq!(script.server().get_next_time(), u64::MAX);
}

#[test]
#[ignore = "needs ../shared"]
fn the_curve_gives_the_known_multipliers() {
    let cases = vectors::load_json("../shared/vectors/edge-cases.json");
    let count = vectors::check_each(&cases["flight"], |case| {
        assert_eq!(
            MultiplierCurve::DEFAULT
                .get_multiplier(vectors::get_member(case, "elapsedMs"))
                .hundredths(),
            case["cents"]
        );
    });
    assert_eq!(count, 16);
}
