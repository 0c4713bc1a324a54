//! Co-signed rounds with an honest server and an honest co-signer.

use serde_json::json;

use super::proxy::{CosignerProxy, Fault};
use crate::support::client::assert_members;
use crate::support::command::run_cli;
use crate::support::cosigner::{TestCosigner, create_cosigned_environment};
use crate::support::environment::TestEnvironment;
use crate::support::settings::{INSTANT_ROUNDS, NO_TAKE_OFF};
use crate::support::wait::wait_until;

#[test]
fn new_chains_are_cosigned_across_a_key_rotation_and_older_ones_stay_as_they_are() {
    let cosigner = TestCosigner::start();
    let env = cosigner.create_environment(&format!("{INSTANT_ROUNDS}[chain]\nlength = 3"));
    let data = env.data_directory();
    let plain = run_cli(&format!("init-chain --length 2 --json --data {}", data.display()), "");
    assert!(plain.json_lines()[0].get("cosigner").is_none());
    let public_key = &cosigner.server.get("/api/identity")["publicKey"];
    let named = json!({ "publicKey": public_key, "url": cosigner.server.url });
    assert_eq!(env.run_json("init-chain --length 2")["cosigner"], named);

    let server = env.start_server();
    server.wait_for_record(3);
    let new_key = env.run_json("rotate-key")["key"].clone();
    let last_round = (5..1000)
        .find(|&round| server.wait_for_record(round)["seal"]["signer"] == new_key)
        .unwrap();
    server.admin_request("POST", "/api/pause", Some(&json!({ "reason": "test" })));
    assert!(server.wait_for_record(2).get("cosignature").is_none());
    assert_eq!(server.get("/api/chains")["chains"][2]["cosigner"], named);

    for round in 3..=last_round.min(12) {
        let record = server.wait_for_record(round);
        let chains = server.get("/api/chains");
        let chains = chains["chains"].as_array().unwrap();
        let chain = chains.iter().find(|chain| chain["chainId"] == record["chainId"]).unwrap();
        let expected =
            cosigner.compute_outcome(chain, record["index"].as_u64().unwrap(), &record["gameHash"]);
        assert_members(&record, expected);
        let log =
            cosigner.server.get(&format!("/api/log?chain={}", chain["chainId"].as_str().unwrap()));
        let release = (log["entries"].as_array().unwrap().iter())
            .find(|entry| entry["kind"] == "release" && entry["index"] == record["index"]);
        let expected = json!({ "round": round, "acceptedRoot": record["acceptedRoot"] });
        assert_members(&release.unwrap()["started"], expected);
        assert_eq!(run_cli("verify -", record.to_string()).code, 0);
    }
    // No release follows the newest game, so only the server's reveal can publish it.
    wait_until("the newest game to be revealed", || {
        let status = server.admin_get("/api/status");
        let newest = server.wait_for_record(status["round"].as_u64()?);
        let is_paused = status["phase"] == "paused";
        (is_paused && cosigner.read_log().pop()?["signature"] == newest["cosignature"])
            .then_some(())
    });
    assert_members(&server.admin_get("/api/status")["cosigner"], named);
    assert!(server.get_metric("crash_cosignature_seconds_count") >= 3.0);
    assert!(env.run_command("export --full").stdout.contains(r#""cosignature":""#));
    env.run_check();
    let report = cosigner.run_audit(&server);
    assert_eq!(report["status"], "matches", "{report}");
    assert_eq!(report["cosignerLogs"][0]["roundsConfirmed"], report["cosignaturesVerified"]);
}

#[test]
fn a_kill_in_flight_is_settled_by_the_repeated_signature() {
    let cosigner = TestCosigner::start();
    let proxy = CosignerProxy::start(&cosigner, Fault::None);
    let settings = "timeout_ms = 600000\n[round]\nbetting_ms = 2000\ngrowth_per_second = 0.03";
    let env = create_cosigned_environment(&proxy.url, settings);
    cosigner.init_chain(&env, 300..=499);
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 1000, None);
    let balance = player.place_bet(1, 1, 1000, Some(3.0))["balance"].as_u64().unwrap();
    player.wait_for_multiplier(1, 1.01);
    wait_until("1.01x to be recorded", || {
        let ledger = env.open_database("ledger.sqlite");
        ledger.query_row("SELECT 1 FROM rounds WHERE progress_ms > 340", [], |_| Ok(())).ok()
    });
    drop(server);

    proxy.set_fault(Fault::DropRequests);
    let server = env.start_server();
    assert_eq!(server.get_balance(&player.token), balance, "the crash may have been reached");
    env.run_check();
    proxy.set_fault(Fault::None);
    assert_eq!(server.wait_for_record(1)["status"], "interrupted");
    let bets = server.get("/api/rounds/1/bets")["bets"].clone();
    let returned = bets[0]["payout"].as_u64().unwrap();
    assert!(bets[0]["by"] == "interruption" && returned >= 1010, "{bets}");
    assert_eq!(server.get_balance(&player.token), balance + returned + 3000);
    assert!(cosigner.read_log().iter().any(|entry| entry["kind"] == "repeat"));
    server.run_audit();
}

#[test]
fn unusable_settings_are_rejected_before_any_bet() {
    for (settings, cause) in [
        ("url = 'http://cosigner.example'", "cosigner.url must be https"),
        ("url = 'https://:pw@cosigner.example'", "must not contain a password"),
        ("url = 'https://cosigner.example'\ntimeout_ms = 0", "cosigner.timeout_ms is 0"),
        ("url = 'https://cosigner.example'", "cosigner.token_file: cannot read"),
    ] {
        let env = TestEnvironment::new(&format!("[cosigner]\ntoken_file = 'none'\n{settings}"));
        let command = format!("check-config {}", env.path("settings.toml").display());
        run_cli(&command, "").assert_rejected(cause);
    }

    let cosigner = TestCosigner::start();
    let env = cosigner.create_environment(NO_TAKE_OFF);
    env.run_json("init-chain --length 5");
    env.write_file("cosigner.key", "0123456789abcdef".repeat(2));
    env.run_command("init-chain --length 5").assert_rejected("bearer token");
    env.configure(NO_TAKE_OFF);
    env.run_command("serve --listen 127.0.0.1:0")
        .assert_rejected("the settings have no [cosigner]");
}
