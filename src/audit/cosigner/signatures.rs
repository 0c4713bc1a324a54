//! Queues each round's co-signature for verification under its chain's committed key.

use super::batch::{SignedGame, find_invalid_games};
use crate::audit::findings::Findings;
use crate::audit::round::Round;
use crate::audit::text::format_count;
use crate::domain::chain::Commitment;
use crate::fair::cosignature::build_message;

const MAX_QUEUED_GAMES: usize = 4_096;

#[derive(Default)]
pub struct CosignatureChecker {
    queue: Vec<SignedGame>,
    pub verified_count: u64,
    /// Co-signatures for which no key was supplied.
    unverified_count: u64,
}

impl CosignatureChecker {
    /// `chain` is the commitment and the salt of the round's chain, if they were supplied.
    pub fn add_round(
        &mut self,
        round: &Round,
        chain: Option<(&Commitment, &str)>,
        findings: &mut Findings,
    ) {
        let Some(signature) = round.cosignature else { return };
        let Some((Commitment { cosigner: Some(cosigner), terminating_hash, .. }, salt)) = chain
        else {
            self.unverified_count += 1;
            return;
        };
        let message = build_message(terminating_hash, round.index, salt);
        let (round, key) = (round.number, cosigner.public_key);
        self.queue.push(SignedGame { round, key, message, signature });
        if self.queue.len() == MAX_QUEUED_GAMES {
            self.verify_queue(findings);
        }
    }

    pub fn verify_queue(&mut self, findings: &mut Findings) {
        if self.queue.is_empty() {
            return;
        }
        let invalid_games = find_invalid_games(&self.queue);
        for SignedGame { round, message, .. } in &invalid_games {
            let reason = format!(
                "bad co-signature: the key in the chain's commitment did not sign {message:?}"
            );
            findings.add_fault(*round, reason);
        }
        self.verified_count += (self.queue.len() - invalid_games.len()) as u64;
        self.queue.clear();
    }

    pub fn add_conclusions(&self, findings: &mut Findings) {
        let unverified_count = self.unverified_count + self.queue.len() as u64;
        if unverified_count > 0 {
            findings.add_missing(format!(
                "The co-signer's key is missing for {}, whose salts could therefore be chosen \
                 freely. Audit the server's URL or `export --full`, or pass --cosigner.",
                format_count(unverified_count, "co-signed round")
            ));
        }
        if self.verified_count > 0 {
            findings.add_proof(format!(
                "The salt of {} is the hash of the committed co-signer's only valid signature for \
                 that game.",
                format_count(self.verified_count, "round")
            ));
            findings.add_assumption(
                "That the co-signer is independent of the operator and keeps its key secret, and \
                 that nobody uses the endpoint that the server knows during a co-signed flight.",
            );
        }
    }
}
