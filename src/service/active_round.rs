//! The latest round with its link, its rules and its signing key.

use super::context::TransactionContext;
use super::error::{Result, ServiceError};
use super::notices::get_key_and_successor;
use crate::domain::chain::{Chain, Commitment};
use crate::domain::crash::round::StoredRound;
use crate::domain::rules::Rules;
use crate::domain::signed::Document;
use crate::engine::input::{CrashPoint, OpenedRound};
use crate::fair::cosignature::{Cosignature, derive_round_salt};
use crate::fair::hash::Hash;
use crate::fair::signing::SigningKey;
use crate::fair::{canonical, chain, endpoint};
use crate::storage::StorageError;
use crate::storage::tables::{chains, notices};

/// It has no `Debug`, because it contains the hash before the reveal.
pub struct ActiveRound {
    pub stored: StoredRound,
    pub key: SigningKey,
    pub rules: Document<Rules>,
    pub rules_hash: Hash,
    pub commitment: Document<Commitment>,
    pub chain_salt: String,
    /// Secret until the close, and stored only with the record.
    pub cosignature: Option<Cosignature>,
    pub previous_hash: Hash,
    /// `None` if the link is missing or corrupt, or the round was closed before it was loaded.
    game_hash: Option<Hash>,
}

impl ActiveRound {
    pub fn load(
        context: &TransactionContext,
        mut stored: StoredRound,
        chain: Chain,
    ) -> Result<Self> {
        let notice = notices::get_notice(context.ledger(), stored.round)?;
        if notice.from_round == stored.round {
            // The wall clock may have stepped back, and auditors require rules to precede their round.
            stored.opened_at = stored.opened_at.max(notice.announced_at);
        }
        let previous_hash = chains::get_last_hash(context.ledger(), stored.chain)?;
        let game_hash = context.secrets().find_game_hash(&chain.commitment, stored.index)?;
        Ok(Self {
            key: get_key_and_successor(context, Some(notice.key))?.0,
            rules_hash: canonical::compute_hash(&notice.rules),
            rules: notice.rules,
            cosignature: None,
            chain_salt: chain.salt.ok_or_else(|| {
                StorageError::missing(format_args!("the salt of chain {}", stored.chain))
            })?,
            commitment: chain.commitment,
            game_hash: game_hash.filter(|hash| chain::compute_previous_hash(hash) == previous_hash),
            previous_hash,
            stored,
        })
    }

    pub fn get_game_hash(&self) -> Result<Hash> {
        self.game_hash
            .ok_or(ServiceError::BrokenLink { chain: self.stored.chain, index: self.stored.index })
    }

    pub fn is_cosigned(&self) -> bool {
        self.commitment.cosigner.is_some()
    }

    pub fn is_signature_missing(&self) -> bool {
        self.is_cosigned() && self.cosignature.is_none()
    }

    /// It fails for a co-signed round whose signature has not arrived.
    pub fn get_round_salt(&self) -> Result<String> {
        if !self.is_cosigned() {
            return Ok(self.chain_salt.clone());
        }
        let signature = self.cosignature.as_ref().ok_or_else(|| {
            StorageError::missing(format_args!("the co-signature of round {}", self.stored.round))
        })?;
        Ok(derive_round_salt(signature))
    }

    /// In hundredths.
    pub fn calculate_crash_point(&self) -> Result<u64> {
        let (salt, house_edge) = (self.get_round_salt()?, self.commitment.house_edge);
        Ok(self
            .game_hash
            .map_or(100, |hash| endpoint::compute_crash_point(&hash, &salt, house_edge)))
    }

    pub fn to_opened_round(&self) -> OpenedRound {
        let StoredRound { round, first_bet, .. } = self.stored;
        let crash_point = self.calculate_crash_point().ok().map(CrashPoint::new);
        OpenedRound { round, first_bet, crash_point, rules: self.rules.clone() }
    }
}
