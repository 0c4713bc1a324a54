//! A server with `[cluster]`: it joins, follows the log as a standby, leads, and follows again.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::{JoinSet, block_in_place};

use super::game::{ServeContext, ServeError, get_writer_options, load_operator_clients};
use super::leader_term::LeaderTerm;
use crate::api::PublicRecord;
use crate::clock;
use crate::domain::policy::Mode;
use crate::replication::compaction::start_compaction;
use crate::replication::lease_keeper::LeaseKeeper;
use crate::replication::member::Member;
use crate::replication::membership::{JoinOptions, join_cluster};
use crate::replication::standby::{Standby, StepResult};
use crate::replication::status_reporter::start_status_reporter;
use crate::runtime::command_listener::serve_commands;
use crate::runtime::read_pool::ReadPool;
use crate::runtime::worker_pool::Priority;
use crate::service::ServiceError;
use crate::service::startup::check_settings;
use crate::service::writer::Writer;
use crate::storage::StorageError;
use crate::storage::commit_log::LogError;
use crate::storage::database::Database;
use crate::storage::snapshot::SnapshotFiles;

const RETRY_INTERVAL: Duration = Duration::from_millis(200);

struct ClusterNode<F> {
    context: ServeContext,
    member: Arc<Member>,
    signal_count: watch::Receiver<u32>,
    /// Called once the node leads, or knows why it does not.
    on_started: Option<F>,
    needs_snapshot: bool,
}

/// At the first message on `stop` a leader hands over after its round. A second one interrupts it.
pub async fn run_cluster_node(
    context: ServeContext,
    member: Member,
    mut stop: mpsc::Receiver<()>,
    on_started: impl FnOnce(),
) -> Result<(), ServeError> {
    // A standby must not find a bad key only when it is needed.
    load_operator_clients(&context.settings)?;
    SnapshotFiles::remove_leftovers(&member.directory)?;
    let (member, (signal_sender, signal_count)) = (Arc::new(member), watch::channel(0));
    tokio::spawn(async move {
        while stop.recv().await.is_some() {
            signal_sender.send_modify(|count| *count += 1);
        }
    });
    let (reporter, _compaction) =
        (start_status_reporter(member.clone())?, start_compaction(member.clone())?);
    context.ports.serve_standby(&member, None);
    let on_started = Some(on_started);
    let node = ClusterNode { context, member, signal_count, on_started, needs_snapshot: false };
    let result = node.run_until_stopped().await;
    reporter.stop_and_wait().await;
    result
}

impl<F: FnOnce()> ClusterNode<F> {
    async fn run_until_stopped(mut self) -> Result<(), ServeError> {
        while !self.is_stopping() {
            let Err(error) = self.follow_and_lead().await else { continue };
            match get_storage_error(&error) {
                Some(StorageError::Log(LogError::Trimmed { .. })) => self.needs_snapshot = true,
                Some(cause) if self.is_transient(cause) => {
                    self.report_waiting(error.to_string());
                    tokio::time::sleep(RETRY_INTERVAL).await;
                }
                _ => return Err(error),
            }
        }
        Ok(())
    }

    fn is_stopping(&self) -> bool {
        *self.signal_count.borrow() > 0
    }

    /// A full disk, for example, is an error at the start and an outage later.
    fn is_transient(&self, error: &StorageError) -> bool {
        match error {
            StorageError::Log(error) => !matches!(error, LogError::Fatal(_)),
            StorageError::Sqlite(_)
            | StorageError::Open { .. }
            | StorageError::Io { .. }
            | StorageError::InUse(_) => self.on_started.is_none() && !error.is_corruption(),
            _ => false,
        }
    }

    fn report_waiting(&mut self, reason: String) {
        self.member.state.set_error(Some(reason));
        call_once(&mut self.on_started);
    }

    async fn follow_and_lead(&mut self) -> Result<(), ServeError> {
        let Some(mut database) = block_in_place(|| self.open_database())? else {
            self.report_waiting(
                "waiting for the node that has the data to found the cluster".into(),
            );
            tokio::time::sleep(RETRY_INTERVAL).await;
            return Ok(());
        };
        self.needs_snapshot = false;
        let record = PublicRecord::new(ReadPool::open(&database, Priority::Low)?)?;
        let options = get_writer_options(&self.context.settings);
        self.context.ports.serve_standby(&self.member, Some((record, options)));
        let mut refusals = JoinSet::new();
        refusals.spawn(serve_commands(self.member.directory.clone(), None));
        let keeper = block_in_place(|| self.follow_until_elected(&mut database));
        self.member.state.is_caught_up.store(false, Relaxed);
        refusals.shutdown().await;
        let Some(keeper) = keeper? else { return Ok(()) };
        let (context, member, on_started) = (&self.context, &self.member, &mut self.on_started);
        let term = LeaderTerm { context, member, signal_count: self.signal_count.clone() };
        let closing = term.lead_cluster(database, keeper, || call_once(on_started)).await?;
        if self.is_stopping() {
            let _ = closing.await;
        }
        Ok(())
    }

    fn open_database(&self) -> Result<Option<Database>, StorageError> {
        let settings = &self.context.settings;
        let prepare_directory = || {
            let options = get_writer_options(settings);
            let opened = Writer::open(&self.member.directory, options, clock::unix_ms());
            opened.map(drop).map_err(|cause| LogError::Fatal(cause.to_string()).into())
        };
        let options = JoinOptions {
            needs_snapshot: self.needs_snapshot,
            // Real money needs a chain from `init-chain`, which another node may have.
            may_found_when_empty: settings.mode() == Mode::Play,
            prepare_directory: &prepare_directory,
        };
        join_cluster(&self.member, &options)
    }

    /// `None` if the node is stopped first.
    fn follow_until_elected(
        &mut self,
        database: &mut Database,
    ) -> Result<Option<LeaseKeeper>, ServeError> {
        let member = self.member.clone();
        let mut standby = Standby::new(&member);
        let mut unchecked_options = Some(get_writer_options(&self.context.settings));
        while !self.is_stopping() {
            match standby.run_step(database) {
                Ok(result) => {
                    member.state.set_error(None);
                    // Settings that do not fit must stop a standby now, and not when it is needed.
                    let is_caught_up = member.state.is_caught_up.load(Relaxed);
                    if let Some(options) = unchecked_options.take_if(|_| is_caught_up) {
                        check_settings(database, &options)?;
                    }
                    match result {
                        StepResult::Elected => return Ok(Some(standby.keep_lease()?)),
                        StepResult::Following => call_once(&mut self.on_started),
                        StepResult::Undecided => {}
                    }
                }
                Err(error @ StorageError::Log(LogError::Unavailable(_))) => {
                    self.report_waiting(error.to_string());
                    std::thread::sleep(RETRY_INTERVAL);
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(None)
    }
}

fn call_once(callback: &mut Option<impl FnOnce()>) {
    callback.take().into_iter().for_each(|callback| callback());
}

fn get_storage_error(error: &ServeError) -> Option<&StorageError> {
    match error {
        ServeError::Storage(cause) | ServeError::Service(ServiceError::Storage(cause)) => {
            Some(cause)
        }
        _ => None,
    }
}
