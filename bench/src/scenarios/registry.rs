//! The list of scenarios. To add one, write a file with a `run` function and list it here.

use anyhow::Result;

use super::{
    auditors, bets, cash_out_burst, chain, cluster, commands, cosigner, dice, fan_out,
    gateway_latency, gateways, large_history, player_counts, reconnect, records, round_close,
    routes, settle, shared_target, slow_disk, slow_wallet, startup,
};
use crate::environment::Environment;
use crate::report::Row;

pub struct Scenario {
    pub name: &'static str,
    /// One run of the product and then of its baselines.
    pub run: fn(&Environment) -> Result<Vec<Row>>,
    /// Receives the rows of all runs.
    pub conclude: fn(&[Row]) -> Result<()>,
}

const fn define_scenario(
    name: &'static str,
    run: fn(&Environment) -> Result<Vec<Row>>,
) -> Scenario {
    Scenario { name, run, conclude: |_| Ok(()) }
}

/// The workloads that the server is tuned for.
pub const TARGETS: &[Scenario] = &[
    define_scenario("rush", cash_out_burst::run),
    define_scenario("bets", bets::run),
    define_scenario("dice", dice::run),
    define_scenario("settle", settle::run),
    define_scenario("fan-out", fan_out::run),
    define_scenario("chain", chain::run),
    define_scenario("records", records::run),
    define_scenario("start", startup::run),
    define_scenario("cluster", cluster::run),
];

/// A scenario that uses only sockets, so that it can measure any release of the server.
pub struct Comparison {
    pub name: &'static str,
    /// One run on the server of the environment, without a baseline.
    pub measure: fn(&Environment) -> Result<Vec<Row>>,
}

pub const COMPARISONS: &[Comparison] = &[
    Comparison { name: "rush", measure: cash_out_burst::measure_product },
    Comparison { name: "bets", measure: bets::measure_product },
    Comparison { name: "dice", measure: dice::measure_product },
    Comparison { name: "fan-out", measure: fan_out::measure_product },
];

/// The number of accounts that [`COMPARISONS`] use.
pub const COMPARISON_ACCOUNT_COUNT: usize = cash_out_burst::PLAYER_COUNT + dice::DICE_PLAYER_COUNT;

/// The workloads that it is not tuned for.
pub const UNTUNED: &[Scenario] = &[
    Scenario {
        conclude: player_counts::write_plot,
        ..define_scenario("crowds", player_counts::run)
    },
    define_scenario("slow-disk", slow_disk::run),
    define_scenario("slow-wallet", slow_wallet::run),
    define_scenario("one-target", shared_target::run),
    define_scenario("reconnect", reconnect::run),
    define_scenario("auditors", auditors::run),
    define_scenario("tenfold", large_history::run),
    define_scenario("closing", round_close::run),
    define_scenario("cosigner", cosigner::run),
    define_scenario("hop", gateway_latency::run),
    define_scenario("gateways", gateways::run),
    define_scenario("commands", commands::run),
    define_scenario("routes", routes::run),
];
