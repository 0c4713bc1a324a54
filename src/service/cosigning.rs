//! The server's side of co-signing. A signature is kept in memory only, until its round is closed.

use serde_json::json;

use super::active_round::ActiveRound;
use super::command::Command;
use super::context::TransactionContext;
use super::error::{Result, ServiceError, generate_random_bytes};
use super::hold::check_stale_chains;
use super::output::{CosignerTask, Outbound};
use super::retirement::schedule_retirement;
use super::rollback_detection::invalidate_seeds;
use crate::domain::chain::{ChainCosigner, RetirementReason};
use crate::domain::crash::round::{RoundMark, RoundStage, SealedRound, StoredRound};
use crate::domain::event::Actor;
use crate::domain::record::{Record, Started};
use crate::domain::signed::Sealed;
use crate::engine::input::{CrashPoint, SecretCosignature, StorageEvent};
use crate::fair::hash::{Hash, sha256};
use crate::protocol::cosigner::{ReleaseRequest, RevealRequest};
use crate::protocol::message::Broadcast;
use crate::storage::StorageError;
use crate::storage::database::Database;
use crate::storage::mutation::{RoundMutation, SecretMutation, StateMutation};
use crate::storage::tables::{chains, cosigning, rounds};

/// Stores all that a repeat of the request needs. The request is sent after the commit.
pub(super) fn seal_round(
    context: &mut TransactionContext,
    active: &ActiveRound,
    started: Sealed<Started>,
) -> Result<()> {
    let owner_key = generate_random_bytes()?;
    let sealed = SealedRound { started, request_key: sha256(&owner_key.0) };
    context.apply(RoundMutation::Seal(Box::new(sealed)))?;
    submit_release(context, active, Some(owner_key))
}

fn get_sealed_round(context: &TransactionContext, round: u64) -> Result<SealedRound> {
    let sealed = cosigning::find_sealed_round(context.ledger(), round)?;
    Ok(sealed.ok_or_else(|| StorageError::missing(format_args!("`started` of round {round}")))?)
}

/// After a recovery. The request is the first one again, without the key that was only in memory.
pub(super) fn request_signature(
    context: &mut TransactionContext,
    active: &ActiveRound,
) -> Result<()> {
    submit_release(context, active, None)
}

fn submit_release(
    context: &mut TransactionContext,
    active: &ActiveRound,
    owner_key: Option<Hash>,
) -> Result<()> {
    let StoredRound { round, chain, index, .. } = active.stored;
    let SealedRound { started, request_key } = get_sealed_round(context, round)?;
    // Round numbers have no gap within a chain.
    let previous = match index {
        1 => None,
        _ => rounds::find_sealed_record(context.ledger(), round - 1)?,
    };
    let chain = chains::get_chain(context.ledger(), chain)?;
    let request = ReleaseRequest {
        commitment: Sealed { body: chain.commitment, seal: chain.seal },
        salt: active.chain_salt.clone(),
        index,
        started,
        request_key,
        owner_key,
        previous_signature: previous.and_then(|record| record.cosignature),
    };
    submit_task(context, CosignerTask::Release(Box::new(request)));
    Ok(())
}

pub(super) fn submit_task(context: &mut TransactionContext, task: CosignerTask) {
    context.output.outbound.push(Outbound::Cosigner(task));
}

pub(super) fn announce_delay(
    context: &mut TransactionContext,
    round: u64,
    timeout_in_ms: u64,
) -> Result<()> {
    let started = Box::new(get_sealed_round(context, round)?.started);
    context.broadcast(Broadcast::Delayed { round, started, timeout_in_ms });
    context.log_event(Actor::Server, "cosignatureLate", json!({ "round": round }))
}

/// It applies no mutation, so neither the disk nor a commit log has the signature before the close.
pub(super) fn apply_signature(
    context: &mut TransactionContext,
    active: &mut ActiveRound,
    signature: SecretCosignature,
    starts_flight: bool,
) -> Result<()> {
    active.cosignature = Some(signature.0);
    if starts_flight {
        let started = get_sealed_round(context, active.stored.round)?.started;
        context.broadcast(Broadcast::Started(Box::new(started)));
    }
    let crash_point = CrashPoint::new(active.calculate_crash_point()?);
    context.notify_engine(StorageEvent::CrashPointDerived(crash_point));
    Ok(())
}

/// Lets the co-signer publish the signature of a closed round.
pub(super) fn reveal_game(context: &mut TransactionContext, record: &Record) {
    let &Record { chain_id, index, game_hash, cosignature, .. } = record;
    if let Some(signature) = cosignature {
        let request = RevealRequest { chain_id, index, game_hash, signature };
        submit_task(context, CosignerTask::Reveal(request));
    }
}

/// Rejects a start without `[cosigner]` that would seal bets which nobody signs.
pub(super) fn reject_cosigned_chains(database: &Database) -> Result<()> {
    for chain in chains::list_unfinished_chains(database.ledger())? {
        let id = chain.commitment.chain_id;
        if let Some(ChainCosigner { url, .. }) = &chain.commitment.cosigner
            && database.secrets().get_retirement_reason(id)?.is_none()
        {
            return Err(ServiceError::reject(format!(
                "chain {id} is co-signed by {url}, and the settings have no [cosigner]; add that section, or run `crash-server retire-chain --chain {id}`"
            )));
        }
    }
    Ok(())
}

/// Stores the key that the co-signer reports, for the chains that the server creates.
pub struct SetCosigner(pub ChainCosigner);

impl Command for SetCosigner {
    type Output = ();

    fn execute(self, context: &mut TransactionContext) -> Result<()> {
        if cosigning::find_cosigner(context.ledger(), &self.0.url)?.as_ref() == Some(&self.0) {
            return Ok(());
        }
        context.log_event(Actor::Server, "cosignerSet", json!(self.0))?;
        context.apply(StateMutation::SetCosigner(self.0))
    }
}

/// The co-signer has released the open round's game for another request: this data was rolled
/// back, or somebody else has the token and the chain.
pub struct ReportReleasedGame {
    pub round: u64,
    /// The newest round that the co-signer has seen on the chain.
    pub last_round: Option<u64>,
}

impl Command for ReportReleasedGame {
    /// Whether the refusal is believed.
    type Output = bool;

    fn execute(self, context: &mut TransactionContext) -> Result<bool> {
        let Self { round, last_round } = self;
        let open = rounds::find_open_round(context.ledger())?.filter(|open| open.round == round);
        let Some(StoredRound { chain, index, progress_ms, .. }) = open else { return Ok(true) };
        // This request has had its signature, and a co-signer must not void a flight that it has seen.
        if progress_ms > 0 {
            return Ok(false);
        }
        tracing::error!(%chain, index, "the co-signer has already released this game: the data was rolled back, or the token leaked");
        let detail =
            json!({ "round": round, "chainId": chain, "index": index, "lastRound": last_round });
        context.log_event(Actor::Server, "cosignatureRefused", detail)?;
        let reason = RetirementReason::RolledBack;
        if context.secrets().get_retirement_reason(chain)?.is_none() {
            invalidate_seeds(context, reason)?;
        }
        schedule_retirement(context, chain, reason)?;
        // The co-signer is not trusted, so it can skip no more numbers than the chain has links.
        let link_count = chains::get_chain(context.ledger(), chain)?.count_remaining_links();
        let last_round = last_round.unwrap_or(0).clamp(round, round + u64::from(link_count));
        // The following round may have been opened too.
        let mark = RoundMark { round: last_round + 1, stage: RoundStage::Waiting };
        context.apply(SecretMutation::RaiseRoundMark(mark))?;
        let reason = ServiceError::Retiring(chain, reason).to_pause_reason();
        context.notify_engine(StorageEvent::CosignatureRefused { round, reason });
        check_stale_chains(context).map(|()| true)
    }
}
