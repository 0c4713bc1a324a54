//! Durable bets a second: 20,000 are offered faster than either server accepts them.

use anyhow::Result;

use super::cash_out_burst::PLAYER_COUNT;
use crate::environment::Environment;
use crate::load::RequestResults;
use crate::report::{Row, Target};
use crate::round_driver::{RoundSetup, SECOND, ServerKind};

pub fn measure_throughput(env: &Environment, setup: RoundSetup) -> Result<RequestResults> {
    // Nothing waits for take-off, so a long betting phase costs no time.
    let mut driver = RoundSetup { betting: SECOND * 120, ..setup }.start_round(env)?;
    let results = driver.place_bets(2, SECOND / 10, |_| None)?;
    driver.clients.verify_balances()?;
    Ok(results)
}

pub fn measure_product(env: &Environment) -> Result<Vec<Row>> {
    let setup = RoundSetup::new(env, ServerKind::Product, env.scale_count(PLAYER_COUNT));
    let bets = measure_throughput(env, setup)?;
    Ok(vec![
        Row::new("durable bets", bets.get_accepted_per_second(), "/s"),
        Row::from_failures("bets", &bets, None),
    ])
}

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let (product, plain) = ServerKind::measure_both(|server_kind| {
        measure_throughput(env, RoundSetup::new(env, server_kind, PLAYER_COUNT))
    })?;
    Ok(vec![
        Row::new(
            "durable bets, after a million past ones",
            product.get_accepted_per_second(),
            "/s",
        )
        .with_baseline("plain", plain.get_accepted_per_second())
        .with_target(Target::RatioAtLeast(10.0)),
        Row::from_failures("bets", &product, Some(&plain)),
        Row::new("the generator's CPU", product.generator_load * 100.0, "%")
            .with_baseline("plain", plain.generator_load * 100.0),
        Row::new(
            "the generator's lag behind its schedule, p99",
            product.get_send_lag_ms(0.99),
            " ms",
        )
        .with_baseline("plain", plain.get_send_lag_ms(0.99)),
    ])
}
