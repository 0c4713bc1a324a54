//! Decides which signing keys count as the operator's.
//!
//! The first key of a history is trusted, and so is each key that its trusted predecessor announced.
//! Anybody can append statements under any other key, so that key needs `--trust-key`.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::findings::Findings;
use crate::domain::record::Notice;
use crate::domain::signed::Sealed;
use crate::fair::signing::PublicKey;

/// Without notices, every record of a file could introduce a key.
const MAX_UNANNOUNCED_KEYS: usize = 1_000;

/// Where a key first appears without an announcement by its predecessor.
#[derive(Clone, Copy)]
enum KeyOrigin {
    Notice { number: u64, from_round: u64 },
    Record { round: u64 },
}

#[derive(Default)]
pub struct KeyTrust {
    /// The values of `--trust-key`.
    configured_keys: BTreeSet<PublicKey>,
    /// The first key, and the keys that a trusted key announced.
    derived_keys: HashSet<PublicKey>,
    unannounced_keys: BTreeMap<PublicKey, KeyOrigin>,
    first_key: Option<PublicKey>,
    first_record_signer: Option<PublicKey>,
    last_record_signer: Option<PublicKey>,
    has_record_by_configured_key: bool,
}

impl KeyTrust {
    pub fn new(configured_keys: impl IntoIterator<Item = PublicKey>) -> Self {
        Self { configured_keys: configured_keys.into_iter().collect(), ..Self::default() }
    }

    pub fn is_trusted(&self, key: PublicKey) -> bool {
        self.configured_keys.contains(&key) || self.derived_keys.contains(&key)
    }

    /// The keys that the user must confirm with `--trust-key`.
    pub fn get_untrusted_keys(&self) -> Vec<PublicKey> {
        let keys = self.unannounced_keys.keys().copied();
        keys.filter(|key| !self.configured_keys.contains(key)).collect()
    }

    /// `notices` is a complete listing. The caller reports invalid signatures as faults.
    pub fn add_notices(&mut self, notices: &[Sealed<Notice>]) {
        let Some(first) = notices.first() else { return };
        self.add_first_key(first.key);
        for [previous, notice] in notices.array_windows() {
            if notice.seal.signer != previous.key {
                let (number, from_round) = (notice.number, notice.from_round);
                self.add_unannounced_key(notice.key, KeyOrigin::Notice { number, from_round });
            } else if self.is_trusted(previous.key) {
                self.derived_keys.insert(notice.key);
            }
        }
    }

    /// With `has_notices`, the caller checks `signer` against the notice in force.
    pub fn add_record_signer(&mut self, round: u64, signer: PublicKey, has_notices: bool) {
        let previous_signer = self.last_record_signer.replace(signer);
        if previous_signer == Some(signer) {
            return;
        }
        self.first_record_signer.get_or_insert(signer);
        self.has_record_by_configured_key |= self.configured_keys.contains(&signer);
        match previous_signer {
            None => self.add_first_key(signer),
            Some(_) if has_notices => {}
            Some(_) => self.add_unannounced_key(signer, KeyOrigin::Record { round }),
        }
    }

    fn add_first_key(&mut self, key: PublicKey) {
        self.derived_keys.insert(*self.first_key.get_or_insert(key));
    }

    fn add_unannounced_key(&mut self, key: PublicKey, origin: KeyOrigin) {
        // A full map always contains untrusted keys, so dropping `key` cannot change the status.
        if self.unannounced_keys.len() < self.configured_keys.len() + MAX_UNANNOUNCED_KEYS {
            self.unannounced_keys.entry(key).or_insert(origin);
        }
    }

    pub fn add_conclusions(&self, findings: &mut Findings) {
        self.check_first_key(findings);
        for (key, &origin) in &self.unannounced_keys {
            match (origin, self.configured_keys.contains(key)) {
                (_, true) => findings.add_assumption(format!(
                    "That {key} is the operator's key, as --trust-key states. No signed statement \
                     here connects it to the previous key."
                )),
                (KeyOrigin::Notice { number, from_round }, false) => findings.add_missing(format!(
                    "Notice {number} introduces a signing key from round {from_round} that no \
                     earlier key announced. A restore does that, but anybody can forge one. Ask the \
                     operator, over a channel that you trust, for the public key of notice \
                     {number}. If it is the same key, pass --trust-key {key}"
                )),
                (KeyOrigin::Record { round }, false) => findings.add_missing(format!(
                    "The signing key changes at round {round}, and only `export --full` has the \
                     notice for that. Alternatively, ask the operator for the public key of round \
                     {round}. If it is the same key, pass --trust-key {key}"
                )),
            }
        }
    }

    /// A forger can sign a whole history again, which only a key from the operator detects.
    fn check_first_key(&self, findings: &mut Findings) {
        let Some(first_key) = self.first_key else {
            if !self.configured_keys.is_empty() {
                findings.add_missing("The history has no signature to check against --trust-key.");
            }
            return;
        };
        // A record covers all earlier records by hash, including their signers.
        let is_covered =
            self.has_record_by_configured_key && self.first_record_signer == Some(first_key);
        if self.configured_keys.contains(&first_key) {
            findings.add_proof(format!("The history starts with key {first_key} of --trust-key."));
        } else if is_covered {
            findings.add_proof(format!(
                "A record signed by a key of --trust-key covers the first key, {first_key}, by hash."
            ));
        } else if self.configured_keys.iter().all(|key| self.unannounced_keys.contains_key(key)) {
            findings.add_assumption(format!(
                "That {first_key} is the operator's key. To check that, pass the key that the \
                 operator published as --trust-key."
            ));
        } else {
            findings.add_missing(format!(
                "The history starts with a key that --trust-key does not confirm. Ask the operator \
                 for the public key of notice 1. If it is the same key, pass --trust-key {first_key}"
            ));
        }
    }
}
