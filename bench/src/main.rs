//! The load generator and the benchmarks of crash-server. See `bench/README.md`.

mod baselines;
mod chain;
mod compare;
mod deployment;
mod environment;
mod guests;
mod history;
mod in_process;
mod load;
mod nats;
mod play;
mod postgres;
mod process;
mod report;
mod round_driver;
mod runner;
mod scenarios;
mod simulated_gateways;
mod write_loop;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Parser, Subcommand};

use environment::Environment;
use runner::Runner;
use scenarios::{Scenario, TARGETS, UNTUNED};

#[derive(Parser)]
#[command(about)]
struct Cli {
    #[command(flatten)]
    options: environment::Options,
    /// How often to run each scenario [default: 3, or 1 for `untuned`]
    #[arg(long = "runs", global = true, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    run_count: Option<u32>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Measure every target against its baseline
    All,
    /// Measure what the server is not tuned for, and draw docs/latency.svg
    Untuned,
    /// Run single scenarios
    Only {
        #[arg(required = true, value_parser = PossibleValuesParser::new(get_all_scenarios().map(|scenario| scenario.name)))]
        names: Vec<String>,
    },
    /// Measure --server against another binary, with the scenarios that use only sockets
    Compare(compare::Args),
    /// Play real rounds, and check every balance and the record
    Play(play::Args),
    #[command(hide = true)]
    WriteLoop,
}

fn get_all_scenarios() -> impl Iterator<Item = &'static Scenario> {
    TARGETS.iter().chain(UNTUNED)
}

fn main() -> Result<()> {
    let cli = Cli::parse();
    let create_pinned_environment = || -> Result<_> {
        let mut env = Environment::new(cli.options.clone())?;
        env.pin_to_cores().map(|()| env)
    };
    let (scenarios, default_run_count): (Vec<_>, _) = match &cli.command {
        Command::Play(args) => return play::run(&Environment::new(cli.options)?, args),
        Command::WriteLoop => return write_loop::serve(),
        Command::Compare(args) => {
            return compare::run(create_pinned_environment()?, args, cli.run_count.unwrap_or(3));
        }
        Command::All => (TARGETS.iter().collect(), 3),
        Command::Untuned => (UNTUNED.iter().collect(), 1),
        Command::Only { names } => {
            let is_named = |scenario: &&Scenario| names.iter().any(|name| name == scenario.name);
            (get_all_scenarios().filter(is_named).collect(), 3)
        }
    };
    let env = create_pinned_environment()?;
    let mut runner = Runner::new(cli.run_count.unwrap_or(default_run_count));
    for scenario in scenarios {
        let rows = runner.run_scenario(scenario.name, |_| (scenario.run)(&env));
        if !rows.is_empty() {
            (scenario.conclude)(&rows)?;
        }
    }
    runner.print_table()
}
