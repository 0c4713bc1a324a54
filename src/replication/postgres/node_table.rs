//! `crash_nodes`: what each node last reported. No safety depends on it.

use super::connection::{Connection, read_count};
use crate::replication::status::{NodeStatus, Role};
use crate::storage::commit_log::LogError;

pub struct NodeReport<'a> {
    pub name: &'a str,
    pub is_leader: bool,
    pub is_caught_up: bool,
    pub applied_index: u64,
}

pub fn store_report(db: &mut Connection, report: &NodeReport) -> Result<(), LogError> {
    let sql = "WITH expired AS (
                   DELETE FROM crash_nodes WHERE name <> $1 AND seen_at < now() - interval '1 day')
               INSERT INTO crash_nodes VALUES ($1, $2, $3, $4, $5, $6, now())
               ON CONFLICT (name) DO UPDATE SET
                   (process, version, is_leader, is_caught_up, applied_index, seen_at)
                   = ($2, $3, $4, $5, $6, now())";
    let NodeReport { name, is_leader, is_caught_up, applied_index } = report;
    let (process_id, version) = (db.get_process_id(), env!("CARGO_PKG_VERSION"));
    let applied_index = applied_index.cast_signed();
    db.execute_statement(
        sql,
        &[name, &process_id, &version, is_leader, is_caught_up, &applied_index],
    )
    .map(drop)
}

pub fn delete_report(db: &mut Connection) -> Result<(), LogError> {
    db.execute_statement("DELETE FROM crash_nodes WHERE process = $1", &[&db.get_process_id()])
        .map(drop)
}

/// A node whose lease was taken is not listed as the leader, whatever it last reported.
pub fn list_nodes(db: &mut Connection) -> Result<Vec<NodeStatus>, LogError> {
    let sql = "SELECT name, version, (is_leader AND process = holder) IS TRUE, is_caught_up,
                      applied_index, (SELECT max(index) FROM crash_log) - applied_index,
                      (extract(epoch FROM now() - seen_at) * 1000)::bigint
               FROM crash_nodes, crash_cluster ORDER BY name";
    db.query_large(0, sql, &[], |row| {
        Ok(NodeStatus {
            name: row.try_get(0)?,
            version: row.try_get(1)?,
            role: Role::from_leadership(row.try_get(2)?),
            is_caught_up: row.try_get(3)?,
            applied_index: read_count(row, 4)?,
            lag_entries: read_count(row, 5)?,
            last_seen_ms: read_count(row, 6)?,
        })
    })
}

pub fn has_synchronous_standby(db: &mut Connection) -> Result<bool, LogError> {
    db.execute_statement("SELECT WHERE current_setting('synchronous_standby_names') <> ''", &[])
}
