//! Runs blocking jobs away from the tasks that read sockets, with a bounded queue.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};

use crate::domain::rejection::RejectionReason;
use crate::protocol::error::{ApiError, RequestError};

#[derive(Clone, Copy)]
pub enum Priority {
    Normal,
    /// Gets the processor when the game leaves it, and a small share when it does not.
    Low,
}

impl Priority {
    fn apply_to_current_thread(self) {
        // On other systems it would slow the whole process.
        if matches!(self, Self::Low) && cfg!(target_os = "linux") {
            let _ = rustix::process::nice(15);
        }
    }
}

type Job<R> = Box<dyn FnOnce(&mut R) + Send>;

/// Each resource of type `R` has a thread, which passes it to one job at a time.
pub struct WorkerPool<R> {
    jobs: mpsc::Sender<Job<R>>,
    capacity: Arc<Semaphore>,
}

impl<R: Send + 'static> WorkerPool<R> {
    pub fn start(
        resources: Vec<R>,
        max_queued: usize,
        priority: Priority,
    ) -> std::io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job<R>>();
        let queue = Arc::new(Mutex::new(queue));
        for mut resource in resources {
            let queue = queue.clone();
            std::thread::Builder::new().name("pool".into()).spawn(move || {
                priority.apply_to_current_thread();
                std::iter::from_fn(|| queue.lock().recv().ok()).for_each(|job| job(&mut resource));
            })?;
        }
        Ok(Self { jobs, capacity: Arc::new(Semaphore::new(max_queued)) })
    }

    pub async fn run_job<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut R) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        let permit =
            self.capacity.clone().try_acquire_owned().map_err(|_| RequestError::Overloaded)?;
        let (sender, result) = oneshot::channel();
        let _ = self.jobs.send(Box::new(move |resource| {
            let outcome =
                (!sender.is_closed()).then(|| catch_unwind(AssertUnwindSafe(|| job(resource))));
            // Before the result, so that its receiver can queue the next job.
            drop(permit);
            let _ = sender.send(outcome.and_then(Result::ok));
        }));
        result.await.ok().flatten().ok_or_else(|| RejectionReason::Retry.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_loses_no_resource() {
        let pool = WorkerPool::start(vec![7], 1, Priority::Normal).unwrap();
        assert_eq!(
            pool.run_job(|_| -> u8 { panic!("a bug") }).await,
            Err(RejectionReason::Retry.into())
        );
        assert_eq!(pool.run_job(|resource| *resource).await, Ok(7));
    }

    #[tokio::test]
    async fn a_full_queue_rejects_at_once() {
        let pool = WorkerPool::start(vec![()], 1, Priority::Low).unwrap();
        let (sender, receiver) = mpsc::channel();
        let second = async { (pool.run_job(|()| ()).await, sender.send(())).0 };
        let (first, second) = tokio::join!(biased; pool.run_job(move |()| receiver.recv()), second);
        assert_eq!((first, second), (Ok(Ok(())), Err(RequestError::Overloaded.into())));
    }
}
