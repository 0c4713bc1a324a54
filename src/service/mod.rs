//! The rules that need the database. They run on the writer's thread, query the open transaction,
//! and change it only by applying mutations.

mod accounts;
mod active_round;
pub mod chains;
pub mod command;
mod context;
pub mod control;
pub mod cosigning;
mod effects;
mod error;
pub mod handover;
mod hold;
pub mod hold_release;
pub mod insider_detection;
pub mod leak_detection;
mod notices;
pub mod options;
pub mod output;
pub mod pause;
pub mod protection;
pub mod queries;
mod quota;
mod receipts;
mod recovery;
mod responses;
mod retirement;
mod rollback_detection;
mod round_lifecycle;
mod seed_epoch;
mod seed_requests;
pub mod sessions;
pub mod startup;
mod statistics;
mod transfers;
pub mod wallet_calls;
pub mod writer;

pub use self::error::{Result, ServiceError, generate_random_bytes};
