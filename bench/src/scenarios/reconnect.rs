//! In flight, 10,000 players with open bets lose their connections and all reconnect at once.

use anyhow::Result;

use super::cash_out_burst::PLAYER_COUNT;
use crate::environment::Environment;
use crate::load::percentile;
use crate::process::to_millis;
use crate::report::Row;
use crate::round_driver::{RoundSetup, SECOND, ServerKind};

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let (product, plain) = ServerKind::measure_both(|server_kind| {
        let setup =
            RoundSetup { flight: SECOND * 60, ..RoundSetup::new(env, server_kind, PLAYER_COUNT) };
        let mut driver = setup.start_round(env)?;
        // A bet with a target stays open while its player is disconnected.
        driver.place_bets(1, SECOND, |_| Some(setup.get_endpoint()))?;
        driver.clients.wait_for_start(driver.round)?;
        let started_at = driver.clients.reconnect(driver.server.address)?;
        let latencies =
            driver.clients.validator.ready.iter().map(|&welcomed| to_millis(welcomed - started_at));
        let latencies = [0.5, 1.0].map(|fraction| percentile(latencies.clone(), fraction));
        let is_in_flight = driver.clients.get_round(driver.round).record.is_none();
        anyhow::ensure!(is_in_flight, "the flight was interrupted");
        Ok(latencies)
    })?;
    Ok(vec![
        Row::new("10,000 at once: until half are signed in", product[0], " ms")
            .with_baseline("plain", plain[0]),
        Row::new("until all are", product[1], " ms").with_baseline("plain", plain[1]),
    ])
}
