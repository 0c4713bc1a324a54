//! Runs `audit`, and asserts on its JSON report.

use crash_server::fair::canonical;
use serde_json::Value;

use crate::support::command::run_cli;

pub fn to_json_lines(values: &[Value]) -> String {
    values.iter().map(|value| canonical::to_string(value) + "\n").collect()
}

/// The report of `audit ARGUMENTS`, whose exit code must match its status.
#[track_caller]
pub fn run_audit(arguments: &str, input: &str) -> Value {
    let output = run_cli(&format!("audit --json {arguments}"), input);
    let report = output.json_lines().pop().unwrap_or_else(|| panic!("{output:?}"));
    assert_eq!(report["status"], ["matches", "mismatch", "", "incomplete"][output.code as usize]);
    report
}

#[track_caller]
pub fn audit_history(history: &[Value], options: &str) -> Value {
    run_audit(&format!("- {options}"), &to_json_lines(history))
}

/// Audits with `evidence` as the file of receipts.
#[track_caller]
pub fn audit_with_evidence(history: &[Value], evidence: &[Value]) -> Value {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, to_json_lines(evidence)).unwrap();
    audit_history(history, &format!("--receipts {}", file.path().display()))
}

#[track_caller]
pub fn assert_matches(report: &Value, depth: &str) {
    assert!(report["status"] == "matches" && report["depth"] == depth, "{report:#}");
}

#[track_caller]
pub fn assert_report_contains(report: &Value, list: &str, expected_text: &str) {
    assert!(
        report[list].to_string().contains(expected_text),
        "no {expected_text:?} in {list} of {report:#}"
    );
}

#[track_caller]
pub fn assert_incomplete(report: &Value, expected_text: &str) {
    assert_eq!(report["status"], "incomplete", "{report:#}");
    assert_report_contains(report, "missing", expected_text);
}

/// The first fault is in `round`, and one of that round's faults contains `expected_text`.
#[track_caller]
pub fn assert_fault(report: &Value, round: impl Into<Value>, expected_text: &str) {
    let (round, faults) = (round.into(), report["faults"].as_array().unwrap());
    let mut leading_faults = faults.iter().take_while(|fault| fault["round"] == round);
    let is_found =
        leading_faults.any(|fault| fault["reason"].as_str().unwrap().contains(expected_text));
    assert!(
        is_found && report["status"] == "mismatch",
        "no {expected_text:?} in round {round}: {:#}",
        report["faults"]
    );
}
