//! The threads and tasks that run the engine and the service, and the handles that reach them.

pub mod beacon_fetcher;
pub mod command_listener;
pub mod cosignature_fetcher;
pub mod cosigner_client;
pub mod cost_limiter;
mod engine_thread;
pub mod inbox;
pub mod insider_monitor;
pub mod leak_monitor;
pub mod message_sink;
pub mod monitor;
mod past_requests;
pub mod pipeline;
mod queues;
pub mod read_pool;
pub mod worker_pool;
mod writer_thread;
