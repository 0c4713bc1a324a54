//! `audit --receipts` with receipts for refused requests and for Dice bets.

use crash_server::domain::crash::bet::EndReason;
use crash_server::fair::merkle;
use crash_server::fair::receipt::{Receipt, format_signed_root};
use serde_json::{Value, json};

use crate::support::command::run_cli;
use crate::support::history::{
    History, assert_fault, assert_incomplete, assert_matches, assert_report_contains,
    audit_with_evidence, create_key, to_json_lines,
};

fn sign_receipt(entry: &str, key_number: u8) -> Value {
    let root = merkle::hash_leaf(entry.as_bytes());
    let seal = create_key(key_number).sign(format_signed_root(&root).as_bytes());
    json!(Receipt { entry: entry.into(), index: 0, count: 1, path: Vec::new(), seal })
}

fn audit_receipts(history: &History, receipts: &[Value]) -> Value {
    audit_with_evidence(&history.publish().full_export(), receipts)
}

/// A history, and the index of a round that reaches 5x. Its bet 2 is cashed out by the player.
fn build_history() -> (History, usize) {
    let mut history = History::honest(60);
    let (round, _) = history.find_round_reaching(500);
    assert_eq!(round.bets[2].get_cash_out().unwrap().by, EndReason::Player);
    let round_index = round.record.round as usize - 1;
    (history, round_index)
}

fn format_refusal(round: u64, bet_index: u64, action: &str, code: &str, time: u64) -> String {
    format!(
        "round={round} bet={} refused={action} code={code} at={time}",
        round * 10_000 + bet_index
    )
}

fn format_dice_entry(bet_id: u64, nonce: u64, payout: u64) -> String {
    format!(
        "game=dice bet={bet_id} commitment={} nonce={nonce} currency=EUR stake=25 target=5000 \
         side=over payout={payout}",
        "ab".repeat(32)
    )
}

#[test]
fn refusals_match_however_the_bet_ended() {
    let (history, round_index) = build_history();
    let record = &history.rounds[round_index].record;
    let refusals = [
        ("cashout", "too_early", record.started_at),
        ("cashout", "already_settled", record.started_at + 3_000),
        ("cashout", "too_late", record.closed_at),
        ("cashout", "too_late", record.closed_at - 1_000),
        ("cancel", "betting_closed", record.started_at + 1),
    ];
    let mut messages = Vec::new();
    for bet_index in 0..5 {
        for (action, code, time) in refusals {
            let receipt =
                sign_receipt(&format_refusal(record.round, bet_index, action, code, time), 1);
            messages.push(json!({ "type": "error", "code": code, "receipt": receipt }));
        }
    }
    let report = audit_receipts(&history, &messages);
    assert_matches(&report, "full");
    assert_report_contains(&report, "proved", "signed 25 refusal receipts");
    assert!(!report["trusted"].to_string().contains("correctly cancelled"));
    let without_bets = audit_with_evidence(&history.publish().sealed_records(), &messages);
    assert_incomplete(&without_bets, "was not checked");
}

#[test]
fn too_late_during_the_flight_is_a_fault_unless_the_clock_was_set_back() {
    let (mut history, round_index) = build_history();
    let record = history.rounds[round_index].record.clone();
    let audit_refusal_at = |history: &History, time| {
        let entry = format_refusal(record.round, 2, "cashout", "too_late", time);
        audit_receipts(history, &[sign_receipt(&entry, 1)])
    };
    let in_flight = record.started_at + 1_500;
    assert_fault(&audit_refusal_at(&history, in_flight), record.round, "too_late 1500 ms into");
    assert_incomplete(&audit_refusal_at(&history, record.started_at - 1), "clock was set back");
    history.rounds[round_index].record.closed_at = in_flight;
    assert_incomplete(&audit_refusal_at(&history, in_flight), "clock was set back");
}

#[test]
fn refusal_needs_a_valid_signature_a_trusted_signer_and_a_listed_bet() {
    let (mut history, round_index) = build_history();
    let record = history.rounds[round_index].record.clone();
    let format_entry = |bet_index| {
        format_refusal(record.round, bet_index, "cashout", "too_late", record.closed_at)
    };
    let mut tampered = sign_receipt(&format_entry(0), 1);
    tampered["entry"] = format_entry(1).into();
    assert_fault(&audit_receipts(&history, &[tampered]), record.round, "bad seal");
    let unlisted = sign_receipt(&format_entry(5), 1);
    assert_fault(&audit_receipts(&history, &[unlisted]), record.round, "the bet was dropped");

    let by_next_key = [sign_receipt(&format_entry(0), 2)];
    assert_incomplete(&audit_receipts(&history, &by_next_key), "not a trusted key");
    history.announce_key(create_key(2));
    assert_matches(&audit_receipts(&history, &by_next_key), "full");
}

#[test]
fn dice_receipts_match_when_signed_by_a_trusted_key() {
    let mut history = History::honest(3);
    let win = sign_receipt(&format_dice_entry(1, 0, 49), 1);
    let messages = [
        json!({ "type": "diceRolled", "record": { "game": "dice" }, "receipt": win }),
        win,
        sign_receipt(&format_dice_entry(2, 1, 0), 2),
    ];
    assert_incomplete(&audit_receipts(&history, &messages), "Dice bet 2");
    history.announce_key(create_key(2));
    let report = audit_receipts(&history, &messages);
    assert_matches(&report, "full");
    assert_report_contains(&report, "proved", "terms of 2 Dice bets");
    assert_report_contains(&report, "trusted", "Which Dice bets won");
    let plain = audit_with_evidence(&history.publish().sealed_records(), &messages[..2]);
    assert_matches(&plain, "seals");
}

#[test]
fn dice_receipt_with_a_bad_seal_a_wrong_payout_or_a_reused_nonce_is_a_fault() {
    let history = History::honest(3);
    let sign_dice =
        |bet_id, nonce, payout| sign_receipt(&format_dice_entry(bet_id, nonce, payout), 1);
    let mut tampered = sign_dice(1, 0, 0);
    tampered["entry"] = format_dice_entry(1, 0, 49).into();
    for (receipts, expected_text) in [
        (vec![tampered], "bad seal"),
        (vec![sign_dice(1, 0, 48)], "payout 48, expected 0 for a loss or 49"),
        (vec![sign_dice(1, 0, 49), sign_dice(2, 0, 49)], "uses nonce 0"),
    ] {
        assert_fault(&audit_receipts(&history, &receipts), Value::Null, expected_text);
    }
}

#[test]
fn entry_of_an_unknown_kind_is_an_input_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for entry in ["round=1 bet=10000 bonus=5", "game=plinko bet=1", "game=dice bet=1"] {
        std::fs::write(&file, to_json_lines(&[sign_receipt(entry, 1)])).unwrap();
        run_cli(&format!("audit - --receipts {}", file.path().display()), "")
            .assert_rejected("is not that of a Crash bet, a refusal or a Dice bet");
    }
}
