//! The data types of the game and the calculations on them. No clock, socket or SQL.

pub mod account;
pub mod chain;
pub mod crash;
pub mod event;
pub mod funding;
pub mod hold;
pub mod ids;
pub mod insider_evidence;
pub mod ledger;
pub mod money;
pub mod player;
pub mod policy;
pub mod protection;
pub mod record;
pub mod rejection;
pub mod rules;
pub mod seed_pair;
pub mod signed;
pub mod statistics;
