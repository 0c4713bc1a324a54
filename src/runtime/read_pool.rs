//! Read-only connections to the ledger. They are opened at the start, so that a query needs no new
//! file descriptor.

use std::sync::Arc;

use super::worker_pool::{Priority, WorkerPool};
use crate::domain::rejection::RejectionReason;
use crate::protocol::error::ApiError;
use crate::service::{Result, ServiceError};
use crate::storage::database::Database;
use crate::storage::read_barrier::ReadBarrier;
use crate::storage::write_buffer::CommittedHeads;
use crate::storage::{Ledger, StorageError};

const CONNECTION_COUNT: usize = 2;
const MAX_QUEUED: usize = 50_000;

#[derive(Clone)]
pub struct ReadPool {
    workers: Arc<WorkerPool<Ledger>>,
    barrier: ReadBarrier,
    heads: CommittedHeads,
}

impl ReadPool {
    pub fn open(database: &Database, priority: Priority) -> Result<Self> {
        let directory = database.directory();
        let connections =
            (0..CONNECTION_COUNT).map(|_| directory.read_ledger()).collect::<Result<_, _>>()?;
        let workers = WorkerPool::start(connections, MAX_QUEUED, priority)
            .map_err(StorageError::with_path(directory.path()))?;
        Ok(Self {
            workers: Arc::new(workers),
            barrier: database.share_barrier(),
            heads: database.share_heads(),
        })
    }

    /// The committed account state that is not in its tables yet.
    pub fn heads(&self) -> &CommittedHeads {
        &self.heads
    }

    /// Returns the result once no rollback could repeat an outcome that it shows.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Ledger) -> Result<T> + Send + 'static,
    ) -> Result<T, ApiError> {
        let result = self.read_without_barrier(query).await;
        if self.barrier.wait_for_mark().await { result } else { Err(RejectionReason::Retry.into()) }
    }

    /// For queries that show no outcome. It does not wait for a stalled disk.
    pub async fn read_without_barrier<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Ledger) -> Result<T> + Send + 'static,
    ) -> Result<T, ApiError> {
        self.workers.run_job(|db| query(db).map_err(to_api_error)).await?
    }
}

pub(super) fn to_api_error(error: ServiceError) -> ApiError {
    if let ServiceError::Rejected(error) = error {
        return error;
    }
    tracing::error!(%error, "a read failed");
    RejectionReason::Retry.into()
}
