//! `mint-token`: signs a launch token, as the operator's platform would.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use serde_json::json;

use super::data::{DataArgs, TestPlayer};
use super::output::Output;
use crate::clock;
use crate::operator::launch_token::{self, Claims, LaunchTokenSigner, MAX_LIFETIME_SECONDS};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    player: TestPlayer,
    /// The name that the table shows
    #[arg(long)]
    name: Option<String>,
    /// How long the token lasts
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u64).range(1..=MAX_LIFETIME_SECONDS))]
    seconds: u64,
    /// Sign with this Ed25519 key (PEM), in place of the settings' secret
    #[arg(long, value_name = "FILE")]
    private_key: Option<PathBuf>,
}

pub fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let (_, settings) = args.data.load_without_key()?;
    let operator =
        settings.operator.as_ref().context("name a settings file with [operator] in --config")?;
    let signer = match args.private_key {
        Some(path) => {
            let pem = settings.read_file("--private-key", &std::path::absolute(&path)?)?;
            LaunchTokenSigner::with_private_key(&pem)
                .ok_or_else(|| anyhow!("{} is not an Ed25519 private key in PEM", path.display()))?
        }
        None => {
            let secret = launch_token::read_token_secret(&settings, operator)?;
            LaunchTokenSigner::with_secret(
                &secret.context("the settings have no token_secret_file; give --private-key")?,
            )?
        }
    };
    let (currency, now) = (args.player.select_currency(&settings)?, clock::unix_ms() / 1000);
    let (sub, exp) = (args.player.player, now + args.seconds);
    let token =
        signer.sign(&Claims { sub, currency, exp, iat: Some(now), nbf: None, name: args.name })?;
    output.print_result(&json!({ "token": token, "expiresAt": exp * 1000 }), || token.clone())?;
    Ok(ExitCode::SUCCESS)
}
