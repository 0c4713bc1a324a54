//! Verifies many co-signatures with one final exponentiation per batch.

use blst::min_sig::{PublicKey, Signature};
use blst::{BLST_ERROR, blst_scalar};
use rayon::prelude::*;

use crate::fair::cosignature::{Cosignature, CosignerPublicKey, DOMAIN_TAG, verify_signature};

const BATCH_SIZE: usize = 64;
/// A batch with an invalid signature passes with a probability of at most `2^-COEFFICIENT_BITS`.
const COEFFICIENT_BITS: usize = 128;

pub struct SignedGame {
    pub round: u64,
    pub key: CosignerPublicKey,
    pub message: String,
    pub signature: Cosignature,
}

/// The games whose signature is invalid, in order.
pub fn find_invalid_games(games: &[SignedGame]) -> Vec<&SignedGame> {
    let by_key = games.par_chunk_by(|left, right| left.key == right.key);
    (by_key.flat_map(|games| games.par_chunks(BATCH_SIZE)))
        .filter(|batch| verify_batch(batch) != Some(true))
        .flatten()
        .filter(|game| !verify_signature(&game.key, &game.message, &game.signature))
        .collect()
}

/// `batch` has one key. Each signature gets a random coefficient, because the salt needs every one
/// to be right, and errors could cancel in a plain sum.
fn verify_batch(batch: &[SignedGame]) -> Option<bool> {
    let key = PublicKey::key_validate(&batch.first()?.key.0).ok()?;
    let decode = |game: &SignedGame| Signature::sig_validate(&game.signature.0, true).ok();
    let signatures: Vec<_> = batch.iter().map(decode).collect::<Option<_>>()?;
    let messages: Vec<_> = batch.iter().map(|game| game.message.as_bytes()).collect();
    let mut coefficients = vec![blst_scalar::default(); batch.len()];
    for coefficient in &mut coefficients {
        getrandom::fill(&mut coefficient.b[..COEFFICIENT_BITS / 8]).ok()?;
    }
    let result = Signature::verify_multiple_aggregate_signatures(
        &messages,
        DOMAIN_TAG,
        &vec![&key; batch.len()],
        false,
        &signatures.iter().collect::<Vec<_>>(),
        false,
        &coefficients,
        COEFFICIENT_BITS,
    );
    Some(result == BLST_ERROR::BLST_SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fair::cosignature::CosignerKey;

    #[test]
    fn a_batch_passes_only_if_each_signature_is_valid() {
        let key = CosignerKey::from_seed(&[1; 32]);
        let sign_game = |round: u64| {
            let message = round.to_string();
            let signature = key.sign_message(&message);
            SignedGame { round, key: key.public_key(), message, signature }
        };
        let mut games: Vec<_> = (0..4).map(sign_game).collect();
        assert_eq!(verify_batch(&games), Some(true));
        // The sum of the signatures is unchanged.
        (games[1].signature, games[3].signature) = (games[3].signature, games[1].signature);
        assert_eq!(verify_batch(&games), Some(false));
    }
}
