//! A thread that repeats its work until it is stopped.

use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::Duration;

/// Dropping it stops the thread without waiting for it.
pub struct PeriodicTask {
    stop_sender: mpsc::Sender<()>,
    thread: JoinHandle<()>,
}

pub struct TaskTimer(mpsc::Receiver<()>);

impl TaskTimer {
    /// Returns `false`, and at once, if the task is stopped.
    pub fn wait_for_next_run(&self, interval: Duration) -> bool {
        self.0.recv_timeout(interval) == Err(mpsc::RecvTimeoutError::Timeout)
    }
}

impl PeriodicTask {
    pub fn start(
        name: &str,
        body: impl FnOnce(TaskTimer) + Send + 'static,
    ) -> std::io::Result<Self> {
        let (stop_sender, receiver) = mpsc::channel();
        let thread = std::thread::Builder::new().name(name.into());
        Ok(Self { stop_sender, thread: thread.spawn(move || body(TaskTimer(receiver)))? })
    }

    pub async fn stop_and_wait(self) {
        drop(self.stop_sender);
        let _ = tokio::task::spawn_blocking(move || self.thread.join()).await;
    }
}
