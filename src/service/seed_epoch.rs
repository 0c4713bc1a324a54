//! The key from which all live server seeds are derived. Any doubt about the data replaces it, so
//! that no seed is played after it may have been played further, or revealed, elsewhere.

use serde_json::json;

use super::context::TransactionContext;
use super::error::Result;
use crate::domain::event::Actor;
use crate::domain::seed_pair::seed::SeedEpoch;
use crate::fair::hash::sha256;
use crate::storage::mutation::{SecretMutation, SeedMutation};
use crate::storage::tables::seeds;

/// Starts a new epoch if there is no valid one.
pub fn get_current_epoch(context: &mut TransactionContext) -> Result<SeedEpoch> {
    if let Some(epoch) = context.seed_epoch {
        return Ok(epoch);
    }
    let key_state = context.secrets().get_seed_key_state()?;
    let epoch = match seeds::find_valid_epoch(context.ledger(), &key_state)? {
        Some(epoch) => epoch,
        None => start_epoch(context, key_state.mark)?,
    };
    Ok(*context.seed_epoch.insert(epoch))
}

/// Ends an invalid epoch without waiting for a player's request.
pub fn replace_invalid_epoch(context: &mut TransactionContext) -> Result<()> {
    let was_used = seeds::find_latest_epoch(context.ledger())?.is_some()
        || context.secrets().get_seed_key_state()?.mark > 0;
    if was_used { get_current_epoch(context).map(drop) } else { Ok(()) }
}

fn start_epoch(context: &mut TransactionContext, stored_mark: u64) -> Result<SeedEpoch> {
    if let Some((epoch, _)) = seeds::find_latest_epoch(context.ledger())? {
        tracing::warn!(epoch, "Dice's unrevealed seeds are lost, and players get new ones");
        context.log_event(Actor::Server, "diceSeedsLost", json!({ "epoch": epoch }))?;
    }
    // If the ledger's commit fails, the key matches no epoch and is replaced again.
    let key = (context.seed_source)()?;
    context.apply(SecretMutation::SetSeedKey(key))?;
    let first_mark = stored_mark.max(seeds::get_seed_mark(context.ledger())?) + 1;
    let id =
        context.insert_row(SeedMutation::InsertEpoch { key_hash: sha256(&key.0), first_mark })?;
    Ok(SeedEpoch { id, key })
}
