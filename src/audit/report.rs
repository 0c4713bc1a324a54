//! The result of an audit, as JSON and as text.

use std::fmt;

use indicatif::HumanCount;
use serde::Serialize;

use super::bias_tests::BiasTest;
use super::cosigner::LogSummary;
use super::distribution::EndpointBin;
use super::findings::Findings;
use super::hash_chain::ChainSegment;
use super::returns::Returns;
use super::summary::{Depth, HistorySummary, Period};
use super::text::{format_count, format_time, sanitize_text};
use crate::domain::chain::{Chain, ChainCosigner};
use crate::fair::signing::PublicKey;
use crate::fair::status::Status;

const MAX_FAULTS_IN_TEXT: usize = 20;
const MAX_COSIGNER_LINES: usize = 100;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditReport {
    pub status: Status,
    pub(super) depth: Depth,
    #[serde(flatten)]
    pub(super) summary: HistorySummary,
    pub(super) cosignatures_verified: u64,
    pub(super) cosigner_logs: Vec<LogSummary>,
    pub(super) untrusted_keys: Vec<PublicKey>,
    #[serde(flatten)]
    pub(super) findings: Findings,
    #[serde(rename = "chains")]
    pub(super) segments: Vec<ChainSegment>,
    #[serde(skip)]
    pub(super) listed_chains: Vec<Chain>,
    pub(super) endpoints: Vec<EndpointBin>,
    pub(super) returns: Returns,
    #[serde(rename = "chance")]
    pub(super) bias_tests: Vec<BiasTest>,
}

impl AuditReport {
    /// One sentence that states the rounds and the depth.
    pub(super) fn describe_scope(&self) -> String {
        let HistorySummary { round_count, first_round, last_round, .. } = self.summary;
        let range = first_round
            .zip(last_round)
            .map(|(first, last)| format!(" ({} to {})", HumanCount(first), HumanCount(last)));
        format!(
            "Checked {}{}: {}.",
            format_count(round_count, "round"),
            range.unwrap_or_default(),
            self.depth.get_description()
        )
    }

    pub(super) fn describe_period(&self) -> Option<String> {
        let Period { from, to } = self.summary.period?;
        Some(format!(
            "Period: {} to {}, by the server's clock.",
            format_time(from),
            format_time(to)
        ))
    }

    /// One line for each run of chains with the same co-signer. Empty if none has one.
    pub(super) fn describe_cosigners(&self) -> Vec<String> {
        if !self.segments.iter().any(|segment| segment.is_cosigned) {
            return Vec::new();
        }
        let describe_run = |run: &[ChainSegment]| {
            let (first, last) = (&run[0], &run[run.len() - 1]);
            let chains = match run.len() {
                1 => format!("Chain {}", first.chain_id),
                _ => format!("Chains {} to {}", first.chain_id, last.chain_id),
            };
            let cosigner = match (&first.cosigner, first.is_cosigned) {
                (Some(ChainCosigner { url, public_key }), _) => {
                    format!("co-signed with key {public_key} by {url}")
                }
                (None, true) => "co-signed, by a key that was not supplied".into(),
                (None, false) => "no co-signer".into(),
            };
            sanitize_text(&format!("{chains}, from round {}: {cosigner}", first.first_round))
        };
        let runs = self.segments.chunk_by(|left, right| {
            (left.is_cosigned, &left.cosigner) == (right.is_cosigned, &right.cosigner)
        });
        runs.take(MAX_COSIGNER_LINES).map(describe_run).collect()
    }

    /// The first `limit` faults, and a line that counts the rest.
    pub(super) fn describe_faults(&self, limit: usize) -> Vec<String> {
        let faults = self.findings.faults.iter().take(limit).map(|fault| match fault.round {
            Some(round) => format!("round {round}: {}", fault.reason),
            None => fault.reason.clone(),
        });
        let mut lines: Vec<_> = faults.collect();
        let omitted_count = self.findings.fault_count - lines.len() as u64;
        if omitted_count > 0 {
            lines.push(format!("and {}", format_count(omitted_count, "more fault")));
        }
        lines
    }

    fn describe_statistics(&self) -> Vec<String> {
        let returns = (self.returns.0.iter())
            .map(|(currency, statistics)| format!("{currency}: {}", statistics.format_summary()));
        let tests = (self.bias_tests.iter())
            .filter(|test| test.round_count > 0)
            .map(|test| format!("{}: {}", test.events, test.format_summary()));
        returns.chain(tests).collect()
    }
}

impl fmt::Display for AuditReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}. {}", self.status, self.describe_scope())?;
        self.describe_period().iter().try_for_each(|period| writeln!(formatter, "{period}"))?;
        let sections = [
            ("Faults", &self.describe_faults(MAX_FAULTS_IN_TEXT)),
            ("Missing", &self.findings.missing),
            ("Proved", &self.findings.proved),
            ("Co-signers", &self.describe_cosigners()),
            ("Statistics", &self.describe_statistics()),
            ("Taken on trust", &self.findings.trusted),
        ];
        for (title, lines) in sections.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            writeln!(formatter, "\n{title}:")?;
            lines.iter().try_for_each(|line| writeln!(formatter, "  - {line}"))?;
        }
        Ok(())
    }
}
