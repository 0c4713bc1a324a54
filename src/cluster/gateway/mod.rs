//! A gateway serves the players' port for an engine behind NATS. It has no database and no key.

mod feed_follower;
mod http_proxy;
mod lifecycle;
mod node;
mod response_cache;
mod sign_in_queue;
mod socket_table;
mod uplink;

pub use self::node::Gateway;
