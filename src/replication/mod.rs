//! A cluster: the leader appends each commit to a log in PostgreSQL, and standbys apply it.
//!
//! Safety rests on the log alone, whose appends are conditional. The lease decides who may try, and
//! stops the leader's side effects in time. All calls block, and each thread has its own connection.

pub mod compaction;
mod entry_codec;
pub mod lease;
pub mod lease_keeper;
pub mod leave;
pub mod log_store;
pub mod member;
pub mod membership;
pub mod node_state;
pub mod periodic_task;
pub mod postgres;
mod recent_entries;
pub mod replicated_log;
mod snapshot_transfer;
pub mod standby;
pub mod status;
pub mod status_reporter;
