//! Balances, and the deposits, withdrawals and adjustments that change them once per id.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::extractors::{JsonBody, PathParams, QueryParams, RawBody};
use crate::api::state::App;
use crate::domain::ledger::Transfer;
use crate::domain::money::{Amount, Currency};
use crate::domain::player::PlayerId;
use crate::domain::rejection::RejectionReason;
use crate::engine::input::{Input, TransferRequest};
use crate::protocol::admin::{Balance, ReasonBody, TransferBody};
use crate::protocol::error::{ApiError, RequestError};
use crate::protocol::message::Response;
use crate::protocol::wallet::AccountHolder;
use crate::runtime::pipeline::Pipeline;
use crate::service::queries::admin::find_balance;

#[derive(Deserialize, JsonSchema)]
pub struct TransferQuery {
    /// Applies it during a hold, to bring the data up to date.
    #[serde(default)]
    reconcile: bool,
}

pub async fn create_transfer(
    State(pipeline): State<Pipeline>,
    QueryParams(query): QueryParams<TransferQuery>,
    JsonBody(body): JsonBody<TransferBody>,
) -> Result<Json<Balance>, ApiError> {
    submit_transfer(&pipeline, query, body, None).await
}

pub async fn create_adjustment(
    State(pipeline): State<Pipeline>,
    QueryParams(query): QueryParams<TransferQuery>,
    body: RawBody,
) -> Result<Json<Balance>, ApiError> {
    let ReasonBody { reason } = body.parse_json()?;
    submit_transfer(&pipeline, query, body.parse_json()?, Some(reason.as_str().into())).await
}

async fn submit_transfer(
    pipeline: &Pipeline,
    query: TransferQuery,
    body: TransferBody,
    reason: Option<Arc<str>>,
) -> Result<Json<Balance>, ApiError> {
    let TransferBody { id, player_id, currency, amount } = body;
    let (player, transfer) =
        (player_id.into(), Transfer { id, amount, reason, is_reconciliation: query.reconcile });
    match pipeline
        .call_engine(|address| {
            Input::Transfer(Box::new(TransferRequest { address, player, currency, transfer }))
        })
        .await?
    {
        Response::TransferApplied { balance } => Ok(Json(Balance { balance })),
        _ => Err(RejectionReason::Retry.into()),
    }
}

pub async fn get_balance(
    State(app): State<Arc<App>>,
    PathParams((player, currency)): PathParams<(PlayerId, Currency)>,
) -> Result<Json<Balance>, ApiError> {
    if app.wallet.is_some() {
        return Err(RequestError::Forbidden.with_message("the seamless wallet holds the balances"));
    }
    // Not on the admin connections, where it would queue behind reports.
    let reads = &app.authenticator.reads;
    let heads = reads.heads().clone();
    let balance = reads.read(move |db| find_balance(db, &heads, &player.into(), currency)).await?;
    let default =
        || app.settings.rules().currencies.contains_key(&currency).then_some(Amount::ZERO);
    Ok(Json(Balance { balance: balance.or_else(default).ok_or(RejectionReason::UnknownCurrency)? }))
}

#[derive(Serialize, JsonSchema)]
pub struct WalletBalance {
    /// `null` if the wallet gave none.
    balance: Option<Amount>,
}

pub async fn get_wallet_balance(
    State(app): State<Arc<App>>,
    PathParams((player, currency)): PathParams<(PlayerId, Currency)>,
) -> Result<Json<WalletBalance>, ApiError> {
    let wallet = app.wallet.as_ref().ok_or_else(|| {
        RequestError::Forbidden.with_message("this server has no seamless wallet")
    })?;
    let holder = AccountHolder { player_id: player.as_str().into(), currency };
    Ok(Json(WalletBalance { balance: wallet.fetch_balance(&holder).await }))
}
