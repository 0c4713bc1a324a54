//! `compare`: measures two server binaries alternately under the same socket load.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;

use crate::environment::Environment;
use crate::guests::prepare_guests;
use crate::report::Row;
use crate::runner::Runner;
use crate::scenarios::{COMPARISON_ACCOUNT_COUNT, COMPARISONS};

#[derive(clap::Args)]
pub struct Args {
    /// The binary to compare --server with, such as the previous release
    #[arg(value_name = "BASELINE")]
    baseline_server: PathBuf,
    /// The scenarios to run [default: all of these]
    #[arg(value_parser = PossibleValuesParser::new(COMPARISONS.iter().map(|comparison| comparison.name)))]
    names: Vec<String>,
}

pub fn run(mut env: Environment, args: &Args, run_count: u32) -> Result<()> {
    let mut runner = Runner::new(run_count);
    let mut baseline_env = env.with_server(&args.baseline_server)?;
    for env in [&mut env, &mut baseline_env] {
        eprintln!("creating accounts on {}", env.server.display());
        env.guests = Some(prepare_guests(env, env.scale_count(COMPARISON_ACCOUNT_COUNT))?);
    }
    for comparison in COMPARISONS {
        if !args.names.is_empty() && !args.names.iter().any(|name| name == comparison.name) {
            continue;
        }
        let measure = |env: &Environment| {
            eprintln!("  {}", env.server.display());
            (comparison.measure)(env).with_context(|| env.server.display().to_string())
        };
        runner.run_scenario(comparison.name, |run_number| {
            // The order alternates, so that a drift of the machine favours neither binary.
            let (rows, baseline_rows) = if run_number % 2 == 1 {
                (measure(&env)?, measure(&baseline_env)?)
            } else {
                let baseline_rows = measure(&baseline_env)?;
                (measure(&env)?, baseline_rows)
            };
            let combine =
                |(row, baseline): (Row, Row)| row.with_baseline("baseline", baseline.value);
            Ok(rows.into_iter().zip(baseline_rows).map(combine).collect())
        });
    }
    runner.print_table()
}
