//! Retiring chains. A retirement is scheduled in the secret file at once, and published between rounds.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::command::Command;
use super::context::TransactionContext;
use super::error::{Result, ServiceError};
use super::hold::check_stale_chains;
use super::notices::get_newest_key;
use crate::domain::chain::{Chain, ChainId, Retirement, RetirementReason, RoundRange};
use crate::domain::crash::round::RoundStage;
use crate::domain::event::Actor;
use crate::domain::rules::Rules;
use crate::domain::signed::Sealed;
use crate::engine::input::StorageEvent;
use crate::fair::chain::walk_back;
use crate::storage::mutation::{RoundMutation, SecretMutation};
use crate::storage::tables::{chains, cosigning, rounds, state};

/// Stops the chain from opening rounds, and voids a round on it that has not taken off. A
/// co-signed round with sealed bets is voided only if its signature does not come.
pub fn schedule_retirement(
    context: &mut TransactionContext,
    chain: ChainId,
    reason: RetirementReason,
) -> Result<()> {
    if context.secrets().get_retirement_reason(chain)?.is_some() {
        return Ok(());
    }
    if let Some(open) = rounds::find_open_round(context.ledger())?
        && open.chain == chain
        && (open.stage == RoundStage::Waiting || is_sealed(context, open.round)?)
    {
        let reason = ServiceError::Retiring(chain, reason).to_pause_reason();
        context.notify_engine(StorageEvent::RoundUnplayable { round: open.round, reason });
    }
    context.apply(SecretMutation::ScheduleRetirement { chain, reason })
}

fn is_sealed(context: &TransactionContext, round: u64) -> Result<bool> {
    Ok(cosigning::find_sealed_round(context.ledger(), round)?.is_some())
}

/// Retires chains whose secret may have leaked, all or none. Their secrets are published.
#[derive(Serialize, Deserialize)]
pub struct WithdrawChains {
    /// By default the only unfinished chain.
    pub chain: Option<ChainId>,
    /// All unfinished chains, and the unrevealed seeds.
    pub all: bool,
}

impl Command for WithdrawChains {
    type Output = Vec<ChainId>;

    fn execute(self, context: &mut TransactionContext) -> Result<Self::Output> {
        let unfinished = chains::list_unfinished_chains(context.ledger())?;
        let ids = unfinished.iter().map(|chain| chain.commitment.chain_id);
        let ids: Vec<_> = ids.filter(|&id| self.chain.is_none_or(|named| named == id)).collect();
        if ids.is_empty() {
            return Err(ServiceError::reject("no such chain has rounds left"));
        }
        if ids.len() > 1 && !self.all {
            let list = ids.iter().map(ChainId::to_string).collect::<Vec<_>>().join(", ");
            return Err(ServiceError::reject(format!(
                "chains {list} have rounds left; give --chain or --all"
            )));
        }
        for &id in &ids {
            if let Some(reason) = context.secrets().get_retirement_reason(id)?
                && reason != RetirementReason::Withdrawn
            {
                return Err(ServiceError::reject(format!(
                    "chain {id} is already being retired ({reason}); its rest stays secret, as another directory may be playing it"
                )));
            }
        }
        ids.iter()
            .try_for_each(|&id| schedule_retirement(context, id, RetirementReason::Withdrawn))?;
        if self.all {
            context.apply(SecretMutation::InvalidateSeedKey)?;
        }
        Ok(ids)
    }
}

/// Publishes the scheduled retirements, and skips the round numbers that may have been used
/// elsewhere. No round may be open.
pub fn publish_retirements(context: &mut TransactionContext, rules: &Rules) -> Result<()> {
    let (queue, mut due) = (chains::list_unfinished_chains(context.ledger())?, Vec::new());
    for chain in &queue {
        let id = chain.commitment.chain_id;
        if context.secrets().find_chain(id)?.is_some_and(|state| state.last_index > chain.played) {
            schedule_retirement(context, id, RetirementReason::RolledBack)?;
        }
        due.extend(context.secrets().get_retirement_reason(id)?.map(|reason| (chain, reason)));
    }
    let Some(&(first_due, _)) = due.first() else { return Ok(()) };
    check_stale_chains(context)?;
    // While the chain in play continues, no round was played past it. Auditors reject a gap in a chain.
    let is_continuing =
        queue.first().is_some_and(|current| current.played > 0 && current != first_due);
    let mut lost_rounds = if is_continuing { None } else { skip_rounds(context, &due, rules)? };
    let key = get_newest_key(context)?;
    for (Chain { commitment, played, .. }, reason) in due {
        let secret = match reason {
            RetirementReason::Withdrawn => {
                context.secrets().find_game_hash(commitment, commitment.length)?
            }
            _ => None,
        };
        let secret = secret
            .filter(|&secret| walk_back(secret, commitment.length) == commitment.terminating_hash);
        let (chain_id, lost_rounds) = (commitment.chain_id, lost_rounds.take());
        tracing::warn!(chain = %chain_id, %reason, lost = ?lost_rounds, "retired a chain");
        let detail = json!({ "chainId": chain_id, "reason": reason, "lostRounds": lost_rounds });
        context.log_event(Actor::Server, "chainRetired", detail)?;
        let sealed_round = match rounds::find_last_round(context.ledger())? {
            Some(last) if (last.chain, last.stage) == (chain_id, RoundStage::Void) => {
                is_sealed(context, last.round)?.then_some(last.round)
            }
            _ => None,
        };
        let retirement = Retirement {
            chain_id,
            reason,
            retired_at: context.now,
            played: *played,
            lost_rounds,
            secret,
            sealed_round,
        };
        context.apply(RoundMutation::RetireChain(Box::new(Sealed::new(retirement, &key))))?;
    }
    Ok(())
}

fn skip_rounds(
    context: &mut TransactionContext,
    due: &[(&Chain, RetirementReason)],
    rules: &Rules,
) -> Result<Option<RoundRange>> {
    use RetirementReason::{Copied, Exposed, Restored};

    let next_round = state::get_next_round(context.ledger())?;
    let last = rounds::find_last_round(context.ledger())?;
    let is_voided =
        last.is_some_and(|last| last.stage == RoundStage::Void && last.round + 1 == next_round);
    let mut last_used = context.secrets().get_round_mark()?.round.max(next_round - 1);
    // For these reasons the mark is stale too, so assume that play went as far as it could have.
    let unmarked = due.iter().filter(|(_, reason)| matches!(reason, Restored | Copied | Exposed));
    if let Some((first, _)) = unmarked.clone().next() {
        let link_count: u64 =
            unmarked.map(|(chain, _)| u64::from(chain.count_remaining_links())).sum();
        let since = last.map_or(first.commitment.committed_at, |last| last.opened_at);
        let max_round_count =
            context.now.saturating_sub(since) / (rules.betting_ms + rules.cooldown_ms).max(1);
        last_used += link_count.max(max_round_count);
    }
    context.apply(RoundMutation::SetNextRound(last_used + 1))?;
    let from = next_round - u64::from(is_voided);
    Ok((from <= last_used).then_some(RoundRange { from, to: last_used }))
}
