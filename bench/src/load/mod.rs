//! The load generator. It knows only the documented JSON, and runs on one thread.

mod balance_model;
mod client_pool;
mod message;
mod message_validator;
mod requests;
mod socket;

pub use client_pool::{ClientPool, Credentials};
pub use requests::{Action, Request, RequestResults, percentile, schedule_requests};
pub use socket::Socket;
