//! A gap in the wall clock may be a restored snapshot, so real money waits for the operator.

use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::client::{Client, assert_members};
use crate::support::dice::{build_even_bet, get_seed_list};
use crate::support::environment::TestEnvironment;
use crate::support::hold::assert_hold_reason;
use crate::support::platform::create_launch_token;
use crate::support::server::Server;
use crate::support::settings::NO_TAKE_OFF;
use crate::support::wait::wait_until;

const SHORT_THRESHOLD: &str = "[recovery]\nhold_after_seconds = 2\n";
const LONG_GAP: Duration = Duration::from_millis(2500);

/// A server with a threshold of 2 s, on which ann has rolled once. Also returns her seeds.
fn start_game() -> (TestEnvironment, Server, Client, Value) {
    let env = TestEnvironment::with_real_money(&format!("{SHORT_THRESHOLD}{NO_TAKE_OFF}"), &[]);
    // On a busy machine the first start can take longer than the threshold.
    env.run_json("confirm-current");
    let server = env.start_server();
    let mut ann = server.connect_funded_player("ann", 10_000);
    let seeds = ann.rotate_seed("seed");
    ann.roll_dice("first");
    (env, server, ann, seeds)
}

fn get_retirement(server: &Server) -> Value {
    server.get("/api/chains")["chains"][0]["retirement"].take()
}

#[track_caller]
fn assert_data_kept(server: &Server, token: &str) {
    let mut ann = server.sign_in(token);
    assert_eq!(ann.roll_dice("second")["record"]["nonce"], 1);
    assert_members(&ann.try_place_bet(0, 100, None), json!({ "type": "betAccepted", "round": 1 }));
    assert_eq!(get_retirement(server), Value::Null);
    assert_eq!(server.request("GET", "/readyz", None, None).0, 200);
}

/// The chain is retired without its secret, `seeds` are lost, and the session `token` has ended.
#[track_caller]
fn assert_data_discarded(server: &Server, token: &str, seeds: &Value) {
    let retirement =
        wait_until("the retirement", || Some(get_retirement(server)).filter(Value::is_object));
    assert_eq!(retirement["secret"], Value::Null);
    assert_eq!(server.request("GET", "/api/me", Some(token), None).0, 401);
    let mut ann = server.sign_in(&create_launch_token("ann"));
    assert_eq!(ann.request(build_even_bet("second"))["code"], "no_seed");
    assert_members(
        &get_seed_list(server, &ann.token, seeds),
        json!({ "status": "lost", "serverSeed": null }),
    );
    ann.rotate_seed("new");
    assert_eq!(ann.roll_dice("second")["record"]["nonce"], 0);
}

#[test]
fn a_start_after_a_long_gap_holds_until_the_data_is_confirmed() {
    let (env, server, ann, _) = start_game();
    drop(server);
    sleep(LONG_GAP);
    // Neither a command's commit nor a quick restart hides the gap.
    env.run_json("init-chain --length 5 --salt x");
    drop(env.start_server());
    let server = env.start_server();
    let mut ann = server.sign_in(&ann.token);
    server.assert_on_hold("clockGap", &mut ann);
    assert_eq!(ann.received[0]["phase"], "paused");
    assert_hold_reason(&ann.received[0]);
    assert!(env.read_log().contains("The game is on hold"), "{}", env.read_log());

    for body in [json!({}), json!({ "dataIsCurrent": "yes" })] {
        assert_eq!(server.admin_request("POST", "/api/hold/release", Some(&body)).0, 400, "{body}");
    }
    server.admin_request("POST", "/api/resume", None);
    server.assert_on_hold("clockGap", &mut ann);

    server.release_hold(true);
    server.release_hold(true);
    assert_data_kept(&server, &ann.token);
    assert_eq!(server.get_metric("crash_hold"), 0.0);
    let count_events =
        |kind| server.get_events(kind).iter().filter(|event| event["cause"] == "clockGap").count();
    assert_eq!(["holdStarted", "holdReleased"].map(count_events), [1, 1]);
    drop(server);
    assert_eq!(env.start_server().get_hold(), Value::Null);
    env.run_check();
}

#[test]
fn a_gap_while_running_holds_before_the_next_bet_and_allows_a_cancel() {
    let (_env, server, mut ann, _) = start_game();
    ann.place_bet(1, 0, 100, Some(2.0));
    server.send_signal("STOP");
    ann.send(&build_even_bet("during-gap"));
    sleep(LONG_GAP);
    server.send_signal("CONT");
    let response = ann.wait_for_message(|message| message["id"] == "during-gap");
    assert_members(&response, json!({ "code": "paused" }));
    server.assert_on_hold("clockGap", &mut ann);
    assert_hold_reason(&ann.wait_for_type("paused"));
    assert_members(&ann.cancel_bet(1, 0), json!({ "type": "betCancelled", "by": "player" }));
    server.release_hold(true);
    assert_data_kept(&server, &ann.token);
}

#[test]
fn a_snapshot_that_is_declared_stale_never_replays_a_revealed_seed() {
    let (env, server, ann, seeds) = start_game();
    drop(server);
    let snapshot = env.copy_environment();
    assert!(env.start_server().sign_in(&ann.token).rotate_seed("next")["revealedSeed"].is_string());
    sleep(LONG_GAP);
    env.revert_to_snapshot(&snapshot);

    let server = env.start_server();
    let mut ann = server.sign_in(&ann.token);
    server.assert_on_hold("clockGap", &mut ann);
    server.release_hold(false);
    assert_eq!(ann.wait_for_type("error")["code"], "signed_out");
    assert_data_discarded(&server, &ann.token, &seeds);
    env.run_check();
}

#[test]
fn a_snapshot_from_before_the_first_start_holds() {
    let env = TestEnvironment::with_real_money(&format!("{SHORT_THRESHOLD}{NO_TAKE_OFF}"), &[]);
    sleep(LONG_GAP);
    assert_eq!(env.start_server().get_hold()["cause"], "clockGap");
}

#[test]
fn a_snapshot_from_during_a_hold_keeps_no_chain_when_it_is_declared_stale() {
    let (env, server, ..) = start_game();
    drop(server);
    sleep(LONG_GAP);
    let server = env.start_server();
    let chain_id = env.run_json("init-chain --length 5 --salt x")["chainId"].take();
    drop(server);
    sleep(LONG_GAP);
    let _server = env.start_server();
    let retired = env.run_json("declare-stale")["retiredChains"].take();
    assert!(retired.as_array().unwrap().contains(&chain_id), "{retired}");
}

/// Runs `command` on a game that has no admin port and is due for a hold.
fn run_after_gap(command: &str, is_running: bool) -> (TestEnvironment, Server, String, Value) {
    let (env, server, ann, seeds) = start_game();
    drop(server);
    let mut settings: toml::Table =
        std::fs::read_to_string(env.path("settings.toml")).unwrap().parse().unwrap();
    settings.remove("admin");
    env.write_file("settings.toml", settings.to_string());
    sleep(LONG_GAP);
    let server = is_running.then(|| env.start_server());
    if let Some(server) = &server {
        assert_hold_reason(&server.request("GET", "/readyz", None, None).1);
    }
    env.run_json(command);
    let server = server.unwrap_or_else(|| {
        // A confirmation covers a start that comes later than the threshold.
        sleep(LONG_GAP);
        env.start_server()
    });
    (env, server, ann.token, seeds)
}

#[test]
fn commands_release_a_hold_on_a_running_or_a_stopped_server() {
    std::thread::scope(|scope| {
        for is_running in [true, false] {
            scope.spawn(move || {
                let (_env, server, token, _) = run_after_gap("confirm-current", is_running);
                assert_data_kept(&server, &token);
            });
            scope.spawn(move || {
                let (_env, server, token, seeds) = run_after_gap("declare-stale", is_running);
                assert_data_discarded(&server, &token, &seeds);
            });
        }
    });
}

#[test]
fn idleness_a_quick_restart_and_play_money_cause_no_hold() {
    let settings = format!("{SHORT_THRESHOLD}{NO_TAKE_OFF}");
    let play_money = TestEnvironment::new(&settings);
    let guest_token = play_money.start_server().create_guest();
    let (idle, server, ann, _) = start_game();
    sleep(LONG_GAP);

    assert_eq!(server.admin_get("/api/status").get("hold"), Some(&Value::Null));
    drop(server);
    assert_data_kept(&idle.start_server(), &ann.token);
    play_money.start_server().sign_in(&guest_token).place_bet(1, 0, 100, None);
}

#[test]
#[ignore = "needs faketime"]
fn the_default_threshold_is_two_minutes_forward_and_a_hold_allows_a_cash_out() {
    let settings = "[round]\nbetting_ms = 1500\ngrowth_per_second = 0.05";
    let env = TestEnvironment::with_real_money(settings, &[400..=500]);
    let server = env.start_server_with_clock_offset(0);
    let mut ann = server.connect_funded_player("ann", 10_000);
    ann.place_bet(1, 0, 100, None);
    ann.rotate_seed("seed");
    ann.wait_for_multiplier(1, 1.01);
    for offset_seconds in [110, 220, 120] {
        env.set_clock_offset(offset_seconds);
        ann.roll_dice(&offset_seconds.to_string());
    }
    env.set_clock_offset(350);
    server.assert_on_hold("clockGap", &mut ann);
    assert_members(&ann.cash_out(1, 0), json!({ "type": "cashedOut", "by": "player" }));
}

#[test]
#[ignore = "needs faketime"]
fn a_confirmation_expires_after_an_hour() {
    for (offset_seconds, expected_cause) in [(3500, Value::Null), (3700, json!("clockGap"))] {
        let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
        drop(env.start_server());
        env.run_json("confirm-current");
        assert_eq!(
            env.start_server_with_clock_offset(offset_seconds).get_hold()["cause"],
            expected_cause
        );
    }
}
