//! `init-chain`: makes a chain, and prints its commitment.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};

use super::data::DataArgs;
use super::output::{Output, create_progress_bar};
use crate::clock;
use crate::config::Settings;
use crate::domain::chain::Chain;
use crate::domain::chain::{ChainCosigner, Commitment, SaltSource};
use crate::domain::policy::Mode;
use crate::fair::beacon;
use crate::fair::chain::MAX_LENGTH;
use crate::fair::endpoint::{self, HouseEdge};
use crate::fair::hash::Hash;
use crate::runtime::cosigner_client::CosignerClient;
use crate::service::chains::{ComputedChain, CreateChain};
use crate::service::chains::{create_server_salt, select_beacon_round};
use crate::service::control::ControlCommand;
use crate::service::control::send_command;
use crate::service::generate_random_bytes;

/// A higher edge is more often a percentage typed as a fraction than a choice.
const MAX_USUAL_EDGE: f64 = 0.1;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    /// How many rounds the chain gives, up to 10000000 [default: 100000, about a month]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_LENGTH)))]
    length: Option<u32>,
    /// The share that the house keeps, as a fraction: 0.01 is 1%
    #[arg(long, value_name = "E", default_value = "0.01", value_parser = parse_house_edge, allow_negative_numbers = true)]
    house_edge: HouseEdge,
    /// Read the secret (64 lowercase hex characters) from a file, in place of a random one
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
    #[command(flatten)]
    salt: SaltArgs,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct SaltArgs {
    /// Use this salt. The chain is labelled operator-chosen
    #[arg(long, value_name = "TEXT", value_parser = parse_salt)]
    salt: Option<String>,
    /// Take the salt from a future drand round (the default for real money)
    #[arg(long)]
    beacon: bool,
    /// The same, this many seconds from now [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    beacon_delay: Option<u32>,
    /// The same, from this round of quicknet
    #[arg(long, value_name = "ROUND", value_parser = clap::value_parser!(u64).range(1..1 << 40))]
    beacon_round: Option<u64>,
    /// Announce another future source, such as "hash of Bitcoin block 950000"; see set-salt
    #[arg(long, value_name = "TEXT", value_parser = parse_salt)]
    salt_source: Option<String>,
}

pub fn parse_house_edge(text: &str) -> anyhow::Result<HouseEdge> {
    Ok(text.parse::<f64>().unwrap_or(f64::NAN).try_into()?)
}

/// A salt is hashed as it is and never changes, so what cannot be seen is refused and not trimmed.
pub fn parse_salt(text: &str) -> anyhow::Result<String> {
    ensure!(
        endpoint::is_valid_salt(text),
        "it must be 1 to {} characters",
        endpoint::MAX_SALT_UNITS
    );
    let is_invisible = |c: &char| c.is_control() || matches!(c, '\u{200b}' | '\u{feff}');
    if let Some(found) = text.chars().find(is_invisible) {
        bail!("it holds the control character U+{:04X}; remove it", u32::from(found));
    }
    ensure!(text.trim() == text, "it begins or ends with white space; remove it");
    Ok(text.to_owned())
}

impl SaltArgs {
    fn select_source(&self, settings: &Settings, now: u64) -> anyhow::Result<SaltSource> {
        Ok(match self {
            Self { salt: Some(salt), .. } => {
                SaltSource::OperatorChosen { salt: salt.clone(), drawn_by_server: false }
            }
            Self { salt_source: Some(text), .. } => {
                SaltSource::External { description: text.clone() }
            }
            &Self { beacon_round: Some(round), .. } => {
                let first = beacon::get_first_round_from(now + 1);
                ensure!(
                    round >= first,
                    "drand round {round} is in the past, so its value is known; the next is {first}"
                );
                SaltSource::Drand { round }
            }
            &Self { beacon_delay: Some(seconds), .. } => {
                select_beacon_round(now, u64::from(seconds) * 1000)
            }
            _ if self.beacon || settings.mode() == Mode::Real => {
                select_beacon_round(now, settings.beacon.delay_ms())
            }
            _ => create_server_salt()?,
        })
    }
}

fn read_secret(path: &Path) -> anyhow::Result<Hash> {
    let mut text = String::new();
    let file = std::fs::File::open(path)?.take(4096);
    encoding_rs_io::DecodeReaderBytes::new(file).read_to_string(&mut text)?;
    text.trim().parse().context("the secret is not valid")
}

/// `None` without `[cosigner]`.
#[tokio::main(flavor = "current_thread")]
async fn fetch_cosigner(settings: &Settings) -> anyhow::Result<Option<ChainCosigner>> {
    let Some(section) = &settings.cosigner else { return Ok(None) };
    let identity = CosignerClient::new(settings, section)?.fetch_identity().await;
    identity.map(Some).with_context(|| format!("cannot get the key of {}", section.get_url()))
}

pub fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let (directory, settings) = args.data.load()?;
    args.salt.select_source(&settings, clock::unix_ms())?;
    let cosigner = fetch_cosigner(&settings)?;
    let secret = match &args.secret_file {
        Some(path) => read_secret(path).with_context(|| path.display().to_string())?,
        None => generate_random_bytes()?,
    };
    let length = args.length.unwrap_or(settings.chain.length);
    let bar = create_progress_bar("links", Some(length.into()));
    let computed = ComputedChain::compute(secret, length, |done| bar.set_position(done.into()));
    drop(bar);

    let mode = settings.mode();
    if args.secret_file.is_some() {
        computed.reject_overlap(&directory)?;
    }
    // Chosen again, because the beacon must still be in the future now that the chain exists.
    let now = clock::unix_ms();
    let salt_source = args.salt.select_source(&settings, now)?;
    let command = CreateChain {
        chain: computed,
        house_edge: args.house_edge,
        salt_source,
        committed_at: now,
        mode,
        cosigner,
    };
    let mut earlier_chains: Vec<Chain> =
        send_command(&directory, ControlCommand::CreateChain(command))?;
    let chain = earlier_chains.pop().context("the new chain is not in the queue")?;
    output.print_result(&chain, || {
        format!(
            "{}\n{}",
            describe_chain(&chain, now),
            describe_next_step(&earlier_chains, mode == Mode::Real)
        )
    })?;
    if args.house_edge.get() > MAX_USUAL_EDGE {
        output.print_warning(&format!(
            "the house keeps {} of all stakes on this chain. If that is a mistake, run \
             `crash-server retire-chain --chain {}` before it plays",
            format_percentage(args.house_edge.get()),
            chain.commitment.chain_id
        ));
    }
    Ok(ExitCode::SUCCESS)
}

fn format_percentage(share: f64) -> String {
    format!("{}%", (share * 1e8).round() / 1e6)
}

fn describe_next_step(earlier_chains: &[Chain], is_real_money: bool) -> String {
    let mut commitments = earlier_chains.iter().map(|chain| &*chain.commitment);
    match commitments.find(|old| is_real_money && old.salt_source.is_drawn_by_server()) {
        Some(Commitment { chain_id, .. }) => format!(
            "It is queued behind a chain for play money, at which the game would pause. Run\n\
             `crash-server retire-chain --chain {chain_id}`."
        ),
        None if earlier_chains.is_empty() => {
            "Next: run `crash-server serve` with the same --data and --config.".into()
        }
        None => {
            format!("It is queued behind {} more, and takes over by itself.", earlier_chains.len())
        }
    }
}

fn describe_chain(chain: &Chain, now: u64) -> String {
    let Commitment { chain_id, terminating_hash, length, house_edge, salt_source, .. } =
        &*chain.commitment;
    let (salt, advice) = match salt_source {
        SaltSource::OperatorChosen { salt, .. } => {
            (format!("{salt} (operator-chosen)"), "Publish the terminating hash before the chain's first round.".into())
        }
        &SaltSource::Drand { round } => (
            format!("drand quicknet round {round}, due in {} s", beacon::get_publication_time(round).saturating_sub(now) / 1000),
            "Publish this commitment NOW, somewhere you cannot backdate: it counts only if others\n\
             see it before the beacon. The server fetches the beacon when it is due."
                .into(),
        ),
        SaltSource::External { description } => (
            description.clone(),
            format!(
                "Publish this commitment NOW, before that value is known. Once it is, run\n\
                 `crash-server set-salt --chain {chain_id} --value VALUE`."
            ),
        ),
    };
    let cosigner = chain.commitment.cosigner.as_ref().map(|ChainCosigner { public_key, url }| {
        format!("\n  Co-signer         {url}\n  Co-signer's key   {public_key}")
    });
    format!(
        "Created chain {chain_id}.\n\n  Terminating hash  {terminating_hash}\n  Length            {length}\n  \
         House edge        {} (a return of {} to players)\n  Salt              {salt}\n  Signing key       {}{}\n\n{advice}",
        house_edge.get(),
        format_percentage(1.0 - house_edge.get()),
        chain.seal.signer,
        cosigner.unwrap_or_default(),
    )
}
