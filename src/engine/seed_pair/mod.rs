//! Seed-pair games. Seeds and past request ids are in the database, so each request first goes to
//! the service, which responds to it or draws the seed's next outcome. An account has one request
//! in progress at a time, so a draw is used by that bet or not at all.

pub mod play;
pub mod queue;
