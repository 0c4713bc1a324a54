//! Prepared databases: 100,000 accounts, and past rounds that the real engine played.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::chain::compute_link;
use crate::deployment::Deployment;
use crate::environment::Environment;
use crate::in_process::{self, InProcessGame};
use crate::load::Credentials;

pub const ACCOUNT_COUNT: u64 = 100_000;
pub const MILLION: u64 = 1_000_000;
pub const BETS_PER_ROUND: u64 = 1000;

/// The account of player or bet `index`. Consecutive indexes map to distant rows, as in production.
pub fn get_account_id(index: u64) -> u64 {
    index * 7919 % ACCOUNT_COUNT + 1
}

/// `plain-store.mjs` gives its accounts the same tokens.
fn format_token(account: u64) -> String {
    format!("token-{account}")
}

/// The credentials of the prepared accounts with these player indexes.
pub fn get_credentials(env: &Environment, players: Range<usize>) -> Vec<Credentials> {
    let get_token = |index: usize| match &env.guests {
        Some(guests) => guests.tokens[index].clone(),
        None => format_token(get_account_id(index as u64)),
    };
    players.map(|index| Credentials { token: Some(get_token(index)), balance: None }).collect()
}

/// A data directory with `bet_count` past bets. It is recreated when the schema changes.
pub fn prepare_history(env: &Environment, bet_count: u64) -> Result<PathBuf> {
    let schema =
        compute_link(&in_process::read_schema(&Deployment::new(env, "[chain]\nlength = 16")?)?);
    env.get_or_prepare(&format!("history-{bet_count}-{}", &schema[..8]), |path| {
        // Every flight then ends within a second, which the engine processes in one step.
        let deployment = Deployment::new(env, "growth_per_second = 10.0")?;
        let round_count = bet_count / BETS_PER_ROUND;
        let mut game = InProcessGame::open(&deployment, Duration::from_secs(10 * round_count))?;
        game.add_guests((1..=ACCOUNT_COUNT).map(format_token).collect())?;
        game.sign_in(ACCOUNT_COUNT)?;
        for round in 0..round_count {
            for index in round * BETS_PER_ROUND..(round + 1) * BETS_PER_ROUND {
                game.place_bet(get_account_id(index), 100, 110 + index % 400)?;
            }
            if round + 1 == round_count {
                game.stop_after_this_round();
            }
            // Betting, flight and cooldown.
            [6000, 1000, 2000].into_iter().try_for_each(|phase_ms| game.advance_clock(phase_ms))?;
        }
        drop(game);
        Ok(fs::rename(deployment.data_directory(), path)?)
    })
}
