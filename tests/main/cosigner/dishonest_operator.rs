//! A server whose data is copied or rolled back.

use crash_server::domain::record::Started;
use crash_server::domain::signed::Sealed;
use crash_server::fair::chain::walk_back;
use crash_server::fair::hash::{Hash, Hex, sha256};
use crash_server::fair::signing::SigningKey;
use crash_server::storage::tables::cosigning::find_sealed_round;
use serde_json::{Value, json};

use crate::support::chain::SALT;
use crate::support::client::assert_members;
use crate::support::cosigner::{CHAIN_LENGTH, TestCosigner};
use crate::support::settings::{INSTANT_ROUNDS, STARTING_BALANCE};

/// A request for game 1 with keys of the caller's own.
fn create_request(chain: &Value, started: Value) -> Value {
    let mut commitment = chain.as_object().unwrap().clone();
    let unsealed = ["salt", "beaconSignature", "played", "firstRound", "retirement"];
    commitment.retain(|name, _| !unsealed.contains(&name.as_str()));
    json!({ "commitment": commitment, "salt": SALT, "index": 1, "started": started, "requestKey": sha256(&[0; 32]), "ownerKey": Hex([0; 32]) })
}

#[test]
fn a_copy_of_the_disk_has_no_crash_point_even_in_flight() {
    let cosigner = TestCosigner::start();
    let settings = "timeout_ms = 600000\n[round]\nbetting_ms = 10\ngrowth_per_second = 0.01";
    let env = cosigner.create_environment(settings);
    let (chain, secret) = cosigner.init_chain(&env, 400..=u64::MAX);
    let outcome = cosigner.compute_outcome(&chain, 1, &json!(walk_back(secret, CHAIN_LENGTH - 1)));
    let server = env.start_server();
    let mut viewer = server.connect_viewer();
    viewer.wait_for_multiplier(1, 1.0);

    let files = std::fs::read_dir(env.data_directory()).unwrap().map(|entry| entry.unwrap().path());
    let mut evidence: Vec<u8> =
        files.filter_map(|path| std::fs::read(path).ok()).flatten().collect();
    let contains = |bytes: &[u8], part: &[u8]| memchr::memmem::find(bytes, part).is_some();
    assert!(contains(&evidence, &secret.0), "the copy must include the chain's secret");
    let started = server.wait_for_hello("flying")["started"].take();
    let mut request = create_request(&chain, started);
    let (status, refusal) = cosigner.request_release(&request);
    assert_eq!((status, &refusal["code"]), (409, &json!("already_released")));
    // With the stored request key, it is the request of a restarted server.
    let sealed = find_sealed_round(&env.open_database("ledger.sqlite"), 1).unwrap().unwrap();
    (request["requestKey"], request["ownerKey"]) = (json!(sealed.request_key), Value::Null);
    let first_ms = viewer.wait_for_type("tick")["elapsedMs"].as_u64().unwrap();
    for elapsed_ms in [first_ms, first_ms + 1000, first_ms + 2000] {
        viewer.wait_for_message(|tick| tick["elapsedMs"].as_u64() >= Some(elapsed_ms));
        assert_eq!(cosigner.request_release(&request).1["code"], "in_flight");
    }
    let visible = json!([
        refusal,
        cosigner.read_log(),
        viewer.received,
        env.read_log(),
        server.admin_get("/api/status"),
        server.admin_get("/api/events"),
    ]);
    evidence.extend(visible.to_string().bytes());
    for member in ["cosignature", "salt"] {
        let text = outcome[member].as_str().unwrap();
        let is_found = contains(&evidence, text.as_bytes())
            || contains(&evidence, &hex::decode(text).unwrap());
        assert!(!is_found, "{member} is readable before the close");
    }

    drop(server);
    assert_members(&env.start_server().wait_for_record(1), outcome);
}

#[test]
fn a_game_that_was_requested_early_is_never_played() {
    let cosigner = TestCosigner::start();
    let env = cosigner.create_environment("[round]\nbetting_ms = 2000");
    let (chain, _) = cosigner.init_chain(&env, 200..=u64::MAX);
    let seed: Hash = (env.open_database("secrets.sqlite"))
        .query_row("SELECT seed FROM keys", [], |row| row.get(0))
        .unwrap();
    let previous_hash = chain["terminatingHash"].as_str().unwrap().parse().unwrap();
    let started = Started { round: 1, previous_hash, bet_count: 0, accepted_root: Hex([0; 32]) };
    let started = json!(Sealed::new(started, &SigningKey::from_seed(&seed.0)));
    assert_eq!(cosigner.request_release(&create_request(&chain, started)).0, 200);

    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 1000, Some(2.0));
    assert_members(&server.wait_for_retirement(), json!({ "played": 0, "sealedRound": 1 }));
    assert_eq!(server.get_balance(&player.token), STARTING_BALANCE, "a known outcome was paid");
    assert_eq!(cosigner.read_log()[2]["kind"], "refusal");
}

#[test]
fn a_rolled_back_server_is_caught_at_its_first_take_off() {
    let cosigner = TestCosigner::start();
    let env = cosigner.create_environment(INSTANT_ROUNDS);
    env.run_json("init-chain --length 100000");
    let snapshot = env.copy_environment();
    env.start_server().wait_for_record(3);

    // The snapshot includes the marks, and the empty round has the same `started` as before.
    env.revert_to_snapshot(&snapshot);
    let server = env.start_server();
    let retirement = server.wait_for_retirement();
    assert_members(&retirement, json!({ "reason": "rolled-back", "played": 0, "sealedRound": 1 }));
    let last_round = server.get_events("cosignatureRefused")[0]["lastRound"].as_u64().unwrap();
    assert!(last_round >= 3);
    assert_eq!(retirement["lostRounds"], json!({ "from": 1, "to": last_round + 1 }));
    assert!(server.wait_for_record(last_round + 2)["cosignature"].is_string());
    env.run_check();
}
