//! The integration tests, as one binary so that they link once.

#![expect(
    clippy::single_range_in_vec_init,
    reason = "a list has one range of crash points per round"
)]

mod admin;
mod api;
mod architecture;
mod audit;
mod chains;
mod cli;
mod cluster;
mod cosigner;
mod crash;
mod dice;
mod gateways;
mod insiders;
mod protection;
mod recovery;
mod sessions;
mod simulate;
mod simulator;
mod support;
mod upgrade;
mod verify;
mod wallet;

/// Property tests draw the same cases on every run.
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
