//! `move`: hands the chains from a stopped directory to its copy.

use std::process::ExitCode;

use serde_json::json;

use super::data::DataArgs;
use super::output::Output;
use crate::clock;
use crate::service::handover::run_handover_step;
use crate::service::handover::{HandoverCode, HandoverStep};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    /// First, on the copy of the stopped directory: print a code for the original
    Request,
    /// Second, on the original: stop it for good, and print a code for the copy
    Release { code: HandoverCode },
    /// Third, on the copy: adopt the chains
    Accept { code: HandoverCode },
    /// On the copy: give up, so that it serves on a new chain
    Cancel,
}

pub fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let step = match args.step {
        Step::Request => HandoverStep::Request,
        Step::Release { code } => HandoverStep::Release(code),
        Step::Accept { code } => HandoverStep::Accept(code),
        Step::Cancel => HandoverStep::Cancel,
    };
    let code = run_handover_step(&args.data.load()?.0, step, clock::unix_ms())?;
    output.print_result(&json!({ "code": code }), || {
        let code = code.map(|code| code.to_string()).unwrap_or_default();
        match args.step {
            Step::Request => format!("On the original, run\n  crash-server move release {code}"),
            Step::Release { .. } => format!("This directory will never serve again. On the copy, run\n  crash-server move accept {code}"),
            Step::Accept { .. } => "This directory now holds the chains. Run `crash-server serve`, and delete the original.".into(),
            Step::Cancel => "The move is cancelled. If this copy serves, it retires its chains and makes a new one.".into(),
        }
    })?;
    Ok(ExitCode::SUCCESS)
}
