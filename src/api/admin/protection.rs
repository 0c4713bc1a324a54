//! What an operator may do about one player: limits, breaks, a block, and ending their sessions.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::extractors::{JsonBody, PathParams, QueryParams};
use crate::api::protection::{StatusResult, apply_action, read_status};
use crate::api::state::App;
use crate::domain::event::Actor;
use crate::domain::money::Currency;
use crate::domain::player::PlayerId;
use crate::domain::rejection::RejectionReason;
use crate::protocol::admin::ReasonBody;
use crate::protocol::error::ApiError;
use crate::protocol::protection::ProtectionChange;
use crate::runtime::pipeline::Pipeline;
use crate::service::protection::ProtectionAction;
use crate::service::sessions::RevokeTokens;
use crate::storage::tables::notices;

#[derive(Deserialize, JsonSchema)]
pub struct CurrencyQuery {
    currency: Option<Currency>,
}

#[derive(Serialize, JsonSchema)]
pub struct RevokedCount {
    revoked: usize,
}

/// A currency that is no longer offered stays known, since players still have accounts in it.
async fn validate_currency(app: &App, currency: Option<Currency>) -> Result<(), ApiError> {
    let Some(currency) =
        currency.filter(|code| !app.settings.rules().currencies.contains_key(code))
    else {
        return Ok(());
    };
    let known = app.admin_reads.read_without_barrier(|db| Ok(notices::list_decimals(db)?)).await?;
    known.contains_key(&currency).ok_or(RejectionReason::UnknownCurrency.into())
}

pub async fn get_protection(
    State(app): State<Arc<App>>,
    PathParams(player): PathParams<PlayerId>,
    QueryParams(CurrencyQuery { currency }): QueryParams<CurrencyQuery>,
) -> StatusResult {
    validate_currency(&app, currency).await?;
    read_status(&app, &app.admin_reads, player.into(), currency).await
}

pub async fn change_protection(
    State(app): State<Arc<App>>,
    PathParams(player): PathParams<PlayerId>,
    QueryParams(CurrencyQuery { currency }): QueryParams<CurrencyQuery>,
    JsonBody(change): JsonBody<ProtectionChange>,
) -> StatusResult {
    validate_currency(&app, currency).await?;
    apply_action(
        &app,
        player.into(),
        currency,
        ProtectionAction::Update { actor: Actor::Admin, change },
    )
    .await
}

pub async fn set_blocked<const IS_BLOCKED: bool>(
    State(app): State<Arc<App>>,
    PathParams(player): PathParams<PlayerId>,
    JsonBody(body): JsonBody<ReasonBody>,
) -> StatusResult {
    let action = ProtectionAction::SetBlocked {
        is_blocked: IS_BLOCKED,
        reason: body.reason.as_str().into(),
    };
    apply_action(&app, player.into(), None, action).await
}

pub async fn revoke_tokens(
    State(pipeline): State<Pipeline>,
    PathParams(player): PathParams<PlayerId>,
) -> Result<Json<RevokedCount>, ApiError> {
    Ok(Json(RevokedCount {
        revoked: pipeline.execute_command(RevokeTokens { player: player.into() }).await?,
    }))
}
