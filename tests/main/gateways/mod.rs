//! An engine and its gateways, as real processes on real NATS servers.

mod chaos;
mod helpers;
mod message_loss;
mod partitions;
mod permissions;
mod serving;
mod shutdown;
