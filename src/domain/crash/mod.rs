//! Crash: bets, requests, rounds and the multiplier curve.

pub mod bet;
pub mod exposure;
pub mod multiplier_curve;
pub mod player_bet;
pub mod rejected_request;
pub mod round;
pub mod table;
