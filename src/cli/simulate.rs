//! `simulate`: outcomes and returns for a test lab.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use serde::Serialize;

use super::data::{load_settings, select_currency};
use super::init_chain::parse_house_edge;
use super::output::{Output, create_progress_bar, to_exit_code};
use crate::audit::text::format_count;
use crate::domain::money::{Amount, Currency};
use crate::domain::rules::Rules;
use crate::fair::endpoint::HouseEdge;
use crate::service::generate_random_bytes;
use crate::simulation::{Generator, SimulatedBet, Simulation, SimulationReport, html};

const CRASH_TARGETS: &[f64] = &[1.01, 1.1, 1.5, 2.0, 3.0, 5.0, 10.0, 100.0, 1000.0, 10_000.0];
const DICE_TARGETS: &[f64] = &[2.0, 25.0, 50.0, 75.0, 98.0];
/// Keeps every count exact in JSON.
const MAX_ROUNDS: u64 = 1 << 53;

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Game {
    Crash,
    Dice,
}

#[derive(clap::Args)]
pub struct Args {
    /// The game to play
    #[arg(long, value_enum, default_value = "crash")]
    game: Game,
    /// How many rounds to play
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = clap::value_parser!(u64).range(1..=MAX_ROUNDS))]
    rounds: u64,
    /// The same seed gives the same outcomes [default: random, and printed]
    #[arg(long, value_name = "TEXT", value_parser = parse_seed)]
    seed: Option<String>,
    /// Crash's house edge, as a fraction [default: 0.01]
    #[arg(long, value_name = "E", value_parser = parse_house_edge, allow_negative_numbers = true)]
    house_edge: Option<HouseEdge>,
    /// Derive each Crash round's salt from a co-signer's signature. This is much slower
    #[arg(long)]
    cosigned: bool,
    /// The targets to bet on in every round, such as 1.5,2,10 [default: from the lowest to the highest]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    targets: Vec<f64>,
    /// The stake of each bet, in minor units [default: 100, or the nearest limit]
    #[arg(long, value_name = "N", value_parser = parse_stake)]
    stake: Option<Amount>,
    /// A settings file (TOML), for its caps and limits
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The currency whose limits apply [default: the only one in the settings]
    #[arg(long, value_name = "CODE")]
    currency: Option<Currency>,
    /// Write every outcome with its inputs to this file, as CSV
    #[arg(long, value_name = "FILE")]
    dump: Option<PathBuf>,
    /// Write the report to this file, as a page with plots
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

fn parse_stake(text: &str) -> anyhow::Result<Amount> {
    Amount::new(text.parse()?).context("a stake is at most 9007199254740991")
}

/// The seed is printed in a command line, so it must need no quoting.
fn parse_seed(text: &str) -> anyhow::Result<String> {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_.".contains(character);
    ensure!(
        (1..=128).contains(&text.len()) && text.chars().all(is_plain),
        "a seed is 1 to 128 ASCII letters, digits, dots, hyphens and underscores"
    );
    Ok(text.into())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Parameters {
    version: &'static str,
    game: Game,
    seed: String,
    house_edge: Option<HouseEdge>,
    cosigned: bool,
    currency: Currency,
    stake: Amount,
}

#[derive(Serialize)]
struct JsonResult<'a> {
    #[serde(flatten)]
    parameters: &'a Parameters,
    #[serde(flatten)]
    report: &'a SimulationReport,
}

pub fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let rules = load_settings(args.config.as_deref())?.rules();
    let parameters = resolve_parameters(&args, &rules)?;
    let generator = parameters.house_edge.map_or(Generator::Dice, |house_edge| Generator::Crash {
        house_edge,
        is_cosigned: args.cosigned,
    });
    let (distribution, stake) =
        (generator.get_distribution(), (parameters.stake, parameters.currency));
    let default_targets = if args.game == Game::Crash { CRASH_TARGETS } else { DICE_TARGETS };
    let mut bets = Vec::new();
    for &target in if args.targets.is_empty() { default_targets } else { &args.targets } {
        let accepted = SimulatedBet::list_for_target(distribution, &rules, stake, target)?;
        if accepted.is_empty() {
            let stake = parameters.stake;
            output.print_warning(&format!(
                "target {target} is left out: the server refuses it with stake {stake}"
            ));
        }
        bets.extend(accepted);
    }
    ensure!(!bets.is_empty(), "no target gives a payout above the stake and within max_payout");

    // Both files are created first, so that a wrong path does not cost a long run.
    let mut page_file = args.report.as_deref().map(OutputFile::create).transpose()?;
    let mut dump_file = args.dump.as_deref().map(OutputFile::create).transpose()?;
    dump_file.iter_mut().try_for_each(|file| file.write_text(generator.get_csv_header()))?;
    let (bar, has_rows) = (create_progress_bar("rounds", Some(args.rounds)), dump_file.is_some());
    let report = Simulation { distribution, round_count: args.rounds, bets }.run_rounds(
        |index, round_count| {
            let block = generator.generate_block(&parameters.seed, index, round_count, has_rows);
            bar.inc(round_count as u64);
            block
        },
        |block| dump_file.iter_mut().try_for_each(|file| file.write_text(&block.rows)),
    )?;
    drop(bar);

    let (description, command) =
        (describe_run(&parameters, args.rounds), format_command(&args, &parameters));
    if let Some(file) = &mut page_file {
        file.write_text(&html::render_page(&report, &description, &command))?;
    }
    output.print_result(&JsonResult { parameters: &parameters, report: &report }, || {
        format!("{description}\nTo repeat: {command}\n\n{}", report.format_text())
    })?;
    Ok(to_exit_code(report.status))
}

fn resolve_parameters(args: &Args, rules: &Rules) -> anyhow::Result<Parameters> {
    let is_crash = args.game == Game::Crash;
    ensure!(
        is_crash || (args.house_edge.is_none() && !args.cosigned),
        "--house-edge and --cosigned apply only to --game crash"
    );
    let currency =
        select_currency(args.currency, &Vec::from_iter(rules.currencies.keys().copied()))?;
    let limits = rules.currencies[&currency];
    let seed = match &args.seed {
        Some(seed) => seed.clone(),
        None => generate_random_bytes::<8>()?.to_string(),
    };
    Ok(Parameters {
        version: env!("CARGO_PKG_VERSION"),
        game: args.game,
        seed,
        house_edge: is_crash.then(|| args.house_edge.unwrap_or(HouseEdge::DEFAULT)),
        cosigned: args.cosigned,
        currency,
        stake: args.stake.unwrap_or(Amount::from(100).clamp(limits.min_stake, limits.max_stake)),
    })
}

fn describe_run(parameters: &Parameters, round_count: u64) -> String {
    let Parameters { house_edge, cosigned, currency, stake, .. } = parameters;
    let game = match house_edge {
        Some(edge) if *cosigned => format!("co-signed Crash with a house edge of {}", edge.get()),
        Some(edge) => format!("Crash with a house edge of {}", edge.get()),
        None => "Dice".into(),
    };
    format!(
        "{} of {game}, at a stake of {stake} minor units of {currency}",
        format_count(round_count, "round")
    )
}

fn format_command(args: &Args, parameters: &Parameters) -> String {
    let targets: Vec<_> = args.targets.iter().map(f64::to_string).collect();
    let options = [
        (args.game == Game::Dice).then(|| " --game dice".into()),
        args.house_edge.map(|edge| format!(" --house-edge {}", edge.get())),
        args.cosigned.then(|| " --cosigned".into()),
        (!targets.is_empty()).then(|| format!(" --targets {}", targets.join(","))),
        args.stake.map(|stake| format!(" --stake {stake}")),
        args.config.as_ref().map(|path| format!(" --config {path:?}")),
        args.currency.map(|currency| format!(" --currency {currency}")),
    ];
    let options: String = options.into_iter().flatten().collect();
    format!("crash-server simulate --rounds {} --seed={}{options}", args.rounds, parameters.seed)
}

/// Its errors name its path.
struct OutputFile<'a> {
    file: File,
    path: &'a Path,
}

impl<'a> OutputFile<'a> {
    fn create(path: &'a Path) -> anyhow::Result<Self> {
        let file =
            File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self { file, path })
    }

    fn write_text(&mut self, text: &str) -> std::io::Result<()> {
        self.file.write_all(text.as_bytes()).map_err(|cause| {
            std::io::Error::other(format!("cannot write {}: {cause}", self.path.display()))
        })
    }
}
