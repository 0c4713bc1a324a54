//! The inspector as a route. A list of 64 KiB can ask for megabytes of explanation, so lists are limited.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::extractors::{Client, QueryParams, RawBody};
use crate::api::limits::Cost;
use crate::api::state::PublicRecord;
use crate::fair::inspect::{self, Options};
use crate::protocol::error::{ApiError, RequestError};

const MAX_BETS: usize = 250;
const MAX_BETS_EXPLAINED: usize = 25;

#[derive(Deserialize, JsonSchema)]
pub struct VerifyQuery {
    #[serde(default)]
    explain: bool,
}

pub async fn inspect_record(
    State(PublicRecord { inspection_pool, .. }): State<PublicRecord>,
    client: Client,
    QueryParams(VerifyQuery { explain }): QueryParams<VerifyQuery>,
    RawBody(input): RawBody,
) -> Result<Response, ApiError> {
    let (max_bets, cost) = if explain {
        (MAX_BETS_EXPLAINED, Cost::Explanation)
    } else {
        (MAX_BETS, Cost::Inspection)
    };
    let record_count = inspect::count_list_bets(&input).unwrap_or(1);
    if record_count > max_bets {
        return Err(RequestError::TooLarge.with_message(format!(
            "a list has at most {MAX_BETS} bets here, or {MAX_BETS_EXPLAINED} with explain; \
             `crash-server verify` takes longer ones"
        )));
    }
    client.charge_cost(cost, record_count);
    let report =
        inspection_pool.run_job(move || match inspect::inspect(&input, Options { explain }) {
            Ok(report) => Json(report).into_response(),
            Err(error) => (StatusCode::BAD_REQUEST, Json(error)).into_response(),
        });
    report.await
}
