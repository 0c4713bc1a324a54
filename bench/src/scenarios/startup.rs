//! From starting the process to a client seeing bets open, with ten million past bets and none.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::chain::compute_link;
use crate::deployment::Deployment;
use crate::environment::Environment;
use crate::history::MILLION;
use crate::load::{ClientPool, Credentials, percentile};
use crate::process::to_millis;
use crate::report::{Row, Target};
use crate::round_driver::{RoundSetup, ServerKind};

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let setup =
        RoundSetup { past_bets: 10 * MILLION, ..RoundSetup::new(env, ServerKind::Product, 0) };
    let (full, empty) = (setup.create_deployment(env)?, create_empty_deployment(env)?);
    let measure_restart = |deployment| -> Result<f64> {
        Ok(percentile(
            (0..5).map(|_| measure_startup_ms(deployment)).collect::<Result<Vec<_>>>()?,
            0.5,
        ))
    };
    let row = |label, full, empty| {
        Row::new(label, full, " ms")
            .with_baseline("empty", empty)
            .with_target(Target::RatioAtMost(2.0))
    };
    Ok(vec![
        row(
            "start to first round, 10 million past bets",
            measure_startup_ms(&full)?,
            measure_startup_ms(&empty)?,
        ),
        row(
            "the same, after a kill while bets are open",
            measure_restart(&full)?,
            measure_restart(&empty)?,
        ),
    ])
}

fn measure_startup_ms(deployment: &Deployment) -> Result<f64> {
    let started_at = Instant::now();
    let server = deployment.start_server()?;
    ClientPool::connect(server.address, "/ws", [Credentials::default()])?
        .wait_for_open_round(Duration::ZERO)?;
    Ok(to_millis(started_at.elapsed()))
}

/// A copy as well, so that both first starts have a chain to retire.
fn create_empty_deployment(env: &Environment) -> Result<Deployment<'_>> {
    let (original, copy) = (Deployment::new(env, "")?, Deployment::new(env, "")?);
    original.init_chain(&compute_link("original"), 16)?;
    copy.copy_from(&original.data_directory())?;
    copy.init_chain(&compute_link("copy"), 16)?;
    Ok(copy)
}
