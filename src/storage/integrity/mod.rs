//! Checks a data directory against itself. It writes nothing, and works beside a running server.

mod balances;
mod bets;
mod cashier;
mod report;
mod rounds;
mod secrets;
mod seeds;
mod steps;

pub use self::report::IntegrityReport;
pub use self::steps::{check_directory, check_ledger};
