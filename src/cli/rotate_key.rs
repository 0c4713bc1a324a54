//! `rotate-key`: makes a new signing key, which the old one announces.

use std::process::ExitCode;

use serde_json::json;

use super::data::DataArgs;
use super::output::Output;
use crate::fair::signing::PublicKey;
use crate::service::control::ControlCommand;
use crate::service::control::send_command;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
}

pub fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let key: PublicKey = send_command(&args.data.load()?.0, ControlCommand::RotateKey)?;
    output.print_result(&json!({ "key": key }), || {
        format!("The new key is {key}\nThe server announces it, signed by the old key, for a round that has not opened yet.")
    })?;
    Ok(ExitCode::SUCCESS)
}
