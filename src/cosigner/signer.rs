//! The co-signer's rules: it releases each game of a chain once, in order, and logs it first.

use serde::Serialize;
use subtle::ConstantTimeEq;

use crate::domain::chain::{ChainId, Commitment, derive_chain_id};
use crate::domain::record::Started;
use crate::domain::signed::{Document, Sealed};
use crate::fair::chain::compute_previous_hash;
use crate::fair::cosignature::{Cosignature, CosignerKey, build_message};
use crate::fair::endpoint::{MAX_SALT_UNITS, is_valid_salt};
use crate::fair::hash::{Hash, sha256};
use crate::fair::signing::SigningKey;
use crate::protocol::cosigner::{
    CosignerError, CosignerErrorCode, CosignerIdentity, LogEntry, LogEvent, ReleaseRequest,
    RevealRequest,
};
use crate::service::{ServiceError, generate_random_bytes};
use crate::storage::StorageError;
use crate::storage::cosigner_store::{CosignerStore, EntryKey};

/// A game's further repeats or refusals are not logged, so that a retry loop cannot fill the disk.
const MAX_ENTRIES_PER_KIND: u32 = 100;

type Result<T> = std::result::Result<T, CosignerError>;

impl From<StorageError> for CosignerError {
    fn from(error: StorageError) -> Self {
        tracing::error!(%error, "a storage operation failed");
        CosignerErrorCode::Unavailable.with_message("the co-signer's storage has failed")
    }
}

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(CosignerErrorCode::InvalidRequest.with_message(format!($($message)+)));
        }
    };
}

/// A chain's id, and an index on it.
type Game = (ChainId, u32);

pub struct Signer {
    store: CosignerStore,
    key: CosignerKey,
    log_key: SigningKey,
    pub identity: CosignerIdentity,
}

impl Signer {
    /// Creates the keys if `store` has none.
    pub fn open(store: CosignerStore) -> std::result::Result<Self, ServiceError> {
        let new_seeds = (generate_random_bytes()?, generate_random_bytes()?);
        let (signing_seed, log_seed) = store.get_or_insert_seeds(new_seeds)?;
        if signing_seed == new_seeds.0 {
            tracing::warn!(
                "created new keys; if this URL has had others, serve these at a new URL"
            );
        }
        let key = CosignerKey::from_seed(&signing_seed.0);
        let log_key = SigningKey::from_seed(&log_seed.0);
        let identity =
            CosignerIdentity { public_key: key.public_key(), log_key: log_key.public_key() };
        Ok(Self { store, key, log_key, identity })
    }

    pub fn release_signature(&self, request: &ReleaseRequest, now: u64) -> Result<Cosignature> {
        self.validate_request(request)?;
        let ReleaseRequest { commitment, salt, index, .. } = request;
        // The inner error is a refusal, whose log entry must be committed too.
        self.store.run_transaction(|| {
            self.register_chain(request, now)?;
            let last_index = self.store.get_last_index(commitment.chain_id, "release")?;
            match *index <= last_index {
                true => self.log_second_request(request, last_index, now),
                false => self.log_release(request, last_index, now).map(Ok),
            }
        })??;
        Ok(self.sign_game(commitment, salt, *index))
    }

    pub fn reveal_game(&self, request: &RevealRequest, now: u64) -> Result<()> {
        self.store.run_transaction(|| self.log_reveal(request, now))
    }

    fn sign_game(&self, commitment: &Commitment, salt: &str, index: u32) -> Cosignature {
        self.key.sign_message(&build_message(&commitment.terminating_hash, index, salt))
    }

    /// Any signing key is accepted, because the server rotates it. Auditors check the signers.
    fn validate_request(&self, request: &ReleaseRequest) -> Result<()> {
        let ReleaseRequest { commitment, salt, index, started, .. } = request;
        let (id, length, own_key) =
            (commitment.chain_id, commitment.length, self.identity.public_key);
        require!(is_publishable(commitment), "commitment has an invalid seal or unknown members");
        require!(is_publishable(started), "started has an invalid seal or unknown members");
        require!(
            commitment.cosigner.as_ref().is_some_and(|named| named.public_key == own_key),
            "chain {id} does not name this co-signer's key {own_key}"
        );
        require!(
            id == derive_chain_id(&commitment.terminating_hash),
            "chainId {id} is not the prefix of terminatingHash"
        );
        require!((1..=length).contains(index), "index must be from 1 to {length}, got {index}");
        require!(is_valid_salt(salt), "salt must have 1 to {MAX_SALT_UNITS} characters");
        Ok(())
    }

    fn register_chain(&self, request: &ReleaseRequest, now: u64) -> Result<()> {
        let ReleaseRequest { commitment, salt, .. } = request;
        let id = commitment.chain_id;
        let event = LogEvent::Chain { commitment: commitment.clone(), salt: salt.clone() };
        match self.find_event((id, 1), "chain")? {
            None => self.append_event((id, 1), event, None, now),
            Some((stored, _)) if stored == event => Ok(()),
            Some(_) => Err(CosignerErrorCode::ChainConflict
                .with_message(format!("chain {id} is known with another commitment or salt"))),
        }
    }

    fn log_release(&self, request: &ReleaseRequest, last_index: u32, now: u64) -> Result<()> {
        let &ReleaseRequest { ref commitment, ref started, index, .. } = request;
        let chain_id = commitment.chain_id;
        if index - 1 != last_index {
            return Err(CosignerErrorCode::OutOfOrder.with_message(format!(
                "chain {chain_id}: index is {index}, expected {}",
                last_index + 1
            )));
        }
        match (index, request.previous_signature) {
            (1, _) => require!(
                started.previous_hash == commitment.terminating_hash,
                "started.previousHash of game 1 is not the terminating hash of chain {chain_id}"
            ),
            (_, signature) => {
                let signature = signature.ok_or_else(|| {
                    let message = format!("game {index} needs previousSignature");
                    CosignerErrorCode::InvalidRequest.with_message(message)
                })?;
                let game_hash = started.previous_hash;
                let previous = RevealRequest { chain_id, index: last_index, game_hash, signature };
                self.log_reveal(&previous, now)?;
            }
        }
        let event = LogEvent::Release { started: started.clone() };
        self.append_event((chain_id, index), event, Some(sha256(&request.request_key.0)), now)
    }

    /// Logs a repeat, or else a refusal, which it returns.
    fn log_second_request(
        &self,
        request: &ReleaseRequest,
        last_index: u32,
        now: u64,
    ) -> Result<Result<()>> {
        let game @ (chain, index) = (request.commitment.chain_id, request.index);
        let (released, request_hash) = self.get_release(game)?;
        if released == request.started && request_hash == Some(sha256(&request.request_key.0)) {
            return self.append_event(game, LogEvent::Repeat, None, now).map(Ok);
        }
        tracing::warn!(%chain, index, "refused a second request for a released game");
        self.append_event(game, LogEvent::Refusal { started: request.started.clone() }, None, now)?;
        Ok(Err(CosignerError {
            code: CosignerErrorCode::AlreadyReleased,
            message: format!("game {index} of chain {chain} was released for another request"),
            last_round: Some(self.get_release((chain, last_index))?.0.round),
        }))
    }

    /// The caller must have the signature. Otherwise whoever has the chain and the token could
    /// have it published during the flight.
    fn log_reveal(&self, request: &RevealRequest, now: u64) -> Result<()> {
        let &RevealRequest { chain_id, index, game_hash, signature } = request;
        let game = (chain_id, index);
        require!(
            compute_previous_hash(&game_hash) == self.get_release(game)?.0.previous_hash,
            "{game_hash} is not the hash of game {index} of chain {chain_id}"
        );
        let Some((LogEvent::Chain { commitment, salt }, _)) =
            self.find_event((chain_id, 1), "chain")?
        else {
            return Err(StorageError::missing(format_args!("chain {chain_id}")).into());
        };
        require!(
            bool::from(self.sign_game(&commitment, &salt, index).0.ct_eq(&signature.0)),
            "the given signature is not that of game {index} of chain {chain_id}"
        );
        match self.find_event(game, "reveal")? {
            Some(_) => Ok(()),
            None => self.append_event(game, LogEvent::Reveal { game_hash, signature }, None, now),
        }
    }

    /// The game's `started`, and the hash of its request key.
    fn get_release(&self, game @ (chain, index): Game) -> Result<(Sealed<Started>, Option<Hash>)> {
        match self.find_event(game, "release")? {
            Some((LogEvent::Release { started }, request_hash)) => Ok((started, request_hash)),
            _ => Err(CosignerErrorCode::OutOfOrder
                .with_message(format!("game {index} of chain {chain} has not been released"))),
        }
    }

    fn find_event(
        &self,
        (chain, index): Game,
        kind: &'static str,
    ) -> Result<Option<(LogEvent, Option<Hash>)>> {
        let found = self.store.find_entry::<LogEntry>(EntryKey { chain, index, kind })?;
        Ok(found.map(|(entry, request_hash)| (entry.event, request_hash)))
    }

    fn append_event(
        &self,
        (chain_id, index): Game,
        event: LogEvent,
        request_hash: Option<Hash>,
        now: u64,
    ) -> Result<()> {
        let kind = match event {
            LogEvent::Chain { .. } => "chain",
            LogEvent::Release { .. } => "release",
            LogEvent::Repeat => "repeat",
            LogEvent::Refusal { .. } => "refusal",
            LogEvent::Reveal { .. } => "reveal",
        };
        let key = EntryKey { chain: chain_id, index, kind };
        if self.store.count_entries(key)? >= MAX_ENTRIES_PER_KIND {
            return Ok(());
        }
        let number = self.store.get_next_number()?;
        let entry =
            Sealed::new(LogEntry { number, at: now, chain_id, index, event }, &self.log_key);
        Ok(self.store.append_entry(number, key, request_hash, &entry)?)
    }
}

/// The log republishes the object, so it must be signed and contain only the members of `T`.
fn is_publishable<T: Serialize + Clone>(sealed: &Sealed<T>) -> bool {
    Document::new(T::clone(sealed)) == sealed.body && sealed.is_signed()
}
