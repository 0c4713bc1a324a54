//! The detection of accounts that know outcomes in advance.

mod server;
mod strategies;
