//! Queries on the ledger, one file per group of tables. Only `apply` writes.

pub mod accounts;
pub mod bets;
pub mod chains;
pub mod cosigning;
pub mod entries;
pub mod events;
pub mod insiders;
pub mod notices;
pub mod protection;
pub mod receipts;
pub mod rounds;
pub mod seed_bets;
pub mod seeds;
pub mod state;
pub mod statistics;
pub mod tokens;
pub mod wallet_calls;
