//! A player's seeds, and bets in seed-pair games.

use std::io;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};

use super::account::HistoryPaging;
use super::authentication::Player;
use crate::api::extractors::{Client, PathParams, QueryParams, get_page_size};
use crate::api::limits::Cost;
use crate::api::state::PlayerReads;
use crate::domain::ledger::Game;
use crate::fair::hash::Hash;
use crate::protocol::error::{ApiError, RequestError};
use crate::protocol::seed_pair::{SeedBetsPage, SeedsPage};
use crate::service::queries::player as queries;

const BETS_PER_CHUNK: usize = 500;

/// `GAME_CODE` is the discriminant of a `Game`.
pub async fn list_bets<const GAME_CODE: usize>(
    State(reads): State<PlayerReads>,
    Player { account, .. }: Player,
    QueryParams(paging): QueryParams<HistoryPaging>,
) -> Result<Json<SeedBetsPage>, ApiError> {
    let (head, limit) = (reads.heads().get_head(account), get_page_size(paging.limit, 100)?);
    let game = Game::ALL[GAME_CODE];
    reads
        .read(move |db| queries::list_seed_bets(db, game, account, head, paging.before, limit))
        .await
        .map(Json)
}

pub async fn list_seeds(
    State(reads): State<PlayerReads>,
    Player { account, .. }: Player,
    QueryParams(paging): QueryParams<HistoryPaging>,
) -> Result<Json<SeedsPage>, ApiError> {
    let (head, limit) = (reads.heads().get_head(account), get_page_size(paging.limit, 100)?);
    let before = paging.before.unwrap_or(u64::MAX);
    reads.read(move |db| queries::list_seeds(db, account, head, before, limit)).await.map(Json)
}

/// A full list is over 100 MB, so its bets are read and sent in chunks.
pub async fn get_seed_list(
    State(reads): State<PlayerReads>,
    Player { account, .. }: Player,
    client: Client,
    PathParams(commitment): PathParams<Hash>,
) -> Result<Response, ApiError> {
    let head = reads.heads().get_head(account);
    let found =
        reads.read(move |db| queries::find_seed_list(db, account, head, commitment)).await?;
    let (list, ids) = found.ok_or_else(|| {
        RequestError::NotFound.with_message("you have no seed with this commitment")
    })?;
    client.charge_cost(Cost::Record, ids.len());
    let prefix = to_json(&list).trim_end_matches("]}").to_owned();
    let chunks = stream::iter(ids).chunks(BETS_PER_CHUNK).enumerate().then(move |(index, ids)| {
        let reads = reads.clone();
        async move {
            // The first read has waited for these bets' mark.
            let chunk = reads.read_without_barrier(move |db| {
                let bets: Vec<_> =
                    queries::get_signed_bets(db, &ids)?.iter().map(to_json).collect();
                Ok(if index == 0 { bets.join(",") } else { format!(",{}", bets.join(",")) })
            });
            chunk.await.map_err(io::Error::other)
        }
    });
    let body = stream::iter([Ok(prefix)]).chain(chunks).chain(stream::iter([Ok("]}".to_owned())]));
    Ok(([(header::CONTENT_TYPE, "application/json")], Body::from_stream(body)).into_response())
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("a list has a JSON form")
}
