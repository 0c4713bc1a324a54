//! The read side of a WebSocket. The fan-out owns the write side.

mod handshake;
mod reader;
mod sweeper;

pub use self::handshake::upgrade_connection;
pub use self::sweeper::start_sweeper;
