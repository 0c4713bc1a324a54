//! The cash-out burst and the bet throughput after ten million past bets, against one million.

use anyhow::Result;

use super::bets::measure_throughput;
use super::cash_out_burst::{CashOutBurst, PLAYER_COUNT};
use crate::environment::Environment;
use crate::history::MILLION;
use crate::report::Row;
use crate::round_driver::{RoundSetup, ServerKind};

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let default_setup = RoundSetup::new(env, ServerKind::Product, PLAYER_COUNT);
    let large = RoundSetup { past_bets: 10 * MILLION, ..default_setup.clone() };
    let mut rows = CashOutBurst::measure(env, &large)?
        .compare_with("a million", &CashOutBurst::measure(env, &default_setup)?);
    rows.push(
        Row::new("durable bets", measure_throughput(env, large)?.get_accepted_per_second(), "/s")
            .with_baseline(
                "a million",
                measure_throughput(env, default_setup)?.get_accepted_per_second(),
            ),
    );
    Ok(rows)
}
