//! The admin port: its API and its console.

mod access;
mod cluster;
mod csv;
mod events;
mod lookups;
mod metrics;
mod outbox;
mod port;
mod protection;
mod reports;
mod routes;
mod status;
mod transfers;

pub use self::access::AdminTokens;
pub use self::port::{build_router, build_standby_router};
