//! Looking up players, their histories and single bets.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::csv::{self, Columns};
use crate::api::extractors::{PathParams, QueryParams, get_page_size};
use crate::api::state::AdminReads;
use crate::domain::ids::OperatorId;
use crate::domain::money::Currency;
use crate::domain::player::PlayerKey;
use crate::protocol::error::{ApiError, RequestError};
use crate::service;
use crate::service::queries::admin as queries;
use crate::service::queries::admin::{
    AccountStatement, AccountSummary, BetEvidence, SeedBetDetail,
};
use crate::storage::Ledger;
use crate::storage::write_buffer::CommittedHeads;

const COLUMNS: Columns = &[
    "/entry",
    "/at",
    "/kind",
    "/amount",
    "/balance",
    "/betId",
    "/bet/round",
    "/bet/slot",
    "/bet/stake",
    "/bet/autoCashout",
    "/bet/outcome",
    "/bet/by",
    "/bet/multiplier",
    "/bet/payout",
    "/bet/placedRequest",
    "/bet/endedRequest",
    "/diceBet/target",
    "/diceBet/over",
    "/diceBet/record/result",
];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AccountsQuery {
    /// The start of a player's id.
    #[serde(default)]
    search: String,
    limit: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct AccountList {
    accounts: Vec<AccountSummary>,
}

pub async fn search_accounts(
    State(reads): State<AdminReads>,
    QueryParams(query): QueryParams<AccountsQuery>,
) -> Result<Json<AccountList>, ApiError> {
    let limit = get_page_size(query.limit, 50)?;
    let accounts = reads.read(move |db| queries::search_accounts(db, &query.search, limit)).await?;
    Ok(Json(AccountList { accounts }))
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HistoryQuery {
    player_id: String,
    currency: Currency,
    /// The `next` of the page before.
    before: Option<u64>,
    limit: Option<u64>,
}

fn read_statement(
    db: &Ledger,
    heads: &CommittedHeads,
    query: &HistoryQuery,
    cursor: Option<u64>,
    limit: usize,
) -> service::Result<AccountStatement> {
    let player = PlayerKey { operator: OperatorId::DEFAULT, id: query.player_id.as_str().into() };
    let statement = queries::find_statement(
        db,
        heads,
        (&player, query.currency),
        cursor.or(query.before),
        limit,
    )?;
    Ok(statement.ok_or_else(|| {
        RequestError::NotFound.with_message("this player has no account in this currency")
    })?)
}

pub async fn get_history(
    State(reads): State<AdminReads>,
    QueryParams(query): QueryParams<HistoryQuery>,
) -> Result<Json<AccountStatement>, ApiError> {
    let (heads, limit) = (reads.heads().clone(), get_page_size(query.limit, 100)?);
    reads.read(move |db| read_statement(db, &heads, &query, None, limit)).await.map(Json)
}

pub async fn download_history(
    State(reads): State<AdminReads>,
    QueryParams(query): QueryParams<HistoryQuery>,
) -> Result<Response, ApiError> {
    let heads = reads.heads().clone();
    let download = csv::stream_pages(reads, "history", COLUMNS, move |db, cursor| {
        read_statement(db, &heads, &query, cursor, csv::PAGE_SIZE)
            .map(|page| (page.movements, page.next))
    });
    download.await
}

pub async fn get_bet(
    State(reads): State<AdminReads>,
    PathParams(id): PathParams<u64>,
) -> Result<Json<BetEvidence>, ApiError> {
    let evidence = reads.read(move |db| queries::find_bet_evidence(db, id)).await?;
    evidence.map(Json).ok_or_else(|| RequestError::NotFound.with_message("no bet has this id"))
}

pub async fn get_seed_bet(
    State(reads): State<AdminReads>,
    PathParams(id): PathParams<u64>,
) -> Result<Json<SeedBetDetail>, ApiError> {
    let detail = reads.read(move |db| queries::find_seed_bet_detail(db, id)).await?;
    detail.map(Json).ok_or_else(|| RequestError::NotFound.with_message("no Dice bet has this id"))
}
