//! The append-only event log.

use crate::domain::event::{Actor, Event};
use crate::storage::columns::Name;
use crate::storage::error::Result;
use crate::storage::sql::{Ledger, Queries, clamp_id};

#[derive(Clone, Default)]
pub struct EventFilter {
    pub actor: Option<Actor>,
    pub kind: Option<String>,
    pub player_id: Option<String>,
}

/// The events with ids under `before`, newest first, each with its id.
pub fn list_events(
    db: &Ledger,
    filter: &EventFilter,
    before: u64,
    limit: usize,
) -> Result<Vec<(u64, Event)>> {
    // The most selective condition is written so that its index is used.
    let indexed = match filter {
        EventFilter { player_id: Some(_), .. } => "detail ->> 'playerId' = ?3",
        EventFilter { kind: Some(_), .. } => "kind = ?2",
        EventFilter { actor: Some(_), .. } => "actor = ?1",
        _ => "1",
    };
    let sql = format!(
        "SELECT id, at, actor, kind, detail FROM events
         WHERE {indexed} AND (?1 IS NULL OR actor = ?1) AND (?2 IS NULL OR kind = ?2) AND id < ?4
         ORDER BY id DESC LIMIT ?5"
    );
    let params = (filter.actor.map(Name), &filter.kind, &filter.player_id, clamp_id(before), limit);
    db.query_all(&sql, params, |row| {
        let (id, at, Name(actor), kind, detail) = row.try_into()?;
        Ok((id, Event { at, actor, kind, detail }))
    })
}
