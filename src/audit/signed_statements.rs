//! Verifies and indexes the operator's commitments, retirements and notices.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::chain_checks::{check_commitment, check_retirement, check_salt};
use super::curve::MultiplierCurve;
use super::findings::{Findings, require};
use super::json::parse_value;
use super::text::format_count;
use crate::domain::chain::derive_chain_id;
use crate::domain::chain::{Chain, ChainId, RetirementReason, RoundRange, SaltSource};
use crate::domain::record::Notice;
use crate::domain::signed::Sealed;
use crate::fair::canonical;
use crate::fair::hash::Hash;
use crate::fair::signing::PublicKey;

/// Chains and notices as they were supplied.
#[derive(Default)]
pub struct Listing {
    pub chains: Vec<Value>,
    pub notices: Vec<Value>,
}

impl Listing {
    /// The number of chains and notices.
    pub fn count_statements(&self) -> usize {
        self.chains.len() + self.notices.len()
    }

    /// A copy in which each chain has the `played` count from `earlier`.
    pub fn with_played_counts(&self, earlier: &Self) -> Self {
        let mut chains = self.chains.clone();
        for (index, chain) in chains.iter_mut().enumerate() {
            if let Some(played) = chain.get_mut("played") {
                *played = earlier.chains.get(index).map_or(0.into(), |old| old["played"].clone());
            }
        }
        Self { chains, notices: self.notices.clone() }
    }
}

/// A notice, with the values that are derived from its rules.
pub struct AnnouncedRules {
    pub notice: Sealed<Notice>,
    pub rules_hash: Hash,
    pub curve: MultiplierCurve,
}

#[derive(Default)]
pub struct SignedStatements {
    /// In the order of play.
    pub chains: Vec<Chain>,
    pub notices: Vec<Sealed<Notice>>,
    chain_indexes: HashMap<ChainId, usize>,
    /// In ascending order of `from_round`, without notices that a later one superseded.
    rules_by_round: Vec<AnnouncedRules>,
    /// Sorted, with adjacent ranges merged.
    lost_rounds: Vec<RoundRange>,
    /// Hashes of the statements verified so far, since each poll of a server lists them again.
    verified: HashSet<Hash>,
}

impl SignedStatements {
    /// Replaces the statements with those of a newer listing.
    pub fn replace_from_listing(&mut self, listing: &Listing, findings: &mut Findings) {
        *self = Self { verified: std::mem::take(&mut self.verified), ..Self::default() };
        let mut self_signed_keys = Vec::new();
        for (number, supplied) in (1..).zip(&listing.notices) {
            let is_new = self.verified.insert(canonical::compute_hash(&(number, supplied)));
            match self.add_notice(number, supplied, is_new) {
                Ok(key) => self_signed_keys.extend(key.map(|key| (number, key))),
                Err(cause) if is_new => {
                    findings.add_fault(None, format!("notice {number} {cause}"))
                }
                Err(_) => {}
            }
        }
        let notice_keys = self.notices.iter().map(|notice| notice.key).collect();
        for supplied in &listing.chains {
            self.add_chain(supplied, &notice_keys, findings);
        }
        let retirements = self.chains.iter().filter_map(|chain| chain.retirement.as_ref());
        let restore_signers: HashSet<_> = (retirements.clone())
            .filter(|retirement| retirement.reason == RetirementReason::Restored)
            .map(|retirement| retirement.seal.signer)
            .collect();
        for (number, key) in self_signed_keys {
            if !restore_signers.contains(&key) {
                let reason = format!(
                    "notice {number} introduces key {key}, which the previous key did not announce \
                     and which retired no chain as restored"
                );
                findings.add_fault(None, reason);
            }
        }
        self.lost_rounds =
            merge_ranges(retirements.filter_map(|retirement| retirement.lost_rounds).collect());
    }

    /// Verifies the notice if `is_new`, and then returns its key if only that key signed it.
    fn add_notice(
        &mut self,
        number: u64,
        supplied: &Value,
        is_new: bool,
    ) -> Result<Option<PublicKey>, String> {
        let notice: Sealed<Notice> =
            parse_value(supplied).map_err(|cause| format!("cannot be read: {cause}"))?;
        let growth_per_second = (supplied["rules"]["growthPerSecond"].as_f64())
            .ok_or("cannot be read: growthPerSecond is not a number")?;
        let (key, signer, actual_number) = (notice.key, notice.seal.signer, notice.number);
        let previous_key = self.notices.last().map_or(key, |previous| previous.key);
        let is_superseded = |old: &mut AnnouncedRules| old.notice.from_round >= notice.from_round;
        while self.rules_by_round.pop_if(is_superseded).is_some() {}
        self.rules_by_round.push(AnnouncedRules {
            notice: notice.clone(),
            rules_hash: canonical::compute_hash(&notice.rules),
            curve: MultiplierCurve { growth_per_second },
        });
        self.notices.push(notice.clone());
        if !is_new {
            return Ok(None);
        }
        require!(notice.is_signed(), "has a bad seal: the signature does not cover it");
        require!(
            actual_number == number,
            "is missing or out of order: notice {actual_number} is at its position"
        );
        require!(
            signer == previous_key || signer == key,
            "is signed by {signer}, expected the previous key {previous_key}"
        );
        Ok((signer != previous_key).then_some(key))
    }

    fn add_chain(
        &mut self,
        supplied: &Value,
        notice_keys: &HashSet<PublicKey>,
        findings: &mut Findings,
    ) {
        let chain: Chain = match parse_value(supplied) {
            Ok(chain) => chain,
            Err(cause) => {
                let id = &supplied["chainId"];
                return findings.add_fault(None, format!("chain {id} cannot be read: {cause}"));
            }
        };
        let id = chain.commitment.chain_id;
        let Chain { commitment, seal, retirement, salt, beacon_signature, .. } = &chain;
        let verified_members = (commitment, seal, retirement, salt, beacon_signature);
        if self.verified.insert(canonical::compute_hash(&verified_members)) {
            let results = [
                check_commitment(&chain, notice_keys),
                check_salt(&chain),
                check_retirement(&chain, notice_keys),
            ];
            for cause in results.into_iter().filter_map(Result::err) {
                findings.add_fault(chain.first_round, format!("chain {id}: {cause}"));
            }
        }
        if self.chain_indexes.insert(id, self.chains.len()).is_some() {
            findings.add_fault(chain.first_round, format!("chain {id} is listed twice"));
        }
        self.chains.push(chain);
    }

    pub fn get_chain_index(&self, id: ChainId) -> Option<usize> {
        self.chain_indexes.get(&id).copied()
    }

    pub fn get_chain(&self, id: ChainId) -> Option<&Chain> {
        self.chains.get(self.get_chain_index(id)?)
    }

    pub fn get_chain_by_hash(&self, terminating_hash: Hash) -> Option<&Chain> {
        let chain = self.get_chain(derive_chain_id(&terminating_hash))?;
        (chain.commitment.terminating_hash == terminating_hash).then_some(chain)
    }

    /// The notice in force for `round`.
    pub fn get_rules(&self, round: u64) -> Option<&AnnouncedRules> {
        let count = self.rules_by_round.partition_point(|rules| rules.notice.from_round <= round);
        self.rules_by_round[..count].last()
    }

    /// Whether retirements declare all the rounds `from..=to` lost.
    pub fn are_rounds_lost(&self, from: u64, to: u64) -> bool {
        let count = self.lost_rounds.partition_point(|range| range.from <= from);
        self.lost_rounds[..count].last().is_some_and(|range| to <= range.to)
    }

    pub fn add_conclusions(&self, findings: &mut Findings) {
        let mut operator_chosen_count = 0;
        for chain in &self.chains {
            let id = chain.commitment.chain_id;
            match (&chain.commitment.salt_source, &chain.salt) {
                (_, None) => {}
                (SaltSource::OperatorChosen { .. }, _) => operator_chosen_count += 1,
                (SaltSource::Drand { round }, _) => findings.add_proof(format!(
                    "The salt of chain {id} is drand quicknet's randomness for round {round}."
                )),
                (SaltSource::External { description }, Some(salt)) => {
                    findings.add_assumption(format!(
                        "That the salt of chain {id} comes from the source that was announced. \
                         Compare {salt:?} with {description:?}."
                    ));
                }
            }
            if let Some(retirement) = &chain.retirement {
                let lost_rounds = retirement.lost_rounds.map(|RoundRange { from, to }| {
                    format!(" Round numbers {from} to {to} are not in the record.")
                });
                findings.add_assumption(format!(
                    "The operator's reason for retiring chain {id} after {}: {}.{}",
                    format_count(retirement.played.into(), "round"),
                    retirement.reason,
                    lost_rounds.unwrap_or_default(),
                ));
                if let Some(round) = retirement.sealed_round {
                    findings.add_assumption(format!(
                        "That round {round}, which was voided after its bets were sealed, had its \
                         stakes returned. Only the co-signer's log shows whether the server knew \
                         its outcome."
                    ));
                }
            }
        }
        for [previous, next] in self.chains.array_windows() {
            let get_key = |chain: &Chain| Some(chain.commitment.cosigner.as_ref()?.public_key);
            if get_key(previous).is_some() && get_key(previous) != get_key(next) {
                findings.add_assumption(format!(
                    "The operator's reason for {} at chain {}.",
                    get_key(next)
                        .map_or("dropping the co-signer", |_| "changing the co-signer's key"),
                    next.commitment.chain_id
                ));
            }
        }
        if operator_chosen_count > 0 {
            findings.add_assumption(format!(
                "That the operator did not generate many chains and keep a favourable one: the \
                 salt of {} is operator-chosen.",
                format_count(operator_chosen_count, "chain")
            ));
        }
    }
}

fn merge_ranges(mut ranges: Vec<RoundRange>) -> Vec<RoundRange> {
    ranges.sort_by_key(|range| range.from);
    ranges.dedup_by(|next, merged| {
        let is_adjacent = next.from <= merged.to.saturating_add(1);
        if is_adjacent {
            merged.to = merged.to.max(next.to);
        }
        is_adjacent
    });
    ranges
}
