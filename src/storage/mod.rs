//! SQL only: migrations, the one function that applies a mutation, queries, and the integrity check.
//!
//! `ledger.sqlite` has the money and the public record. `secrets.sqlite` has what predicts an
//! outcome, so that a backup predicts nothing and a rolled-back ledger can be detected.

mod apply;
pub mod backup;
pub mod bet_proofs;
mod columns;
pub mod command_spool;
pub mod commit_log;
pub mod cosigner_store;
pub mod data_directory;
pub mod database;
pub mod encryption;
mod error;
pub mod integrity;
pub mod log_position;
pub mod marker_file;
mod member_database;
pub mod mutation;
pub mod read_barrier;
mod schema;
mod secret_cipher;
pub mod secret_store;
pub mod snapshot;
mod sql;
pub mod tables;
pub mod write_buffer;

pub use self::error::{Result, StorageError};
pub use self::sql::{Ledger, take_snapshot};
