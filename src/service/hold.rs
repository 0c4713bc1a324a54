//! Starting a hold. A machine cannot tell a restored snapshot from downtime, so real money stops
//! until the operator says which it was.

use serde_json::{Value, json};

use super::context::TransactionContext;
use super::error::Result;
use crate::domain::chain::{ChainId, RetirementReason};
use crate::domain::event::Actor;
use crate::domain::hold::{Hold, HoldCause};
use crate::domain::policy::Mode;
use crate::engine::input::StorageEvent;
use crate::fair::hash::{Hash, sha256};
use crate::storage::mutation::{AccountMutation, RoundMutation, StateMutation};
use crate::storage::secret_store::SecretStore;
use crate::storage::tables::{chains, notices, state};

/// A confirmation covers a start within this time. It must expire, since a snapshot can contain it.
const CONFIRMATION_LIFETIME_MS: u64 = 3_600_000;

/// The same after a restart, and different for a copy or a restore.
pub fn get_store_id(secrets: &SecretStore) -> Result<Hash> {
    Ok(sha256(secrets.get_stored_identity()?.unwrap_or_default().as_bytes()))
}

/// At a start or a recovery: compares the wall clock with the last heartbeat.
pub fn check_downtime(context: &mut TransactionContext, max_gap_ms: u64) -> Result<()> {
    let (db, now) = (context.ledger(), context.now);
    let is_confirmed = state::get_confirmation_time(db)?
        .is_some_and(|at| now.abs_diff(at) <= CONFIRMATION_LIFETIME_MS);
    // A cluster node that has been running since the heartbeat would have seen the log shrink.
    let continuous_since = context.database.log().map(|log| log.get_continuous_since());
    if let Some(from) = state::get_heartbeat_time(db)?
        && now.saturating_sub(from) > max_gap_ms
        && !is_confirmed
        && continuous_since.is_none_or(|since| since > from)
    {
        handle_clock_gap(context, from, now)?;
    }
    context.apply(StateMutation::SetHeartbeat { at: now })
}

pub fn handle_clock_gap(context: &mut TransactionContext, from: u64, to: u64) -> Result<()> {
    match state::get_hold(context.ledger())? {
        // If this is a snapshot from during the hold, its new chains may have been played since.
        Some(hold) => {
            context.apply(StateMutation::SetHold(Some(Hold { since: context.now, ..hold })))
        }
        None => start_hold(context, HoldCause::ClockGap, json!({ "from": from, "to": to })),
    }
}

/// Until the first start, a command's commit stands in for the heartbeat. An image of a directory
/// that is ready to serve then gets a hold like any other snapshot.
pub fn record_setup_time(context: &mut TransactionContext) -> Result<()> {
    match notices::find_newest_notice(context.ledger())? {
        None => context.apply(StateMutation::SetHeartbeat { at: context.now }),
        Some(_) => Ok(()),
    }
}

/// Starts a hold and ends all sessions if a chain has newly been found stale. Each stale copy of the
/// data causes a retirement, so this covers restores, copies, rollbacks and exposed chains.
pub fn check_stale_chains(context: &mut TransactionContext) -> Result<()> {
    if state::get_mode(context.ledger())? != Some(Mode::Real) {
        return Ok(());
    }
    let (store_id, mut first_reason) = (get_store_id(context.secrets())?, None);
    for chain in chains::list_unfinished_chains(context.ledger())? {
        let id = chain.commitment.chain_id;
        if let Some(reason) = context.secrets().get_retirement_reason(id)?
            && reason != RetirementReason::Withdrawn
            && chains::get_hold_store_id(context.ledger(), id)? != Some(store_id)
        {
            acknowledge_stale_chain(context, id)?;
            first_reason.get_or_insert(reason);
        }
    }
    let Some(reason) = first_reason else { return Ok(()) };
    end_all_sessions(context)?;
    start_hold(context, HoldCause::StaleData(reason), json!({}))
}

/// The chain's pending retirement causes no further hold.
pub fn acknowledge_stale_chain(context: &mut TransactionContext, chain: ChainId) -> Result<()> {
    let store_id = get_store_id(context.secrets())?;
    context.apply(RoundMutation::SetChainHoldStore { chain, store_id })
}

/// Stale data may have lost revocations.
pub fn end_all_sessions(context: &mut TransactionContext) -> Result<()> {
    context.notify_engine(StorageEvent::SessionsEnded(None));
    context.apply(AccountMutation::RevokeTokens { player: None, at: context.now })
}

fn start_hold(context: &mut TransactionContext, cause: HoldCause, mut detail: Value) -> Result<()> {
    detail["cause"] = json!(cause);
    context.log_event(Actor::Server, "holdStarted", detail)?;
    context.notify_engine(StorageEvent::HoldChanged(Some(cause)));
    context.apply(StateMutation::SetHold(Some(Hold {
        cause,
        since: context.now,
        reason: cause.describe(),
    })))
}
