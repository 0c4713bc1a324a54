//! A round in the database, from its opening to its sealed record.

use serde_json::json;

use super::active_round::ActiveRound;
use super::context::TransactionContext;
use super::error::{Result, ServiceError};
use super::options::WriterOptions;
use super::output::CosignerTask;
use super::{chains as chain_service, cosigning, notices, retirement, seed_epoch, statistics};
use crate::domain::chain::{Chain, SaltSource};
use crate::domain::crash::round::{RoundStage, StoredRound};
use crate::domain::event::Actor;
use crate::domain::policy::Mode;
use crate::domain::record::{Record, RoundStatus, Started};
use crate::domain::signed::Sealed;
use crate::engine::effect::{RoundEffect, RoundResult};
use crate::engine::input::StorageEvent;
use crate::fair::endpoint;
use crate::fair::hash::{Hash, sha256};
use crate::protocol::message::{Broadcast, Waiting};
use crate::storage::StorageError;
use crate::storage::mutation::{HighWaterMark, RoundMutation, StateMutation};
use crate::storage::tables::cosigning::find_cosigner;
use crate::storage::tables::{bets, chains, rounds, state};

/// What the writer remembers between commits. A failed commit drops it.
pub struct RoundState {
    pub active: Option<ActiveRound>,
    pub is_paused: bool,
}

impl RoundState {
    pub fn get_open_round(&self) -> Option<&ActiveRound> {
        self.active.as_ref().filter(|round| round.stored.stage.is_open())
    }

    pub fn apply_effect(
        &mut self,
        context: &mut TransactionContext,
        options: &WriterOptions,
        effect: &RoundEffect,
    ) -> Result<()> {
        let round = self
            .active
            .as_mut()
            .ok_or_else(|| StorageError::Inconsistent("no round is open".into()));
        match *effect {
            RoundEffect::Open => {
                let event = match open_round(context, options)? {
                    Ok(round) => {
                        StorageEvent::RoundOpened(self.active.insert(round).to_opened_round())
                    }
                    Err(reason) => StorageEvent::RoundNotOpened(reason),
                };
                context.notify_engine(event);
            }
            RoundEffect::StartBetting { starts_in_ms } => {
                let waiting = create_waiting(round?, starts_in_ms);
                if std::mem::take(&mut self.is_paused) {
                    context.log_event(
                        Actor::Server,
                        "resumed",
                        json!({ "round": waiting.round }),
                    )?;
                }
                context.broadcast(Broadcast::Waiting(waiting));
            }
            RoundEffect::TakeOff { bet_count, accepted_root } => {
                take_off(context, round?, bet_count, accepted_root)?
            }
            RoundEffect::AnnounceDelay { timeout_in_ms } => {
                cosigning::announce_delay(context, round?.stored.round, timeout_in_ms)?
            }
            RoundEffect::LogCosignatureTimeout => {
                let detail = json!({ "round": round?.stored.round });
                context.log_event(Actor::Server, "cosignatureTimedOut", detail)?;
            }
            RoundEffect::ApplyCosignature { signature, starts_flight } => {
                cosigning::apply_signature(context, round?, signature, starts_flight)?
            }
            RoundEffect::RecordProgress { elapsed_ms } => {
                let round = round?.stored.round;
                context.apply(RoundMutation::SetProgress { round, elapsed_ms })?;
                context.notify_engine(StorageEvent::ProgressRecorded { round, elapsed_ms });
            }
            RoundEffect::Close(ref result) => close_round(context, round?, result)?,
            RoundEffect::Void => void_round(context, round?)?,
            RoundEffect::PublishTable(ref summary) => {
                context.broadcast(Broadcast::Table(summary.clone()))
            }
            RoundEffect::Pause(ref reason) => {
                self.is_paused = true;
                context.log_event(Actor::Server, "paused", json!({ "reason": reason }))?;
                context.broadcast(Broadcast::Paused { reason: reason.clone() });
            }
        }
        Ok(())
    }
}

/// Updates the queue of chains, and returns the chain of the next round. No round may be open.
/// `None` if a chain must be created first, and the co-signer's key is not known yet.
pub fn prepare_chains(
    context: &mut TransactionContext,
    options: &WriterOptions,
) -> Result<Option<Chain>> {
    chain_service::publish_stored_chains(context)?;
    retirement::publish_retirements(context, &options.rules)?;
    chain_service::ensure_chain_supply(context, options)
}

/// Does the work between rounds and opens the next one, or returns why none can open yet.
fn open_round(
    context: &mut TransactionContext,
    options: &WriterOptions,
) -> Result<Result<ActiveRound, String>> {
    if !context.database.buffer().is_empty() {
        context.apply(StateMutation::FlushWriteBuffer)?;
    }
    seed_epoch::replace_invalid_epoch(context)?;
    statistics::add_closed_rounds(context)?;
    let Some(chain) = prepare_chains(context, options)? else {
        return Ok(Err("Waiting for the co-signer's public key, to create a chain.".into()));
    };
    if let Some(reason) = find_pause_reason(context, &chain, options)? {
        return Ok(Err(reason));
    }
    let stored = StoredRound {
        round: state::get_next_round(context.ledger())?,
        chain: chain.commitment.chain_id,
        index: chain.played + 1,
        stage: RoundStage::Waiting,
        first_bet: bets::get_next_bet_id(context.ledger())?,
        opened_at: context.now,
        started_at: None,
        progress_ms: 0,
    };
    let round = ActiveRound::load(context, stored, chain)?;
    if let Err(error) = round.get_game_hash() {
        return Ok(Err(error.to_pause_reason()));
    }
    context.apply(RoundMutation::Open(round.stored))?;
    context.apply(RoundMutation::SetNextRound(stored.round + 1))?;
    context.apply(HighWaterMark::Round(round.stored))?;
    notices::announce_changes(context, &options.rules)?;
    Ok(Ok(round))
}

fn find_pause_reason(
    context: &TransactionContext,
    chain: &Chain,
    options: &WriterOptions,
) -> Result<Option<String>> {
    if let Some(hold) = state::get_hold(context.ledger())? {
        return Ok(Some(hold.reason));
    }
    if let Some(pause) = state::get_pause(context.ledger())? {
        return Ok(Some(format!("The operator has paused the game: {}", pause.reason)));
    }
    let id = chain.commitment.chain_id;
    if let Some(named) = &chain.commitment.cosigner {
        let url = options.cosigner.as_ref().map(|cosigner| &cosigner.url);
        let current = url.map(|url| find_cosigner(context.ledger(), url)).transpose()?.flatten();
        if url.is_none() || current.is_some_and(|current| current.public_key != named.public_key) {
            let reason =
                format!("The game is paused: the server's co-signer is not that of chain {id}.");
            return Ok(Some(reason));
        }
    }
    Ok(match &chain.commitment.salt_source {
        source if source.is_drawn_by_server() && options.mode == Mode::Real => {
            Some(format!("The game is paused: chain {id} is for play money only."))
        }
        SaltSource::Drand { round } if chain.salt.is_none() => Some(format!(
            "Waiting for drand beacon round {round}, which gives chain {id} its salt."
        )),
        SaltSource::External { description } if chain.salt.is_none() => {
            Some(format!("Waiting for the salt of chain {id}: {description}"))
        }
        _ => None,
    })
}

fn create_waiting(round: &ActiveRound, starts_in_ms: u64) -> Waiting {
    Waiting {
        round: round.stored.round,
        chain_id: round.stored.chain,
        index: round.stored.index,
        previous_hash: round.previous_hash,
        starts_in_ms,
        rules_hash: round.rules_hash,
        rules: Some(round.rules.clone()),
    }
}

fn advance_stage(
    context: &mut TransactionContext,
    round: &mut ActiveRound,
    stage: RoundStage,
) -> Result<()> {
    round.stored.stage = stage;
    context.apply(HighWaterMark::Round(round.stored))
}

fn take_off(
    context: &mut TransactionContext,
    active: &mut ActiveRound,
    bet_count: u64,
    accepted_root: Hash,
) -> Result<()> {
    let StoredRound { round, chain, opened_at, .. } = active.stored;
    // The retirement raced the take-off. The recovery that follows this error refunds the stakes.
    if let Some(reason) = context.secrets().get_retirement_reason(chain)? {
        return Err(ServiceError::Retiring(chain, reason));
    }
    let started_at = *active.stored.started_at.insert(context.now.max(opened_at));
    context.apply(RoundMutation::TakeOff { round, started_at })?;
    let started = Started { round, previous_hash: active.previous_hash, bet_count, accepted_root };
    let started = Sealed::new(started, &active.key);
    if active.is_cosigned() {
        cosigning::seal_round(context, active, started)?;
    } else {
        context.broadcast(Broadcast::Started(Box::new(started)));
        context.notify_engine(StorageEvent::TookOff);
    }
    advance_stage(context, active, RoundStage::Flying)
}

fn void_round(context: &mut TransactionContext, active: &mut ActiveRound) -> Result<()> {
    let round = active.stored.round;
    tracing::warn!(round, "voided the round and refunded its stakes");
    context.apply(RoundMutation::Void { round })?;
    context.log_event(Actor::Server, "roundVoided", json!({ "round": round }))?;
    if active.is_cosigned() {
        cosigning::submit_task(context, CosignerTask::Idle);
    }
    advance_stage(context, active, RoundStage::Void)
}

fn close_round(
    context: &mut TransactionContext,
    active: &mut ActiveRound,
    result: &RoundResult,
) -> Result<()> {
    let StoredRound { round, chain, index, opened_at, started_at, .. } = active.stored;
    let (db, started_at, flight_ms) =
        (context.ledger(), started_at.unwrap_or(opened_at), result.flight_ms);
    let record = Record {
        round,
        chain_id: chain,
        index,
        status: if result.is_interrupted { RoundStatus::Interrupted } else { RoundStatus::Crashed },
        game_hash: active.get_game_hash()?,
        previous_hash: active.previous_hash,
        salt: active.get_round_salt()?,
        house_edge: active.commitment.house_edge,
        result: endpoint::to_multiplier(active.calculate_crash_point()?),
        opened_at,
        started_at,
        closed_at: context.now.max(started_at),
        flight_ms,
        rules_hash: active.rules_hash,
        previous_record: rounds::list_newest_records(db, 1)?
            .first()
            .map(|last| sha256(last.json.get().as_bytes())),
        next_chain: chains::list_unfinished_chains(db)?
            .get(1)
            .map(|next| next.commitment.terminating_hash),
        bet_count: result.bet_count,
        accepted_root: result.accepted_root,
        bets_root: result.bets_root,
        cosignature: active.cosignature,
    };
    let record = Box::new(Sealed::new(record, &active.key));
    context.apply(RoundMutation::Close(record.clone()))?;
    result
        .best_wins
        .iter()
        .try_for_each(|&bet| context.apply(RoundMutation::InsertBestWin { bet }))?;
    if result.is_interrupted {
        context.log_event(
            Actor::Server,
            "roundInterrupted",
            json!({ "round": round, "flightMs": flight_ms }),
        )?;
    }
    context.notify_engine(StorageEvent::ProgressRecorded { round, elapsed_ms: flight_ms });
    context.broadcast(Broadcast::Closed { record: record.clone() });
    cosigning::reveal_game(context, &record);
    advance_stage(context, active, RoundStage::Closed)
}
