//! Real money: transfer mode and seamless mode.

mod conformance;
mod idle_connections;
mod outbox;
mod pending_debits;
mod seamless;
mod transfers;
