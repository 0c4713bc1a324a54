//! Crash. The scheduler decides when a phase changes, and the round what happens to each bet.

mod betting;
mod cosigning;
mod flight;
mod requests;
mod round;
pub mod scheduler;
mod signature_wait;
mod table;
