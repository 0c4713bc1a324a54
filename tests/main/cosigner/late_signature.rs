//! A co-signer that is late, silent, dishonest or gone.

use serde_json::json;

use super::proxy::{CosignerProxy, Fault};
use crate::support::client::{Client, assert_members};
use crate::support::cluster::wait_for_leader;
use crate::support::cosigner::{TestCosigner, create_cosigned_environment};
use crate::support::environment::TestEnvironment;
use crate::support::postgres::PostgresServer;
use crate::support::server::Server;
use crate::support::settings::{INSTANT_ROUNDS, STARTING_BALANCE};
use crate::support::wait::wait_until;

/// Round 1 crashes at 2x or above.
fn create_environment(
    fault: Fault,
    timeout_ms: u64,
) -> (TestCosigner, CosignerProxy, TestEnvironment) {
    let cosigner = TestCosigner::start();
    let proxy = CosignerProxy::start(&cosigner, fault);
    let settings = format!("timeout_ms = {timeout_ms}\n[round]\nbetting_ms = 2000");
    let env = create_cosigned_environment(&proxy.url, &settings);
    cosigner.init_chain(&env, 200..=299);
    (cosigner, proxy, env)
}

/// Stakes 100 without a target, and 1,000 at 2x.
fn place_bets(server: &Server) -> Client {
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 100, None);
    player.place_bet(1, 1, 1000, Some(2.0));
    player
}

#[test]
fn a_late_signature_starts_the_flight_even_if_the_chain_is_being_retired() {
    let (_cosigner, proxy, env) = create_environment(Fault::DropResponses, 600_000);
    let server = env.start_server();
    let mut player = place_bets(&server);
    let delayed = player.wait_for_type("delayed");
    let hello = &server.wait_for_hello("delayed");
    assert_members(hello, json!({ "round": 1, "started": delayed["started"] }));
    assert_eq!(player.cancel_bet(1, 0)["code"], "betting_closed");
    assert_eq!(player.cash_out(1, 0)["code"], "too_early");
    assert_eq!(server.get_events("cosignatureLate"), [json!({ "round": 1 })]);
    env.run_json("retire-chain");

    proxy.set_fault(Fault::None);
    assert_eq!(player.wait_for_type("started"), delayed["started"]);
    let won = player.wait_for_message(|message| message["by"] == "auto");
    assert_members(&won, json!({ "slot": 1, "payout": 2000 }));
    assert_members(&player.wait_for_round_close(1), json!({ "betCount": 2 }));
    let retirement = server.wait_for_retirement();
    assert_members(&retirement, json!({ "played": 1, "lostRounds": null, "sealedRound": null }));
}

#[test]
fn a_sealed_round_outlasts_wrong_signatures_a_timeout_a_stop_and_a_kill() {
    let (_cosigner, proxy, env) = create_environment(Fault::WrongSignature, 100);
    let mut server = env.start_server();
    let mut player = place_bets(&server);
    let expected = json!({ "slot": 0, "by": "interruption", "multiplier": 1, "payout": 100 });
    assert_members(&player.wait_for_type("cashedOut"), expected);
    assert!(player.wait_for_type("paused")["reason"].as_str().unwrap().contains("co-signer"));
    wait_until("the status to name the error", || {
        let status = server.admin_get("/api/status");
        status["cosigner"]["error"].as_str()?.contains("wrong signature").then_some(())
    });
    assert_eq!(server.get_metric("crash_cosigner_up"), 0.0);
    assert_eq!(server.get_events("cosignatureTimedOut"), [json!({ "round": 1 })]);
    server.send_signal("TERM");
    assert!(server.wait_for_exit().success());
    env.run_check();

    proxy.set_fault(Fault::DropResponses);
    drop(env.start_server());
    env.run_json("rotate-key");
    let server = env.start_server();
    server.admin_request("POST", "/api/pause", Some(&json!({ "reason": "test" })));
    assert_eq!(server.get_balance(&player.token), STARTING_BALANCE - 1000);
    assert_eq!(server.request("GET", "/api/rounds/1", None, None).0, 404);

    proxy.set_fault(Fault::None);
    assert_members(&server.wait_for_record(1), json!({ "status": "interrupted", "flightMs": 0 }));
    assert_eq!(server.get_balance(&player.token), STARTING_BALANCE + 1000);
    env.run_check();
    server.run_audit();
}

#[test]
fn only_a_public_retirement_ends_a_chain_whose_cosigner_is_gone() {
    let (cosigner, _proxy, env) = create_environment(Fault::DropRequests, 100);
    let server = env.start_server();
    let mut player = place_bets(&server);
    player.wait_for_type("paused");
    env.run_json("retire-chain");
    assert_members(
        &player.wait_for_type("betCancelled"),
        json!({ "slot": 1, "by": "interruption" }),
    );
    assert_eq!(server.get_balance(&player.token), STARTING_BALANCE);
    let expected = json!({
        "reason": "withdrawn", "played": 0, "sealedRound": 1, "lostRounds": { "from": 1, "to": 1 },
    });
    assert_members(&server.wait_for_retirement(), expected);
    let chain_id = &server.wait_for_retirement()["chainId"];
    assert!(cosigner.read_log().iter().all(|entry| entry["chainId"] != *chain_id));
    env.run_check();
}

#[test]
fn the_log_exposes_a_retirement_after_the_signature_was_released() {
    let cosigner = TestCosigner::start();
    let proxy = CosignerProxy::start(&cosigner, Fault::DropResponses);
    let env =
        create_cosigned_environment(&proxy.url, &format!("timeout_ms = 100\n{INSTANT_ROUNDS}"));
    let server = env.start_server();
    wait_until("the release", || cosigner.read_log().get(1).map(drop));
    server.admin_request("POST", "/api/pause", Some(&json!({ "reason": "test" })));
    env.run_json("retire-chain");
    assert_eq!(server.wait_for_retirement()["sealedRound"], 1);
    let report = cosigner.run_audit(&server);
    assert_eq!(report["status"], "mismatch", "{report}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_standby_repeats_the_request_of_a_lost_leader() {
    let postgres = PostgresServer::start_primary();
    let (cosigner, proxy, env) = create_environment(Fault::DropResponses, 600_000);
    env.enable_cluster(&postgres.url());
    env.set_setting("cluster", "lease_ms", 3000);
    let leader = env.start_node("first", "");
    wait_for_leader(&[&leader]);
    let mut player = place_bets(&leader);
    let standby_env = env.create_peer(&postgres.url());
    let standby = standby_env.start_node("second", "");
    player.wait_for_type("delayed");
    wait_until("the release", || cosigner.read_log().get(1).map(drop));
    standby.wait_for_catch_up(&leader);
    drop(leader);

    proxy.set_fault(Fault::None);
    assert_members(&standby.wait_for_record(1), json!({ "status": "interrupted", "flightMs": 0 }));
    assert_eq!(standby.get_balance(&player.token), STARTING_BALANCE + 1000);
    assert_eq!(standby.wait_for_record(2)["index"], 2);
    assert_eq!(cosigner.run_audit(&standby)["status"], "matches");
}

#[test]
fn no_round_opens_while_the_cosigner_reports_another_key() {
    let cosigner = TestCosigner::start();
    let proxy = CosignerProxy::start(&cosigner, Fault::None);
    let env = create_cosigned_environment(&proxy.url, INSTANT_ROUNDS);
    let chain = env.run_json("init-chain");
    proxy.set_fault(Fault::WrongIdentity);
    let server = env.start_server();
    wait_until("the game to pause", || {
        let reason = server.request("GET", "/readyz", None, None).1["reason"].take();
        reason.as_str()?.contains("co-signer is not that of chain").then_some(())
    });
    assert_ne!(server.get_events("cosignerSet")[0]["publicKey"], chain["cosigner"]["publicKey"]);
}
