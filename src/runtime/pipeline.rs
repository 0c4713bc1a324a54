//! The path of a request: timestamped in the inbox, decided by the engine, committed by the writer,
//! and only then responded to. The engine and the writer have a thread each.

use std::io;
use std::sync::{Arc, mpsc};

use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{oneshot, watch};

use super::engine_thread::run_engine;
use super::inbox::Inbox;
use super::message_sink::MessageSink;
use super::monitor::Monitor;
use super::past_requests::PastRequestFinder;
use super::queues::{Queues, WriterJob};
use super::read_pool::ReadPool;
use super::writer_thread::WriterThread;
use crate::domain::account::AccountSnapshot;
use crate::domain::crash::player_bet::CrashAction;
use crate::domain::ids::{AccountId, SessionEpoch};
use crate::domain::rejection::RejectionReason;
use crate::engine::Engine;
use crate::engine::input::Sender;
use crate::engine::input::{Input, PlayerCommand, ReplyAddress};
use crate::protocol::error::{ApiError, RequestError};
use crate::protocol::message::Response;
use crate::service::command::Command;
use crate::service::command::QueuedCommand;
use crate::service::output::{CosignerTask, WalletTask};
use crate::service::writer::Writer;

/// Backlog capacity that only cash-outs can use.
const CASH_OUT_RESERVE: usize = 900_000;

#[derive(Clone)]
pub struct Pipeline {
    queues: Arc<Queues>,
    monitor: Arc<Monitor>,
    max_backlog: usize,
}

pub struct PipelineThreads {
    is_engine_stopped: watch::Receiver<bool>,
    writer_exit: watch::Receiver<()>,
}

#[derive(Debug, thiserror::Error)]
#[error("the game's engine ended unexpectedly; a restart recovers from the disk")]
pub struct ThreadExited;

impl PipelineThreads {
    /// Waits until the engine has executed a stop.
    pub async fn wait_for_stop(&mut self) -> Result<(), ThreadExited> {
        tokio::select! {
            result = self.is_engine_stopped.wait_for(|&is_stopped| is_stopped) => result.map(drop).map_err(|_| ThreadExited),
            _ = self.writer_exit.changed() => Err(ThreadExited),
        }
    }
}

impl Pipeline {
    pub fn start(
        writer: Writer,
        sink: Arc<dyn MessageSink>,
        reads: ReadPool,
        wallet_tasks: UnboundedSender<WalletTask>,
        max_backlog: usize,
    ) -> io::Result<(Self, PipelineThreads)> {
        let (job_sender, jobs) = mpsc::channel();
        let (queues, monitor) = (Arc::new(Queues::new(job_sender)), Arc::<Monitor>::default());
        let (stop_sender, is_engine_stopped) = watch::channel(false);
        let (exit_guard, writer_exit) = watch::channel(());
        let engine = Engine::new(writer.options().to_engine_options());
        let past_requests = PastRequestFinder::new(reads, queues.clone(), sink.clone());
        let writer = WriterThread {
            writer,
            queues: queues.clone(),
            monitor: monitor.clone(),
            sink: sink.clone(),
            past_requests,
            wallet_tasks,
        };
        std::thread::Builder::new().name("writer".into()).spawn(move || {
            writer.run(&jobs);
            drop(exit_guard);
        })?;
        // On a runtime of its own, the engine's timers never wait behind a broadcast.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        let engine_loop = run_engine(engine, queues.clone(), sink, stop_sender);
        std::thread::Builder::new()
            .name("engine".into())
            .spawn(move || runtime.block_on(engine_loop))?;
        Ok((
            Self { queues, monitor, max_backlog },
            PipelineThreads { is_engine_stopped, writer_exit },
        ))
    }

    pub fn inbox(&self) -> Arc<Inbox<Input>> {
        self.queues.inbox.clone()
    }

    pub fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    pub fn subscribe_to_cosigner_tasks(&self) -> watch::Receiver<CosignerTask> {
        self.queues.cosigner_task.subscribe()
    }

    pub fn get_backlog(&self) -> usize {
        self.queues.get_backlog()
    }

    pub fn is_overloaded(&self) -> bool {
        self.check_capacity(0).is_err()
    }

    fn check_capacity(&self, reserve: usize) -> Result<(), RequestError> {
        (self.get_backlog() < self.max_backlog + reserve).ok_or(RequestError::Overloaded)
    }

    /// Submits an input that must not be lost, whatever the load.
    pub fn submit_input(&self, input: Input) {
        self.queues.submit_inputs([input]);
    }

    /// Submits a socket's command, unless the server is overloaded.
    pub fn submit_command(
        &self,
        sender: Sender,
        command: PlayerCommand,
    ) -> Result<(), RequestError> {
        match &command {
            PlayerCommand::Disconnect => {}
            PlayerCommand::Crash(request) if request.action == CrashAction::CashOut => {
                self.check_capacity(CASH_OUT_RESERVE)?
            }
            _ => self.check_capacity(0)?,
        }
        self.submit_input(Input::Player(sender, command));
        Ok(())
    }

    /// Submits the input that `create_input` returns, and waits for its committed response.
    pub async fn call_engine(
        &self,
        create_input: impl FnOnce(ReplyAddress) -> Input,
    ) -> Result<Response, ApiError> {
        self.check_capacity(0)?;
        let (address, response) = self.queues.register_call();
        self.submit_input(create_input(address));
        match response.await.map_err(|_| RejectionReason::Retry)? {
            Response::Error { error, .. } => Err(error),
            response => Ok(response),
        }
    }

    /// Executes a command that responds with the account's snapshot.
    pub async fn call_account(
        &self,
        account: AccountId,
        session_epoch: Option<SessionEpoch>,
        command: PlayerCommand,
    ) -> Result<AccountSnapshot, ApiError> {
        match self
            .call_engine(|address| {
                Input::Player(Sender { address, account, session_epoch }, command)
            })
            .await?
        {
            Response::Account(snapshot) => Ok(snapshot),
            _ => Err(RejectionReason::Retry.into()),
        }
    }

    /// Executes `command` in the writer's next transaction, and returns once that is durable.
    pub async fn execute_command<C: Command>(&self, command: C) -> Result<C::Output, ApiError> {
        self.check_capacity(0)?;
        self.execute_essential_command(command).await
    }

    /// The same for a command that overload must not reject. The caller bounds their number.
    pub async fn execute_essential_command<C: Command>(
        &self,
        command: C,
    ) -> Result<C::Output, ApiError> {
        let (sender, result) = oneshot::channel();
        self.queues.submit_job(WriterJob::Command(QueuedCommand::new(command, |result| {
            drop(sender.send(result))
        })));
        result.await.map_err(|_| RejectionReason::Retry)?
    }

    /// Returns once the responses to all that the engine has decided so far are sent.
    pub async fn flush(&self) {
        let (sender, receiver) = oneshot::channel();
        self.queues.submit_job(WriterJob::Flush(sender));
        let _ = receiver.await;
    }

    /// Ends the threads. The writer closes its files and unlocks the data directory.
    pub async fn shut_down(&self, mut threads: PipelineThreads) {
        self.queues.inbox.close();
        self.queues.submit_job(WriterJob::Exit);
        let _ = threads.writer_exit.changed().await;
    }
}
