//! Guests, and a player's own account.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use schemars::JsonSchema;
use serde::Deserialize;

use super::authentication::Player;
use crate::api::extractors::{Client, JsonBody, QueryParams, get_page_size};
use crate::api::state::{App, PlayerReads};
use crate::config::Settings;
use crate::domain::account::AccountSnapshot;
use crate::domain::money::Amount;
use crate::domain::policy::Mode;
use crate::engine::input::PlayerCommand;
use crate::protocol::error::{ApiError, RequestError};
use crate::protocol::player::{Guest, History, NewName};
use crate::protocol::wallet::AccountHolder;
use crate::runtime::pipeline::Pipeline;
use crate::service::queries;
use crate::service::sessions::CreateGuest;

fn get_starting_balance(settings: &Settings) -> Result<Amount, ApiError> {
    match settings.mode() {
        Mode::Play => Ok(settings.guests.starting_balance),
        Mode::Real => Err(RequestError::Forbidden
            .with_message("this server plays for real money and has no guests")),
    }
}

pub async fn create_guest(
    State(app): State<Arc<App>>,
    client: Client,
) -> Result<Json<Guest>, ApiError> {
    let starting_balance = get_starting_balance(&app.settings)?;
    client.count_new_guest()?;
    app.pipeline.execute_command(CreateGuest { starting_balance }).await.map(Json)
}

pub async fn get_account(
    State(app): State<Arc<App>>,
    player: Player,
) -> Result<Json<AccountSnapshot>, ApiError> {
    let mut snapshot = player.execute_command(&app.pipeline, PlayerCommand::GetSnapshot).await?;
    if let Some(wallet) = &app.wallet {
        let holder = AccountHolder {
            player_id: snapshot.player_id.to_string(),
            currency: snapshot.currency,
        };
        snapshot.balance = wallet.fetch_balance(&holder).await;
    }
    Ok(snapshot)
}

pub async fn set_name(
    State(pipeline): State<Pipeline>,
    player: Player,
    JsonBody(NewName { name }): JsonBody<NewName>,
) -> Result<Json<AccountSnapshot>, ApiError> {
    player.execute_command(&pipeline, PlayerCommand::Rename(name.map(Into::into))).await
}

pub async fn refill_balance(
    State(app): State<Arc<App>>,
    player: Player,
) -> Result<Json<AccountSnapshot>, ApiError> {
    let starting_balance = get_starting_balance(&app.settings)?;
    player.execute_command(&app.pipeline, PlayerCommand::Refill { starting_balance }).await
}

#[derive(Deserialize, JsonSchema)]
pub struct HistoryPaging {
    pub before: Option<u64>,
    pub limit: Option<u64>,
}

pub async fn list_bets(
    State(reads): State<PlayerReads>,
    Player { account, .. }: Player,
    QueryParams(paging): QueryParams<HistoryPaging>,
) -> Result<Json<History>, ApiError> {
    let (head, limit) = (reads.heads().get_head(account), get_page_size(paging.limit, 100)?);
    reads
        .read(move |db| queries::player::list_crash_bets(db, account, head, paging.before, limit))
        .await
        .map(Json)
}
