//! `retire-chain`: withdraws a chain whose secret may have leaked.

use std::process::ExitCode;

use serde_json::json;

use super::data::DataArgs;
use super::output::Output;
use crate::domain::chain::ChainId;
use crate::service::control::ControlCommand;
use crate::service::control::{WithdrawChains, send_command};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    /// The chain's id [default: the only chain that has rounds left]
    #[arg(long, value_name = "ID")]
    chain: Option<ChainId>,
    /// The chain in play and all that are queued, and Dice's live seeds, as when the secret file has leaked
    #[arg(long, conflicts_with = "chain")]
    all: bool,
}

pub fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let command =
        ControlCommand::WithdrawChains(WithdrawChains { chain: args.chain, all: args.all });
    let ids: Vec<ChainId> = send_command(&args.data.load()?.0, command)?;
    let list = ids.iter().map(ChainId::to_string).collect::<Vec<_>>().join(", ");
    output.print_result(&json!({ "withdrawn": ids }), || {
        format!(
            "Withdrew {list}: no further flight takes off on it.\n\
             A flight in the air ends as usual, and a round that is taking bets returns them. The server\n\
             (if none is running, at its next start) then publishes the retirement with the secret, and\n\
             goes on with the next chain, making one if needed.\n\
             If the secret file has leaked, also run `crash-server rotate-key`."
        )
    })?;
    Ok(ExitCode::SUCCESS)
}
