//! 10,000 connected players have their bets on one target.

use anyhow::{Context, Result, ensure};

use super::cash_out_burst::PLAYER_COUNT;
use crate::environment::Environment;
use crate::process::to_millis;
use crate::report::Row;
use crate::round_driver::{RoundDriver, RoundSetup, SECOND, ServerKind};

/// In hundredths, and the first millisecond at which the default curve shows it.
pub const TARGET: u64 = 105;
pub const TARGET_MS: u64 = 814;

/// Bets, completes the round, and returns the time from the target to the last response.
pub fn measure_payout_ms(driver: &mut RoundDriver) -> Result<f64> {
    let bets = driver.place_bets(1, SECOND / 2, |_| Some(TARGET))?;
    let wins = &driver.clients.wait_for_close(driver.round)?.automatic;
    ensure!(
        wins.len() == bets.count_requests(),
        "{} of {} bets won",
        wins.len(),
        bets.count_requests()
    );
    let (last, due_ms) = *wins.last().context("no bet won")?;
    Ok(to_millis(last - driver.get_flight_instant(due_ms)?))
}

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let (product, plain) = ServerKind::measure_both(|server_kind| {
        let setup =
            RoundSetup { flight: SECOND * 2, ..RoundSetup::new(env, server_kind, PLAYER_COUNT) };
        measure_payout_ms(&mut setup.start_round(env)?)
    })?;
    let label = "10,000 players: from the target to the last response";
    Ok(vec![Row::new(label, product, " ms").with_baseline("plain", plain)])
}
