//! Clusters on a real PostgreSQL.

mod database_faults;
mod failover;
mod helpers;
mod membership;
mod soak;
