//! `confirm-current` and `declare-stale`: the operator's statement about the data, which releases a hold.

use std::process::ExitCode;

use serde_json::json;

use super::data::DataArgs;
use super::output::Output;
use crate::domain::chain::ChainId;
use crate::service::control::ControlCommand;
use crate::service::control::send_command;
use crate::service::hold_release::DeclareDataState;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
}

pub fn run(args: Args, is_data_current: bool, output: Output) -> anyhow::Result<ExitCode> {
    let command = ControlCommand::DeclareDataState(DeclareDataState { is_data_current });
    let retired: Vec<ChainId> = send_command(&args.data.load()?.0, command)?;
    output.print_result(&json!({ "dataIsCurrent": is_data_current, "retiredChains": retired }), || {
        let next = "The hold is released. A stopped server must start within an hour, or it holds again.";
        if is_data_current {
            format!("The data is confirmed as current. {next}")
        } else {
            let ids: Vec<_> = retired.iter().map(ChainId::to_string).collect();
            let effect = if ids.is_empty() {
                "No chain is left that may have been played elsewhere.".into()
            } else {
                format!("Retiring {} and the Dice seeds; players have to sign in again.", ids.join(", "))
            };
            format!("The data is declared stale. {effect}\n{next}")
        }
    })?;
    Ok(ExitCode::SUCCESS)
}
