//! The operator's decision on a hold: the data is current, or it is stale.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::command::Command;
use super::context::TransactionContext;
use super::error::Result;
use super::{hold, retirement, rollback_detection};
use crate::domain::chain::{ChainId, RetirementReason};
use crate::domain::event::Actor;
use crate::engine::input::StorageEvent;
use crate::storage::mutation::{SecretMutation, StateMutation};
use crate::storage::tables::{chains, state};

const MAX_HEARTBEAT_AGE_MS: u64 = 120_000;

/// Releases the hold. Without one it changes nothing, so it is safe to repeat.
pub struct ReleaseHold {
    pub is_data_current: bool,
}

impl Command for ReleaseHold {
    type Output = ();

    fn execute(self, context: &mut TransactionContext) -> Result<()> {
        match state::get_hold(context.ledger())? {
            Some(_) => release_hold(context, self.is_data_current).map(drop),
            None => Ok(()),
        }
    }
}

/// The same decision, also ahead of the hold that a stopped server's next start would have.
#[derive(Serialize, Deserialize)]
pub struct DeclareDataState {
    pub is_data_current: bool,
}

impl Command for DeclareDataState {
    /// The chains that this retires.
    type Output = Vec<ChainId>;

    fn execute(self, context: &mut TransactionContext) -> Result<Self::Output> {
        // What the next start would detect is detected now, so that the decision covers it.
        rollback_detection::detect_rollback(context)?;
        context.apply(StateMutation::ConfirmCurrent { at: context.now })?;
        release_hold(context, self.is_data_current)
    }
}

fn release_hold(context: &mut TransactionContext, is_data_current: bool) -> Result<Vec<ChainId>> {
    let hold = state::get_hold(context.ledger())?;
    // A stopped directory may be a snapshot from during the hold.
    let is_running = state::get_heartbeat_time(context.ledger())?
        .is_some_and(|at| context.now.abs_diff(at) <= MAX_HEARTBEAT_AGE_MS);
    let since = hold.as_ref().filter(|_| is_running).map_or(u64::MAX, |hold| hold.since);
    let retired = if is_data_current { Vec::new() } else { retire_stale_chains(context, since)? };
    let detail = json!({ "dataIsCurrent": is_data_current, "cause": hold.map(|hold| hold.cause), "retiredChains": retired });
    context.log_event(Actor::Admin, "holdReleased", detail)?;
    context.apply(StateMutation::SetHold(None))?;
    context.notify_engine(StorageEvent::HoldChanged(None));
    Ok(retired)
}

/// A chain that was created during the hold cannot have been played elsewhere.
fn retire_stale_chains(
    context: &mut TransactionContext,
    created_before: u64,
) -> Result<Vec<ChainId>> {
    let mut retired = Vec::new();
    for chain in chains::list_unfinished_chains(context.ledger())? {
        let id = chain.commitment.chain_id;
        let may_be_known = chain.commitment.committed_at < created_before || chain.played > 0;
        if may_be_known && context.secrets().get_retirement_reason(id)?.is_none() {
            retirement::schedule_retirement(context, id, RetirementReason::Restored)?;
            hold::acknowledge_stale_chain(context, id)?;
            retired.push(id);
        }
    }
    if !retired.is_empty() {
        context.apply(SecretMutation::InvalidateSeedKey)?;
        hold::end_all_sessions(context)?;
    }
    Ok(retired)
}
