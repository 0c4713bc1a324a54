//! Reading the event log.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::csv::{self, Columns, Page};
use crate::api::extractors::{QueryParams, get_page_size};
use crate::api::state::AdminReads;
use crate::domain::event::Actor;
use crate::domain::event::Event;
use crate::protocol::error::ApiError;
use crate::service;
use crate::storage::Ledger;
use crate::storage::tables::events;
use crate::storage::tables::events::EventFilter;

const COLUMNS: Columns = &["/id", "/at", "/actor", "/kind", "/detail"];

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EventsQuery {
    before: Option<u64>,
    limit: Option<u64>,
    actor: Option<Actor>,
    kind: Option<String>,
    player_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct StoredEvent {
    id: u64,
    #[serde(flatten)]
    event: Event,
}

#[derive(Serialize, JsonSchema)]
pub struct EventsPage {
    events: Vec<StoredEvent>,
    next: Option<u64>,
}

fn read_page(
    db: &Ledger,
    query: &EventsQuery,
    cursor: Option<u64>,
    limit: usize,
) -> service::Result<Page<StoredEvent>> {
    let EventsQuery { before, actor, kind, player_id, .. } = query.clone();
    let mut events = events::list_events(
        db,
        &EventFilter { actor, kind, player_id },
        cursor.or(before).unwrap_or(u64::MAX),
        limit + 1,
    )?;
    let has_more = events.len() > limit;
    events.truncate(limit);
    let next = events.last().filter(|_| has_more).map(|&(id, _)| id);
    Ok((events.into_iter().map(|(id, event)| StoredEvent { id, event }).collect(), next))
}

pub async fn list_events(
    State(reads): State<AdminReads>,
    QueryParams(query): QueryParams<EventsQuery>,
) -> Result<Json<EventsPage>, ApiError> {
    let limit = get_page_size(query.limit, 100)?;
    let (events, next) = reads.read(move |db| read_page(db, &query, None, limit)).await?;
    Ok(Json(EventsPage { events, next }))
}

pub async fn download_events(
    State(reads): State<AdminReads>,
    QueryParams(query): QueryParams<EventsQuery>,
) -> Result<Response, ApiError> {
    csv::stream_pages(reads, "events", COLUMNS, move |db, cursor| {
        read_page(db, &query, cursor, csv::PAGE_SIZE)
    })
    .await
}
