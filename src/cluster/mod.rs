//! Serving players from several processes: gateways, the engine's relay, and NATS between them.

pub mod gateway;
pub mod nats;
pub mod relay;
