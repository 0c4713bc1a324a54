//! Signed statements that a client received, checked against the public record.
//!
//! An operator who rewrites a round can sign the new record, but cannot revoke these statements.

mod dice_receipt;
mod rejection_receipt;
mod statement;
mod store;

pub use statement::{Evidence, RoundStatement};
pub use store::ClientEvidence;
