//! The `--state` file: what a server served earlier, and when. The server may only append to it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::findings::Findings;
use super::json::parse_value;
use super::signed_record::SignedRecord;
use super::signed_statements::SignedStatements;
use crate::clock;
use crate::domain::chain::{Chain, ChainId, SaltSource};
use crate::domain::record::{Notice, Record};
use crate::domain::signed::Sealed;
use crate::fair::hash::Hash;
use crate::fair::{beacon, canonical};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ObservedChain {
    first_seen_at: u64,
    /// The time of the last listing that did not include this chain.
    absent_at: Option<u64>,
    chain: Chain,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ObservedRecord {
    seen_at: u64,
    hash: Hash,
    record: Sealed<Record>,
}

/// Statements are stored with their seals, so that a third party can verify them.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ObservationState {
    /// When the latest listing was requested.
    listed_at: Option<u64>,
    chains: BTreeMap<ChainId, ObservedChain>,
    notices: Vec<Sealed<Notice>>,
    /// It covers all earlier records by hash.
    #[serde(rename = "last")]
    last_record: Option<ObservedRecord>,
}

impl ObservationState {
    /// Returns an empty state if `path` does not exist.
    pub fn load_file(path: &Path) -> io::Result<Self> {
        match std::fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            // Release 0.1.0 wrote 10000 as 10000.0, so numbers are normalized for comparison.
            bytes => parse_value(&serde_json::from_slice(&bytes?)?).map_err(io::Error::other),
        }
    }

    /// Replaces `path` atomically.
    pub fn save_file(&self, path: &Path) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(&serde_json::to_vec(self)?)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    }

    pub(super) fn get_last_round(&self) -> Option<u64> {
        self.last_record.as_ref().map(|last| last.record.round)
    }

    /// `served` is the server's current record for [`Self::get_last_round`].
    pub(super) fn check_last_record(&self, served: Option<&Value>, findings: &mut Findings) {
        self.check_last_hash(served.map(canonical::compute_hash), findings);
    }

    fn check_last_hash(&self, served: Option<Hash>, findings: &mut Findings) {
        let Some(last) = self.last_record.as_ref().filter(|last| served != Some(last.hash)) else {
            return;
        };
        let change = match served {
            Some(_) => "has changed, or an earlier one has",
            None => "is no longer served",
        };
        let reason =
            format!("the history was rewritten: the record seen at {} {change}", last.seen_at);
        if !findings.faults.iter().any(|fault| fault.reason == reason) {
            findings.add_fault(last.record.round, reason);
        }
    }

    /// `json` is the text that `signed` was parsed from.
    pub(super) fn add_record(
        &mut self,
        signed: &SignedRecord,
        json: &RawValue,
        findings: &mut Findings,
    ) {
        let round = Some(signed.record.round);
        if round == self.get_last_round() {
            self.check_last_hash(Some(signed.hash), findings);
        } else if round > self.get_last_round()
            && let Some(record) = parse_record(json.get())
        {
            let (seen_at, hash) = (clock::unix_ms(), signed.hash);
            self.last_record = Some(ObservedRecord { seen_at, hash, record });
        }
    }

    /// Compares `statements`, which were requested at `requested_at`, with the state, and stores them.
    pub(super) fn check_statements(
        &mut self,
        statements: &SignedStatements,
        requested_at: u64,
        findings: &mut Findings,
    ) {
        for (id, ObservedChain { first_seen_at, chain: stored, .. }) in &self.chains {
            if !statements.get_chain(*id).is_some_and(|listed| is_valid_update(stored, listed)) {
                let reason = format!(
                    "the history was rewritten: chain {id}, first seen at {first_seen_at}, was \
                     changed or removed"
                );
                findings.add_fault(stored.first_round, reason);
            }
        }
        if !statements.notices.starts_with(&self.notices) {
            findings.add_fault(None, "the history was rewritten: a notice was changed or removed");
        }
        for notice in statements.notices.iter().skip(self.notices.len()) {
            if Some(notice.from_round) <= self.get_last_round() {
                let reason =
                    format!("notice {} appeared after this round had closed", notice.number);
                findings.add_fault(notice.from_round, reason);
            }
        }
        let absent_at = self.listed_at.replace(requested_at);
        let mut stored_chains = std::mem::take(&mut self.chains);
        for chain in statements.chains.iter().cloned() {
            let id = chain.commitment.chain_id;
            let observed = match stored_chains.remove(&id) {
                Some(stored) => ObservedChain { chain, ..stored },
                None => ObservedChain { first_seen_at: clock::unix_ms(), absent_at, chain },
            };
            observed.check_publication_time(findings);
            self.chains.insert(id, observed);
        }
        self.notices.clone_from(&statements.notices);
    }
}

/// The second attempt is slower, and also accepts integers that are written as 5.0.
fn parse_record(json: &str) -> Option<Sealed<Record>> {
    serde_json::from_str(json).ok().or_else(|| parse_value(&serde_json::from_str(json).ok()?).ok())
}

/// A chain may gain a salt and a retirement. No signed member may change.
fn is_valid_update(stored: &Chain, listed: &Chain) -> bool {
    stored.commitment == listed.commitment
        && (stored.salt.is_none() || stored.salt == listed.salt)
        && (stored.retirement.is_none() || stored.retirement == listed.retirement)
}

impl ObservedChain {
    /// A beacon binds the operator only if the commitment was public before it.
    fn check_publication_time(&self, findings: &mut Findings) {
        let SaltSource::Drand { round } = self.chain.commitment.salt_source else { return };
        let (id, due_at) = (self.chain.commitment.chain_id, beacon::get_publication_time(round));
        if self.first_seen_at < due_at {
            findings.add_proof(format!("The commitment of chain {id} was seen before its beacon."));
        } else if let Some(absent_at) = self.absent_at.filter(|&absent_at| absent_at >= due_at) {
            let reason = format!(
                "the commitment of chain {id} was first seen after its beacon: the server did not \
                 list it at {absent_at}, and the beacon was due at {due_at}"
            );
            findings.add_fault(self.chain.first_round, reason);
        } else {
            findings.add_assumption(format!(
                "The commitment of chain {id} was first seen after its beacon, and this auditor was \
                 not polling when the beacon was due."
            ));
        }
    }
}
