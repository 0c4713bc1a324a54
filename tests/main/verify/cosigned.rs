//! `vectors/cosigner.json`, and the verifiers on co-signed records.

use crash_server::domain::chain::RetirementReason;
use crash_server::fair::canonical;
use crash_server::fair::cosignature::{build_message, derive_round_salt, verify_signature};
use crash_server::fair::hash::{Hex, sha256};
use crash_server::protocol::cosigner::LogEvent;
use serde_json::{Value, json};

use super::chain_fixture::get_counts;
use crate::support::command::run_cli;
use crate::support::history::{
    COSIGNER_URL, CosignerLog, History, assert_matches, audit_history, create_cosigner_key,
    to_json_lines,
};
use crate::support::history_server::MockHistoryServer;
use crate::support::vectors::{check_each, get_member, load_json};

fn compute_known_answers() -> Value {
    let key = create_cosigner_key(1);
    let games = [(1, "salt"), (10_000_000, "a=b index=2"), (7, " Grüße \"🎲\"\n")].map(
        |(index, chain_salt)| {
            let terminating_hash = sha256(chain_salt.as_bytes());
            let message = build_message(&terminating_hash, index, chain_salt);
            let signature = key.sign_message(&message);
            json!({
                "terminatingHash": terminating_hash, "index": index, "chainSalt": chain_salt,
                "message": message, "cosignature": signature, "salt": derive_round_salt(&signature),
            })
        },
    );
    let mut history = History::cosigned(3, COSIGNER_URL);
    history.rounds[1].interrupt(&history.rules, 0);
    history.void_sealed_round(0, RetirementReason::Withdrawn);
    let (mut log, round) = (history.build_cosigner_log(), &history.rounds[2]);
    let reveal = log.entries.pop().unwrap().event;
    log.add_entry(round, LogEvent::Repeat);
    log.add_entry(round, reveal);
    log.add_entry(round, LogEvent::Refusal { started: round.sign_started() });
    json!({
        "keySeed": Hex([1; 32]), "identity": CosignerLog::get_identity(), "games": games,
        "history": history.publish().full_export(), "log": log.publish(),
    })
}

#[test]
fn the_library_and_the_audit_agree_with_the_known_answers() {
    let file = load_json("vectors/cosigner.json");
    for (name, computed) in compute_known_answers().as_object().unwrap() {
        assert_eq!(canonical::to_string(computed), canonical::to_string(&file[name]), "{name}");
    }
    let invalid_count = check_each(&file["invalid"], |case| {
        let (key, signature) = (get_member(case, "publicKey"), get_member(case, "cosignature"));
        let message = case["message"].as_str().unwrap();
        assert!(!verify_signature(&key, message, &signature), "{}", case["name"]);
    });
    assert_eq!(invalid_count, 10);

    let server = MockHistoryServer::start(Default::default());
    server.state.lock().cosigner_log = get_member(&file, "log");
    let history: Vec<Value> = get_member(&file, "history");
    let report = audit_history(&history, &format!("--cosigner {}", server.url));
    assert_matches(&report, "full");
    assert_eq!((&report["cosignaturesVerified"], &report["interrupted"]), (&json!(3), &json!(1)));
}

#[test]
fn verify_chain_checks_each_result_under_its_own_salt() {
    let history = History::cosigned(6, COSIGNER_URL);
    let (anchor, hash) =
        (history.chains[0].commitment.terminating_hash, history.rounds[5].record.game_hash);
    let command =
        format!("verify-chain --json --scheme gfs --salt salt --anchor {anchor} --hash {hash} -");
    let published = history.publish();
    let format_csv = |names: &[&str]| {
        let format_row = |record: &Value| {
            names.iter().map(|name| record[name].to_string()).collect::<Vec<_>>().join(",")
        };
        let rows: Vec<_> = published.sealed_records().iter().map(format_row).collect();
        format!("{}\n{}\n", names.join(","), rows.join("\n"))
    };
    for file in [
        to_json_lines(&published.sealed_records()),
        to_json_lines(&published.unsealed_records()),
        format_csv(&["index", "result", "cosignature"]),
    ] {
        let output = run_cli(&command, &file);
        assert_eq!(get_counts(&output), json!([3, 6, 0, 0]), "{output:?}");
        let report = output.json_lines().remove(0);
        assert_eq!(
            (&report["checks"][1]["name"], &report["computed"]),
            (&json!("Co-signature"), &Value::Null)
        );
    }

    let mut records = published.sealed_records();
    records[1]["result"] = json!(1234.5);
    records[2]["cosignature"] = Value::Null;
    assert_eq!(get_counts(&run_cli(&command, to_json_lines(&records))), json!([1, 4, 1, 1]));
    let output = run_cli(&command, format_csv(&["gameHash", "result"]));
    assert!(output.stdout.contains("If the chain is co-signed"), "{output:?}");
    let output = run_cli(
        "verify -",
        format_csv(&["gameHash", "previousHash", "salt", "result", "cosignature"]),
    );
    assert!(
        output.code == 0 && output.stdout.contains("co-signature was not verified"),
        "{output:?}"
    );
}
