//! From the end of a flight to `closed`, with 20,000 bets to seal and with none.

use anyhow::{Context, Result};

use super::cash_out_burst::PLAYER_COUNT;
use crate::environment::Environment;
use crate::process::to_millis;
use crate::report::{Row, Target};
use crate::round_driver::{RoundSetup, SECOND, ServerKind};

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let measure_close = |slots| -> Result<_> {
        let setup = RoundSetup {
            flight: SECOND * 3,
            ..RoundSetup::new(env, ServerKind::Product, PLAYER_COUNT)
        };
        let mut driver = setup.start_round(env)?;
        // Bets win throughout the flight, up to its last hundredth, and about half of them lose.
        driver.place_bets(slots, SECOND, |bet| Some(101 + bet as u64 % 40))?;
        let round = driver.clients.wait_for_close(driver.round)?;
        let arrivals = [round.closed[0], round.closed[PLAYER_COUNT - 1]];
        let flight_ms = round.record.context("`closed` has no record")?.flight_ms;
        let end = driver.get_flight_instant(flight_ms)?;
        Ok(arrivals.map(|arrival| to_millis(arrival - end)))
    };
    let (busy, empty) = (measure_close(2)?, measure_close(0)?);
    Ok(vec![
        Row::new("20,000 bets: to the first `closed`", busy[0], " ms")
            .with_baseline("no bets", empty[0]),
        Row::new("what the bets add to that", busy[0] - empty[0], " ms")
            .with_target(Target::AtMost(5.0)),
        Row::new("to the last of 10,000 sockets", busy[1], " ms")
            .with_baseline("no bets", empty[1]),
    ])
}
