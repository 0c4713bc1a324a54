//! The accounts in memory, and the only code that changes a balance.

pub mod cache;
pub mod stakes;
mod unused_debit_limiter;
