//! Games whose outcome comes from a server seed, a client seed and a nonce.

pub mod bet;
pub mod games;
pub mod rules;
pub mod seed;
pub mod selection;
