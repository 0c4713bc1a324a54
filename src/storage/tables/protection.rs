//! Restrictions, limits and daily quotas. They are keyed by player, so they can precede an account.

use crate::domain::money::Currency;
use crate::domain::player::PlayerKey;
use crate::domain::protection::state::Protection;
use crate::storage::columns::read_json;
use crate::storage::error::Result;
use crate::storage::sql::{Ledger, Queries};

/// Without a currency there are no limits.
pub fn get_protection(
    db: &Ledger,
    player: &PlayerKey,
    currency: Option<Currency>,
) -> Result<Protection> {
    let PlayerKey { operator, id } = player;
    let sql = "SELECT restrictions FROM restrictions WHERE operator = ? AND player_id = ?";
    let restrictions =
        db.query_first(sql, (operator, id), |row| read_json(row, 0))?.unwrap_or_default();
    let sql = "SELECT limits FROM limits WHERE operator = ? AND player_id = ? AND currency = ?";
    let limits =
        db.query_first(sql, (operator, id, currency), |row| read_json(row, 0))?.unwrap_or_default();
    Ok(Protection { restrictions, limits })
}

pub fn get_daily_count(db: &Ledger, player: &PlayerKey, counter: &str, day: u64) -> Result<u32> {
    let sql = "SELECT count FROM daily_counters WHERE operator = ? AND player_id = ? AND counter = ? AND day = ?";
    Ok(db
        .query_first(sql, (player.operator, &player.id, counter, day), |row| row.get(0))?
        .unwrap_or(0))
}
