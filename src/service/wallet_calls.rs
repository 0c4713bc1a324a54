//! The calls to a seamless wallet. Each is stored in the transaction that makes it due, and a credit
//! or rollback stays in the outbox until the wallet or an administrator has settled it.

use serde_json::json;

use super::command::Command;
use super::context::TransactionContext;
use super::error::{Result, generate_random_bytes};
use super::output::{Outbound, WalletTask};
use crate::domain::event::Actor;
use crate::domain::funding::{WalletCall, WalletCallKind, WalletCallState};
use crate::domain::ids::WalletCallId;
use crate::domain::ledger::Game;
use crate::domain::money::Amount;
use crate::domain::rejection::RejectionReason;
use crate::engine::effect::WalletOperation;
use crate::protocol::error::{ApiError, ErrorCode, RequestError};
use crate::protocol::wallet::{AccountHolder, OutboxCall};
use crate::storage::StorageError;
use crate::storage::mutation::WalletMutation;
use crate::storage::tables::{accounts, wallet_calls};

const FIRST_RETRY_MS: u64 = 250;
const MAX_RETRY_MS: u64 = 60_000;

fn start_task(context: &mut TransactionContext, task: WalletTask) {
    context.output.outbound.push(Outbound::Wallet(task));
}

pub(super) fn apply_operation(
    context: &mut TransactionContext,
    operation: WalletOperation,
) -> Result<()> {
    match operation {
        WalletOperation::Debit(pending, debit) => {
            let id = context.insert_row(WalletMutation::InsertDebit {
                debit,
                nonce: generate_random_bytes()?,
                at: context.now,
            })?;
            let call = wallet_calls::get_call(context.ledger(), WalletCallId(id))?;
            start_task(context, WalletTask::Debit(pending, Box::new(call)));
            Ok(())
        }
        WalletOperation::FetchBalance(account) => {
            let row = accounts::get_account(context.ledger(), account)?;
            let holder =
                AccountHolder { player_id: row.player.id.to_string(), currency: row.currency };
            start_task(context, WalletTask::FetchBalance(account, holder));
            Ok(())
        }
        WalletOperation::AssignDebit { debit, bet } => {
            context.apply(WalletMutation::FinishDebit { debit, bet: Some(bet) })
        }
        // It moved nothing, and a player can cause any number of them.
        WalletOperation::DiscardDebit(debit) => context.apply(WalletMutation::DeleteDebit(debit)),
        WalletOperation::RollBackDebit(debit) => roll_back_debit(context, debit),
        WalletOperation::Credit { game, bet, amount } => {
            close_bet(context, game, bet, WalletCallKind::Credit, Some(amount))
        }
        WalletOperation::Refund { game, bet } => {
            close_bet(context, game, bet, WalletCallKind::Rollback, None)
        }
    }
}

/// At a recovery the engine has forgotten the debits in flight, so none of them funds a bet.
pub(super) fn recover_outbox(context: &mut TransactionContext) -> Result<()> {
    for (call, account) in wallet_calls::list_queued_calls(context.ledger())? {
        start_task(context, WalletTask::Deliver(call, account));
    }
    let debits = wallet_calls::list_pending_debits(context.ledger())?;
    debits.into_iter().try_for_each(|debit| roll_back_debit(context, debit))
}

fn roll_back_debit(context: &mut TransactionContext, debit: WalletCallId) -> Result<()> {
    context.apply(WalletMutation::FinishDebit { debit, bet: None })?;
    queue_closing_call(context, debit, WalletCallKind::Rollback, None)
}

fn close_bet(
    context: &mut TransactionContext,
    game: Game,
    bet: u64,
    kind: WalletCallKind,
    amount: Option<Amount>,
) -> Result<()> {
    let debit = wallet_calls::find_debit_id(context.ledger(), game, bet)?;
    let debit = debit
        .ok_or_else(|| StorageError::missing(format_args!("the debit of {game} bet {bet}")))?;
    queue_closing_call(context, debit, kind, amount)
}

fn queue_closing_call(
    context: &mut TransactionContext,
    debit: WalletCallId,
    kind: WalletCallKind,
    amount: Option<Amount>,
) -> Result<()> {
    let account = wallet_calls::get_call_account(context.ledger(), debit)?;
    let id = context.insert_row(WalletMutation::QueueClosingCall {
        debit,
        kind,
        amount,
        at: context.now,
    })?;
    start_task(context, WalletTask::Deliver(WalletCallId(id), account));
    Ok(())
}

fn update_call(context: &mut TransactionContext, call: &WalletCall) -> Result<()> {
    let WalletCall { id, state, attempts, next_attempt_at, ref last_error, .. } = *call;
    context.apply(WalletMutation::UpdateCall {
        call: id,
        state,
        attempts,
        next_attempt_at,
        last_error: last_error.clone(),
    })
}

pub enum AttemptResult {
    Delivered,
    Rejected(String),
    Unknown(String),
}

/// Stores how an attempt at a credit or rollback ended.
pub struct RecordAttempt {
    pub call: WalletCallId,
    pub result: AttemptResult,
}

impl Command for RecordAttempt {
    /// The delay before the next attempt, in milliseconds, if there is to be one.
    type Output = Option<u64>;

    fn execute(self, context: &mut TransactionContext) -> Result<Option<u64>> {
        let mut call = wallet_calls::get_call(context.ledger(), self.call)?;
        if call.state != WalletCallState::Queued {
            if call.state == WalletCallState::Settled
                && matches!(self.result, AttemptResult::Delivered)
            {
                // The administrator who settled it may have paid it too.
                context.log_event(
                    Actor::Server,
                    "settledCallDelivered",
                    json!(OutboxCall::from(call)),
                )?;
            }
            return Ok(None);
        }
        let delay_ms = (FIRST_RETRY_MS << call.attempts.min(16)).min(MAX_RETRY_MS);
        (call.state, call.last_error) = match self.result {
            AttemptResult::Delivered => (WalletCallState::Done, None),
            AttemptResult::Rejected(error) => (WalletCallState::Review, Some(error)),
            AttemptResult::Unknown(error) => (WalletCallState::Queued, Some(error)),
        };
        let delay_ms = (call.state == WalletCallState::Queued).then_some(delay_ms);
        (call.attempts, call.next_attempt_at) =
            (call.attempts.saturating_add(1), delay_ms.map(|delay_ms| context.now + delay_ms));
        update_call(context, &call)?;
        if call.state == WalletCallState::Review {
            context.log_event(Actor::Server, "walletCallRefused", json!(OutboxCall::from(call)))?;
        }
        Ok(delay_ms)
    }
}

/// An administrator's decision on a call in the outbox.
pub struct ResolveWalletCall {
    pub transaction_id: String,
    /// With a reason the call is settled without the wallet; otherwise it is sent again now.
    pub settlement_reason: Option<String>,
}

impl Command for ResolveWalletCall {
    type Output = OutboxCall;

    fn execute(self, context: &mut TransactionContext) -> Result<OutboxCall> {
        let Self { transaction_id, settlement_reason } = self;
        let call = wallet_calls::find_call(context.ledger(), &transaction_id)?;
        let mut call = call.ok_or_else(|| {
            RequestError::NotFound.with_message("no call has that transaction id")
        })?;
        let kind = match (call.state, &settlement_reason) {
            (WalletCallState::Queued | WalletCallState::Review, None) => {
                (call.state, call.next_attempt_at) = (WalletCallState::Queued, Some(context.now));
                "walletCallRetried"
            }
            (WalletCallState::Queued | WalletCallState::Review, Some(_)) => {
                (call.state, call.next_attempt_at) = (WalletCallState::Settled, None);
                "walletCallSettled"
            }
            (WalletCallState::Settled, _) | (_, None) => return Ok(call.into()),
            (_, Some(_)) => {
                let message = match call.kind {
                    WalletCallKind::Debit => {
                        format!("{transaction_id} is a debit, which is never settled by hand")
                    }
                    kind => format!(
                        "the wallet has already confirmed {kind} {transaction_id}; do not pay it by hand"
                    ),
                };
                return Err(ApiError {
                    code: ErrorCode::Rejection(RejectionReason::AlreadySettled),
                    message,
                }
                .into());
            }
        };
        update_call(context, &call)?;
        start_task(context, WalletTask::Deliver(call.id, call.account));
        let call = OutboxCall::from(call);
        let mut detail = json!(call);
        detail["reason"] = json!(settlement_reason);
        context.log_event(Actor::Admin, kind, detail).map(|()| call)
    }
}
