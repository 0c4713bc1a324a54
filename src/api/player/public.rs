//! The public record, which needs no token. Handlers charge inside the query, so that a client that
//! does not wait for the response is charged too.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::api::extractors::{Client, PathParams, QueryParams, get_page_size};
use crate::api::limits::Cost;
use crate::api::state::{App, PlayerReads, PublicRecord};
use crate::domain::crash::bet::BetProof;
use crate::domain::money::Currency;
use crate::protocol::error::{ApiError, RequestError};
use crate::protocol::message::ActiveRules;
use crate::protocol::player::TopWins;
use crate::protocol::record::{Chains, Notices, RoundsPage};
use crate::service::queries::public as queries;
use crate::storage::tables::{chains, notices, rounds};

fn create_round_not_found() -> ApiError {
    RequestError::NotFound.with_message("no closed round has this number")
}

pub async fn list_chains(
    State(reads): State<PlayerReads>,
    client: Client,
) -> Result<Json<Chains>, ApiError> {
    let chains = reads.read(move |db| {
        Ok(chains::list_chains(db).inspect(|all| client.charge_cost(Cost::Record, all.len()))?)
    });
    Ok(Json(Chains { chains: chains.await? }))
}

pub async fn list_notices(
    State(reads): State<PlayerReads>,
    client: Client,
) -> Result<Json<Notices>, ApiError> {
    let notices = reads.read(move |db| {
        Ok(notices::list_notices(db).inspect(|all| client.charge_cost(Cost::Record, all.len()))?)
    });
    Ok(Json(Notices { notices: notices.await? }))
}

pub async fn get_rules(State(app): State<Arc<App>>) -> Json<ActiveRules> {
    Json(app.fanout.get_active_rules())
}

#[derive(Deserialize, JsonSchema)]
pub struct RecordPaging {
    #[serde(default)]
    after: u64,
    limit: Option<u64>,
    last: Option<u64>,
}

pub async fn list_rounds(
    State(reads): State<PlayerReads>,
    client: Client,
    QueryParams(paging): QueryParams<RecordPaging>,
) -> Result<Response, ApiError> {
    let limit = get_page_size(paging.last.or(paging.limit), 100)?;
    // The pool's thread encodes the page too: a megabyte of it would delay the sockets.
    let page = reads.read(move |db| {
        let mut records = match paging.last {
            Some(_) => rounds::list_newest_records(db, limit)?.into_iter().rev().collect(),
            None => rounds::list_records_after(db, paging.after, limit + 1)?,
        };
        client.charge_cost(Cost::Record, records.len());
        let has_more = records.len() > limit;
        records.truncate(limit);
        let next = records.last().filter(|_| has_more).map(|last| last.round);
        let page = Json(RoundsPage {
            rounds: records.into_iter().map(|record| record.json).collect(),
            next,
        });
        // The last page still grows, so it overrides the route's `Caching::Final`.
        Ok(((!has_more).then_some([(header::CACHE_CONTROL, "no-cache")]), page).into_response())
    });
    page.await
}

pub async fn get_round(
    State(reads): State<PlayerReads>,
    PathParams(round): PathParams<u64>,
) -> Result<Response, ApiError> {
    let record = reads.read(move |db| Ok(rounds::find_record(db, round)?)).await?;
    Ok(Json(record.ok_or_else(create_round_not_found)?.json).into_response())
}

pub async fn list_bets(
    State(reads): State<PlayerReads>,
    client: Client,
    PathParams(round): PathParams<u64>,
    QueryParams(paging): QueryParams<RecordPaging>,
) -> Result<Response, ApiError> {
    let limit = get_page_size(paging.limit, 1000)?;
    let page = reads.read(move |db| {
        let page = queries::find_bets_page(db, round, paging.after, limit)?
            .ok_or_else(create_round_not_found)?;
        client.charge_cost(Cost::Bet, page.bets.len());
        Ok(Json(page).into_response())
    });
    page.await
}

pub async fn get_bet_proof(
    State(PublicRecord { reads, bet_proofs: proofs, .. }): State<PublicRecord>,
    client: Client,
    PathParams((round, bet)): PathParams<(u64, u64)>,
) -> Result<Json<BetProof>, ApiError> {
    let proof = reads.read(move |db| {
        Ok(proofs
            .prove_bet(db, round, bet, |bet_count| client.charge_cost(Cost::Bet, bet_count))?)
    });
    proof.await?.map(Json).ok_or_else(|| {
        RequestError::NotFound.with_message("no closed round has this number and this bet")
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct TopWinsQuery {
    /// Ranks this currency's wins by payout. Without it, all wins are ranked by multiplier.
    currency: Option<Currency>,
}

pub async fn list_top_wins(
    State(reads): State<PlayerReads>,
    client: Client,
    QueryParams(query): QueryParams<TopWinsQuery>,
) -> Result<Json<TopWins>, ApiError> {
    client.charge_cost(Cost::Ranking, 1);
    reads.read(move |db| queries::list_top_wins(db, query.currency)).await.map(Json)
}
