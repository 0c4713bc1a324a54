//! Reading and changing a player's protection, for the routes of both ports.

use axum::Json;

use super::state::App;
use crate::clock;
use crate::domain::money::Currency;
use crate::domain::player::PlayerKey;
use crate::domain::protection::state::ProtectionStatus;
use crate::protocol::error::ApiError;
use crate::runtime::read_pool::ReadPool;
use crate::service::protection::{ChangeProtection, ProtectionAction};
use crate::service::queries::player::get_protection_state;

pub type StatusResult = Result<Json<ProtectionStatus>, ApiError>;

pub async fn read_status(
    app: &App,
    reads: &ReadPool,
    player: PlayerKey,
    currency: Option<Currency>,
) -> StatusResult {
    let heads = reads.heads().clone();
    let state = reads
        .read(move |db| {
            get_protection_state(db, &player, currency, |account| heads.get_head(account))
        })
        .await?;
    Ok(Json(state.get_status(app.settings.policy().reality_check_minutes, clock::unix_ms())))
}

pub async fn apply_action(
    app: &App,
    player: PlayerKey,
    currency: Option<Currency>,
    action: ProtectionAction,
) -> StatusResult {
    let server_minutes = app.settings.policy().reality_check_minutes;
    app.pipeline
        .execute_command(ChangeProtection { player, currency, action, server_minutes })
        .await
        .map(Json)
}
