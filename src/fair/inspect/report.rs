//! The inspector's report on one record or list.

use std::borrow::Cow;
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::finding::Finding;
use super::mistake::Mistake;
use super::nonces::Nonces;
use crate::fair::check::{Check, CheckName, State};
use crate::fair::json::Json;
use crate::fair::status::Status;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    SinglePlayer,
    Crash,
    Flight,
    Kocase,
    Aviator,
    SeedList,
    Receipt,
}

/// One step of the derivation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Step {
    pub step: String,
    pub value: String,
}

/// `Display` gives it as text, one check on each line.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Inspection")]
pub struct Report {
    pub status: Status,
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nonce: Option<u64>,
    /// The result that the inputs give, or `null` while the seed is secret.
    #[schemars(with = "serde_json::Value")]
    pub computed: Json<'static>,
    pub checks: Vec<Check>,
    /// Where the result first differs or, if it does not, the first other mismatch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mistake: Option<Mistake>,
    /// For a record that names no specification: the scheme whose formula gives its result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggested_scheme: Option<&'static str>,
    /// Assumptions that were made, and members that were not read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Cow<'static, str>>,
    /// The derivation, if it was requested.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub working: Vec<Step>,
    /// Only for a seed's list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nonces: Option<Box<Nonces>>,
    /// Only for a seed's list, in its order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bets: Vec<Report>,
}

impl Report {
    pub fn get_state(&self, name: CheckName) -> Option<State> {
        self.checks.iter().find(|check| check.name == name).map(|check| check.state)
    }

    /// Whether the text form of a list prints this bet's report.
    pub fn is_printed_in_list(&self) -> bool {
        self.status == Status::Mismatch || !self.working.is_empty()
    }

    pub(super) fn new(kind: Kind, nonce: Option<u64>) -> Self {
        Self {
            status: Status::Matches,
            kind,
            nonce,
            computed: Json::Null,
            checks: Vec::with_capacity(4),
            difference: None,
            mistake: None,
            suggested_scheme: None,
            notes: Vec::new(),
            working: Vec::new(),
            nonces: None,
            bets: Vec::new(),
        }
    }

    /// Inserts the check in order. Of two checks with one name, the worse is kept.
    pub(super) fn add_check(&mut self, name: CheckName, finding: Finding) {
        let Finding { state, detail, is_optional, mistake } = finding;
        if !(is_optional && state == State::NotProvided) {
            self.status = self.status.max(state.to_status());
        }
        if state == State::Mismatch && (self.difference.is_none() || name == CheckName::Outcome) {
            self.difference = Some(detail.to_string());
        }
        self.mistake = mistake.or(self.mistake);
        let check = Check { name, state, detail };
        match self.checks.binary_search_by_key(&name, |check| check.name) {
            Ok(index) if self.checks[index].state < state => self.checks[index] = check,
            Ok(_) => {}
            Err(index) => self.checks.insert(index, check),
        }
    }

    pub(super) fn add_step(&mut self, step: impl Into<String>, value: impl ToString) {
        self.working.push(Step { step: step.into(), value: value.to_string() });
    }

    /// If the outcome matches under `scheme`, which was only guessed, returns the report with that
    /// outcome downgraded to `unsupported`.
    pub(super) fn into_suggestion(mut self, scheme: &'static str) -> Option<Self> {
        if self.get_state(CheckName::Outcome) != Some(State::Matches) {
            return None;
        }
        let detail = format!(
            "The record names no specification. The formula of `--scheme {scheme}` fits its \
             result, and that of GFS/1.0 does not."
        );
        self.add_check(CheckName::Outcome, Finding::unsupported(detail));
        Some(Self { suggested_scheme: Some(scheme), ..self })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (", self.status)?;
        self.kind.serialize(&mut *f)?;
        self.nonce.iter().try_for_each(|nonce| write!(f, ", nonce {nonce}"))?;
        writeln!(f, ")")?;
        for (number, Step { step, value }) in (1..).zip(&self.working) {
            writeln!(f, "  {number:>2}. {step}: {value}")?;
        }
        self.checks.iter().try_for_each(|check| writeln!(f, "  {check}"))?;
        if self.computed != Json::Null {
            writeln!(f, "  Calculated: {}", self.computed)?;
        }
        if let Some(Mistake { code, message }) = self.mistake {
            writeln!(f, "  A known mistake gives the recorded value: {message} [{code}]")?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "  Note: {note}"))?;
        let mut bets = self.bets.iter().filter(|bet| bet.is_printed_in_list());
        bets.try_for_each(|bet| write!(f, "bet: {bet}"))
    }
}
