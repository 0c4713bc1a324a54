//! A player's own limits, breaks and reality checks.

use std::sync::Arc;

use axum::extract::State;

use super::authentication::Player;
use crate::api::extractors::JsonBody;
use crate::api::protection::{StatusResult, apply_action, read_status};
use crate::api::state::App;
use crate::domain::event::Actor;
use crate::protocol::error::ApiError;
use crate::protocol::protection::ProtectionChange;
use crate::service::protection::ProtectionAction;
use crate::storage::tables::accounts;
use crate::storage::tables::accounts::AccountRow;

/// On the sign-in connections: a self-exclusion must not queue behind auditors.
async fn get_account_row(
    app: &App,
    Player { account, .. }: Player,
) -> Result<AccountRow, ApiError> {
    app.authenticator
        .reads
        .read_without_barrier(move |db| Ok(accounts::get_account(db, account)?))
        .await
}

pub async fn get_protection(State(app): State<Arc<App>>, player: Player) -> StatusResult {
    let row = get_account_row(&app, player).await?;
    read_status(&app, &app.authenticator.reads, row.player, Some(row.currency)).await
}

pub async fn change_protection(
    State(app): State<Arc<App>>,
    player: Player,
    JsonBody(change): JsonBody<ProtectionChange>,
) -> StatusResult {
    let row = get_account_row(&app, player).await?;
    apply_action(
        &app,
        row.player,
        Some(row.currency),
        ProtectionAction::Update { actor: Actor::Player, change },
    )
    .await
}

pub async fn confirm_reality_check(State(app): State<Arc<App>>, player: Player) -> StatusResult {
    let row = get_account_row(&app, player).await?;
    apply_action(&app, row.player, Some(row.currency), ProtectionAction::ConfirmRealityCheck).await
}
