//! Queries on the secret file: chain checkpoints, signing keys, the seed key and high-water marks.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use rusqlite::Connection;

use super::columns::{Json, read_json, read_optional_json};
use super::data_directory::DataDirectory;
use super::encryption::EncryptionKey;
use super::error::{Result, StorageError};
use super::log_position::LogPosition;
use super::schema::SECRETS;
use super::secret_cipher::{SecretCipher, SecretColumn};
use super::sql::{Queries, hash_rows};
use crate::domain::chain::{ChainId, Commitment, RetirementReason};
use crate::domain::crash::round::RoundMark;
use crate::domain::signed::Sealed;
use crate::fair::chain;
use crate::fair::hash::{Hash, Hex};
use crate::fair::signing::SigningKey;

/// Ten million links then take 312 KB, and computing one link takes at most 0.1 ms.
pub const CHECKPOINT_SPACING: u32 = 1024;

/// Reboots and container restarts keep both values, and a copy does not.
#[derive(Clone, Copy)]
pub struct FileIdentity {
    inode: u64,
    /// In nanoseconds. Some C libraries and file systems do not report it.
    pub birth_time: Option<u128>,
}

impl FileIdentity {
    fn read(path: &Path) -> Result<Self> {
        let metadata = path.metadata().map_err(StorageError::with_path(path))?;
        let birth_time =
            metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let birth_time = birth_time.map(|time| time.as_nanos()).filter(|&nanos| nanos > 0);
        Ok(Self { inode: metadata.ino(), birth_time })
    }

    fn parse(text: &str) -> Option<Self> {
        let (inode, nanos) = text.split_once(':')?;
        Some(Self {
            inode: inode.parse().ok()?,
            birth_time: nanos.parse().ok().filter(|&nanos| nanos > 0),
        })
    }

    fn is_same_file(self, other: Self) -> bool {
        let birth_times = self.birth_time.zip(other.birth_time);
        self.inode == other.inode && birth_times.is_none_or(|(left, right)| left == right)
    }
}

impl std::fmt::Display for FileIdentity {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.inode, self.birth_time.unwrap_or(0))
    }
}

pub struct ChainState {
    /// The highest index of a round that was opened.
    pub last_index: u32,
    pub retirement_reason: Option<RetirementReason>,
}

pub struct SeedKeyState {
    /// `None` if there is none yet, or it is corrupt or must not be used.
    pub valid_key: Option<Hash>,
    pub mark: u64,
    /// Whether the loss of its seeds has already been handled.
    pub is_invalidated: bool,
}

/// The progress of a move to another machine.
pub struct HandoverState {
    /// In a copy: the digest of the secret file as it was copied.
    pub origin: Option<Hash>,
    /// In a copy that has requested a move: its nonce.
    pub request: Option<Hex<8>>,
    /// In an original that was released: the nonce of the copy.
    pub released_to: Option<Hex<8>>,
}

pub struct SecretStore {
    pub(super) db: Connection,
    pub(super) cipher: SecretCipher,
    pub file_identity: FileIdentity,
}

impl SecretStore {
    /// Encrypts a plaintext file if `directory` has a key.
    pub(super) fn open_for_writing(directory: &DataDirectory) -> Result<Self> {
        Self::check_key(directory)?;
        let mut store =
            Self::new(SECRETS.open_for_writing(&directory.get_secrets_path())?, directory)?;
        store.cipher.change_key(&mut store.db, directory.key())?;
        Ok(store)
    }

    /// `None` if there is no secret file.
    pub fn open_for_reading(directory: &DataDirectory) -> Result<Option<Self>> {
        let db = SECRETS.open_for_reading(&directory.get_secrets_path())?;
        db.map(|db| Self::new(db, directory)).transpose()
    }

    fn new(db: Connection, directory: &DataDirectory) -> Result<Self> {
        let path = directory.get_secrets_path();
        let cipher = SecretCipher::select(&db, &path, directory.key())?;
        Ok(Self { db, cipher, file_identity: FileIdentity::read(&path)? })
    }

    /// Fails if the file is encrypted and `directory` does not have its key. It writes nothing.
    pub fn check_key(directory: &DataDirectory) -> Result<()> {
        Self::open_for_reading(directory).map(drop)
    }

    /// Rewrites the secrets of a stopped directory under `new_key` or, with `None`, in plaintext.
    pub fn change_key(directory: &DataDirectory, new_key: Option<&EncryptionKey>) -> Result<()> {
        directory.is_ledger_current()?;
        let _lock = directory.acquire_lock()?;
        let mut store = Self::open_for_writing(directory)?;
        if store.get_cluster_id()?.is_some() {
            return Err(StorageError::ClusterMember(directory.path().into()));
        }
        store.cipher.change_key(&mut store.db, new_key)
    }

    fn decrypt_key(&self, column: &SecretColumn, stored: Vec<u8>) -> Option<Hash> {
        self.cipher.decrypt(column, &[], stored)?.try_into().ok().map(Hex)
    }

    /// The identity that the file had when it was created or found to be a copy.
    pub fn get_stored_identity(&self) -> Result<Option<String>> {
        self.db.query_value("SELECT identity FROM state", [])
    }

    /// `None` on a single node.
    pub fn get_cluster_id(&self) -> Result<Option<Hash>> {
        self.db.query_value("SELECT cluster_id FROM membership", [])
    }

    pub(super) fn get_log_position(&self) -> Result<Option<LogPosition>> {
        let position =
            self.db.query_value::<Option<Json<_>>>("SELECT position FROM membership", []);
        Ok(position?.map(|position| position.0))
    }

    /// Whether the file is not the one that was last opened for writing. In a cluster all files are
    /// copies, and the log keeps them from playing an outcome twice.
    pub fn is_copy(&self) -> Result<bool> {
        if self.get_cluster_id()?.is_some() {
            return Ok(false);
        }
        let sql = "SELECT substr(identity, 1, instr(identity, ':')) || coalesce(birth_time, substr(identity, instr(identity, ':') + 1)) FROM state";
        let stored: Option<String> = self.db.query_value(sql, [])?;
        let stored = stored.as_deref().and_then(FileIdentity::parse);
        Ok(!stored.is_some_and(|stored| stored.is_same_file(self.file_identity)))
    }

    pub fn has_stored_birth_time(&self) -> Result<bool> {
        self.db.query_value("SELECT birth_time NOT NULL OR identity NOT LIKE '%:0' FROM state", [])
    }

    /// Covers all that decides which outcomes may be played.
    pub fn calculate_digest(&self) -> Result<Hash> {
        let tables = ["keys", "chains", "checkpoints", "seed_key"]
            .map(|name| format!("SELECT * FROM {name}"));
        hash_rows(&self.db, &[&["SELECT round, stage FROM state".to_owned()], &tables[..]].concat())
    }

    pub fn get_handover_state(&self) -> Result<HandoverState> {
        let sql = "SELECT origin, request, released_to FROM state";
        let state = self.db.query_first(sql, [], |row| row.try_into())?;
        let (origin, request, released_to) =
            state.ok_or_else(|| StorageError::missing("the secret file's state"))?;
        Ok(HandoverState { origin, request, released_to })
    }

    /// The chains whose only reason for retirement is the last copy, which a move undoes.
    pub fn list_inherited_chains(&self) -> Result<Vec<ChainId>> {
        self.db.query_all("SELECT id FROM chains WHERE inherited", [], |row| row.get(0))
    }

    /// Oldest first.
    pub fn list_signing_keys(&self) -> Result<Vec<SigningKey>> {
        let sql = "SELECT id, seed FROM keys ORDER BY id";
        let rows: Vec<(i64, Vec<u8>)> = self.db.query_all(sql, [], |row| row.try_into())?;
        let decrypt_row = |(id, stored)| match self.decrypt_key(&SecretColumn::SIGNING_KEY, stored)
        {
            Some(seed) => Ok(SigningKey::from_seed(&seed.0)),
            None => Err(StorageError::Inconsistent(format!("signing key {id} is corrupt"))),
        };
        rows.into_iter().map(decrypt_row).collect()
    }

    pub fn get_round_mark(&self) -> Result<RoundMark> {
        let mark =
            self.db.query_first("SELECT round, stage FROM state", [], |row| row.try_into())?;
        let (round, stage) =
            mark.ok_or_else(|| StorageError::missing("the secret file's state"))?;
        Ok(RoundMark { round, stage })
    }

    pub fn get_seed_key_state(&self) -> Result<SeedKeyState> {
        // A file that never had a key has `stale = 1` from its creation, and has invalidated nothing.
        let sql = "SELECT iif(stale, NULL, key), mark, NOT (stale = 0 OR (stale = 1 AND key IS NULL)) FROM seed_key";
        let state = self.db.query_first(sql, [], |row| row.try_into())?;
        let (stored, mark, is_invalidated): (Option<Vec<u8>>, _, _) =
            state.ok_or_else(|| StorageError::missing("the seed key"))?;
        let valid_key = stored.and_then(|stored| self.decrypt_key(&SecretColumn::SEED_KEY, stored));
        Ok(SeedKeyState { valid_key, mark, is_invalidated })
    }

    /// The commitments of the chains with links left or, with `include_finished`, of all chains.
    pub fn list_commitments(&self, include_finished: bool) -> Result<Vec<Sealed<Commitment>>> {
        let sql = "SELECT commitment FROM chains WHERE ? OR dealt < length ORDER BY position";
        self.db.query_all(sql, [include_finished], |row| read_json(row, 0))
    }

    pub fn find_chain(&self, chain: ChainId) -> Result<Option<ChainState>> {
        self.db.query_first("SELECT dealt, retire_for FROM chains WHERE id = ?", [chain], |row| {
            Ok(ChainState {
                last_index: row.get(0)?,
                retirement_reason: read_optional_json(row, 1)?,
            })
        })
    }

    /// Why the chain must open no more rounds. One whose secret is missing was restored.
    pub fn get_retirement_reason(&self, chain: ChainId) -> Result<Option<RetirementReason>> {
        let state = self.find_chain(chain)?;
        Ok(state.map_or(Some(RetirementReason::Restored), |state| state.retirement_reason))
    }

    /// The hash at `index`, not verified. `None` if its checkpoint is missing.
    pub fn find_game_hash(&self, commitment: &Commitment, index: u32) -> Result<Option<Hash>> {
        let steps = commitment.length.saturating_sub(index);
        let checkpoints = self.list_checkpoints(commitment.chain_id)?;
        let checkpoint = checkpoints.get((steps / CHECKPOINT_SPACING) as usize);
        Ok(checkpoint.map(|&hash| chain::walk_back(hash, steps % CHECKPOINT_SPACING)))
    }

    /// The chain's secret first. Empty if they are missing, or fail to decrypt.
    pub fn list_checkpoints(&self, chain: ChainId) -> Result<Vec<Hash>> {
        let sql = "SELECT hashes FROM checkpoints WHERE chain = ?";
        let stored = self.db.query_first(sql, [chain], |row| Ok(row.get(0).ok()))?.flatten();
        let bytes = stored
            .and_then(|stored| self.cipher.decrypt(&SecretColumn::CHECKPOINTS, &chain.0, stored))
            .unwrap_or_default();
        Ok(bytes.as_chunks().0.iter().map(|&bytes| Hex(bytes)).collect())
    }
}
