//! The one writer. It commits whatever has queued up as one transaction, and only then returns what
//! may be sent.

use serde_json::json;

use super::command::QueuedCommand;
use super::context::{SeedSource, TransactionContext, run_transaction};
use super::error::{Result, ServiceError, generate_random_bytes};
use super::options::WriterOptions;
use super::output::CommitOutput;
use super::round_lifecycle::RoundState;
use super::{effects, hold, recovery, rollback_detection, startup};
use crate::domain::crash::round::RoundStage;
use crate::domain::event::Actor;
use crate::engine::effect::Effect;
use crate::engine::input::StorageEvent;
use crate::fair::hash::Hash;
use crate::storage::data_directory::DataDirectory;
use crate::storage::database::{Database, WAL_TARGET_BYTES};
use crate::storage::mutation::MutationBatch;

/// A period in which commits failed.
struct Outage {
    since: u64,
    first_error: String,
    last_error: String,
}

pub struct Writer {
    database: Database,
    options: WriterOptions,
    /// `None` until the engine asks to recover.
    rounds: Option<RoundState>,
    /// It ends, and is logged, when a round next changes its stage.
    outage: Option<Outage>,
    /// The stage at the last call of `maintain_wal`.
    maintained_stage: Option<RoundStage>,
    seed_source: SeedSource,
}

impl Writer {
    /// Locks and migrates the directory, and rejects one that does not fit the options. Also
    /// returns the mutations that it committed.
    pub fn open(
        directory: &DataDirectory,
        options: WriterOptions,
        now: u64,
    ) -> Result<(Self, [MutationBatch; 2])> {
        Self::start(Database::open(directory, false)?, options, now)
    }

    /// Like `open`, for a database that is open.
    pub fn start(
        mut database: Database,
        options: WriterOptions,
        now: u64,
    ) -> Result<(Self, [MutationBatch; 2])> {
        // A commit of its own: a copy stays marked as one even if the start is rejected.
        let ((), first) =
            run_transaction(&mut database, now, rollback_detection::identify_secret_file)?;
        let ((), second) = run_transaction(&mut database, now, |context| {
            startup::prepare_directory(context, &options)
        })?;
        database.checkpoint_wal();
        let writer = Self {
            database,
            options,
            rounds: None,
            outage: None,
            maintained_stage: None,
            seed_source: generate_random_bytes,
        };
        Ok((writer, [first.batch, second.batch]))
    }

    /// Replaces the operating system's generator, so that a simulation is reproducible.
    #[doc(hidden)]
    pub fn set_seed_source(&mut self, source: SeedSource) {
        self.seed_source = source;
    }

    pub fn database(&self) -> &Database {
        &self.database
    }

    pub fn options(&self) -> &WriterOptions {
        &self.options
    }

    /// The same after a restart, and different for a copy or a restore.
    pub fn get_store_id(&self) -> Result<Hash> {
        hold::get_store_id(self.database.secrets())
    }

    /// Commits the effects and then the commands, all or nothing. `now` is in Unix milliseconds.
    pub fn commit_batch(
        &mut self,
        effects: &[Effect],
        commands: Vec<QueuedCommand>,
        now: u64,
    ) -> CommitOutput {
        let result = if effects.iter().any(|effect| matches!(effect, Effect::Recover)) {
            self.recover_state(now).map(|mut output| {
                output.outbound.extend(effects::reject_effects(effects));
                output
            })
        } else if let Some(rounds) = self.rounds.take() {
            self.commit_changes(rounds, effects, commands, now)
        } else {
            Ok(CommitOutput {
                outbound: effects::reject_effects(effects),
                ..CommitOutput::default()
            })
        };
        result.unwrap_or_else(|error| {
            self.record_failure(&error, now);
            let events = vec![StorageEvent::CommitFailed(error.to_pause_reason())];
            CommitOutput {
                outbound: effects::reject_effects(effects),
                events,
                ..CommitOutput::default()
            }
        })
    }

    fn recover_state(&mut self, now: u64) -> Result<CommitOutput> {
        self.rounds = None;
        let is_reopened = self.outage.is_some();
        if is_reopened {
            self.database.reopen_files()?;
            self.maintained_stage = None;
        }
        // An append that failed here may have been committed there.
        self.database.catch_up_with_log()?;
        let (rounds, output) = run_transaction(&mut self.database, now, |context| {
            context.seed_source = self.seed_source;
            if is_reopened {
                rollback_detection::identify_secret_file(context)?;
            }
            recovery::recover_state(context, &self.options)
        })?;
        self.rounds = Some(rounds);
        Ok(output)
    }

    fn commit_changes(
        &mut self,
        mut rounds: RoundState,
        effects: &[Effect],
        commands: Vec<QueuedCommand>,
        now: u64,
    ) -> Result<CommitOutput> {
        let get_mark =
            |rounds: &RoundState| rounds.active.as_ref().map(|round| round.stored.get_mark());
        let mark_before = get_mark(&rounds);
        let body = |context: &mut TransactionContext| {
            context.seed_source = self.seed_source;
            effects::apply_effects(context, &mut rounds, &self.options, effects)?;
            commands.into_iter().try_for_each(|command| command.execute(context))?;
            let has_advanced = get_mark(&rounds) != mark_before;
            if let Some(Outage { since, first_error, .. }) =
                self.outage.as_ref().filter(|_| has_advanced)
            {
                context.log_event(
                    Actor::Server,
                    "recovered",
                    json!({ "since": since, "cause": first_error }),
                )?;
            }
            Ok(has_advanced)
        };
        let (has_advanced, output) = run_transaction(&mut self.database, now, body)?;
        self.outage.take_if(|_| has_advanced);
        self.rounds = Some(rounds);
        Ok(output)
    }

    fn record_failure(&mut self, error: &ServiceError, now: u64) {
        let message = error.to_string();
        let outage = self.outage.get_or_insert_with(|| Outage {
            since: now,
            first_error: message.clone(),
            last_error: String::new(),
        });
        if outage.last_error != message {
            tracing::error!(%error, "a commit failed; the game is paused until it can recover");
            outage.last_error = message;
        }
    }

    /// Call this after sending a commit's output. It checkpoints when a round has ended or the WAL
    /// is large, but never during a flight: a long reader can make a checkpoint take seconds.
    pub fn maintain_wal(&mut self) {
        let Some(rounds) = &self.rounds else { return };
        // The wait for a co-signature can last for days, and is no flight.
        let active = rounds.active.as_ref().filter(|round| !round.is_signature_missing());
        let stage = active.map(|round| round.stored.stage);
        let previous_stage = std::mem::replace(&mut self.maintained_stage, stage);
        let [was_flying, is_flying] =
            [previous_stage, stage].map(|stage| stage == Some(RoundStage::Flying));
        if was_flying != is_flying
            && let Err(error) = self.database.allow_wal_truncation(!is_flying)
        {
            tracing::debug!(%error, "could not set journal_size_limit");
        }
        if !is_flying
            && (was_flying || self.database.directory().get_wal_bytes() > WAL_TARGET_BYTES)
        {
            self.database.checkpoint_wal();
        }
    }
}
