//! `Engine`, which routes each input to the accounts, a game or a queue. Each file calls only those
//! before it: `state`, `snapshots`, `game_requests`, `wallet_events`, `account_tasks`,
//! `storage_events`, `entry_points`.

mod account_tasks;
mod entry_points;
mod game_requests;
mod snapshots;
mod state;
mod storage_events;
mod wallet_events;

pub use self::state::{DEFAULT_COSIGNATURE_TIMEOUT_MS, Engine, EngineOptions};
