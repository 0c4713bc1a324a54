//! The extractor for routes that need a player's token.

use std::sync::Arc;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use crate::api::extractors::get_bearer_token;
use crate::api::openapi;
use crate::api::state::App;
use crate::domain::account::AccountSnapshot;
use crate::domain::ids::{AccountId, SessionEpoch};
use crate::engine::input::PlayerCommand;
use crate::protocol::error::{ApiError, RequestError};
use crate::runtime::pipeline::Pipeline;
use crate::service::sessions::AuthenticatedSession;

/// The account that the bearer token identifies.
pub struct Player {
    pub account: AccountId,
    session_epoch: SessionEpoch,
}

impl Player {
    pub async fn execute_command(
        &self,
        pipeline: &Pipeline,
        command: PlayerCommand,
    ) -> Result<Json<AccountSnapshot>, ApiError> {
        pipeline.call_account(self.account, Some(self.session_epoch), command).await.map(Json)
    }
}

impl FromRequestParts<Arc<App>> for Player {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, ApiError> {
        let token = get_bearer_token(parts).ok_or(RequestError::Unauthenticated)?;
        let AuthenticatedSession { account, session_epoch, .. } =
            app.authenticator.authenticate_request(token.into()).await?;
        Ok(Self { account, session_epoch })
    }
}

impl OperationInput for Player {
    fn operation_input(_: &mut GenContext, operation: &mut Operation) {
        openapi::require_bearer_token(operation);
    }
}
