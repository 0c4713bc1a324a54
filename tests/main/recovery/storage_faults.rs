//! Storage that fails or stalls, a suspended process, and a wall clock that jumps.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::client::assert_members;
use crate::support::environment::TestEnvironment;
use crate::support::settings::STARTING_BALANCE;

const SLOW_FLIGHT: &str = "[round]\nbetting_ms = 1500\ngrowth_per_second = 0.2";

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_interrupts_the_flight_and_play_resumes_with_space() {
    let env = TestEnvironment::with_crash_points(SLOW_FLIGHT, &[400..=450]);
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 1000, None);
    player.place_bet(1, 1, 100, Some(3.0));
    player.wait_for_multiplier(1, 1.05);
    server.set_resource_limit(rlimit::Resource::FSIZE, 0);
    assert!(player.wait_for_type("paused")["reason"].as_str().unwrap().contains("cannot write"));
    assert_eq!(player.cash_out(1, 0)["code"], "retry");
    assert_eq!(server.request("POST", "/api/guests", None, None).0, 503);
    // Long enough for recoveries that fail too.
    std::thread::sleep(Duration::from_millis(1200));
    assert_eq!(server.request("GET", "/api/rounds/1", None, None).0, 404);

    server.set_resource_limit(rlimit::Resource::FSIZE, rlimit::INFINITY);
    assert_eq!(player.wait_for_round_close(1)["status"], "interrupted");
    let interruption_payout =
        player.wait_for_message(|message| message["by"] == "interruption")["payout"]
            .as_u64()
            .unwrap();
    assert_eq!(
        server.get_balance(&player.token),
        STARTING_BALANCE - 1100 + interruption_payout + 300
    );
    let round = player.wait_for_open_round();
    player.place_bet(round, 0, 100, None);
    server.run_audit();
    env.run_check();
}

#[test]
fn a_bet_whose_write_fails_is_retried_and_accepted_once() {
    let env = TestEnvironment::with_crash_points(SLOW_FLIGHT, &[100..=110]);
    let server = env.start_server();
    let mut player = server.connect_guest();
    let ledger = env.open_database("ledger.sqlite");
    ledger.execute_batch("CREATE TRIGGER broken BEFORE INSERT ON bets BEGIN SELECT raise(FAIL, 'bad sector'); END").unwrap();
    let bet = json!({ "type": "bet", "id": "once", "round": 1, "slot": 0, "stake": 100 });
    assert_eq!(player.request(bet.clone())["code"], "retry");
    player.wait_for_type("paused");
    ledger.execute_batch("DROP TRIGGER broken").unwrap();
    assert_members(&player.wait_for_type("waiting"), json!({ "round": 1, "index": 1 }));
    assert_members(
        &player.request(bet),
        json!({ "type": "betAccepted", "balance": STARTING_BALANCE - 100 }),
    );
    assert!(env.read_log().contains("bad sector"));
    assert_eq!(env.run_check()["bets"], 1);
}

#[test]
fn an_unwritable_secret_file_prevents_the_take_off() {
    let env = TestEnvironment::with_crash_points(SLOW_FLIGHT, &[400..=450]);
    let server = env.start_server();
    let (mut player, secrets) = (server.connect_guest(), env.open_database("secrets.sqlite"));
    player.place_bet(1, 0, 100, None);
    secrets.execute_batch("CREATE TRIGGER broken BEFORE UPDATE ON state BEGIN SELECT raise(FAIL, 'bad sector'); END").unwrap();
    player.wait_for_type("paused");
    assert!(player.received.iter().all(|message| message["type"] != "started"));
    secrets.execute_batch("DROP TRIGGER broken").unwrap();
    assert_members(
        &player.wait_for_type("cashedOut"),
        json!({ "by": "interruption", "payout": 100 }),
    );
    assert_eq!(player.wait_for_open_round(), 2);
    server.run_audit();
}

#[test]
fn a_corrupt_chain_pauses_the_game_until_it_is_retired() {
    let env = TestEnvironment::with_crash_points("", &[]);
    env.open_database("secrets.sqlite")
        .execute_batch("UPDATE checkpoints SET hashes = zeroblob(32)")
        .unwrap();
    let server = env.start_server();
    let mut viewer = server.connect_viewer();
    let hello = &viewer.received[0];
    assert!(
        hello["phase"] == "paused" && hello["reason"].as_str().unwrap().contains("does not hash"),
        "{hello}"
    );
    env.run_json("retire-chain");
    let round = viewer.wait_for_open_round();
    server.wait_for_record(round);
    assert_members(
        &server.get("/api/chains")["chains"][0]["retirement"],
        json!({ "reason": "withdrawn", "secret": null }),
    );
    env.run_check();
}

#[test]
fn a_corrupt_or_newer_file_is_rejected_and_not_modified() {
    for name in ["ledger.sqlite", "secrets.sqlite"] {
        let env = TestEnvironment::with_crash_points("", &[]);
        let path = env.data_directory().join(name);
        let assert_rejects = |commands: &[&str], cause: &str| {
            let before = std::fs::read(&path).unwrap();
            commands.iter().for_each(|command| env.run_command(command).assert_rejected(cause));
            assert_eq!(std::fs::read(&path).unwrap(), before);
        };
        let (serve, mut bytes) = ("serve --listen 127.0.0.1:0", std::fs::read(&path).unwrap());
        env.open_database(name).execute_batch("PRAGMA user_version = 99").unwrap();
        assert_rejects(&[serve, "check", "init-chain --length 5"], "newer release");
        bytes[4096..].fill(7);
        std::fs::write(&path, &bytes).unwrap();
        assert_rejects(&[serve], "malformed");
        std::fs::write(&path, [7; 8192]).unwrap();
        assert_rejects(&[serve], "not a database");
    }
}

#[test]
fn a_suspended_server_interrupts_the_flight_and_keeps_its_sockets() {
    let env = TestEnvironment::with_crash_points(SLOW_FLIGHT, &[150..=160]);
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 1000, None);
    player.wait_for_multiplier(1, 1.05);
    server.send_signal("STOP");
    // Past the crash point: the bet is paid only if the stall is handled before the crash.
    std::thread::sleep(Duration::from_secs(3));
    server.send_signal("CONT");
    let cash_out = player.wait_for_type("cashedOut");
    assert!(
        cash_out["by"] == "interruption" && cash_out["payout"].as_u64() < Some(1500),
        "{cash_out}"
    );
    assert_eq!(player.wait_for_round_close(1)["status"], "interrupted");
    let round = player.wait_for_open_round();
    player.place_bet(round, 0, 100, None);
    server.run_audit();
    env.run_check();
}

#[test]
fn a_hundred_identical_requests_on_slow_storage_move_money_once() {
    let env = TestEnvironment::with_crash_points(SLOW_FLIGHT, &[400..=450]);
    let server = env.start_server();
    let token = server.create_guest();
    let (mut sockets, ledger) =
        ([server.sign_in(&token), server.sign_in(&token)], env.open_database("ledger.sqlite"));
    for request in [
        json!({ "type": "bet", "id": "in", "round": 1, "slot": 0, "stake": 100 }),
        json!({ "type": "cashout", "id": "out", "round": 1, "slot": 0 }),
    ] {
        ledger.execute_batch("BEGIN IMMEDIATE").unwrap();
        (0..100).for_each(|n| sockets[n % 2].send(&request));
        for socket in &mut sockets {
            // The pong shows that the server has all the requests. None is durable, so none has a response.
            socket.request(json!({ "type": "ping" }));
            assert!(socket.received.iter().all(|message| message["id"] != request["id"]));
        }
        ledger.execute_batch("ROLLBACK").unwrap();
        let responses: Vec<Value> = (0..100)
            .map(|n| sockets[n % 2].wait_for_message(|message| message["id"] == request["id"]))
            .collect();
        assert!(
            responses
                .iter()
                .all(|response| response["type"] != "error" && *response == responses[0]),
            "{responses:?}"
        );
        sockets[0].wait_for_multiplier(1, 1.02);
    }
    // The guest's grant, the stake and the payout.
    assert_members(&env.run_check(), json!({ "bets": 1, "entries": 3 }));
}

#[test]
#[ignore = "needs faketime"]
fn the_wall_clock_may_step_either_way() {
    let env = TestEnvironment::with_crash_points("", &[300..=400, 300..=400]);
    let server = env.start_server_with_clock_offset(0);
    let mut player = server.connect_guest();
    let start = player.received[0]["serverTime"].as_i64().unwrap();
    for (round, days) in [(1, 2), (2, -2)] {
        assert_eq!(player.wait_for_open_round(), round);
        player.place_bet(round, 0, 100, Some(2.5));
        player.wait_for_multiplier(round, 1.05);
        env.set_clock_offset(days * 86_400);
        let now = player.request(json!({ "type": "ping" }))["serverTime"].as_i64().unwrap();
        assert!((now - start - days * 86_400_000).abs() < 600_000, "the clock did not step");
        assert_members(&player.wait_for_type("cashedOut"), json!({ "by": "auto", "payout": 250 }));
        assert_eq!(player.wait_for_round_close(round)["status"], "crashed");
    }
    server.wait_for_record(3);
    server.run_audit();
    env.run_check();
}
