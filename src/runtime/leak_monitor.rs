//! Checks the hash that a returning client reports, before that client can bet.

use super::pipeline::Pipeline;
use super::read_pool::to_api_error;
use super::worker_pool::{Priority, WorkerPool};
use crate::fair::hash::Hash;
use crate::service::Result;
use crate::service::leak_detection::LeakDetector;
use crate::storage::StorageError;
use crate::storage::data_directory::DataDirectory;

const MAX_QUEUED: usize = 4096;

pub struct LeakMonitor {
    detector: WorkerPool<LeakDetector>,
    pipeline: Pipeline,
}

impl LeakMonitor {
    pub fn start(directory: &DataDirectory, pipeline: Pipeline) -> Result<Self> {
        let detector =
            WorkerPool::start(vec![LeakDetector::open(directory)?], MAX_QUEUED, Priority::Normal);
        Ok(Self {
            detector: detector.map_err(StorageError::with_path(directory.path()))?,
            pipeline,
        })
    }

    /// A check that fails rejects no sign-in; the next client with that hash reports it again.
    pub async fn report_hash(&self, hash: Hash) {
        let check =
            self.detector.run_job(move |detector| detector.check_hash(hash).map_err(to_api_error));
        if let Ok(Ok(Some(report))) = check.await {
            let _ = self.pipeline.execute_essential_command(report).await;
        }
    }
}
