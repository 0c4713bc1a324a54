//! No link is played twice: restores, rollbacks and copies, and their false positives.

use std::fs;

use crash_server::fair::hash::sha256;
use serde_json::{Value, json};

use crate::support::client::assert_members;
use crate::support::environment::TestEnvironment;
use crate::support::rollback::{LEDGER_FILES, RollbackMethod};
use crate::support::server::Server;
use crate::support::settings::{INSTANT_FLIGHTS, NO_TAKE_OFF, STARTING_BALANCE};
use crate::support::wait::wait_until;

fn get_first_chain(server: &Server) -> Value {
    server.get("/api/chains")["chains"][0].take()
}

/// Saves the data when the message `phase` arrives in round 1, plays on, and rolls back by `method`.
fn assert_chain_retired(method: RollbackMethod, phase: &str) {
    let settings = "[round]\nbetting_ms = 2000\ncooldown_ms = 1000";
    let env = TestEnvironment::with_crash_points(settings, &[200..=220, 100..=110]);
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 100, Some(2.0));
    if phase != "waiting" {
        player.wait_for_type(phase);
    }
    drop(server);
    let saved = env.save_data();
    env.configure("[round]\nbetting_ms = 300\ngrowth_per_second = 200.0");
    let server = env.start_server();
    let revealed = server.wait_for_record(2);
    server.connect_viewer().wait_for_open_round();
    drop(server);

    let (env, reason) = (env.roll_back(saved, method), method.expected_reason());
    env.configure(INSTANT_FLIGHTS);
    let server = env.start_server();
    server.wait_for_record(server.connect_viewer().wait_for_open_round());
    // The viewer may have missed the new chain's first round.
    let round = server.get("/api/chains")["chains"][1]["firstRound"].as_u64().unwrap();
    let record = server.wait_for_record(round);
    assert!(round > 3 && record["chainId"] != revealed["chainId"], "{method:?}: {record}");
    let is_void = phase == "waiting" || (phase == "started" && method == RollbackMethod::Restore);
    let retirement = &get_first_chain(&server)["retirement"];
    assert_members(
        retirement,
        json!({ "reason": reason, "secret": null, "played": u8::from(!is_void) }),
    );
    assert_eq!(
        retirement["lostRounds"],
        json!({ "from": if is_void { 1 } else { 2 }, "to": round - 1 })
    );
    assert_eq!(
        server.get_balance(&player.token),
        if is_void { STARTING_BALANCE } else { STARTING_BALANCE + 100 },
        "{method:?}"
    );
    server.run_audit_after_restore();
    env.run_check();
}

#[test]
fn data_from_before_take_off_retires_its_chain() {
    RollbackMethod::run_each(|method| assert_chain_retired(method, "waiting"));
}

#[test]
fn data_from_a_flight_retires_its_chain() {
    RollbackMethod::run_each(|method| assert_chain_retired(method, "started"));
}

#[test]
fn data_from_between_rounds_retires_its_chain() {
    RollbackMethod::run_each(|method| assert_chain_retired(method, "closed"));
}

#[test]
fn a_returning_client_exposes_a_snapshot() {
    let env = TestEnvironment::with_crash_points(INSTANT_FLIGHTS, &[]);
    drop(env.start_server());
    let snapshot = env.copy_environment();
    let revealed = env.start_server().wait_for_record(2);
    env.revert_to_snapshot(&snapshot);

    let server = env.start_server();
    assert!(get_first_chain(&server)["retirement"].is_null());
    server
        .connect_viewer()
        .send(&json!({ "type": "auth", "token": "lost", "lastHash": revealed["gameHash"] }));
    let retirement = wait_until("the retirement", || {
        Some(get_first_chain(&server)["retirement"].take()).filter(Value::is_object)
    });
    assert_members(&retirement, json!({ "reason": "exposed", "secret": null }));
    let round = server.connect_viewer().wait_for_open_round();
    assert!(round > 30 && server.wait_for_record(round)["chainId"] != revealed["chainId"]);
    server.run_audit();
    env.run_check();
}

#[test]
fn an_exposed_queued_chain_also_retires_the_active_chain() {
    let env = TestEnvironment::with_crash_points(INSTANT_FLIGHTS, &[]);
    let secret = sha256(b"spare");
    env.init_chain(30, secret);
    let server = env.start_server();
    server.wait_for_record(1);
    server.connect_viewer().send(&json!({ "type": "auth", "token": "lost", "lastHash": secret }));
    wait_until("both retirements", || {
        let chains = server.get("/api/chains")["chains"].take();
        [0, 1].iter().all(|&at| chains[at]["retirement"]["reason"] == "exposed").then_some(())
    });
    server.wait_for_record(server.connect_viewer().wait_for_open_round());
    server.run_audit();
}

#[test]
fn a_new_game_in_a_used_directory_is_not_a_rollback() {
    let env = TestEnvironment::with_crash_points("", &[100..=120, 100..=120]);
    env.start_server().wait_for_record(2);
    for name in LEDGER_FILES {
        fs::remove_file(env.data_directory().join(name)).unwrap();
        fs::remove_file(env.data_directory().join(name.replace("ledger", "secrets"))).unwrap();
    }
    env.run_json("init-chain --length 30");
    assert!(get_first_chain(&env.start_server())["retirement"].is_null());
}

#[test]
fn a_restart_a_rename_and_revealed_hashes_are_not_a_rollback() {
    let env = TestEnvironment::with_crash_points("", &[100..=120, 100..=120, 100..=120]);
    let mut server = env.start_server();
    let revealed = server.wait_for_record(1);
    server.send_signal("TERM");
    server.wait_for_exit();
    let renamed = TestEnvironment::new("");
    fs::rename(env.data_directory(), renamed.data_directory()).unwrap();

    let server = renamed.start_server();
    let mut viewer = server.connect_viewer();
    for hash in [&revealed["gameHash"], &revealed["previousHash"], &json!("ab".repeat(32))] {
        viewer.send(&json!({ "type": "auth", "token": "any", "lastHash": hash }));
    }
    assert_members(
        &server.wait_for_record(3),
        json!({ "chainId": revealed["chainId"], "index": 3 }),
    );
    assert_eq!(renamed.run_check()["notes"], json!([]));
}

#[test]
fn a_birth_time_that_appears_is_not_a_copy_and_one_that_differs_is() {
    for (birth_nanos, is_copy) in [(0, false), (1, true)] {
        let env = TestEnvironment::with_crash_points("", &[100..=120]);
        env.start_server().wait_for_record(1);
        // A build for musl reads no birth time, and stores 0.
        let (inode, actual_birth_nanos) = env.read_file_identity();
        env.store_file_identity((inode, birth_nanos));
        let expected = (is_copy && actual_birth_nanos != 0).then_some("copied");
        assert_eq!(get_first_chain(&env.start_server())["retirement"]["reason"], json!(expected));
    }
}

#[test]
fn many_unknown_hashes_do_not_hide_an_exposed_one() {
    let env = TestEnvironment::new(NO_TAKE_OFF);
    // Each reported hash is compared with every queued chain.
    let secrets = [0, 1, 2, 3, 4, 5, 6, 7].map(|index| sha256(&[index]));
    secrets.iter().for_each(|&secret| drop(env.init_chain(30, secret)));
    let server = env.start_server();
    let (mut reporter, mut sockets) =
        (server.connect_viewer(), Vec::from_iter((0..40).map(|_| server.connect_viewer())));
    let build_report = |hash| json!({ "type": "auth", "token": "", "lastHash": hash });
    for index in 0..7200_usize {
        sockets[index % 40].send(&build_report(sha256(&index.to_le_bytes())));
        if index == 7000 {
            reporter.send(&build_report(secrets[0]));
        }
    }
    wait_until("the retirement", || {
        (get_first_chain(&server)["retirement"]["reason"] == "exposed").then_some(())
    });
}
