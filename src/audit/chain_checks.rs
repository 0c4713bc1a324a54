//! Checks one chain's commitment, salt and retirement.

use std::collections::HashSet;

use super::findings::require;
use crate::domain::chain::derive_chain_id;
use crate::domain::chain::{Chain, RetirementReason, SaltSource};
use crate::fair::chain::{MAX_LENGTH, walk_back};
use crate::fair::signing::PublicKey;
use crate::fair::{beacon, canonical, cosignature};

/// `notice_keys` are the keys of all notices.
pub fn check_commitment(chain: &Chain, notice_keys: &HashSet<PublicKey>) -> Result<(), String> {
    let (commitment, signer) = (&chain.commitment, chain.seal.signer);
    let is_signed = chain.seal.verify(canonical::to_string(commitment).as_bytes());
    require!(is_signed, "bad seal: the signature does not cover the commitment");
    require!(notice_keys.contains(&signer), "no notice names key {signer}, which signed it");
    require!(
        derive_chain_id(&commitment.terminating_hash) == commitment.chain_id,
        "its id is not the prefix of its terminating hash {}",
        commitment.terminating_hash
    );
    require!(
        (1..=MAX_LENGTH).contains(&commitment.length),
        "length {} is not from 1 to {MAX_LENGTH}",
        commitment.length
    );
    if let Some(key) = commitment.cosigner.as_ref().map(|cosigner| cosigner.public_key) {
        require!(cosignature::is_valid_key(&key), "its co-signer's key {key} is not a BLS key");
    }
    Ok(())
}

pub fn check_salt(chain: &Chain) -> Result<(), String> {
    match &chain.commitment.salt_source {
        SaltSource::OperatorChosen { salt, .. } => require!(
            chain.salt.as_ref() == Some(salt),
            "its salt is not {salt:?}, the one in its commitment"
        ),
        SaltSource::External { .. } => {}
        SaltSource::Drand { round } => {
            let (committed_at, due_at) =
                (chain.commitment.committed_at, beacon::get_publication_time(*round));
            require!(
                committed_at < due_at,
                "it was committed at {committed_at}, after its beacon was known at {due_at}"
            );
            let Some(salt) = &chain.salt else { return Ok(()) };
            let signature = chain.beacon_signature.ok_or("it has a salt but no beaconSignature")?;
            let randomness = beacon::verify_randomness(*round, &signature).ok_or_else(|| {
                format!("its beaconSignature is not drand's for the committed round {round}")
            })?;
            require!(
                *salt == randomness.to_string(),
                "its salt is not the beacon's randomness {randomness}"
            );
        }
    }
    Ok(())
}

pub fn check_retirement(chain: &Chain, notice_keys: &HashSet<PublicKey>) -> Result<(), String> {
    let Some(retirement) = &chain.retirement else { return Ok(()) };
    let (commitment, signer) = (&chain.commitment, retirement.seal.signer);
    require!(retirement.is_signed(), "bad seal: the signature does not cover the retirement");
    require!(notice_keys.contains(&signer), "no notice names key {signer}, which retired it");
    require!(
        retirement.chain_id == commitment.chain_id,
        "its retirement is for chain {}",
        retirement.chain_id
    );
    if let Some(round) = retirement.sealed_round {
        require!(
            retirement.lost_rounds.is_some_and(|lost| (lost.from..=lost.to).contains(&round)),
            "its retirement voids sealedRound {round}, which is not in its lostRounds"
        );
    }
    match retirement.secret {
        Some(secret) => require!(
            commitment.length <= MAX_LENGTH
                && walk_back(secret, commitment.length) == commitment.terminating_hash,
            "the secret in its retirement does not lead to its terminating hash"
        ),
        None => require!(
            retirement.reason != RetirementReason::Withdrawn,
            "it was withdrawn, but its retirement has no secret"
        ),
    }
    Ok(())
}
