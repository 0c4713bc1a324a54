//! `audit` on files: its three depths, and changes by someone who has no key.

use crash_server::domain::chain::RetirementReason;
use crash_server::fair::canonical;
use serde_json::{Value, json};

use crate::support::command::run_cli;
use crate::support::history::{
    History, assert_fault, assert_incomplete, assert_matches, assert_report_contains,
    audit_history, audit_with_evidence, create_key, run_audit, to_json_lines,
};

#[test]
fn each_depth_reports_what_it_checked() {
    let published = History::honest(30).publish();
    let (bare, plain) = (
        audit_history(&published.unsealed_records(), ""),
        audit_history(&published.sealed_records(), ""),
    );
    assert_matches(&bare, "links");
    assert_report_contains(&bare, "trusted", "they have no seals");
    assert_matches(&plain, "seals");
    assert_report_contains(&plain, "trusted", "Bets and payouts: they were not checked");
    let full = audit_history(&published.full_export(), "");
    assert_matches(&full, "full");
    assert_eq!(
        (&full["rounds"], &full["bets"], &full["faults"]),
        (&json!(30), &json!(130), &json!([]))
    );
    assert_report_contains(&full, "trusted", "operator-chosen");
    let text = run_cli("audit -", to_json_lines(&published.full_export())).stdout;
    assert!(
        text.starts_with("matches. Checked 30 rounds (1 to 30): ")
            && text.contains("Taken on trust:")
    );
}

#[test]
fn partial_evidence_never_matches() {
    let published = History::honest(9).publish();
    let audit_without = |kinds: &[&str]| {
        let mut lines = published.full_export();
        lines.retain(|line| !kinds.iter().any(|kind| line["type"] == *kind));
        audit_history(&lines, "")
    };
    assert_incomplete(&audit_without(&["bets"]), "The bets of 8 rounds are missing");
    for kinds in [&["chain"][..], &["notice"], &["chain", "notice"], &["chain", "bets"]] {
        assert_incomplete(&audit_without(kinds), "The chains or the notices are missing");
    }
    let listed_but_bare =
        [published.chains.clone(), published.notices.clone(), published.unsealed_records()];
    assert_incomplete(&audit_history(&listed_but_bare.concat(), ""), "Records have no seal");
    assert_incomplete(&audit_history(&[], ""), "no closed round");
    assert_incomplete(
        &audit_history(&published.full_export()[..6], ""),
        "lists 9 rounds as played",
    );
    let late_start = [&published.full_export()[..2], &published.full_export()[6..]].concat();
    assert_incomplete(&audit_history(&late_start, ""), "starts at round 3");

    let mut unsealed = published.sealed_records();
    unsealed.iter_mut().for_each(|record| drop(record.as_object_mut().unwrap().remove("seal")));
    assert_fault(&audit_history(&unsealed, ""), 1, "it has no seal");
    let mixed = [&published.sealed_records()[..4], &published.unsealed_records()[4..]].concat();
    assert_fault(&audit_history(&mixed, ""), 5, "seals were stripped");
}

fn mutate_value(value: &Value) -> Value {
    match value {
        Value::String(text) => {
            format!("{}{}", if text.starts_with('0') { 1 } else { 0 }, &text[1..]).into()
        }
        Value::Number(number) => (number.as_f64().unwrap() + 1.0).into(),
        Value::Object(seal) => {
            json!({ "signer": seal["signer"], "signature": mutate_value(&seal["signature"]) })
        }
        _ => "0".repeat(64).into(),
    }
}

#[test]
fn any_changed_added_or_removed_member_names_its_round_and_no_other() {
    let records = History::honest(5).publish().sealed_records();
    let names = records[2].as_object().unwrap().keys().cloned().chain(["added".into()]);
    for name in names {
        let (mut altered, mut shortened) = (records.clone(), records.clone());
        altered[2][&name] = mutate_value(&records[2][&name]);
        let removed = shortened[2].as_object_mut().unwrap().remove(&name).map(|_| shortened);
        for report in [Some(altered), removed].iter().flatten().map(|file| audit_history(file, ""))
        {
            assert_fault(&report, 3, "seal");
            let faults = report["faults"].as_array().unwrap();
            assert!(faults.iter().all(|fault| fault["round"] == 3), "{name}: {report:#}");
        }
    }
    let duplicated = to_json_lines(&records).replace(r#""index":3"#, r#""index":9,"index":3"#);
    assert_fault(&run_audit("-", &duplicated), 3, "twice");
}

#[test]
fn a_long_plain_export_needs_few_signatures_and_still_names_the_round() {
    let mut history = History::honest(11_500);
    history.rounds.iter_mut().for_each(|round| round.bets.clear());
    let mut records = history.publish().sealed_records();
    let unchanged_lines = to_json_lines(&records[..11_200]);
    let audit_records = |records: &[Value]| {
        run_audit("-", &(unchanged_lines.clone() + &to_json_lines(&records[11_200..])))
    };
    let honest = audit_records(&records);
    assert_matches(&honest, "seals");
    assert!(honest["signaturesVerified"].as_u64().unwrap() < 11_000);

    records[11_200]["closedAt"] = mutate_value(&records[11_200]["closedAt"]);
    assert_fault(&audit_records(&records), 11_201, "bad seal");
    // Updating the later hashes needs no key, but invalidates the seals of those records.
    for index in 11_201..records.len() {
        records[index]["previousRecord"] = json!(canonical::compute_hash(&records[index - 1]));
    }
    assert_fault(&audit_records(&records), 11_201, "bad seal");
}

#[test]
fn bare_records_show_broken_links_gaps_and_repeats() {
    let mut records = History::honest(9).publish().unsealed_records();
    records.iter_mut().for_each(|record| record["chainId"] = 7.into());
    assert_matches(&audit_history(&records, ""), "links");
    for (name, expected_text) in
        [("gameHash", "broken link"), ("result", "wrong endpoint"), ("index", "follows game 4")]
    {
        let mut altered = records.clone();
        altered[4][name] = mutate_value(&records[4][name]);
        assert_fault(&audit_history(&altered, ""), 5, expected_text);
    }
    assert_fault(
        &audit_history(&[&records[..4], &records[5..]].concat(), ""),
        5,
        "round 5 is missing",
    );
    assert_fault(&audit_history(&[&records[..5], &records[4..]].concat(), ""), 5, "repeated");
    let mut other_chain = History::honest(20).publish().unsealed_records();
    other_chain[4]["chainId"] = 7.into();
    records[4] = other_chain.remove(4);
    assert_fault(&audit_history(&records, ""), 5, "previousHash is not the hash of round 4");
}

#[test]
fn the_links_must_reach_the_anchor() {
    let records = History::honest(9).publish().unsealed_records();
    let format_anchor = |hash: &Value| format!("--anchor {}", hash.as_str().unwrap());
    assert_report_contains(&audit_history(&records, ""), "trusted", "--anchor");
    assert_incomplete(&audit_history(&records[4..], ""), "reaches no commitment");
    let known = [
        (&records[0]["previousHash"], "terminating hash"),
        (&records[1]["gameHash"], "game 2 "),
        (&records[8]["gameHash"], "game 9 "),
    ];
    for (hash, expected_text) in known {
        let report = audit_history(&records[4..], &format_anchor(hash));
        assert_matches(&report, "links");
        assert_report_contains(&report, "proved", expected_text);
    }
    let unknown = format_anchor(&mutate_value(&records[0]["previousHash"]));
    assert_fault(&audit_history(&records, &unknown), 1, "never reach the anchor");
}

#[test]
fn reformatted_file_gives_the_same_report() {
    let published = History::honest(9).publish();
    for history in
        [published.unsealed_records(), published.sealed_records(), published.full_export()]
    {
        let (canonical_text, pretty_print) =
            (to_json_lines(&history), |value: &Value| format!("{value:#}\n"));
        let reverse_members = |value: &Value| {
            let members = value.as_object().unwrap().iter().rev();
            let members: Vec<_> =
                members.map(|(name, value)| format!("{name:?}: {value}")).collect();
            format!(" {{{}}}\n", members.join(", "))
        };
        let page = json!({ "rounds": history, "next": null });
        let forms = [
            format!("\u{feff}\r\n{}", canonical_text.replace('\n', "\r\n\r\n")),
            canonical_text.replace(r#""round":3"#, r#""round":3.0"#).replace("0.01", "1e-2"),
            canonical_text.replace('\n', "\r"),
            history.iter().map(reverse_members).collect(),
            history.iter().map(pretty_print).collect(),
            json!(history).to_string(),
            pretty_print(&json!(history)),
            pretty_print(&page),
            page.to_string(),
        ];
        let expected = run_audit("-", &canonical_text);
        forms.iter().for_each(|form| assert_eq!(run_audit("-", form), expected, "{form}"));
    }
}

#[test]
fn unreadable_input_is_rejected_with_its_cause() {
    let published = History::honest(3).publish();
    let bare = to_json_lines(&published.unsealed_records());
    run_cli("audit -", &bare[..bare.len() - 9]).assert_rejected("line 3: not valid JSON");
    run_cli("audit -", "round,result\n1,2.5\n").assert_rejected("line 1: expected a JSON object");
    run_cli("audit -", bare.replace("gameHash", "hash"))
        .assert_rejected("missing field `gameHash`");
    run_cli("audit -", bare.replace("0.01", "\"0.01\"")).assert_rejected("houseEdge: invalid type");
    run_cli("audit -", "x".repeat(5 << 20)).assert_rejected("longer than the limit");
    run_cli("audit -", "[".repeat(100_000)).assert_rejected("not valid JSON");
    run_cli("audit -", bare.clone() + &to_json_lines(&published.chains))
        .assert_rejected("must come before");
    run_cli("audit - --follow", bare).assert_rejected("need a server's URL");
    run_cli("audit no-such-file", "").assert_rejected("cannot open no-such-file");
}

#[test]
fn new_chains_keys_and_rules_and_a_trusted_restore_match() {
    let mut history = History::new();
    [4, 9, 9, 9].into_iter().for_each(|length| history.commit_chain(length));
    history.play_rounds(0, 4);
    history.play_rounds(1, 2);
    assert_matches(&audit_history(&history.publish().sealed_records(), ""), "seals");
    history.rules.betting_ms = 5_000;
    history.announce_key(create_key(2));
    history.play_rounds(1, 1);
    assert_incomplete(
        &audit_history(&history.publish().sealed_records(), ""),
        "The signing key changes at round 7",
    );
    history.retire_chain(1, RetirementReason::Withdrawn, 0);
    history.play_rounds(2, 2);
    history.key = create_key(3);
    history.retire_chain(2, RetirementReason::Restored, 5);
    history.retire_chain(3, RetirementReason::Restored, 0);
    history.announce_key(create_key(3));
    history.commit_chain(9);
    history.play_rounds(4, 2);

    let trust_option = format!("--trust-key {}", create_key(3).public_key());
    assert_incomplete(&history.run_audit(), &trust_option);
    let report = audit_history(&history.publish().full_export(), &trust_option);
    assert_matches(&report, "full");
    for expected_text in
        ["No signed statement here connects it", "Round numbers 10 to 14", "withdrawn"]
    {
        assert_report_contains(&report, "trusted", expected_text);
    }
    let published = history.publish();
    for records in [published.sealed_records(), published.unsealed_records()] {
        assert_incomplete(
            &audit_history(&records, ""),
            "rounds 10 to 14 are missing. Only `export --full`",
        );
    }
}

#[test]
fn honest_receipts_pass_and_others_do_not() {
    let history = History::honest(3);
    let (published, round) = (history.publish(), &history.rounds[1]);
    let mut evidence = round.sign_receipts();
    evidence[0] = json!({ "type": "betAccepted", "receipt": evidence[0] });
    evidence.extend([
        json!({ "type": "tick" }),
        json!(round.sign_started()),
        json!({ "type": "closed", "record": published.sealed_records()[1] }),
    ]);
    let report = audit_with_evidence(&published.full_export(), &evidence);
    assert_matches(&report, "full");
    assert_report_contains(&report, "proved", &format!("confirm {} receipts", evidence.len() - 3));
    assert!(!report["trusted"].to_string().contains("correctly cancelled"));
    assert_report_contains(
        &audit_with_evidence(&published.full_export(), &evidence[..5]),
        "trusted",
        "bet 20003 of round 2 was correctly cancelled",
    );
    assert_incomplete(
        &audit_with_evidence(&published.sealed_records(), &evidence),
        "round 2 was not checked",
    );
    let later = History::honest(5).rounds[4].sign_receipts();
    assert_incomplete(
        &audit_with_evidence(&published.full_export(), &later),
        "round 5 was not checked",
    );

    let verified = run_cli("verify - --json", to_json_lines(&evidence[..2]));
    assert_eq!((verified.code, &verified.json_lines()[1]["kind"]), (0, &json!("receipt")));
    evidence[1]["entry"] = evidence[1]["entry"].as_str().unwrap().replace("250", "950").into();
    assert_eq!(run_cli("verify -", evidence[1].to_string()).code, 1);
    assert_fault(
        &audit_with_evidence(&published.full_export(), &evidence),
        2,
        "bad seal, so it proves nothing",
    );
}

#[test]
fn faults_past_a_thousand_are_only_counted() {
    let mut records = History::honest(1_200).publish().unsealed_records();
    records.iter_mut().for_each(|record| record["result"] = 0.into());
    let report = audit_history(&records, "");
    assert_eq!(
        (report["faults"].as_array().unwrap().len(), &report["faultCount"]),
        (1_000, &json!(1_200))
    );
}

#[test]
fn returns_and_endpoints_match_their_expected_values() {
    let report = History::honest(2_000).run_audit();
    let get_statistic = |name: &str| report["returns"]["PLAY"][name].as_f64().unwrap();
    assert!((0.989..0.99).contains(&get_statistic("theoretical")));
    // Nearly all of the stakes exit at 5x, where one round's deviation is 1.99 stakes.
    let margin = 1.96 * 1.99 / (2_000.0f64 * 6.0 / 7.0).sqrt();
    assert!((get_statistic("margin") / margin - 1.0).abs() < 0.1, "{report:#}");
    assert!((get_statistic("actual") - get_statistic("theoretical")).abs() < 2.0 * margin);
    for bin in report["endpoints"].as_array().unwrap() {
        let [rounds, expected] = ["rounds", "expected"].map(|name| bin[name].as_f64().unwrap());
        assert!((rounds - expected).abs() < 4.0 * expected.sqrt(), "{bin}");
    }
}

#[test]
fn html_report_has_plots_and_escapes_text() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("report.html");
    let render_page = |history: &[Value]| {
        audit_history(history, &format!("--report {}", path.display()));
        std::fs::read_to_string(&path).unwrap()
    };
    let published = History::honest(50).publish();
    let full = render_page(&published.full_export());
    assert!(full.contains("The history matches") && full.matches("<svg").count() == 2);
    let mut records = published.unsealed_records();
    records.iter_mut().for_each(|record| record["chainId"] = "<script>\u{1b}[2J".into());
    let escaped = render_page(&records);
    assert!(escaped.contains("&lt;script&gt;") && !escaped.contains("<script"));
    assert!(!run_cli("audit -", to_json_lines(&records)).stdout.contains('\u{1b}'));
    assert!(!render_page(&[]).contains("NaN"));
}
