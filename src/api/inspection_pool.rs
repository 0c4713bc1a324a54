//! Runs `/api/verify` inspections one at a time, at low priority.

use crate::protocol::error::ApiError;
use crate::runtime::worker_pool::{Priority, WorkerPool};

const MAX_QUEUED: usize = 256;

pub struct InspectionPool(WorkerPool<()>);

impl InspectionPool {
    pub fn start_worker() -> std::io::Result<Self> {
        WorkerPool::start(vec![()], MAX_QUEUED, Priority::Low).map(Self)
    }

    pub async fn run_job<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        self.0.run_job(move |()| job()).await
    }
}
