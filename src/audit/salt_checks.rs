//! Checks that a chain has one salt, or a co-signature for each round.

use std::sync::Arc;

use super::findings::Findings;
use super::round::{ChainParameters, Round};
use crate::fair::hash::Hash;

const SALT_CHANGE: &str = "the salt changes within a chain";

#[derive(Default)]
pub struct SaltChecker {
    /// The previous round's parameters, and whether it had a co-signature.
    previous: Option<(Arc<ChainParameters>, bool)>,
    has_cosigned_round: bool,
    has_repeated_salt: bool,
    /// The first round of this chain with a new salt, while the records could be co-signed ones
    /// that were stripped of `cosignature`.
    undecided_round: Option<u64>,
    /// The same for the first earlier chain that has one.
    earlier_undecided_round: Option<u64>,
}

impl SaltChecker {
    pub fn check_round(&mut self, round: &Round, is_new_chain: bool, findings: &mut Findings) {
        let is_cosigned = round.cosignature.is_some();
        self.has_cosigned_round |= is_cosigned;
        let previous = self.previous.replace((round.chain.clone(), is_cosigned));
        let Some((previous, was_cosigned)) = previous.filter(|_| !is_new_chain) else {
            self.has_repeated_salt = false;
            self.earlier_undecided_round =
                self.earlier_undecided_round.or(self.undecided_round.take());
            return;
        };
        let is_digest = |parameters: &ChainParameters| parameters.salt.parse::<Hash>().is_ok();
        if was_cosigned != is_cosigned {
            findings.add_fault(round.number, "only some rounds of its chain have a co-signature");
        } else if is_cosigned {
            // `Round` has checked the salt against the co-signature.
        } else if previous.salt == round.chain.salt {
            self.has_repeated_salt = true;
            if let Some(number) = self.undecided_round.take() {
                findings.add_fault(number, SALT_CHANGE);
            }
        } else if round.signed.is_none()
            && !self.has_repeated_salt
            && is_digest(&previous)
            && is_digest(&round.chain)
        {
            self.undecided_round.get_or_insert(round.number);
        } else {
            findings.add_fault(round.number, SALT_CHANGE);
        }
    }

    /// Whether every chain so far has one salt for all its rounds.
    pub fn has_constant_salts(&self) -> bool {
        !self.has_cosigned_round && self.earlier_undecided_round.or(self.undecided_round).is_none()
    }

    pub fn add_conclusions(&self, findings: &mut Findings) {
        if let Some(round) = self.earlier_undecided_round.or(self.undecided_round) {
            findings.add_missing(format!(
                "From round {round} each round has a new salt. That is valid only on a co-signed \
                 chain, and the records have no cosignature. Audit `export --full`."
            ));
        }
    }
}
