//! Executes the writer's tasks for the co-signer, and keeps track of its key and its health.

use std::time::{Duration, Instant};

use super::cosigner_client::{CallError, CosignerClient};
use super::pipeline::Pipeline;
use crate::engine::input::Input;
use crate::protocol::cosigner::{CosignerErrorCode, ReleaseRequest};
use crate::service::cosigning::{ReportReleasedGame, SetCosigner};
use crate::service::output::CosignerTask;

/// The poll also keeps a connection open, so that no take-off waits for a handshake.
const IDENTITY_INTERVAL: Duration = Duration::from_secs(10);
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(25);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(1);
/// A dead connection is replaced soon, and a slow co-signer is still heard in a later attempt.
const FIRST_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_TIMEOUT: Duration = Duration::from_secs(16);
/// The co-signer treats 1.5 s without a heartbeat as the end of this process.
const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(250);
const HEARTBEAT_TIMEOUT: Duration = Duration::from_millis(700);
const IN_FLIGHT_RETRY_DELAY: Duration = Duration::from_millis(50);

pub struct CosignatureFetcher {
    pub client: CosignerClient,
    pub pipeline: Pipeline,
}

impl CosignatureFetcher {
    /// Runs until it is dropped.
    pub async fn run_tasks(self) {
        tokio::join!(self.poll_identity(), self.follow_tasks());
    }

    async fn poll_identity(&self) {
        let mut stored = None;
        loop {
            let result = self.client.fetch_identity().await;
            let error = result.as_ref().err().map(ToString::to_string);
            self.pipeline.monitor().record_cosigner_poll(error);
            let is_current = match result {
                Ok(cosigner) if stored.as_ref() == Some(&cosigner) => true,
                Ok(cosigner) => {
                    let command = SetCosigner(cosigner.clone());
                    let result = self.pipeline.execute_essential_command(command).await;
                    stored = result.is_ok().then_some(cosigner);
                    stored.is_some()
                }
                Err(_) => false,
            };
            tokio::time::sleep(if is_current { IDENTITY_INTERVAL } else { MAX_RETRY_DELAY }).await;
        }
    }

    async fn follow_tasks(&self) {
        let mut tasks = self.pipeline.subscribe_to_cosigner_tasks();
        loop {
            let task = tasks.borrow_and_update().clone();
            let execution = async {
                self.execute_task(task).await;
                std::future::pending().await
            };
            tokio::select! {
                biased;
                Ok(()) = tasks.changed() => {}
                () = execution => {}
            }
        }
    }

    async fn execute_task(&self, task: CosignerTask) {
        match task {
            CosignerTask::Idle => {}
            CosignerTask::Release(request) => {
                tokio::join!(self.obtain_signature(&request), self.send_heartbeats(&request));
            }
            // It is not retried: the chain's next release reveals the game too.
            CosignerTask::Reveal(request) => {
                if let Err(error) = self.client.reveal_game(&request).await {
                    tracing::debug!(%error, index = request.index, "could not reveal a game");
                }
            }
        }
    }

    /// Until the next task, these keep the signature from whoever has read the request from the disk.
    async fn send_heartbeats(&self, request: &ReleaseRequest) {
        while let Some(owner_key) = request.owner_key {
            tokio::time::sleep(HEARTBEAT_INTERVAL).await;
            let _ = self.client.send_heartbeat(owner_key, HEARTBEAT_TIMEOUT).await;
        }
    }

    /// Retries until the co-signer gives a valid signature, or states that it never will.
    async fn obtain_signature(&self, request: &ReleaseRequest) {
        let (round, monitor, start) =
            (request.started.round, self.pipeline.monitor(), Instant::now());
        let (mut delay, mut timeout) = (FIRST_RETRY_DELAY, FIRST_TIMEOUT);
        loop {
            let result = self.client.fetch_signature(request, timeout).await;
            if matches!(&result, Err(CallError::Refused(it)) if it.code == CosignerErrorCode::InFlight)
            {
                tokio::time::sleep(IN_FLIGHT_RETRY_DELAY).await;
                continue;
            }
            let error = result.as_ref().err().map(ToString::to_string);
            monitor.record_cosignature_attempt(error, start.elapsed());
            match result {
                Ok(signature) => {
                    return self.pipeline.submit_input(Input::Cosignature { round, signature });
                }
                Err(CallError::Refused(error))
                    if error.code == CosignerErrorCode::AlreadyReleased =>
                {
                    // If this commit fails, the recovery submits the task again.
                    let command = ReportReleasedGame { round, last_round: error.last_round };
                    if self.pipeline.execute_essential_command(command).await != Ok(false) {
                        return;
                    }
                }
                Err(_) => {}
            }
            tokio::time::sleep(delay).await;
            (delay, timeout) = ((2 * delay).min(MAX_RETRY_DELAY), (2 * timeout).min(MAX_TIMEOUT));
        }
    }
}
