//! The messages and bodies on the wire. They convert from domain types and are never stored.

pub mod admin;
pub mod cosigner;
pub mod error;
pub mod message;
mod parse;
pub mod player;
pub mod protection;
pub mod record;
pub mod seed_pair;
pub mod wallet;
