//! Synthetic histories for the audit tests, and assertions on audit reports.

mod builder;
mod cosigner_log;
mod report;
mod round;
mod signed;

pub use builder::{COSIGNER_URL, History, create_key};
pub use cosigner_log::{CosignerLog, create_cosigner_key};
pub use report::{
    assert_fault, assert_incomplete, assert_matches, assert_report_contains, audit_history,
    audit_with_evidence, run_audit, to_json_lines,
};
pub use round::{Round, to_multiplier};
pub use signed::{SignedHistory, build_bets_page};
