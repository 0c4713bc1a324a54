//! The wallet calls that are not settled, and what an administrator can do about one.

use axum::Json;
use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::extractors::{JsonBody, PathParams, QueryParams, get_page_size};
use crate::api::state::AdminReads;
use crate::domain::money::Currency;
use crate::protocol::admin::ReasonBody;
use crate::protocol::error::ApiError;
use crate::protocol::wallet::OutboxCall;
use crate::runtime::pipeline::Pipeline;
use crate::service::wallet_calls::ResolveWalletCall;
use crate::storage::tables::wallet_calls;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OutboxQuery {
    after: Option<u64>,
    limit: Option<u64>,
    player_id: Option<String>,
    currency: Option<Currency>,
}

#[derive(Serialize, JsonSchema)]
pub struct OutboxPage {
    calls: Vec<OutboxCall>,
    next: Option<u64>,
}

pub async fn list_calls(
    State(reads): State<AdminReads>,
    QueryParams(query): QueryParams<OutboxQuery>,
) -> Result<Json<OutboxPage>, ApiError> {
    let (after, limit) = (query.after.unwrap_or(0), get_page_size(query.limit, 100)?);
    let calls = reads
        .read(move |db| {
            Ok(wallet_calls::list_unsettled_calls(
                db,
                (query.player_id.as_deref(), query.currency),
                after,
                limit + 1,
            )?)
        })
        .await?;
    let next = (calls.len() > limit).then(|| calls[limit - 1].id.0);
    Ok(Json(OutboxPage {
        calls: calls.into_iter().take(limit).map(OutboxCall::from).collect(),
        next,
    }))
}

pub async fn retry_call(
    State(pipeline): State<Pipeline>,
    PathParams(transaction_id): PathParams<String>,
) -> Result<Json<OutboxCall>, ApiError> {
    pipeline
        .execute_command(ResolveWalletCall { transaction_id, settlement_reason: None })
        .await
        .map(Json)
}

pub async fn settle_call(
    State(pipeline): State<Pipeline>,
    PathParams(transaction_id): PathParams<String>,
    JsonBody(body): JsonBody<ReasonBody>,
) -> Result<Json<OutboxCall>, ApiError> {
    let settlement_reason = Some(body.reason.as_str().into());
    pipeline
        .execute_command(ResolveWalletCall { transaction_id, settlement_reason })
        .await
        .map(Json)
}
