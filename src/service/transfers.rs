//! Deposits, withdrawals and adjustments. Each id is applied once, however often it is sent.

use serde_json::json;

use super::accounts::open_account;
use super::context::TransactionContext;
use super::error::{Result, ServiceError};
use super::options::WriterOptions;
use crate::domain::event::Actor;
use crate::domain::funding::WalletMode;
use crate::domain::ids::AccountId;
use crate::domain::money::{Amount, Currency};
use crate::domain::policy::Mode;
use crate::domain::rejection::RejectionReason;
use crate::engine::input::{StorageEvent, TransferRequest};
use crate::protocol::error::RequestError;
use crate::protocol::message::Response;
use crate::storage::mutation::AccountMutation;
use crate::storage::tables::{accounts, entries, state};

/// Responds to a repeated or invalid transfer, and gives the engine the account of a new one.
pub fn resolve_transfer(
    context: &mut TransactionContext,
    options: &WriterOptions,
    request: &TransferRequest,
) -> Result<()> {
    let account = match find_target_account(context, options, request) {
        Err(ServiceError::Rejected(error)) => {
            context.respond(request.address, Response::error(None, error));
            None
        }
        result => result?,
    };
    context.notify_engine(StorageEvent::TransferResolved(request.get_key(), account));
    Ok(())
}

/// `None` for a repeat, which gets its first response.
fn find_target_account(
    context: &mut TransactionContext,
    options: &WriterOptions,
    request: &TransferRequest,
) -> Result<Option<AccountId>> {
    let TransferRequest { address, ref player, currency, ref transfer } = *request;
    let amount = transfer.amount;
    if options.policy.wallet == WalletMode::Seamless {
        return Err(RequestError::Forbidden
            .with_message("the seamless wallet holds the balances")
            .into());
    }
    if options.mode == Mode::Play && transfer.reason.is_none() {
        return Err(RequestError::Forbidden
            .with_message("transfers are for real money, which needs [operator]")
            .into());
    }
    if !(1..=Amount::MAX.get()).contains(&amount.unsigned_abs()) {
        return Err(ServiceError::reject(format!(
            "amount must be nonzero and within ±{}, got {amount}",
            Amount::MAX
        )));
    }
    let account = accounts::find_account(context.ledger(), player, currency)?.map(|row| row.id);
    if let Some((first_account, first_amount, balance)) =
        entries::find_transfer(context.ledger(), player.operator, transfer)?
    {
        if (Some(first_account), first_amount) != (account, amount) {
            return Err(RejectionReason::IdReused.into());
        }
        context.respond(address, Response::TransferApplied { balance });
        return Ok(None);
    }
    if !transfer.is_reconciliation && state::get_hold(context.ledger())?.is_some() {
        return Err(RejectionReason::OnHold.into());
    }
    let is_offered = options.rules.currencies.contains_key(&currency);
    if amount > 0 && is_offered && currency != Currency::PLAY {
        return Ok(Some(open_account(context, player, currency)?.id));
    }
    // Money can still be withdrawn in a currency that is no longer offered.
    let reason = if is_offered {
        RejectionReason::InsufficientFunds
    } else {
        RejectionReason::UnknownCurrency
    };
    Ok(Some(account.filter(|_| is_offered || amount < 0).ok_or(reason)?))
}

pub fn store_transfer(
    context: &mut TransactionContext,
    account: AccountId,
    request: &TransferRequest,
    balance: Amount,
) -> Result<()> {
    let TransferRequest { address, player, currency, transfer } = request;
    let (operator, kind, id) = (player.operator, transfer.get_kind(), transfer.id.clone());
    context.apply(AccountMutation::InsertTransfer { operator, kind, id, account })?;
    let mut detail = json!({
        "id": transfer.id, "playerId": player.id, "currency": currency, "amount": transfer.amount, "balance": balance,
    });
    if let Some(reason) = &transfer.reason {
        detail["reason"] = json!(reason);
    }
    if transfer.is_reconciliation {
        detail["reconcile"] = json!(true);
    }
    context.log_event(
        Actor::Admin,
        if transfer.reason.is_some() { "adjustment" } else { "transfer" },
        detail,
    )?;
    context.respond(*address, Response::TransferApplied { balance });
    Ok(())
}
