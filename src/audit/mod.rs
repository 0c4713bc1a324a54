//! The auditor: recomputes a history from its public record.
//!
//! A source ([`file_source`], [`server_source`]) parses and verifies records in parallel, and passes
//! them in order to one [`Auditor`], which checks them against each other.
//!
//! The auditor uses the engine's data types but none of its calculations. `payout`, `curve` and
//! `entry` implement docs/proofs.md again, so that an engine bug cannot pass its own audit.

mod auditor;
mod bet_list;
mod bias_tests;
mod chain_checks;
mod client_evidence;
mod continuity;
mod cosigner;
mod curve;
pub(crate) mod distribution;
mod entry;
mod error;
pub mod file_source;
mod findings;
pub mod follow;
mod hash_chain;
pub mod html;
mod http_client;
mod json;
mod key_trust;
mod missing_bets;
mod observation_state;
pub(crate) mod page;
mod parser;
mod payout;
pub(crate) mod plot;
mod replay;
mod report;
pub(crate) mod returns;
mod round;
mod salt_checks;
pub mod server_source;
mod signed_record;
mod signed_statements;
mod summary;
pub(crate) mod text;

pub use auditor::{AuditOptions, Auditor};
pub use client_evidence::ClientEvidence;
pub use error::AuditError;
pub use observation_state::ObservationState;
pub use report::AuditReport;
