//! Starts the game on an open database, runs it, and shuts it down.

use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::{JoinHandle, JoinSet};

use crate::api::authenticator::Authenticator;
use crate::api::fanout::Fanout;
use crate::api::ports::Ports;
use crate::api::read_tracker::ReadTracker;
use crate::api::websocket::start_sweeper;
use crate::api::{AdminReads, App, PlayerReads, PublicRecord};
use crate::clock;
use crate::cluster::nats::{Bus, BusError, ClaimConflict, Topic};
use crate::cluster::relay;
use crate::config::{ConfigError, Settings};
use crate::domain::signed::Document;
use crate::engine::input::Input;
use crate::operator::launch_token::LaunchKeys;
use crate::operator::wallet_client::WalletClient;
use crate::operator::wallet_service::WalletService;
use crate::replication::member::Member;
use crate::runtime::beacon_fetcher::BeaconFetcher;
use crate::runtime::command_listener::serve_commands;
use crate::runtime::cosignature_fetcher::CosignatureFetcher;
use crate::runtime::cosigner_client::CosignerClient;
use crate::runtime::insider_monitor::monitor_insiders;
use crate::runtime::leak_monitor::LeakMonitor;
use crate::runtime::message_sink::{FencedSink, MessageSink};
use crate::runtime::pipeline::{Pipeline, PipelineThreads, ThreadExited};
use crate::runtime::read_pool::ReadPool;
use crate::runtime::worker_pool::Priority;
use crate::service::ServiceError;
use crate::service::options::{CosignerOptions, WriterOptions};
use crate::service::output::WalletTask;
use crate::service::pause::LogLifecycleEvent;
use crate::service::queries::public::get_active_rules;
use crate::service::writer::Writer;
use crate::storage::StorageError;
use crate::storage::command_spool::SpooledCommand;
use crate::storage::tables::rounds;

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error(transparent)]
    Service(#[from] ServiceError),
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error(transparent)]
    Settings(#[from] ConfigError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Bus(#[from] BusError),
    #[error("cannot set up the beacon client: {0}")]
    Beacon(#[from] reqwest::Error),
    #[error(transparent)]
    ThreadExited(#[from] ThreadExited),
    /// Its threads may be running, so the process must not try again.
    #[error(transparent)]
    PartlyStarted(Box<Self>),
}

/// What a process keeps from its start to its end.
pub struct ServeContext {
    pub settings: Arc<Settings>,
    pub ports: Ports,
    /// With it, the game also serves gateways.
    pub bus: Option<Bus>,
}

pub struct Game {
    pub app: Arc<App>,
    threads: PipelineThreads,
    tasks: JoinSet<()>,
    claim_conflicts: mpsc::Receiver<ClaimConflict>,
}

pub enum GameEvent {
    /// The engine has executed a stop.
    Stopped,
    ClaimLost(ClaimConflict),
}

pub fn get_writer_options(settings: &Settings) -> WriterOptions {
    WriterOptions {
        mode: settings.mode(),
        policy: settings.policy(),
        rules: Document::new(settings.rules()),
        chain_length: settings.chain.length,
        beacon_delay_ms: settings.beacon.delay_ms(),
        max_clock_gap_ms: settings.recovery.hold_after_ms(),
        cosigner: (settings.cosigner.as_ref()).map(|section| CosignerOptions {
            url: section.get_url(),
            timeout_ms: section.timeout_ms,
        }),
    }
}

pub type OperatorClients = (Option<LaunchKeys>, Option<WalletClient>);

/// Reads the keys that the settings name.
pub fn load_operator_clients(settings: &Settings) -> Result<OperatorClients, ConfigError> {
    let launch_keys = settings.operator.as_ref().map(|it| LaunchKeys::read(settings, it));
    let wallet_client = settings.wallet.as_ref().map(|it| WalletClient::new(settings, it));
    Ok((launch_keys.transpose()?, wallet_client.transpose()?))
}

impl Game {
    /// Recovers, and returns once the first round is open or the game has paused. The ports then
    /// serve it. `claim_conflicts` is from `Bus::claim_game`.
    pub async fn start(
        ServeContext { settings, ports, bus }: &ServeContext,
        writer: Writer,
        (launch_keys, mut wallet_client): OperatorClients,
        claim_conflicts: Option<mpsc::Receiver<ClaimConflict>>,
        member: Option<Arc<Member>>,
    ) -> Result<Self, ServeError> {
        let directory = &writer.database().directory().clone();
        SpooledCommand::remove_leftovers(directory)
            .map_err(StorageError::with_path(directory.path()))?;
        let (database, store_id) = (writer.database(), writer.get_store_id()?);
        let last_record = rounds::list_newest_records(database.ledger(), 1)?.pop();
        let last_record = last_record.and_then(|text| serde_json::from_str(text.json.get()).ok());
        let mut fanout = Fanout::start_shards(
            get_active_rules(database.ledger(), writer.options())?,
            last_record.clone(),
        );
        let gateways = bus.clone().map(|bus| (bus, fanout.subscribe_relay(last_record)));
        let fanout = Arc::new(fanout);
        let player_reads = ReadPool::open(database, Priority::Low)?;
        let admin_reads = ReadPool::open(database, Priority::Low)?;
        // Sign-ins and the outbox must not queue behind auditors.
        let priority_reads = ReadPool::open(database, Priority::Normal)?;
        let mut sink: Arc<dyn MessageSink> = fanout.clone();
        if let Some(lease) = member.as_ref().map(|member| &member.state.lease) {
            sink = Arc::new(FencedSink { sink, lease: lease.clone() });
            wallet_client.iter_mut().for_each(|client| client.lease = Some(lease.clone()));
        }
        let (task_sender, wallet_tasks) = mpsc::unbounded_channel();
        let (pipeline, mut threads) = Pipeline::start(
            writer,
            sink,
            player_reads.clone(),
            task_sender,
            settings.server.max_backlog,
        )?;
        let read_tracker = Arc::new(ReadTracker::default());
        start_sweeper(pipeline.inbox(), read_tracker.clone(), settings.round.tick_ms)?;
        tokio::select! {
            () = fanout.wait_for_state() => {}
            _ = threads.wait_for_stop() => return Err(ThreadExited.into()),
        }
        let app = Arc::new(App {
            admission: ports.admission.clone(),
            authenticator: Authenticator {
                settings: settings.clone(),
                launch_keys,
                reads: priority_reads.clone(),
                pipeline: pipeline.clone(),
            },
            leak_monitor: LeakMonitor::start(directory, pipeline.clone())?,
            wallet: wallet_client.map(|client| {
                Arc::new(WalletService::new(client, pipeline.clone(), priority_reads))
            }),
            public_record: PublicRecord::new(player_reads.clone())?,
            player_reads: PlayerReads(player_reads),
            admin_reads: AdminReads(admin_reads),
            member,
            directory: directory.clone(),
            started_at: clock::unix_ms(),
            settings: settings.clone(),
            fanout,
            read_tracker,
            pipeline,
            store_id,
        });
        // Failing storage must not keep the server from starting or stopping.
        let _ = app.pipeline.execute_essential_command(LogLifecycleEvent::Started).await;
        let mut tasks = spawn_background_tasks(&app, wallet_tasks)?;
        if let Some((bus, subscriber)) = gateways {
            let requests = bus.subscribe_to_gateways(Topic::Http).await?;
            tasks.spawn(relay::serve_http(app.clone(), bus.clone(), requests));
            // It ends with the fan-out, once the last responses are published.
            tokio::spawn(relay::Relay::start_relay(app.clone(), bus, subscriber).await?);
        }
        ports.serve_game(&app);
        let claim_conflicts = claim_conflicts.unwrap_or_else(|| mpsc::channel(1).1);
        Ok(Self { app, threads, tasks, claim_conflicts })
    }

    /// `input` is one of the engine's stops.
    pub fn request_stop(&self, input: Input) {
        if !matches!(input, Input::StopBetweenRounds) {
            self.app.pipeline.monitor().record_stop_request();
        }
        self.app.pipeline.submit_input(input);
    }

    pub async fn wait_for_event(&mut self) -> Result<GameEvent, ThreadExited> {
        tokio::select! {
            Some(conflict) = self.claim_conflicts.recv() => Ok(GameEvent::ClaimLost(conflict)),
            result = self.threads.wait_for_stop() => result.map(|()| GameEvent::Stopped),
        }
    }

    /// After `GameEvent::Stopped`: sends every response, and the last round's wallet calls.
    pub async fn finish_work(&mut self) {
        self.app.pipeline.flush().await;
        if let Some(wallet) = &self.app.wallet {
            wallet.drain_outbox().await;
        }
        self.tasks.shutdown().await;
        let _ = self.app.pipeline.execute_essential_command(LogLifecycleEvent::Stopped).await;
    }

    /// Returns once the writer has exited, with the task that is closing the sockets.
    pub async fn shut_down(mut self) -> JoinHandle<()> {
        self.tasks.shutdown().await;
        let fanout = self.app.fanout.clone();
        let closing = tokio::spawn(async move { fanout.close_sockets().await });
        self.app.pipeline.shut_down(self.threads).await;
        closing
    }
}

fn spawn_background_tasks(
    app: &App,
    wallet_tasks: mpsc::UnboundedReceiver<WalletTask>,
) -> Result<JoinSet<()>, ServeError> {
    let beacon_fetcher = BeaconFetcher {
        client: crate::https::client().build()?,
        relays: app.settings.beacon.relays.clone(),
        reads: app.admin_reads.0.clone(),
        pipeline: app.pipeline.clone(),
    };
    let mut tasks = JoinSet::new();
    tasks.spawn(beacon_fetcher.fetch_salts());
    if let Some(section) = &app.settings.cosigner {
        let mut client = CosignerClient::new(&app.settings, section)?;
        client.lease = app.member.as_ref().map(|member| member.state.lease.clone());
        tasks.spawn(CosignatureFetcher { client, pipeline: app.pipeline.clone() }.run_tasks());
    }
    tasks.spawn(monitor_insiders(app.admin_reads.0.clone(), app.pipeline.clone()));
    tasks.spawn(serve_commands(app.directory.clone(), Some(app.pipeline.clone())));
    tasks.extend(app.wallet.clone().map(|wallet| wallet.run_tasks(wallet_tasks)));
    Ok(tasks)
}
