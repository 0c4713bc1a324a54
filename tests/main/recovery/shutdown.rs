//! Signals and restarts, on the real binary.

use serde_json::json;

use crate::support::client::assert_members;
use crate::support::environment::TestEnvironment;
use crate::support::settings::STARTING_BALANCE;

#[test]
fn sigterm_finishes_the_round_and_closes_the_sockets() {
    let env = TestEnvironment::with_crash_points("", &[300..=400]);
    let mut server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 100, Some(2.5));
    server.send_signal("TERM");
    assert_members(&player.wait_for_type("cashedOut"), json!({ "payout": 250 }));
    assert_eq!(player.wait_for_round_close(1)["status"], "crashed");
    let close = std::iter::from_fn(|| player.socket.read().ok()).last().unwrap();
    assert!(close.is_close(), "{close}");
    assert!(server.wait_for_exit().success(), "{}", env.read_log());
}

#[test]
fn a_second_signal_interrupts_the_round() {
    let env = TestEnvironment::with_crash_points("[round]\ngrowth_per_second = 0.06", &[300..=400]);
    let mut server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 100, None);
    server.send_signal("TERM");
    player.wait_for_multiplier(1, 1.01);
    server.send_signal("INT");
    assert_eq!(player.wait_for_type("cashedOut")["by"], "interruption");
    assert_eq!(player.wait_for_round_close(1)["status"], "interrupted");
    assert!(server.wait_for_exit().success());
}

#[test]
fn a_kill_before_take_off_reopens_the_same_link() {
    let env = TestEnvironment::with_crash_points("[round]\nbetting_ms = 1500", &[300..=400]);
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 100, None);
    player.place_bet(1, 1, 100, Some(2.0));
    drop(server);

    let server = env.start_server();
    assert_members(
        &server.wait_for_record(1),
        json!({ "index": 1, "status": "crashed", "previousHash": player.received[0]["previousHash"] }),
    );
    assert_members(
        &server.get("/api/rounds/1/bets")["bets"][0],
        json!({ "cancelled": true, "by": "interruption" }),
    );
    assert_eq!(server.get_balance(&player.token), STARTING_BALANCE + 100);
    server.run_audit();
}

#[test]
fn a_kill_in_flight_settles_every_bet_by_the_rules() {
    let env = TestEnvironment::with_crash_points("[round]\ngrowth_per_second = 0.2", &[400..=450]);
    let server = env.start_server();
    let (mut manual, mut targeted) = (server.connect_guest(), server.connect_guest());
    manual.place_bet(1, 0, 1000, None);
    manual.place_bet(1, 1, 1000, None);
    targeted.place_bet(1, 0, 100, Some(3.5));
    targeted.place_bet(1, 1, 100, Some(4.6));
    manual.wait_for_multiplier(1, 1.05);
    let paid = manual.cash_out(1, 0)["payout"].as_u64().unwrap();
    drop(server);

    let server = env.start_server();
    assert_eq!(server.wait_for_record(1)["status"], "interrupted");
    let bets = server.get("/api/rounds/1/bets")["bets"].take();
    assert_members(&bets[0], json!({ "by": "player", "payout": paid }));
    let interruption_payout = bets[1]["payout"].as_u64().unwrap();
    assert!(
        bets[1]["by"] == "interruption" && (paid..3000).contains(&interruption_payout),
        "{bets}"
    );
    assert_eq!(
        server.get_balance(&manual.token),
        STARTING_BALANCE - 2000 + paid + interruption_payout
    );
    assert_eq!(server.get_balance(&targeted.token), STARTING_BALANCE - 200 + 350);
    server.run_audit();
}
