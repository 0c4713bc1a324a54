//! What a cluster member's database needs from the commit log. `replication/` implements it.

use super::log_position::LogPosition;
use super::mutation::MutationBatch;

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    /// The statement may or may not have been committed.
    #[error("PostgreSQL is unavailable: {0}")]
    Unavailable(String),
    #[error("entry {index} was not appended: the log or its lease has changed")]
    Fenced { index: u64 },
    #[error("the log has been trimmed beyond entry {index}")]
    Trimmed { index: u64 },
    /// A retry cannot help.
    #[error("{0}")]
    Fatal(String),
}

pub trait CommitLog: Send {
    /// Returns once the entry is durable, and with it all entries before it.
    fn append_batch(
        &mut self,
        previous: LogPosition,
        batch: &MutationBatch,
    ) -> Result<LogPosition, LogError>;

    /// The next durable entries, in order. It is empty at the end of the log.
    fn read_batches(
        &mut self,
        after: LogPosition,
    ) -> Result<Vec<(LogPosition, MutationBatch)>, LogError>;

    /// Whether it is certain that no other node has become the leader.
    fn has_valid_lease(&self) -> bool;

    /// The Unix time in milliseconds since which this process has run without a clock gap.
    fn get_continuous_since(&self) -> u64;
}
