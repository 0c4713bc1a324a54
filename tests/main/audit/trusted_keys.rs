//! Keys that no trusted key announced, and `--trust-key`.

use serde_json::{Value, json};

use crate::support::history::{
    History, assert_fault, assert_incomplete, assert_matches, assert_report_contains,
    audit_history, audit_with_evidence, create_key, run_audit,
};
use crate::support::history_server::MockHistoryServer;

const FORGER: u8 = 9;

fn format_trust_options(key_numbers: &[u8]) -> String {
    let format_option = |&number| format!("--trust-key {}", create_key(number).public_key());
    key_numbers.iter().map(format_option).collect::<Vec<_>>().join(" ")
}

fn audit_trusting(history: &History, key_numbers: &[u8]) -> Value {
    audit_history(&history.publish().full_export(), &format_trust_options(key_numbers))
}

/// Asserts that the report asks for exactly the key `key_number`.
#[track_caller]
fn assert_untrusted(report: &Value, key_number: u8) {
    assert_incomplete(report, &format_trust_options(&[key_number]));
    assert_eq!(report["untrustedKeys"], json!([create_key(key_number).public_key()]));
}

/// Keeps 5 of the operator's 9 rounds, and appends 4 rounds without using the operator's key.
fn forge_restore(lost_count: u64) -> History {
    let mut history = History::honest(9);
    history.rounds.truncate(5);
    (history.next_round, history.chains[0].played) = (6, 5);
    history.restore_with_key(create_key(FORGER), lost_count);
    history.play_rounds(1, 4);
    history
}

#[test]
fn forged_restore_is_incomplete_unless_its_key_is_trusted() {
    for history in [forge_restore(0), forge_restore(20)] {
        let export = history.publish().full_export();
        let anchor = format!("--anchor {}", history.chains[0].commitment.terminating_hash);
        let server = MockHistoryServer::start(history.publish());
        for options in ["", &anchor, &format_trust_options(&[1]), &format_trust_options(&[7])] {
            assert_untrusted(&audit_history(&export, options), FORGER);
            assert_untrusted(&run_audit(&format!("{} {options}", server.url), ""), FORGER);
        }
        for key_numbers in [&[FORGER][..], &[7, FORGER], &[FORGER, 1]] {
            let report = audit_trusting(&history, key_numbers);
            assert_matches(&report, "full");
            assert_eq!(report["untrustedKeys"], json!([]));
        }
    }
}

#[test]
fn restore_without_rounds_needs_its_key_too() {
    let mut history = History::honest(5);
    history.restore_with_key(create_key(FORGER), 3);
    assert_untrusted(&history.run_audit(), FORGER);
    assert_matches(&audit_trusting(&history, &[FORGER]), "full");
}

#[test]
fn trust_passes_forward_through_rotations_but_not_backward_or_across_restores() {
    let mut history = forge_restore(0);
    history.announce_key(create_key(2));
    history.play_rounds(1, 2);
    assert_untrusted(&audit_trusting(&history, &[2]), FORGER);
    assert_matches(&audit_trusting(&history, &[FORGER]), "full");
    history.restore_with_key(create_key(3), 0);
    history.play_rounds(2, 2);
    assert_untrusted(&audit_trusting(&history, &[FORGER]), 3);
    assert_untrusted(&audit_trusting(&history, &[3]), FORGER);
    assert_matches(&audit_trusting(&history, &[3, FORGER]), "full");
}

#[test]
fn key_that_was_rotated_out_cannot_return_by_a_restore() {
    let mut history = History::honest(3);
    history.announce_key(create_key(2));
    history.play_rounds(0, 2);
    history.restore_with_key(create_key(1), 0);
    history.play_rounds(1, 2);
    assert_untrusted(&history.run_audit(), 1);
}

#[test]
fn receipts_do_not_make_a_forged_restore_match() {
    let history = forge_restore(0);
    let export = history.publish().full_export();
    for round_index in [2, 7] {
        let receipts = history.rounds[round_index].sign_receipts();
        assert_untrusted(&audit_with_evidence(&export, &receipts), FORGER);
    }
    let replaced_receipts = History::honest(9).rounds[7].sign_receipts();
    assert_fault(&audit_with_evidence(&export, &replaced_receipts), 8, "signed by another key");
}

#[test]
fn state_file_does_not_store_a_forged_restore() {
    let directory = tempfile::tempdir().unwrap();
    let mut history = History::honest(5);
    let server = MockHistoryServer::start(history.publish());
    let arguments = format!("{} --state {}/state.json", server.url, directory.path().display());
    assert_matches(&run_audit(&arguments, ""), "full");

    let mut forged = history.clone();
    forged.restore_with_key(create_key(FORGER), 0);
    forged.play_rounds(1, 4);
    server.state.lock().history = forged.publish();
    for _ in 0..2 {
        assert_untrusted(&run_audit(&arguments, ""), FORGER);
    }

    history.play_rounds(0, 2);
    server.state.lock().history = history.publish();
    assert_matches(&run_audit(&arguments, ""), "full");
}

#[test]
fn plain_export_needs_each_new_key() {
    let mut history = History::honest(3);
    history.announce_key(create_key(2));
    history.play_rounds(0, 2);
    let records = history.publish().sealed_records();
    assert_untrusted(&audit_history(&records, ""), 2);
    assert_matches(&audit_history(&records, &format_trust_options(&[2])), "seals");
}

#[test]
fn trust_key_detects_a_history_that_another_key_signed_from_the_start() {
    let mut forged = History::new();
    (forged.key, forged.notices) = (create_key(FORGER), Vec::new());
    forged.announce_key(create_key(FORGER));
    forged.commit_chain(19);
    forged.play_rounds(0, 9);
    let expected = "a key that --trust-key does not confirm";
    assert_incomplete(&audit_trusting(&forged, &[1]), expected);
    // The forger can announce the operator's key, and copy a notice that this key signed.
    forged.announce_key(create_key(1));
    forged.announce_key(create_key(1));
    assert_incomplete(&audit_trusting(&forged, &[1]), expected);
    let unsealed = audit_history(&forged.publish().unsealed_records(), &format_trust_options(&[1]));
    assert_incomplete(&unsealed, "no signature to check against --trust-key");

    let mut honest = History::honest(9);
    assert_report_contains(&audit_trusting(&honest, &[1]), "proved", "starts with key");
    honest.announce_key(create_key(2));
    honest.play_rounds(0, 1);
    let report = audit_trusting(&honest, &[2]);
    assert_matches(&report, "full");
    assert_report_contains(&report, "proved", "covers the first key");
}
