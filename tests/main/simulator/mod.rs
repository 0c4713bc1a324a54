//! The real engine and writer on a virtual clock, under random players and faults, checked against
//! an independent model. See docs/simulator.md.

mod cluster;
mod cosigned;
mod directory;
mod environment;
mod failovers;
mod faults;
mod memory_log;
mod mock_wallet;
mod model;
mod no_leak;
mod operator;
mod planted_bugs;
mod players;
mod random_rules;
mod replay;
mod scripted;
mod seeds;
mod server;
mod simulation;
mod size_faults;
mod timing;
mod wallet_service;
