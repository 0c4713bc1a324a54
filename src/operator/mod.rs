//! Integration with the operator's platform: its launch tokens and its seamless wallet.

mod balance_tracker;
pub mod launch_token;
mod outbox_worker;
pub mod wallet_client;
pub mod wallet_conformance;
pub mod wallet_service;
