//! `set-salt`: gives a chain the salt that its commitment announced.

use std::process::ExitCode;

use anyhow::{Context, bail};

use super::data::DataArgs;
use super::init_chain::parse_salt;
use super::output::Output;
use crate::domain::chain::Chain;
use crate::domain::chain::{ChainId, SaltSource};
use crate::fair::beacon::{self, BeaconSignature};
use crate::service::chains::SetSalt;
use crate::service::control::ControlCommand;
use crate::service::control::send_command;
use crate::storage::tables::chains;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("salt").required(true))]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    /// The chain's id [default: the only chain that has no salt]
    #[arg(long, value_name = "ID")]
    chain: Option<ChainId>,
    /// The signature of the committed drand round, in hex. It is verified offline
    #[arg(long, value_name = "HEX", group = "salt")]
    signature: Option<BeaconSignature>,
    /// The value of the source announced with --salt-source, exactly as it is published
    #[arg(long, value_name = "TEXT", group = "salt", value_parser = parse_salt)]
    value: Option<String>,
}

pub fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let (directory, _) = args.data.load()?;
    let mut waiting = chains::list_unfinished_chains(&directory.read_ledger()?)?;
    waiting.retain(|chain| {
        chain.salt.is_none() && args.chain.is_none_or(|id| id == chain.commitment.chain_id)
    });
    let commitment = match &waiting[..] {
        [chain] => &chain.commitment,
        [] => bail!("no such chain waits for a salt, and a salt never changes once it is set"),
        _ => bail!("{} chains wait for a salt; name one with --chain", waiting.len()),
    };
    let id = commitment.chain_id;
    let salt = match &commitment.salt_source {
        &SaltSource::Drand { round } => {
            let signature = args.signature.with_context(|| {
                format!("chain {id} needs the --signature of drand round {round}")
            })?;
            let randomness = beacon::verify_randomness(round, &signature);
            randomness
                .with_context(|| format!("that is not quicknet's signature for round {round}"))?
                .to_string()
        }
        _ => args.value.with_context(|| {
            format!("chain {id} needs the --value of the source that it announced")
        })?,
    };
    let command = SetSalt { chain: id, salt: salt.clone(), signature: args.signature };
    let chain: Chain = send_command(&directory, ControlCommand::SetSalt(command))?;
    output.print_result(&chain, || format!("Chain {id} now has the salt {salt}"))?;
    Ok(ExitCode::SUCCESS)
}
