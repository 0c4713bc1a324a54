//! The benchmark scenarios.

mod auditors;
mod bets;
mod cash_out_burst;
mod chain;
mod cluster;
mod commands;
mod cosigner;
mod dice;
mod fan_out;
mod gateway_latency;
mod gateways;
mod large_history;
mod player_counts;
mod reconnect;
mod records;
mod registry;
mod round_close;
mod routes;
mod settle;
mod shared_target;
mod slow_disk;
mod slow_wallet;
mod startup;

pub use registry::{COMPARISON_ACCOUNT_COUNT, COMPARISONS, Scenario, TARGETS, UNTUNED};
