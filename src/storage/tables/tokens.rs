//! Players' tokens. Only hashes are stored, so a stolen ledger signs nobody in.

use crate::domain::ids::{AccountId, SessionEpoch};
use crate::domain::player::PlayerKey;
use crate::fair::hash::Hash;
use crate::storage::error::Result;
use crate::storage::sql::{Ledger, Queries};

#[derive(Clone, Copy)]
pub struct StoredToken {
    pub account: AccountId,
    pub expires_at: Option<u64>,
    pub session_epoch: SessionEpoch,
    pub is_revoked: bool,
    /// For a launch token: the time of its first use, and the salt of its session token.
    pub launch: Option<(u64, Hash)>,
}

pub fn find_token(db: &Ledger, hash: Hash) -> Result<Option<StoredToken>> {
    let sql = "SELECT account, expires_at, tokens.session_epoch, tokens.session_epoch != accounts.session_epoch,
                      first_used_at, salt
               FROM tokens JOIN accounts ON accounts.id = account WHERE hash = ?";
    db.query_first(sql, [hash], |row| {
        let (account, expires_at, session_epoch, is_revoked, first_used_at, salt) =
            row.try_into()?;
        let launch = Option::zip(first_used_at, salt);
        Ok(StoredToken { account, expires_at, session_epoch, is_revoked, launch })
    })
}

pub fn list_expired_tokens(db: &Ledger, now: u64, limit: usize) -> Result<Vec<Hash>> {
    db.query_all("SELECT hash FROM tokens WHERE expires_at < ? LIMIT ?", (now, limit), |row| {
        row.get(0)
    })
}

/// The account's session tokens beyond the `kept_count` that expire last.
pub fn list_surplus_sessions(
    db: &Ledger,
    account: AccountId,
    kept_count: usize,
) -> Result<Vec<Hash>> {
    let sql = "SELECT hash FROM tokens WHERE account = ? AND NOT launch ORDER BY expires_at DESC LIMIT -1 OFFSET ?";
    db.query_all(sql, (account, kept_count), |row| row.get(0))
}

pub fn count_valid_tokens(db: &Ledger, player: &PlayerKey, now: u64) -> Result<usize> {
    let sql = "SELECT count(*) FROM accounts JOIN tokens ON account = accounts.id
               WHERE operator = ? AND player_id = ? AND tokens.session_epoch = accounts.session_epoch
                 AND coalesce(expires_at > ?, 1)";
    db.query_value(sql, (player.operator, &player.id, now))
}

pub fn find_revocation_time(db: &Ledger, player: &PlayerKey) -> Result<Option<u64>> {
    let sql = "SELECT at FROM revocations WHERE operator = ? AND player_id = ?";
    db.query_first(sql, (player.operator, &player.id), |row| row.get(0))
}

/// When everybody's tokens were last revoked.
pub fn find_global_revocation_time(db: &Ledger) -> Result<Option<u64>> {
    db.query_value("SELECT sessions_ended_at FROM state", [])
}
