//! The checks before a server uses a data directory.

use super::chains::{create_mode_error, publish_stored_chains, reject_play_money};
use super::context::TransactionContext;
use super::error::{Result, ServiceError};
use super::options::WriterOptions;
use super::{cosigning, notices, rollback_detection, round_lifecycle};
use crate::domain::funding::WalletMode;
use crate::domain::policy::Mode;
use crate::storage::database::Database;
use crate::storage::mutation::StateMutation;
use crate::storage::tables::{chains, rounds, state};
use crate::storage::{Ledger, StorageError};

/// Rejects a directory that does not fit the options, and prepares its chains and rules.
pub fn prepare_directory(context: &mut TransactionContext, options: &WriterOptions) -> Result<()> {
    if context.secrets().get_handover_state()?.request.is_some() {
        return Err(StorageError::HandoverPending.into());
    }
    publish_stored_chains(context)?;
    check_money_settings(context.ledger(), options)?;
    claim_mode(context, options.mode)?;
    if state::get_wallet_mode(context.ledger())? != Some(options.policy.wallet) {
        context.apply(StateMutation::SetWalletMode(options.policy.wallet))?;
    }
    rollback_detection::detect_rollback(context)?;
    check_cosigner_setting(context.database, options)?;
    notices::announce_changes(context, &options.rules)?;
    if rounds::find_open_round(context.ledger())?.is_none() {
        round_lifecycle::prepare_chains(context, options)?;
    }
    Ok(())
}

/// The checks of `prepare_directory` that only read, for a standby.
pub fn check_settings(database: &Database, options: &WriterOptions) -> Result<()> {
    check_money_settings(database.ledger(), options)?;
    check_cosigner_setting(database, options)
}

fn check_cosigner_setting(database: &Database, options: &WriterOptions) -> Result<()> {
    if options.cosigner.is_some() { Ok(()) } else { cosigning::reject_cosigned_chains(database) }
}

/// Rejects options that would revalue or strand stored money.
fn check_money_settings(db: &Ledger, options: &WriterOptions) -> Result<()> {
    if let Some(stored) = state::get_mode(db)?.filter(|&stored| stored != options.mode) {
        return Err(create_mode_error(stored));
    }
    if let Some(stored) = state::get_wallet_mode(db)?.filter(|&mode| mode != options.policy.wallet)
        && state::has_moved_money(db)?
    {
        let name = if stored == WalletMode::Transfer { "transfer" } else { "seamless" };
        return Err(ServiceError::reject(format!(
            "this directory has moved money in {name} mode, and the other wallet mode needs a directory of its own"
        )));
    }
    notices::reject_changed_decimals(db, &options.rules)
}

fn claim_mode(context: &mut TransactionContext, mode: Mode) -> Result<()> {
    if state::get_mode(context.ledger())?.is_none() {
        context.apply(StateMutation::SetMode(mode))?;
    }
    if mode == Mode::Real {
        reject_play_money(context)?;
        if chains::list_chains(context.ledger())?.is_empty() {
            return Err(ServiceError::reject(
                "real money needs a chain that was published first; run `crash-server init-chain` with the same --config",
            ));
        }
    }
    Ok(())
}
