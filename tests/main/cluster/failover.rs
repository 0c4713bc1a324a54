//! The leader dies or freezes.

use std::fs;

use serde_json::{Value, json};

use super::helpers::{build_bet, create_founder, repeat_request, start_leader, start_standby};
use crate::support::client::assert_members;
use crate::support::cluster::wait_for_leader;
use crate::support::dice::{build_even_bet, reveal_and_verify};
use crate::support::fault_proxy::FaultProxy;
use crate::support::nats::NatsServer;
use crate::support::platform::create_launch_token;
use crate::support::postgres::PostgresServer;
use crate::support::seamless::LONG_TIMEOUT_MS;
use crate::support::settings::NO_TAKE_OFF;
use crate::support::wait::wait_until;
use crate::support::wallet::{MockWallet, WalletFault};

/// A flight to 4x takes half a minute.
const SLOW_FLIGHT: &str = "[round]\nbetting_ms = 3000\ngrowth_per_second = 0.05\n";

#[test]
#[ignore = "needs PostgreSQL"]
fn a_standby_continues_the_chain_the_seeds_and_the_sessions_of_a_lost_machine() {
    let postgres = PostgresServer::start_primary();
    let first_env = create_founder(&postgres.url(), SLOW_FLIGHT, &[400..=490]);
    let second_env = first_env.create_peer(&postgres.url());
    let first = start_leader(&first_env, "");
    let mut ann = first.connect_funded_player("ann", 10_000);
    let accepted = ann.request(build_bet("bet", 1));
    let seeds = ann.rotate_seed("seed");
    let roll = ann.roll_dice("roll");
    let second = start_standby(&second_env, &first, "");
    assert_members(&second.request("GET", "/readyz", None, None).1, json!({ "ready": false }));
    for (status, body) in [
        second.request("GET", "/api/me", Some(&ann.token), None),
        second.request("GET", "/ws", None, None),
        second.request("GET", "/leaderz", None, None),
        second.post_transfer("on-standby", "ann", 1),
    ] {
        assert_eq!((status, &body["code"]), (503, &json!("standby")));
    }
    second_env.run_command("rotate-key").assert_rejected("standby");
    assert_eq!(second.get("/api/rules"), first.get("/api/rules"));
    ann.wait_for_type("started");
    let exclusion = json!({ "reason": "test" });
    assert_eq!(first.admin_request("POST", "/api/players/bob/block", Some(&exclusion)).0, 200);

    drop(first);
    fs::remove_dir_all(first_env.data_directory()).unwrap();
    wait_for_leader(&[&second]);
    assert_eq!(second.get_hold(), Value::Null);
    assert_members(&second.wait_for_record(1), json!({ "status": "interrupted", "betCount": 1 }));
    let mut ann = second.sign_in(&ann.token);
    assert_eq!(ann.request(build_bet("bet", 1)), accepted);
    assert_eq!(ann.roll_dice("roll"), roll);
    assert_eq!(ann.roll_dice("next")["record"]["nonce"], 1);
    assert_eq!(reveal_and_verify(&second_env, &second, &mut ann, &seeds).len(), 2);
    assert_eq!(
        second.connect_funded_player("bob", 100).try_place_bet(0, 100, None)["code"],
        "blocked"
    );
    assert_eq!(second.get("/api/chains")["chains"][0]["retirement"], Value::Null);
    assert_eq!(second.get_events("leaderElected")[0]["node"], "second");

    // The emptied directory joins again, and serves the public record.
    let first = first_env.start_node("first", "");
    first.wait_for_record(1);
    first.run_audit();
    drop((first, second));
    second_env.run_check();
    first_env.run_check();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_frozen_leader_that_wakes_acknowledges_nothing_and_becomes_a_standby() {
    let (postgres, wallet) = (PostgresServer::start_primary(), MockWallet::start(&["ann"]));
    let settings = wallet.settings(LONG_TIMEOUT_MS) + SLOW_FLIGHT;
    let first_env = create_founder(&postgres.url(), &settings, &[400..=490]);
    let second_env = first_env.create_peer(&postgres.url());
    let first = start_leader(&first_env, "");
    let mut ann = first.sign_in(&create_launch_token("ann"));
    ann.place_bet(1, 0, 100, None);
    ann.rotate_seed("seed");
    // This credit stays in the outbox, and its next attempt is due when the leader wakes.
    wallet.set_fault("credit", WalletFault::ErrorBeforeApply);
    ann.roll_dice("roll");
    let second = start_standby(&second_env, &first, "");
    ann.wait_for_multiplier(1, 1.0);

    first.send_signal("STOP");
    ann.send(&json!({ "type": "cashout", "id": "late", "round": 1, "slot": 0 }));
    ann.send(&build_even_bet("late-roll"));
    wallet.set_fault("credit", WalletFault::None);
    wait_for_leader(&[&second]);
    let record = second.wait_for_record(1);
    wait_until("an empty outbox", || second.get_outbox().is_empty().then_some(()));
    let call_count = wallet.state().received_calls.len();
    first.send_signal("CONT");

    while ann.receive().is_some() {}
    for message in &ann.received {
        let is_late = message["id"] == "late" || message["id"] == "late-roll";
        assert!(!is_late || message["code"] == "retry", "{message}");
        // A tick may be one step ahead of the progress that was recorded.
        let max_elapsed_ms = record["flightMs"].as_u64().unwrap() + 1000;
        assert!(message["type"] != "tick" || message["elapsedMs"].as_u64() <= Some(max_elapsed_ms));
        assert_ne!(message["type"], "closed");
    }
    assert_eq!(first.wait_for_record(1), record);
    assert_eq!(first.get_cluster_status().unwrap()["role"], "standby");
    assert_eq!(wallet.state().received_calls.len(), call_count);
    assert_eq!(wallet.state().applied.len(), 4, "{:?}", wallet.get_call_log());
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn gateways_follow_the_leader_through_a_partition_a_switchover_and_a_stop() {
    let (postgres, nats) = (PostgresServer::start_primary(), NatsServer::start_standalone());
    let (proxy, options) = (FaultProxy::start(&postgres), format!("--nats {}", nats.url));
    let first_env = create_founder(&proxy.url, NO_TAKE_OFF, &[]);
    let second_env = first_env.create_peer(&postgres.url());
    let mut first = start_leader(&first_env, &options);
    assert_eq!(first.post_transfer("deposit", "ann", 10_000).0, 200);
    let (status, refusal) = first.admin_request("POST", "/api/switchover", None);
    assert_eq!((status, &refusal["code"]), (409, &json!("no_standby")));
    let mut second = start_standby(&second_env, &first, &options);
    let gateway = first_env.start_ready_gateway(&nats.url);
    let mut ann = gateway.sign_in(&create_launch_token("ann"));
    ann.rotate_seed("seed");
    let mut assert_next_roll = |nonce: u64| {
        let response = repeat_request(&mut ann, build_even_bet(&format!("roll-{nonce}")));
        assert_eq!(response["record"]["nonce"], nonce, "{response}");
    };
    assert_next_roll(0);

    // Only NATS can tell this leader that it has been replaced.
    proxy.disconnect();
    wait_for_leader(&[&second]);
    assert_next_roll(1);
    proxy.clear_faults();
    first.wait_for_catch_up(&second);

    let switch_over = || Some(second.admin_request("POST", "/api/switchover", None));
    let (_, response) = wait_until("a switchover", || switch_over().filter(|it| it.0 == 200));
    assert_eq!(response, json!({ "leader": "first" }));
    assert!(first.is_ready() && !second.is_ready());
    assert_next_roll(2);

    first.send_signal("TERM");
    assert!(first.wait_for_exit().success());
    wait_for_leader(&[&second]);
    assert_next_roll(3);
    assert_eq!(second.get_events("roundInterrupted"), [Value::Null; 0]);
    second.send_signal("TERM");
    assert!(second.wait_for_exit().success());

    // Leaving applies the rest of the log.
    first_env.run_json("leave-cluster");
    let [left, right] =
        [&first_env, &second_env].map(|env| env.dump_tables().remove("ledger.sqlite/seed_bets"));
    assert_eq!((left.as_ref().map(Vec::len), &left), (Some(4), &right));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_switchover_waits_for_the_round_and_interrupts_nothing() {
    let postgres = PostgresServer::start_primary();
    let settings = "[round]\nbetting_ms = 4000\n";
    let first_env = create_founder(&postgres.url(), settings, &[]);
    let second_env = first_env.create_peer(&postgres.url());
    let first = start_leader(&first_env, "");
    let second = start_standby(&second_env, &first, "");
    let mut ann = first.connect_funded_player("ann", 10_000);
    ann.rotate_seed("seed");
    let round = ann.try_place_bet(0, 100, None)["round"].as_u64().unwrap();
    std::thread::scope(|scope| {
        let switchover = scope.spawn(|| first.admin_request("POST", "/api/switchover", None));
        assert_eq!(ann.wait_for_round_close(round)["status"], "crashed");
        assert_eq!(switchover.join().unwrap(), (200, json!({ "leader": "second" })));
    });
    let mut ann = second.sign_in(&ann.token);
    assert_eq!(ann.try_place_bet(0, 100, None)["type"], "betAccepted");
    assert_eq!(second.get_events("switchoverOrdered").len(), 1);
    let status = second.get_cluster_status().unwrap();
    assert_members(
        &status,
        json!({ "node": "second", "role": "leader", "hasSynchronousStandby": false }),
    );
    assert!(second_env.read_log().contains("no synchronous standby"));
    assert_eq!(first.get_metric("crash_cluster_leader"), 0.0);
    assert_eq!(second.get_metric("crash_cluster_leader"), 1.0);
}
