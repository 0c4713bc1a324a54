//! `vectors/proofs.json`: the sealed formats must stay what ports were checked against.

use crash_server::domain::chain::{RetirementReason, SaltSource};
use crash_server::domain::money::Currency;
use crash_server::fair::hash::Hex;
use crash_server::fair::merkle::{self, Tree};
use crash_server::fair::{beacon, canonical};
use serde_json::{Value, json};

use crate::support::command::run_cli;
use crate::support::history::{
    History, assert_matches, audit_with_evidence, create_key, to_json_lines,
};
use crate::support::vectors::{get_member, load_json};

fn history() -> History {
    let mut history = History::new();
    let signature = "b75c69d0b72a5d906e854e808ba7e2accb1542ac355ae486d591aa9d43765482\
                     e26cd02df835d3546d23c4b13e0dfc92";
    let signature = signature.parse().unwrap();
    let salt = beacon::verify_randomness(123, &signature).unwrap().to_string();
    history.commit_chain_with_salt(9, SaltSource::Drand { round: 123 }, Some(&salt));
    history.chains[0].beacon_signature = Some(signature);
    history.commit_chain(9);
    history.play_rounds(0, 3);
    history.retire_chain(0, RetirementReason::RolledBack, 2);
    history.rules.currencies.get_mut(&Currency::PLAY).unwrap().max_round_loss = Some(90_000.into());
    history.announce_key(create_key(2));
    history.play_rounds(1, 2);
    history.rounds[3].interrupt(&history.rules, 150);
    history
}

fn computed() -> Value {
    let history = history();
    let published = history.publish();
    let rounds =
        history.rounds.iter().zip(published.sealed_records()).map(|(round, mut record)| {
            let (number, hash) = (round.record.round, canonical::compute_hash(&record));
            record.as_object_mut().unwrap().remove("seal");
            let entries: Vec<_> = round.bets.iter().map(|bet| bet.format_entry(number)).collect();
            json!({
                "round": number, "payload": canonical::to_string(&record), "recordHash": hash,
                "entries": entries, "started": round.sign_started(),
            })
        });
    let trees = [0, 1, 2, 3, 5].map(|count: usize| {
        let tree =
            Tree::new((0..count).map(|n| merkle::hash_leaf(n.to_string().as_bytes())).collect());
        let paths: Vec<_> = (0..count).map(|index| tree.build_path(index)).collect();
        json!({ "count": count, "root": tree.root(), "paths": paths })
    });
    json!({
        "keySeeds": [Hex([1; 32]), Hex([2; 32])],
        "history": published.full_export(),
        "rounds": rounds.collect::<Vec<_>>(),
        "trees": trees,
        "receipts": history.rounds[0].sign_receipts(),
    })
}

#[test]
fn the_library_writes_the_known_answers() {
    assert_eq!(
        canonical::to_string(&computed()),
        canonical::to_string(&load_json("vectors/proofs.json"))
    );
}

#[test]
fn the_binary_accepts_the_known_answers() {
    let file = load_json("vectors/proofs.json");
    let receipts: Vec<Value> = get_member(&file, "receipts");
    let report = audit_with_evidence(&get_member::<Vec<Value>>(&file, "history"), &receipts);
    assert_matches(&report, "full");
    assert_eq!((&report["rounds"], &report["bets"]), (&json!(5), &json!(20)));
    assert_eq!(run_cli("verify -", to_json_lines(&receipts)).code, 0);
}
