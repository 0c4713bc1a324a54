//! Helpers shared by all integration tests.

pub mod admin;
pub mod bot;
pub mod chain;
pub mod client;
pub mod clock;
pub mod cluster;
pub mod command;
pub mod cosigner;
pub mod dice;
pub mod encryption;
pub mod environment;
pub mod fault_proxy;
pub mod history;
pub mod history_server;
pub mod hold;
pub mod nats;
pub mod platform;
pub mod postgres;
pub mod rollback;
pub mod seamless;
pub mod server;
pub mod settings;
pub mod vectors;
pub mod wait;
pub mod wallet;
