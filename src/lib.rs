//! A provably fair crash game server that also proves its bets and payouts.
//!
//! Each module uses only those before it: [`fair`], [`import`], [`domain`], [`engine`],
//! [`protocol`], [`storage`], [`service`], [`config`], [`replication`], [`runtime`], [`operator`],
//! [`api`], [`cluster`], [`cosigner`], [`server`], [`audit`], [`simulation`], [`cli`].
//! `docs/architecture.md` describes them.

pub mod api;
pub mod audit;
pub mod cli;
pub mod clock;
pub mod cluster;
pub mod config;
pub mod cosigner;
pub mod domain;
pub mod engine;
pub mod fair;
pub mod https;
pub mod import;
pub mod operator;
pub mod protocol;
pub mod replication;
pub mod runtime;
pub mod server;
pub mod service;
pub mod simulation;
pub mod storage;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
