//! The HTTP routes of the players' port.

mod account;
mod authentication;
mod protection;
mod public;
mod router;
mod routes;
mod seed_pair;
mod standby;
mod verify;

pub use self::router::{build_api, build_relay_router, build_router, build_site};
pub use self::standby::build_standby_router;
