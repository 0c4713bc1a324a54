//! Opening accounts, and loading them for the engine.

use super::context::TransactionContext;
use super::error::Result;
use crate::domain::account::Account;
use crate::domain::ids::AccountId;
use crate::domain::money::Currency;
use crate::domain::player::PlayerKey;
use crate::domain::protection::state::{Protection, ProtectionState};
use crate::storage::mutation::AccountMutation;
use crate::storage::tables::accounts::{self, AccountRow};
use crate::storage::tables::protection;

/// Creates the account if the player has none in `currency`.
pub fn open_account(
    context: &mut TransactionContext,
    player: &PlayerKey,
    currency: Currency,
) -> Result<AccountRow> {
    if let Some(account) = accounts::find_account(context.ledger(), player, currency)? {
        return Ok(account);
    }
    let id = context.insert_row(AccountMutation::Create {
        player: player.clone(),
        currency,
        at: context.now,
    })?;
    Ok(accounts::get_account(context.ledger(), AccountId(id))?)
}

pub fn load_account(context: &TransactionContext, id: AccountId) -> Result<Account> {
    let (db, head) = (context.ledger(), context.get_head(id));
    let AccountRow { player, currency, name, refilled_at, session_epoch, .. } =
        accounts::get_account(db, id)?;
    let protection = protection::get_protection(db, &player, Some(currency))?;
    let protection = if currency == Currency::PLAY && protection == Protection::default() {
        None
    } else {
        Some(Box::new(ProtectionState { protection, usage: head.get_usage(db, id)? }))
    };
    let balance = head.get_balance(db, id)?;
    Ok(Account {
        player_id: player.id,
        name,
        currency,
        balance,
        refilled_at,
        session_epoch,
        protection,
    })
}
