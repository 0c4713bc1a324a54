//! Daily limits on actions that are free for a player and stored permanently.

use super::context::TransactionContext;
use super::error::Result;
use crate::domain::player::PlayerKey;
use crate::storage::mutation::AccountMutation;
use crate::storage::tables::protection;

const DAY_MS: u64 = 86_400_000;

/// Counts one use of `counter` in this UTC day, unless it has reached `limit`. Returns whether it did.
pub fn consume_quota(
    context: &mut TransactionContext,
    player: &PlayerKey,
    counter: String,
    limit: u32,
) -> Result<bool> {
    let day = context.now / DAY_MS;
    let count = protection::get_daily_count(context.ledger(), player, &counter, day)? + 1;
    if count <= limit {
        context.apply(AccountMutation::SetDailyCount {
            player: player.clone(),
            counter,
            day,
            count,
        })?;
    }
    Ok(count <= limit)
}
