//! Players' tokens: a guest's, the operator's launch token, and the renewable session token that a
//! launch token is exchanged for.

use std::sync::Arc;

use serde_json::json;

use super::accounts::open_account;
use super::command::Command;
use super::context::TransactionContext;
use super::error::{Result, generate_random_bytes};
use crate::domain::event::Actor;
use crate::domain::ids::{AccountId, OperatorId, SessionEpoch};
use crate::domain::ledger::{EntryKind, LedgerEntry};
use crate::domain::money::{Amount, Currency};
use crate::domain::player::PlayerKey;
use crate::engine::input::StorageEvent;
use crate::fair::hash::{Hash, hmac_sha256, sha256};
use crate::protocol::error::{ApiError, RequestError};
use crate::protocol::player::Guest;
use crate::storage::Ledger;
use crate::storage::mutation::{AccountMutation, NewToken};
use crate::storage::tables::accounts;
use crate::storage::tables::tokens::{self, StoredToken};

/// The longest that a launch token may last, and how far the platform's clock may be ahead of ours.
pub const MAX_LAUNCH_LIFETIME_MS: u64 = 86_400_000;
pub const MAX_CLOCK_SKEW_MS: u64 = 60_000;
/// A launch token is in a URL, so it may leak. This is long enough for a client's retries.
const EXCHANGE_WINDOW_MS: u64 = 60_000;
/// More than an account can have sockets.
const MAX_SESSIONS: usize = 64;
/// Each new token deletes several expired ones, so the table's size follows its use.
const EXPIRED_TOKENS_PER_INSERT: usize = 16;

#[derive(Clone)]
pub struct AuthenticatedSession {
    pub account: AccountId,
    pub session_epoch: SessionEpoch,
    /// For reconnecting.
    pub token: Arc<str>,
    /// A guest's token does not expire.
    pub expires_at: Option<u64>,
}

fn hash_token(token: &str) -> Hash {
    sha256(token.as_bytes())
}

fn validate_token(
    stored: StoredToken,
    token: Arc<str>,
    now: u64,
) -> Result<AuthenticatedSession, ApiError> {
    let StoredToken { account, session_epoch, expires_at, is_revoked, .. } = stored;
    if is_revoked {
        return Err(RequestError::BadToken.with_message("the operator has revoked this token"));
    }
    let is_current = expires_at.is_none_or(|until| now <= until);
    is_current
        .then_some(AuthenticatedSession { account, session_epoch, token, expires_at })
        .ok_or(RequestError::BadToken.into())
}

/// `None` if the token is unknown. It only reads.
pub fn authenticate_token(
    db: &Ledger,
    token: Arc<str>,
    now: u64,
) -> Result<Option<AuthenticatedSession>> {
    let stored = tokens::find_token(db, hash_token(&token))?;
    Ok(stored.map(|stored| validate_token(stored, token, now)).transpose()?)
}

fn insert_token(context: &mut TransactionContext, token: NewToken) -> Result<()> {
    if token.expires_at.is_some() {
        let mut obsolete =
            tokens::list_expired_tokens(context.ledger(), context.now, EXPIRED_TOKENS_PER_INSERT)?;
        obsolete.extend(tokens::list_surplus_sessions(
            context.ledger(),
            token.account,
            MAX_SESSIONS - 1,
        )?);
        if !obsolete.is_empty() {
            context.apply(AccountMutation::DeleteTokens(obsolete))?;
        }
    }
    context.apply(AccountMutation::InsertToken(Box::new(token)))
}

/// Creates a play-money account with its token and its starting balance.
pub struct CreateGuest {
    pub starting_balance: Amount,
}

impl Command for CreateGuest {
    type Output = Guest;

    fn execute(self, context: &mut TransactionContext) -> Result<Guest> {
        let (token, currency, balance) =
            (generate_random_bytes::<32>()?.to_string(), Currency::PLAY, self.starting_balance);
        let id = format!("guest-{}", generate_random_bytes::<10>()?).into();
        let row =
            open_account(context, &PlayerKey { operator: OperatorId::DEFAULT, id }, currency)?;
        let (account, session_epoch) = (row.id, row.session_epoch);
        insert_token(
            context,
            NewToken {
                hash: hash_token(&token),
                account,
                session_epoch,
                expires_at: None,
                launch: None,
            },
        )?;
        // The engine cannot have the account yet, so the entry does not need to go through it.
        let entry = LedgerEntry {
            account,
            currency,
            kind: EntryKind::Grant,
            amount: balance.signed(),
            balance,
            reference: None,
        };
        context.apply(AccountMutation::AppendEntry { entry, at: context.now })?;
        Ok(Guest { token, player_id: row.player.id, currency, balance })
    }
}

/// Stores a launch token at its first use, which opens the account if needed. The sender has
/// verified its signature. Times are Unix milliseconds.
pub struct RedeemLaunchToken {
    pub token: Arc<str>,
    pub player: PlayerKey,
    pub currency: Currency,
    pub issued_at: Option<u64>,
    pub expires_at: u64,
    /// With a lifetime, the token is also exchanged for a session token.
    pub session_lifetime_ms: Option<u64>,
}

impl Command for RedeemLaunchToken {
    /// With whether this was the token's first use.
    type Output = (AuthenticatedSession, bool);

    fn execute(self, context: &mut TransactionContext) -> Result<Self::Output> {
        let hash = hash_token(&self.token);
        let is_first_use = tokens::find_token(context.ledger(), hash)?.is_none();
        if is_first_use {
            self.store_token(context, hash)?;
        }
        let stored = tokens::find_token(context.ledger(), hash)?
            .ok_or(ApiError::from(RequestError::BadToken))?;
        let session = validate_token(stored, self.token.clone(), context.now)?;
        match self.session_lifetime_ms {
            Some(lifetime_ms) => {
                Ok((self.exchange_token(context, stored, lifetime_ms)?, is_first_use))
            }
            None => Ok((session, is_first_use)),
        }
    }
}

impl RedeemLaunchToken {
    /// A revoked token is stored too, so that it stays revoked when its `iat` becomes plausible.
    fn store_token(&self, context: &mut TransactionContext, hash: Hash) -> Result<()> {
        let (db, now) = (context.ledger(), context.now);
        let is_revoked = tokens::find_revocation_time(db, &self.player)?
            .is_some_and(|at| !self.is_issued_after(at, now));
        // This revocation names no player, so a token is rejected only if it is certainly older.
        let predates_restore = tokens::find_global_revocation_time(db)?
            .zip(self.issued_at)
            .is_some_and(|(at, issued_at)| issued_at / 1000 < at / 1000);
        let account = open_account(context, &self.player, self.currency)?;
        let session_epoch = if is_revoked || predates_restore {
            SessionEpoch::REVOKED
        } else {
            account.session_epoch
        };
        let (expires_at, launch) = (Some(self.expires_at), Some((now, generate_random_bytes()?)));
        insert_token(
            context,
            NewToken { hash, account: account.id, session_epoch, expires_at, launch },
        )?;
        if is_revoked {
            let message = "the player's tokens were revoked, and this launch token has no iat, in Unix seconds, that is later than that";
            return Err(RequestError::BadToken.with_message(message).into());
        }
        Ok(())
    }

    /// Whether the claims prove it. An `iat` in the future proves nothing unless clock skew explains it.
    fn is_issued_after(&self, revoked_at: u64, now: u64) -> bool {
        let is_proof = |issued_at| {
            let skew_ms = if issued_at <= now { 0 } else { MAX_CLOCK_SKEW_MS };
            issued_at > revoked_at + skew_ms && issued_at <= now + skew_ms
        };
        self.issued_at.is_some_and(is_proof)
            || self.expires_at > revoked_at + MAX_LAUNCH_LIFETIME_MS + MAX_CLOCK_SKEW_MS
    }

    /// Every exchange gives the same session token, so repeats cannot evict other sessions.
    fn exchange_token(
        &self,
        context: &mut TransactionContext,
        stored: StoredToken,
        lifetime_ms: u64,
    ) -> Result<AuthenticatedSession> {
        let (StoredToken { account, session_epoch, launch, .. }, now) = (stored, context.now);
        let Some((_, salt)) =
            launch.filter(|&(first_used_at, _)| now.abs_diff(first_used_at) <= EXCHANGE_WINDOW_MS)
        else {
            let message = "the launch token was already used over a minute ago; reconnect with the token from `welcome`, or launch again";
            return Err(RequestError::BadToken.with_message(message).into());
        };
        let token: Arc<str> = hmac_sha256(&salt.0, self.token.as_bytes()).to_string().into();
        let (hash, expires_at) = (hash_token(&token), now + lifetime_ms);
        match tokens::find_token(context.ledger(), hash)? {
            Some(_) => context.apply(AccountMutation::RenewToken { hash, expires_at })?,
            None => insert_token(
                context,
                NewToken {
                    hash,
                    account,
                    session_epoch,
                    expires_at: Some(expires_at),
                    launch: None,
                },
            )?,
        }
        Ok(AuthenticatedSession { account, session_epoch, token, expires_at: Some(expires_at) })
    }
}

/// Extends a session token. A revoked one stays revoked.
pub struct RenewSession {
    pub token: Arc<str>,
    pub expires_at: u64,
}

impl Command for RenewSession {
    type Output = ();

    fn execute(self, context: &mut TransactionContext) -> Result<()> {
        context.apply(AccountMutation::RenewToken {
            hash: hash_token(&self.token),
            expires_at: self.expires_at,
        })
    }
}

/// Revokes all of a player's tokens, and closes their sockets.
pub struct RevokeTokens {
    pub player: PlayerKey,
}

impl Command for RevokeTokens {
    /// How many stored tokens were still valid.
    type Output = usize;

    fn execute(self, context: &mut TransactionContext) -> Result<usize> {
        let revoked_count =
            tokens::count_valid_tokens(context.ledger(), &self.player, context.now)?;
        for account in accounts::list_player_accounts(context.ledger(), &self.player)? {
            context.notify_engine(StorageEvent::SessionsEnded(Some(account.id)));
        }
        context.log_event(
            Actor::Admin,
            "tokensRevoked",
            json!({ "playerId": self.player.id, "revoked": revoked_count }),
        )?;
        context
            .apply(AccountMutation::RevokeTokens { player: Some(self.player), at: context.now })?;
        Ok(revoked_count)
    }
}
