//! What only a cluster member's database does: apply the log, and begin and end its membership.

use super::data_directory::DataDirectory;
use super::database::Database;
use super::error::{Result, StorageError};
use super::log_position::LogPosition;
use super::mutation::{Mutation, MutationBatch, SecretMutation, StateMutation};
use super::tables::state;
use crate::fair::hash::Hash;

impl Database {
    /// Applies the next entries of the log in one transaction, and returns their number. After an
    /// error other than the log's, call `reopen_files`.
    pub fn apply_log_page(&mut self) -> Result<usize> {
        let position = state::get_log_position(self.ledger());
        let Some(log) = &mut self.log else { return Ok(0) };
        let position = position?;
        let entries = log.read_batches(position)?;
        self.must_append = true;
        // The secret file is committed first, and a snapshot copies it last, so it may be ahead.
        let ahead = self.secrets().get_log_position()?.filter(|own| own.index > position.index);
        let is_lost = |own: &LogPosition| {
            entries.is_empty() || entries.iter().any(|(it, _)| it.index == own.index && it != own)
        };
        if let Some(LogPosition { index, .. }) = ahead.filter(is_lost) {
            return Err(StorageError::Inconsistent(format!(
                "secrets.sqlite has applied an entry {index} that the commit log lacks"
            )));
        }
        let entry_count = entries.len();
        if entry_count > 0 {
            let result = self.apply_entries(entries, ahead.map_or(0, |own| own.index));
            result.inspect_err(|_| self.roll_back_transaction())?;
        }
        Ok(entry_count)
    }

    fn apply_entries(
        &mut self,
        entries: Vec<(LogPosition, MutationBatch)>,
        secrets_index: u64,
    ) -> Result<()> {
        self.begin_transaction()?;
        for (position, MutationBatch { mut mutations, .. }) in entries {
            let is_secret = |mutation: &Mutation| matches!(mutation, Mutation::Secret(_));
            if position.index <= secrets_index {
                mutations.retain(|mutation| !is_secret(mutation));
            } else if mutations.iter().any(is_secret) {
                mutations.push(SecretMutation::SetLogPosition(position).into());
            }
            mutations.push(StateMutation::SetLogPosition(position).into());
            mutations.into_iter().try_for_each(|mutation| self.apply_mutation(mutation))?;
        }
        self.commit_files().map(drop)
    }

    /// Applies the log to its end. It does nothing on a single node.
    pub fn catch_up_with_log(&mut self) -> Result<()> {
        while self.apply_log_page()? > 0 {}
        Ok(())
    }

    /// Makes the current data the start of a new cluster's log.
    pub fn become_member(mut self, cluster_id: Hash) -> Result<()> {
        self.commit_mutation(StateMutation::SetLogPosition(LogPosition::create_initial(
            cluster_id,
        )))?;
        self.commit_mutation(SecretMutation::JoinCluster { cluster_id })
    }

    /// Makes a member's directory a single node. With the secret file's own `identity` it keeps its
    /// chains, so its cluster must be closed.
    pub fn leave_cluster_as(mut self, identity: String) -> Result<()> {
        self.log = None;
        // It syncs the ledger's last commits.
        self.ledger().execute_batch("PRAGMA wal_checkpoint(FULL)")?;
        self.commit_mutation(SecretMutation::LeaveCluster { identity })
    }

    fn commit_mutation(&mut self, mutation: impl Into<Mutation>) -> Result<()> {
        self.replay_batch(MutationBatch { mutations: vec![mutation.into()], ..Default::default() })
    }

    /// Makes a member's directory a single node without asking its cluster. It counts as a copy.
    pub fn abandon_cluster(directory: &DataDirectory) -> Result<()> {
        directory.is_ledger_current()?;
        let database = Self::open_with_log(directory, false, None)?;
        match database.secrets().get_cluster_id()? {
            Some(_) => database.leave_cluster_as("0:0".into()),
            None => Err(StorageError::NotAMember(directory.path().into())),
        }
    }
}
