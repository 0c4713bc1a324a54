//! Both files opened for writing, and their transaction.

use super::apply::{apply_mutation, write_marks};
use super::commit_log::CommitLog;
use super::data_directory::{DataDirectory, DirectoryLock};
use super::error::{Result, StorageError};
use super::mutation::{Mutation, MutationBatch, SecretMutation, StateMutation};
use super::read_barrier::ReadBarrier;
use super::schema::LEDGER;
use super::secret_store::SecretStore;
use super::sql::{Ledger, Queries};
use super::tables::state;
use super::write_buffer::{CommittedHeads, WriteBuffer};

/// A larger WAL is checkpointed at the next opportunity, and truncated to this size.
pub const WAL_TARGET_BYTES: u64 = 64 << 20;

pub struct Database {
    ledger: Ledger,
    secrets: SecretStore,
    buffer: WriteBuffer,
    heads: CommittedHeads,
    barrier: ReadBarrier,
    batch: MutationBatch,
    /// In a cluster.
    pub(super) log: Option<Box<dyn CommitLog>>,
    /// Whether an earlier append may still arrive, which only an append at its index rules out.
    pub(super) must_append: bool,
    directory: DataDirectory,
    _lock: DirectoryLock,
}

impl Database {
    /// Locks the directory, and creates or migrates its files. With `allow_released`, it also opens
    /// a directory whose game was moved away.
    pub fn open(directory: &DataDirectory, allow_released: bool) -> Result<Self> {
        let database = Self::open_with_log(directory, allow_released, None)?;
        match database.secrets.get_cluster_id()? {
            Some(_) => Err(StorageError::ClusterMember(directory.path().into())),
            None => Ok(database),
        }
    }

    /// Opens the directory of a cluster member, whose commits go to `log` first.
    pub fn open_member(directory: &DataDirectory, log: Box<dyn CommitLog>) -> Result<Self> {
        Self::open_with_log(directory, false, Some(log))
    }

    pub(super) fn open_with_log(
        directory: &DataDirectory,
        allow_released: bool,
        log: Option<Box<dyn CommitLog>>,
    ) -> Result<Self> {
        let _lock = directory.acquire_lock()?;
        let (ledger, secrets) = open_files(directory, allow_released)?;
        let heads = CommittedHeads::default();
        let mut buffer = WriteBuffer::rebuild(&ledger, heads.clone())?;
        buffer.publish_heads();
        let (batch, directory) = (MutationBatch::default(), directory.clone());
        let database = Self {
            ledger,
            secrets,
            buffer,
            heads,
            barrier: ReadBarrier::default(),
            batch,
            log,
            must_append: false,
            directory,
            _lock,
        };
        database.configure_files().map(|()| database)
    }

    /// After an I/O error only the disk knows whether a commit succeeded, so all caches are dropped.
    pub fn reopen_files(&mut self) -> Result<()> {
        (self.ledger, self.secrets) = open_files(&self.directory, false)?;
        // A checkpointed WAL is rewritten from its start, and needs no new space.
        self.checkpoint_wal();
        self.buffer = WriteBuffer::rebuild(&self.ledger, self.heads.clone())?;
        self.buffer.publish_heads();
        self.configure_files()
    }

    fn configure_files(&self) -> Result<()> {
        // The log makes a commit durable, and gives back what a power loss takes from the ledger.
        if self.log.is_some() {
            self.ledger.pragma_update(None, "synchronous", "NORMAL")?;
        }
        self.allow_wal_truncation(true)
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn secrets(&self) -> &SecretStore {
        &self.secrets
    }

    pub fn buffer(&self) -> &WriteBuffer {
        &self.buffer
    }

    pub fn directory(&self) -> &DataDirectory {
        &self.directory
    }

    pub fn log(&self) -> Option<&dyn CommitLog> {
        self.log.as_deref()
    }

    pub fn share_heads(&self) -> CommittedHeads {
        self.heads.clone()
    }

    pub fn share_barrier(&self) -> ReadBarrier {
        self.barrier.clone()
    }

    pub fn begin_transaction(&mut self) -> Result<()> {
        self.ledger.execute_cached("BEGIN IMMEDIATE", []).map(drop)
    }

    /// The only way to change stored data. Later queries in the transaction see the change.
    pub fn apply_mutation(&mut self, mutation: Mutation) -> Result<()> {
        apply_mutation(&self.ledger, &self.secrets, &mut self.buffer, &mutation)?;
        self.batch.mutations.push(mutation);
        Ok(())
    }

    /// The id of the row that the last mutation inserted into the ledger.
    pub fn get_last_insert_id(&self) -> u64 {
        self.ledger.last_insert_rowid().cast_unsigned()
    }

    /// In a cluster the batch is appended to the log first, so no reader sees what could be lost.
    /// Without a valid lease even an empty batch is, because what it read may be out of date.
    pub fn commit_transaction(&mut self) -> Result<MutationBatch> {
        if let Some(log) = &mut self.log
            && (!self.batch.mutations.is_empty() || self.must_append || !log.has_valid_lease())
        {
            let position = log.append_batch(state::get_log_position(&self.ledger)?, &self.batch)?;
            self.must_append = false;
            if !self.secrets.db.is_autocommit() {
                self.apply_mutation(SecretMutation::SetLogPosition(position).into())?;
            }
            self.apply_mutation(StateMutation::SetLogPosition(position).into())?;
        }
        self.commit_files()
    }

    /// The files share no transaction. Secrets are committed first, so that the ledger never refers
    /// to a missing one. Marks are written last, so that a crash never looks like a rollback.
    pub(super) fn commit_files(&mut self) -> Result<MutationBatch> {
        if !self.secrets.db.is_autocommit() {
            self.secrets.db.execute_cached("COMMIT", [])?;
        }
        let batch = std::mem::take(&mut self.batch);
        let marks = Vec::from_iter(batch.mutations.iter().filter_map(|mutation| match mutation {
            Mutation::Mark(mark) => Some(*mark),
            _ => None,
        }));
        let mut guard = (!marks.is_empty()).then(|| self.barrier.block_readers());
        self.ledger.execute_cached("COMMIT", [])?;
        self.buffer.publish_heads();
        if let Some(guard) = &mut guard {
            let result = write_marks(&self.secrets, &self.directory, &marks);
            guard.is_mark_missing = result.is_err();
            result?;
        }
        Ok(batch)
    }

    /// Call `reopen_files` before the next transaction, because the write buffer is not rolled back.
    pub fn roll_back_transaction(&mut self) {
        self.batch = MutationBatch::default();
        for db in [&self.ledger, &self.secrets.db].into_iter().filter(|db| !db.is_autocommit()) {
            let _ = db.execute_batch("ROLLBACK");
        }
    }

    /// Repeats another database's commit.
    pub fn replay_batch(&mut self, batch: MutationBatch) -> Result<()> {
        let (found, known) = (batch.version, MutationBatch::default().version);
        if found != known {
            return Err(StorageError::Inconsistent(format!(
                "mutation version is {found}, expected {known}"
            )));
        }
        self.begin_transaction()?;
        batch.mutations.into_iter().try_for_each(|mutation| self.apply_mutation(mutation))?;
        self.commit_transaction().map(drop)
    }

    /// Its duration grows with the WAL, so it must not run during a flight.
    pub fn checkpoint_wal(&self) {
        for db in [&self.ledger, &self.secrets.db] {
            if let Err(error) = db.execute_batch("PRAGMA wal_checkpoint(PASSIVE)") {
                tracing::debug!(%error, "could not checkpoint the WAL");
            }
        }
    }

    /// The first commit after a checkpoint truncates the WAL, which is slow for a large one.
    pub fn allow_wal_truncation(&self, is_allowed: bool) -> Result<()> {
        let limit = if is_allowed { WAL_TARGET_BYTES.cast_signed() } else { -1 };
        for db in [&self.ledger, &self.secrets.db] {
            db.pragma_update(None, "journal_size_limit", limit)?;
        }
        Ok(())
    }
}

fn open_files(directory: &DataDirectory, allow_released: bool) -> Result<(Ledger, SecretStore)> {
    let ledger_path = directory.get_ledger_path();
    // Before the secret file is migrated, so that a newer or foreign ledger changes nothing.
    let has_ledger = LEDGER.open_unmigrated(&ledger_path)?.is_some();
    let secrets = SecretStore::open_for_writing(directory)?;
    if !allow_released && secrets.get_handover_state()?.released_to.is_some() {
        return Err(StorageError::Released);
    }
    if !has_ledger && secrets.get_round_mark()?.round > 0 {
        return Err(StorageError::LedgerLost(ledger_path));
    }
    Ok((LEDGER.open_for_writing(&ledger_path)?, secrets))
}
