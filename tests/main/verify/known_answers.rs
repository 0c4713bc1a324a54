//! The files in `vectors/`.

use crash_server::fair::games::Game;
use crash_server::fair::hash::{Hex, sha256};
use crash_server::fair::record::Record;
use crash_server::fair::signing::SigningKey;
use serde_json::json;

use crate::support::command::run_cli;
use crate::support::vectors::{self, check_each, get_member, load_json};

#[test]
fn chain_and_endpoint() {
    let file = load_json("vectors/crash.json");
    assert_eq!(vectors::check_crash_chain(&file), 16);
    assert_eq!(vectors::check_endpoint_stages(&file["stages"], "hundredths"), 22);
}

#[test]
fn seed_pair_games() {
    let file = load_json("vectors/games.json");
    assert_eq!(vectors::check_commitments(&file["digests"]), 4);
    assert_eq!(vectors::check_digests(&file["digests"]), 4);
    assert_eq!(vectors::check_floats(&file["floats"]), 2);
    assert_eq!(vectors::check_games(&file["games"]), 42);
}

#[test]
fn signing() {
    let file = load_json("vectors/signing.json");
    assert_eq!(vectors::check_signatures(&file), 3);
    check_each(&file["items"], |item| {
        assert_eq!(
            sha256(get_member::<String>(item, "payload").as_bytes()),
            get_member(item, "recordHash")
        );
    });
}

#[test]
fn a_typed_record_is_the_one_in_the_vectors() {
    let file = load_json("vectors/signing.json");
    let (item, dice) = (&file["items"][0], vectors::load_named_record("dice"));
    let secret: Hex<64> = get_member(&file, "testSecretKey");
    let seeds = vectors::seed_pair(&dice);
    let mut record =
        Record::play(Game::DICE, &seeds, get_member(&dice, "nonce"), get_member(&dice, "at"));
    record.sign(&SigningKey::from_seed(secret.0.first_chunk().unwrap()));
    assert_eq!(record.compute_hash(), get_member(item, "recordHash"));
    assert_eq!(json!(record), vectors::load_named_record("not revealed"));
}

#[test]
fn kocase() {
    assert_eq!(vectors::check_kocase(&load_json("vectors/kocase.json")["cases"]), 10);
}

#[test]
fn inspector_verdicts_and_exit_codes() {
    let count = check_each(&load_json("vectors/inspector.json"), |case| {
        let (name, output) =
            (&case["name"], run_cli("verify - --json", format!("[{}]", case["record"])));
        let report = output.json_lines().remove(0);
        assert_eq!(report["error"]["code"], case["error"], "{name}: {report}");
        assert_eq!(report["status"], case["status"], "{name}: {report}");
        let code = match case["status"].as_str() {
            Some("matches") => 0,
            Some("mismatch") => 1,
            None => 2,
            Some(_) => 3,
        };
        assert_eq!(output.code, code, "{name}");
        if code != 2 {
            assert_eq!(vectors::get_check_states(&report), case["checks"], "{name}");
            assert_eq!(report["mistake"]["code"], case["mistake"], "{name}");
            assert_eq!(report["suggestedScheme"], case["suggestedScheme"], "{name}");
            assert_eq!(report["difference"].is_string(), code == 1, "{name}");
        }
    });
    assert!(count >= 200);
}
