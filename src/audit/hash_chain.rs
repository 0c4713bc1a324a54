//! Checks each round against its predecessor: consecutive numbers, valid links, constant parameters.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;

use super::error::AuditError;
use super::findings::Findings;
use super::round::{ChainParameters, Round};
use super::salt_checks::SaltChecker;
use super::signed_statements::SignedStatements;
use super::text::format_count;
use crate::domain::chain::ChainCosigner;
use crate::fair::chain::compute_previous_hash;
use crate::fair::hash::Hash;

const MAX_CHAINS: usize = 100_000;
const MAX_CHAIN_ID_BYTES: usize = 256;

/// The consecutive audited rounds of one chain.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChainSegment {
    pub chain_id: String,
    pub house_edge: f64,
    /// `None` unless the links were followed back to game 0.
    pub terminating_hash: Option<Hash>,
    pub first_round: u64,
    pub first_index: u32,
    pub last_index: u32,
    /// The game whose hash is the anchor; 0 for the terminating hash.
    pub anchored_at: Option<u32>,
    #[serde(rename = "cosigned")]
    pub is_cosigned: bool,
    /// `None` unless the chain's commitment was supplied.
    pub cosigner: Option<ChainCosigner>,
}

#[derive(Default)]
pub struct HashChainChecker {
    anchor: Option<Hash>,
    pub segments: Vec<ChainSegment>,
    chain_ids: HashSet<String>,
    terminating_hashes: HashSet<Hash>,
    parameters: Option<Arc<ChainParameters>>,
    pub salts: SaltChecker,
}

impl HashChainChecker {
    pub fn new(anchor: Option<Hash>) -> Self {
        Self { anchor, ..Self::default() }
    }

    /// `previous` is `None` at the start and after an invalid record.
    pub fn check_round(
        &mut self,
        previous: Option<&Round>,
        round: &Round,
        statements: Option<&SignedStatements>,
        findings: &mut Findings,
    ) -> Result<(), AuditError> {
        let has_same_parameters = self
            .parameters
            .as_ref()
            .is_some_and(|parameters| Arc::ptr_eq(parameters, &round.chain));
        let is_new_chain = !has_same_parameters && self.check_parameters(round, findings);
        self.salts.check_round(round, is_new_chain, findings);
        if let Some(previous) = previous {
            check_round_number(previous.number, round, is_new_chain, statements, findings);
            if !is_new_chain {
                check_link(previous, round, findings);
            } else if round.index != 1 {
                let index = round.index;
                findings
                    .add_fault(round.number, format!("a new chain starts at game {index}, not 1"));
            }
        }
        if is_new_chain {
            self.start_segment(round, statements.is_some(), findings)?;
        }
        if let Some(segment) = self.segments.last_mut() {
            segment.last_index = round.index;
            if self.anchor == Some(round.game_hash) {
                segment.anchored_at = Some(round.index);
            }
        }
        Ok(())
    }

    /// Returns whether `round` is on a different chain than the previous round.
    fn check_parameters(&mut self, round: &Round, findings: &mut Findings) -> bool {
        let current = &round.chain;
        let previous = self.parameters.replace(current.clone());
        let Some(previous) = previous.filter(|previous| previous.chain_id == current.chain_id)
        else {
            return true;
        };
        if previous.house_edge != current.house_edge {
            let (from, to) = (previous.house_edge.get(), current.house_edge.get());
            let reason = format!("the house edge changes within a chain, from {from} to {to}");
            findings.add_fault(round.number, reason);
        }
        false
    }

    fn start_segment(
        &mut self,
        round: &Round,
        has_commitments: bool,
        findings: &mut Findings,
    ) -> Result<(), AuditError> {
        let chain_id = &round.chain.chain_id;
        if self.segments.len() == MAX_CHAINS || chain_id.len() > MAX_CHAIN_ID_BYTES {
            return Err(AuditError::Input(format!(
                "round {}: the limits are {MAX_CHAINS} chains and {MAX_CHAIN_ID_BYTES} bytes of chainId",
                round.number
            )));
        }
        // Only the first chain may start after game 1. Hashing back to game 0 is useful only
        // if there is a commitment or an anchor to compare with.
        let should_hash_back =
            self.segments.is_empty() && (has_commitments || self.anchor.is_some());
        let (mut terminating_hash, mut anchored_at) = (None, None);
        if round.index == 1 || should_hash_back {
            let hashes = std::iter::successors(Some(round.previous_hash), |hash| {
                Some(compute_previous_hash(hash))
            });
            for (game, hash) in (0..round.index).rev().zip(hashes) {
                anchored_at = anchored_at.or((self.anchor == Some(hash)).then_some(game));
                terminating_hash = Some(hash);
            }
        }
        let is_new_id = self.chain_ids.insert(chain_id.clone());
        let is_new_hash = terminating_hash.is_none_or(|hash| self.terminating_hashes.insert(hash));
        if !(is_new_id && is_new_hash) {
            findings.add_fault(round.number, format!("chain {chain_id} was played before"));
        }
        self.segments.push(ChainSegment {
            chain_id: chain_id.clone(),
            house_edge: round.chain.house_edge.get(),
            terminating_hash,
            first_round: round.number,
            first_index: round.index,
            last_index: round.index,
            anchored_at,
            is_cosigned: round.cosignature.is_some(),
            cosigner: None,
        });
        Ok(())
    }

    /// Reports the hash that the links reach. With `has_commitments`, each chain has a signed commitment.
    pub fn add_conclusions(&self, has_commitments: bool, findings: &mut Findings) {
        self.salts.add_conclusions(findings);
        let anchored =
            self.segments.iter().find_map(|segment| Some((segment, segment.anchored_at?)));
        match (self.anchor, anchored, self.segments.first()) {
            (_, Some((segment, 0)), _) => {
                findings.add_proof(format!(
                    "The anchor is the terminating hash of chain {}.",
                    segment.chain_id
                ));
            }
            (_, Some((segment, game)), _) => findings.add_proof(format!(
                "The anchor is the hash of game {game} of chain {}.",
                segment.chain_id
            )),
            (Some(anchor), None, Some(first)) => findings
                .add_fault(first.first_round, format!("the links never reach the anchor {anchor}")),
            _ => {}
        }
        let unanchored: Vec<_> =
            self.segments.iter().filter(|segment| segment.anchored_at.is_none()).collect();
        let Some(first) = unanchored.first().filter(|_| !has_commitments) else { return };
        let suffix = match unanchored.len() as u64 - 1 {
            0 => String::new(),
            count => format!(" The same applies to {}.", format_count(count, "more chain")),
        };
        match first.terminating_hash {
            Some(hash) => findings.add_assumption(format!(
                "That {hash}, where the links of chain {} end, is what the operator published \
                 before play. Pass the published hash as --anchor.{suffix}",
                first.chain_id
            )),
            None => findings.add_missing(format!(
                "The history starts at game {} of its chain and reaches no commitment. Pass the \
                 terminating hash as --anchor.",
                first.first_index
            )),
        }
    }
}

fn check_round_number(
    previous_number: u64,
    round: &Round,
    is_new_chain: bool,
    statements: Option<&SignedStatements>,
    findings: &mut Findings,
) {
    let number = round.number;
    if number <= previous_number {
        let reason = format!(
            "repeated or out of order: it follows round {previous_number}, and the oldest must come first"
        );
        return findings.add_fault(number, reason);
    }
    let (from, to) = (previous_number + 1, number - 1);
    let is_declared = statements.is_some_and(|statements| statements.are_rounds_lost(from, to));
    if from > to || (is_declared && is_new_chain) {
        return;
    }
    let gap = match from == to {
        true => format!("round {from} is missing"),
        false => format!("rounds {from} to {to} are missing"),
    };
    if is_declared {
        // Losing rounds always retires the current chain, whose next links may have been revealed.
        findings.add_fault(
            from,
            format!("skipped: {gap} within a chain, which no retirement explains"),
        );
    } else if is_new_chain && statements.is_none() {
        findings.add_missing(format!(
            "Before a new chain, {gap}. Only `export --full` has the retirement for that."
        ));
    } else {
        findings.add_fault(from, format!("skipped: {gap}, with no published reason"));
    }
}

fn check_link(previous: &Round, round: &Round, findings: &mut Findings) {
    if round.index != previous.index + 1 {
        let reason = format!("game {} of the chain follows game {}", round.index, previous.index);
        findings.add_fault(round.number, reason);
    } else if round.previous_hash != previous.game_hash {
        let reason =
            format!("broken link: previousHash is not the hash of round {}", previous.number);
        findings.add_fault(round.number, reason);
    }
}
