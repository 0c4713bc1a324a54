//! The state machine that owns all balances. Inputs and the time go in, effects and the next
//! timeout come out. It has no clock, socket or SQL, and never waits.

mod accounts;
mod clock_monitor;
mod crash;
mod dispatcher;
pub mod effect;
pub mod input;
mod pending_debits;
mod seed_pair;
mod transfer_queue;

pub use self::dispatcher::{DEFAULT_COSIGNATURE_TIMEOUT_MS, Engine, EngineOptions};
