//! A socket's account, and its messages as commands for the engine.

use std::future::ready;
use std::net::IpAddr;
use std::sync::Arc;

use futures_util::future::Either;

use crate::api::backend::SocketSession;
use crate::api::state::App;
use crate::domain::crash::player_bet::{CrashAction, CrashRequest};
use crate::domain::rejection::RejectionReason;
use crate::domain::seed_pair::bet::{SeedAction, SeedRequest};
use crate::engine::input::Sender;
use crate::engine::input::{PlayerCommand, ReplyAddress};
use crate::fair::hash::Hash;
use crate::protocol::error::{ApiError, RequestError};
use crate::protocol::message::ClientMessage;
use crate::service::sessions::AuthenticatedSession;

pub struct PlayerSession {
    app: Arc<App>,
    socket: ReplyAddress,
    address: IpAddr,
    session: Option<AuthenticatedSession>,
}

impl PlayerSession {
    pub fn new(app: Arc<App>, socket: ReplyAddress, address: IpAddr) -> Self {
        Self { app, socket, address, session: None }
    }

    fn submit_command(
        &self,
        session: &AuthenticatedSession,
        command: PlayerCommand,
    ) -> Result<(), ApiError> {
        let sender = Sender {
            address: self.socket,
            account: session.account,
            session_epoch: Some(session.session_epoch),
        };
        Ok(self.app.pipeline.submit_command(sender, command)?)
    }

    fn check_autoplay(&self, is_autoplay: bool) -> Result<(), RejectionReason> {
        let is_allowed = !is_autoplay || self.app.settings.policy().autoplay;
        if is_allowed { Ok(()) } else { Err(RejectionReason::AutoplayOff) }
    }

    async fn sign_in(&mut self, token: Arc<str>, last_hash: Option<Hash>) -> Result<(), ApiError> {
        // Before the token is checked: a rollback may have removed the token too.
        if let Some(hash) = last_hash {
            self.app.leak_monitor.report_hash(hash).await;
        }
        let session = self.app.authenticator.authenticate_socket(token).await?;
        if self.session.as_ref().is_some_and(|current| current.account != session.account) {
            return Err(RequestError::AlreadySignedIn.into());
        }
        self.submit_command(&session, PlayerCommand::Connect { token: session.token.clone() })?;
        self.session = Some(session);
        Ok(())
    }

    fn count_message(&self, message: &ClientMessage) -> Result<(), ApiError> {
        let account = self.session.as_ref().map(|session| session.account);
        self.app.admission.rate_limits.count_message(message, account, self.address)
    }

    fn submit_request(&mut self, message: ClientMessage) -> Result<(), ApiError> {
        let to_crash_command = |id, round, slot, action| {
            PlayerCommand::Crash(CrashRequest { id, round, slot, action })
        };
        let to_seed_command = |id, action| PlayerCommand::SeedPair(SeedRequest { id, action });
        let command = match message {
            ClientMessage::Bet { id, round, slot, stake, auto_cashout, autoplay } => {
                self.check_autoplay(autoplay)?;
                to_crash_command(id, round, slot, CrashAction::Bet { stake, target: auto_cashout })
            }
            ClientMessage::Cancel { id, round, slot } => {
                to_crash_command(id, round, slot, CrashAction::Cancel)
            }
            ClientMessage::Cashout { id, round, slot } => {
                to_crash_command(id, round, slot, CrashAction::CashOut)
            }
            ClientMessage::DiceShow { id } => to_seed_command(id, SeedAction::Show),
            ClientMessage::DiceRotate { id, client_seed } => {
                to_seed_command(id, SeedAction::Rotate(client_seed))
            }
            _ if let Some(bet) = message.to_seed_bet() => {
                self.check_autoplay(bet.autoplay)?;
                let action = SeedAction::Bet { stake: bet.stake, selection: bet.parameters };
                to_seed_command(bet.id, action)
            }
            // Neither `auth` nor `ping` is a request to the engine.
            _ => return Ok(()),
        };
        if let Some(session) = &mut self.session {
            self.app.authenticator.renew_session(session);
        }
        self.submit_command(self.session.as_ref().ok_or(RequestError::Unauthenticated)?, command)
    }
}

impl SocketSession for PlayerSession {
    /// Only `auth` may await: the engine's clock waits until a message is submitted. The future is
    /// part of every idle socket's task, so it holds neither the message nor a sign-in's state.
    fn handle_message(
        &mut self,
        message: ClientMessage,
    ) -> impl Future<Output = Result<(), ApiError>> + Send {
        match (self.count_message(&message), message) {
            (Ok(()), ClientMessage::Auth { token, last_hash }) => {
                Either::Left(Box::pin(self.sign_in(token, last_hash)))
            }
            (result, message) => {
                Either::Right(ready(result.and_then(|()| self.submit_request(message))))
            }
        }
    }

    fn end_session(&mut self) {
        if let Some(session) = self.session.take() {
            let _ = self.submit_command(&session, PlayerCommand::Disconnect);
        }
    }
}
