//! A node's time as the leader of its cluster, from its election until it gives the lease up.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet, block_in_place};

use super::game::{
    Game, GameEvent, ServeContext, ServeError, get_writer_options, load_operator_clients,
};
use crate::clock;
use crate::cluster::nats::{BusError, ClaimConflict};
use crate::engine::input::Input;
use crate::replication::lease_keeper::LeaseKeeper;
use crate::replication::member::Member;
use crate::service::pause::LogLifecycleEvent;
use crate::service::writer::Writer;
use crate::storage::database::Database;

const CHECK_INTERVAL: Duration = Duration::from_millis(25);
/// A leader that is cut off cannot learn that it was replaced, and must close its sockets.
const MAX_RENEWAL_AGE: Duration = Duration::from_secs(30);
/// A start or a stop that takes longer is stuck on its disk.
const TRANSITION_TIMEOUT: Duration = Duration::from_secs(20);

pub struct LeaderTerm<'a> {
    pub context: &'a ServeContext,
    pub member: &'a Arc<Member>,
    /// The number of stop signals so far.
    pub signal_count: watch::Receiver<u32>,
}

enum TermEnd {
    /// The engine has stopped between two rounds, or was told to interrupt one.
    Stopped,
    /// Another node leads or should lead, and recovers as after a crash.
    Abandoned(&'static str),
}

impl LeaderTerm<'_> {
    /// Returns the task that is closing the sockets. The lease is released in any case.
    pub async fn lead_cluster(
        mut self,
        database: Database,
        keeper: LeaseKeeper,
        on_started: impl FnOnce(),
    ) -> Result<JoinHandle<()>, ServeError> {
        let (member, state) = (self.member, &self.member.state);
        let watchdog = self.start_watchdog();
        let mut game = match self.start_game(database).await {
            Ok(game) => game,
            Err(error) => {
                keeper.release_lease(member.get_status().find_successor()).await;
                return Err(error);
            }
        };
        drop(watchdog);
        state.is_leader.store(true, Relaxed);
        on_started();
        let end = self.wait_for_end(&mut game).await;
        let _watchdog = self.start_watchdog();
        if let Ok(TermEnd::Stopped) = end {
            game.finish_work().await;
        }
        state.is_leader.store(false, Relaxed);
        self.context.ports.serve_standby(member, None);
        let release = async { keeper.release_lease(member.get_status().find_successor()).await };
        let closing = if let Ok(TermEnd::Stopped) = end {
            // After the writer's exit, so that no commit is fenced.
            (game.shut_down().await, release.await).0
        } else {
            // The writer may be stuck on its disk.
            tokio::join!(biased; release, game.shut_down()).1
        };
        match end? {
            TermEnd::Stopped => tracing::info!("handed the game over"),
            TermEnd::Abandoned(reason) => tracing::warn!("no longer the leader: {reason}"),
        }
        Ok(closing)
    }

    /// Unless it is dropped in time, it gives the lease up as soon as a standby is ready.
    fn start_watchdog(&self) -> JoinSet<()> {
        let (member, mut task) = (self.member.clone(), JoinSet::new());
        task.spawn(async move {
            tokio::time::sleep(TRANSITION_TIMEOUT).await;
            while member.get_status().find_successor().is_none() {
                tokio::time::sleep(CHECK_INTERVAL).await;
            }
            member.state.lease.revoke_epoch();
        });
        task
    }

    async fn start_game(&self, database: Database) -> Result<Game, ServeError> {
        let (context, member) = (self.context, self.member);
        let (node, epoch) = (member.name.clone(), member.state.lease.get_epoch().unwrap_or(0));
        tracing::info!(epoch, "elected as the leader");
        member.state.is_switchover_requested.store(false, Relaxed);
        let clients = load_operator_clients(&context.settings)?;
        let options = get_writer_options(&context.settings);
        let (writer, _) = block_in_place(|| Writer::start(database, options, clock::unix_ms()))?;
        let conflicts = match &context.bus {
            Some(bus) => Some(bus.claim_game(Some((writer.get_store_id()?, epoch))).await?),
            None => None,
        };
        let game = Game::start(context, writer, clients, conflicts, Some(member.clone())).await;
        let game = game.map_err(|cause| ServeError::PartlyStarted(cause.into()))?;
        let event = LogLifecycleEvent::LeaderElected { node, epoch };
        let _ = game.app.pipeline.execute_essential_command(event).await;
        Ok(game)
    }

    async fn wait_for_end(&mut self, game: &mut Game) -> Result<TermEnd, ServeError> {
        let (state, mut is_handing_over) = (&self.member.state, false);
        let mut checks = tokio::time::interval(CHECK_INTERVAL);
        self.signal_count.mark_changed();
        loop {
            tokio::select! {
                event = game.wait_for_event() => return match event? {
                    GameEvent::Stopped => Ok(TermEnd::Stopped),
                    GameEvent::ClaimLost(ClaimConflict::NewerLeader) => {
                        Ok(TermEnd::Abandoned("a newer leader serves the gateways"))
                    }
                    GameEvent::ClaimLost(ClaimConflict::OlderEngine) => {
                        Err(BusError::EngineExists.into())
                    }
                },
                Ok(()) = self.signal_count.changed() => {
                    if *self.signal_count.borrow() > 1 {
                        game.request_stop(Input::StopNow);
                    }
                }
                _ = checks.tick() => {}
            }
            if let Some(reason) = self.find_reason_to_abandon(game) {
                return Ok(TermEnd::Abandoned(reason));
            }
            let should_hand_over =
                *self.signal_count.borrow() > 0 || state.is_switchover_requested.load(Relaxed);
            if should_hand_over && !std::mem::replace(&mut is_handing_over, true) {
                tracing::info!("handing the game over after this round");
                game.request_stop(Input::StopBetweenRounds);
            }
        }
    }

    fn find_reason_to_abandon(&self, game: &Game) -> Option<&'static str> {
        match self.member.state.lease.get_renewal_age() {
            None => Some("the lease was taken"),
            Some(age) if age > MAX_RENEWAL_AGE => Some("the lease could not be renewed"),
            Some(_) => (game.app.pipeline.monitor().get_health().is_writer_stuck()
                && self.member.get_status().find_successor().is_some())
            .then_some("commits fail here, and a standby is ready"),
        }
    }
}
