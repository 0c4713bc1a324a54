//! `audit` on co-signed chains, without the co-signer's log.

use crash_server::domain::chain::RetirementReason;
use crash_server::domain::crash::bet::EndReason;
use crash_server::fair::cosignature::derive_round_salt;
use serde_json::{Value, json};

use crate::support::command::run_cli;
use crate::support::history::{
    COSIGNER_URL, History, assert_fault, assert_incomplete, assert_matches, assert_report_contains,
    audit_history, audit_with_evidence, create_cosigner_key, to_json_lines,
};

#[test]
fn reports_name_each_cosigner_and_the_period() {
    let mut history = History::new();
    history.commit_chain(2);
    for key_number in [1, 2] {
        history.set_cosigner(key_number, COSIGNER_URL);
        history.commit_chain(3);
    }
    history.cosigner = None;
    history.commit_chain(9);
    [2, 3, 3, 1]
        .into_iter()
        .enumerate()
        .for_each(|(index, count)| history.play_rounds(index, count));
    let report = history.run_audit();
    assert_matches(&report, "full");
    assert_eq!(report["cosignaturesVerified"], 6);
    let key = create_cosigner_key(1).public_key();
    assert_eq!(report["chains"][0]["cosigner"], Value::Null);
    assert_eq!(report["chains"][1]["cosigner"], json!({ "publicKey": key, "url": COSIGNER_URL }));
    let (from, to) = (history.rounds[0].record.opened_at, history.rounds[8].record.closed_at);
    assert_eq!(report["period"], json!({ "from": from, "to": to }));
    for expected in ["changing the co-signer's key", "dropping the co-signer", "as --cosigner"] {
        assert_report_contains(&report, "trusted", expected);
    }

    let page = tempfile::NamedTempFile::new().unwrap();
    let export = to_json_lines(&history.publish().full_export());
    let text = run_cli(&format!("audit - --report {}", page.path().display()), export).stdout;
    for output in [text, std::fs::read_to_string(page).unwrap()] {
        assert!(output.contains("Period: 2023-08-23T15:15:30Z to 2023-08-23T15:5"), "{output}");
        assert!(
            output.contains(&format!("from round 3: co-signed with key {key} by {COSIGNER_URL}"))
        );
        assert!(output.contains("from round 9: no co-signer"), "{output}");
    }
}

#[test]
fn a_failed_batch_names_exactly_the_rounds_with_a_bad_signature() {
    let mut history = History::cosigned(70, COSIGNER_URL);
    let get_signature = |index: usize| history.rounds[index].record.cosignature.unwrap();
    // Swapping two signatures leaves their sum valid. Round 68 is in the second batch.
    let other_key = create_cosigner_key(2).sign_message("any");
    for (index, signature) in [(4, get_signature(9)), (9, get_signature(4)), (67, other_key)] {
        let round = &mut history.rounds[index];
        (round.record.cosignature, round.record.salt) =
            (Some(signature), derive_round_salt(&signature));
        round.simulate_flight(&history.rules);
    }
    let report = history.run_audit();
    assert_fault(&report, 5, "bad co-signature");
    let rounds: Vec<_> =
        report["faults"].as_array().unwrap().iter().map(|fault| &fault["round"]).collect();
    assert_eq!(json!([rounds, report["cosignaturesVerified"]]), json!([[5, 10, 68], 67]));
}

#[test]
fn detects_a_salt_that_no_committed_cosigner_gave() {
    let honest = History::cosigned(4, COSIGNER_URL);
    let signature = honest.rounds[2].record.cosignature;
    let derived_salt = honest.rounds[2].record.salt.clone();
    for (mut history, cosignature, salt, expected) in [
        (honest.clone(), signature, "chosen", "not the SHA-256 of cosignature"),
        (honest, None, "salt", "has no co-signature"),
        (History::honest(4), signature, &derived_salt, "names no co-signer"),
    ] {
        let round = &mut history.rounds[2];
        (round.record.cosignature, round.record.salt) = (cosignature, salt.into());
        round.simulate_flight(&history.rules);
        assert_fault(&history.run_audit(), 3, expected);
    }
}

#[test]
fn records_without_the_commitment_are_incomplete() {
    let published = History::cosigned(4, COSIGNER_URL).publish();
    assert_incomplete(&audit_history(&published.sealed_records(), ""), "key is missing for 4");
    let mut bare = published.unsealed_records();
    assert_incomplete(&audit_history(&bare, ""), "each round has a new salt");

    // A salt that repeats shows that the chain is not co-signed.
    let mut history = History::new();
    history.commit_chain(14);
    history.chains[0].salt = Some(bare[0]["salt"].as_str().unwrap().into());
    history.play_rounds(0, 4);
    bare.splice(2.., history.publish().unsealed_records().split_off(2));
    assert_fault(&audit_history(&bare, ""), 2, "the salt changes");
}

#[test]
fn replays_a_timed_out_round_and_reports_a_voided_one() {
    let mut history = History::cosigned(13, COSIGNER_URL);
    let (round, rules) = history.find_round_reaching(150);
    round.interrupt(rules, 0);
    let (number, started) = (round.record.round, round.sign_started());
    assert_eq!(json!(round.bets[2])["payout"], 333);
    history.void_sealed_round(0, RetirementReason::Withdrawn);
    let delayed = json!({ "type": "delayed", "round": number, "started": started });
    let report = audit_with_evidence(&history.publish().full_export(), &[delayed]);
    assert_matches(&report, "full");
    assert_report_contains(&report, "proved", "agree with 1 signed statement");
    assert_report_contains(&report, "trusted", "round 14, which was voided after its bets");

    // A timeout is no way out of a bet with a target.
    history.rounds[number as usize - 1].cash_out_bet(0, EndReason::Interruption, 100, 0);
    assert_fault(&history.run_audit(), number, "it has a target");
}
