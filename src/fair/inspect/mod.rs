//! The inspector (GFS/1.0 section 7): takes untrusted JSON, and returns a report or a coded error.
//!
//! It takes single-player, Crash, Flight, KOCase and Aviator records, receipts, and a seed's list.
//!
//! ```
//! use crash_server::fair::inspect::{CheckName, Code, Options, State, inspect};
//! use crash_server::fair::status::Status;
//!
//! let record = br#"{
//!     "spec": "GFS/1.0", "profile": "single-player", "game": "dice", "params": {},
//!     "serverSeed": "5c1f7d3e8a2b4c6d9e0f1a2b3c4d5e6f7a8b9c0d1e2f3a4b5c6d7e8f9a0b1c2d",
//!     "commitment": "ab37723062965715c5e6eeb54816f909a8e787bd3bfaee67a3cc0a3b90707de7",
//!     "clientSeed": "galabet", "nonce": 42, "cursor": 0, "result": 52.21
//! }"#;
//! let report = inspect(record, Options::default())?;
//! assert_eq!(report.status, Status::Mismatch);
//! assert_eq!(report.get_state(CheckName::Commitment), Some(State::Matches));
//! assert_eq!(report.difference.unwrap(), "result: recorded 52.21, calculated 56.12.");
//! assert_eq!(report.mistake.unwrap().code, "decoded-seed");
//!
//! assert_eq!(inspect(b"{", Options::default()).unwrap_err().code, Code::InvalidJson);
//! # Ok::<(), crash_server::fair::inspect::Error>(())
//! ```

mod aviator;
mod cosignature;
mod crash;
mod dispatch;
mod error;
mod fields;
mod finding;
mod inspector;
mod kocase;
mod lenient;
mod mistake;
mod non_records;
mod nonces;
mod operator_crash;
mod options;
mod payout;
mod receipt;
mod receipt_entry;
mod report;
mod seed_identity;
mod seed_list;
mod seed_pair_bet;
mod single_player;

pub use dispatch::{MAX_RECORD_BYTES, list_scheme_names};
pub use error::{Code, Error};
pub use inspector::{count_list_bets, inspect, inspect_streaming};
pub use mistake::Mistake;
pub use nonces::Nonces;
pub use options::{Defaults, Options};
pub use report::{Kind, Report, Step};
pub use seed_list::SeedList;

pub use super::check::{Check, CheckName, State};
