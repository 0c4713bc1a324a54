//! The write side of all WebSockets. Each shard is one task and the only writer of its sockets.
//! A broadcast is encoded once, and a socket's pending frames are sent in one write.

mod dispatcher;
mod feed;
mod frame;
mod relay_subscriber;
mod shard;
mod sink;
mod socket_writer;

pub use self::dispatcher::{DeliveryBatch, FIRST_REMOTE_SOCKET, Fanout};
pub use self::relay_subscriber::{RelayItem, RelaySubscriber};
