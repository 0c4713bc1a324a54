//! The transport between an engine and its gateways.
//!
//! | Subject, after `crash.GAME.` | Publisher | Payload |
//! | --- | --- | --- |
//! | `feed` | The engine | Each broadcast, once |
//! | `in.GATEWAY.link.ID`, `out.GATEWAY.link.ID` | A gateway, the engine | A [`stream::Stream`] |
//! | `in.GATEWAY.http.ID`, `out.GATEWAY.http.ID` | A gateway, the engine | A request, its response |
//! | `engine` | An engine | A probe for another engine, and then its claim |
//! | `inbox.>` | An engine | The reply to that probe, and echoes to itself |

mod bus;
mod engine_claim;
mod permission_errors;
pub mod stream;
pub mod wire;

pub use self::bus::*;
pub use self::engine_claim::ClaimConflict;
