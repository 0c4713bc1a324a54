//! Turns a player's token into a session: a guest's token, the operator's launch token, or the
//! renewable session token that a launch token is exchanged for.

use std::sync::Arc;

use crate::clock;
use crate::config::Settings;
use crate::domain::player::Nickname;
use crate::engine::input::PlayerCommand;
use crate::operator::launch_token::{Claims, LaunchKeys};
use crate::protocol::error::{ApiError, RequestError};
use crate::runtime::pipeline::Pipeline;
use crate::runtime::read_pool::ReadPool;
use crate::service::sessions::authenticate_token;
use crate::service::sessions::{AuthenticatedSession, RedeemLaunchToken, RenewSession};

pub struct Authenticator {
    pub settings: Arc<Settings>,
    pub launch_keys: Option<LaunchKeys>,
    pub reads: ReadPool,
    pub pipeline: Pipeline,
}

impl Authenticator {
    /// For an HTTP request, where a launch token works until it expires.
    pub async fn authenticate_request(
        &self,
        token: Arc<str>,
    ) -> Result<AuthenticatedSession, ApiError> {
        let claims = self.verify_launch_token(&token)?;
        match (self.find_session(token.clone()).await?, claims) {
            (None, Some(claims)) => self.redeem_launch_token(token, claims, None).await,
            (session, _) => session.ok_or_else(|| RequestError::BadToken.into()),
        }
    }

    /// For a socket, which gets a session token in exchange for a launch token.
    pub async fn authenticate_socket(
        &self,
        token: Arc<str>,
    ) -> Result<AuthenticatedSession, ApiError> {
        let claims = self.verify_launch_token(&token)?;
        // Also for a launch token: a revoked one is then rejected without a commit.
        let stored = self.find_session(token.clone()).await?;
        let mut session = match claims {
            Some(claims) => {
                self.redeem_launch_token(token, claims, Some(self.get_lifetime_ms())).await?
            }
            None => stored.ok_or(RequestError::BadToken)?,
        };
        self.renew_session(&mut session);
        Ok(session)
    }

    /// A renewal is a write, so it waits until a tenth of the lifetime has passed. No request waits for it.
    pub fn renew_session(&self, session: &mut AuthenticatedSession) {
        let Some(expires_at) = &mut session.expires_at else { return };
        let (now, lifetime_ms) = (clock::unix_ms(), self.get_lifetime_ms());
        if expires_at.saturating_sub(lifetime_ms / 10 * 9) <= now {
            *expires_at = now + lifetime_ms;
            let (pipeline, command) = (
                self.pipeline.clone(),
                RenewSession { token: session.token.clone(), expires_at: *expires_at },
            );
            tokio::spawn(async move { pipeline.execute_command(command).await });
        }
    }

    fn get_lifetime_ms(&self) -> u64 {
        self.settings
            .operator
            .as_ref()
            .map_or(0, |operator| u64::from(operator.session_seconds) * 1000)
    }

    /// `None` for the server's own tokens, which are hex.
    fn verify_launch_token(&self, token: &str) -> Result<Option<Claims>, ApiError> {
        let keys = self.launch_keys.as_ref().filter(|_| token.contains('.'));
        let claims = keys.map(|keys| keys.verify(token, clock::unix_ms())).transpose();
        claims.map_err(|cause| RequestError::BadToken.with_message(cause))
    }

    async fn find_session(
        &self,
        token: Arc<str>,
    ) -> Result<Option<AuthenticatedSession>, ApiError> {
        self.reads.read_without_barrier(|db| authenticate_token(db, token, clock::unix_ms())).await
    }

    async fn redeem_launch_token(
        &self,
        token: Arc<str>,
        claims: Claims,
        session_lifetime_ms: Option<u64>,
    ) -> Result<AuthenticatedSession, ApiError> {
        let Claims { sub, currency, exp, iat, name, .. } = claims;
        if !self.settings.currencies.contains_key(&currency) {
            return Err(RequestError::BadToken
                .with_message(format!("this server does not take {currency}")));
        }
        let to_ms = |seconds: f64| (seconds * 1000.0) as u64;
        let command = RedeemLaunchToken {
            token,
            player: sub.into(),
            currency,
            issued_at: iat.map(to_ms),
            expires_at: to_ms(exp),
            session_lifetime_ms,
        };
        let (session, is_first_use) = self.pipeline.execute_command(command).await?;
        if is_first_use && let Some(name) = name.as_deref().and_then(Nickname::from_truncated) {
            self.pipeline
                .call_account(
                    session.account,
                    Some(session.session_epoch),
                    PlayerCommand::Rename(Some(name.into())),
                )
                .await?;
        }
        Ok(session)
    }
}
