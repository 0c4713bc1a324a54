//! `verify-chain`: checks an operator's chain and its published results, from one hash.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::builder::PossibleValuesParser;
use serde::Serialize;

use super::input;
use super::output::{self, Output};
use crate::fair::endpoint::{self, HouseEdge, MAX_SALT_UNITS};
use crate::fair::hash::Hash;
use crate::fair::operators::{
    GameResult, Report, RowCounts, RowMismatch, SCHEMES, Scheme, SortOrder, Verifier,
};
use crate::import::ColumnMap;
use crate::import::results::{self, Summary, UnreadableRow};

const COSIGNED_NOTE: &str = "Most rows do not fit. If the chain is co-signed, --salt does not give its \
    results: each row then needs its `cosignature`, as in the output of `export`.";

#[derive(clap::Args)]
pub struct Args {
    /// The operator's rules; `gfs` is any GFS/1.0 chain
    #[arg(long, value_name = "NAME", value_parser = list_scheme_names())]
    scheme: String,
    /// One game's published hash
    #[arg(long)]
    hash: Hash,
    /// That game's number [default: found by walking to the terminating hash, or in the file]
    #[arg(long, value_name = "N")]
    game: Option<u64>,
    /// Published results as CSV, text, JSON or JSON Lines; `-` is standard input
    file: Option<PathBuf>,
    /// The columns of `game`, `hash` and `result`, by number or header, such as game=3,result=4
    #[arg(long, value_name = "FIELD=COLUMN,...", requires = "file")]
    columns: Option<ColumnMap>,
    /// The rows are consecutive games, newest first, from --game
    #[arg(long, requires = "file")]
    newest_first: bool,
    /// The rows are consecutive games, oldest first, up to --game
    #[arg(long, requires = "file", conflicts_with = "newest_first")]
    oldest_first: bool,
    /// How many results to list, from that game back [default: 10, or 0 with a file]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    list: Option<u32>,
    /// The terminating hash that the operator committed to [default: the scheme's]
    #[arg(long, value_name = "HASH")]
    anchor: Option<Hash>,
    /// The chain's salt, which `gfs` requires [default: the scheme's]
    #[arg(long, value_name = "TEXT")]
    salt: Option<String>,
    /// For `gfs`: the chain's edge [default: 0.01]
    #[arg(long, value_name = "E")]
    house_edge: Option<f64>,
}

fn list_scheme_names() -> PossibleValuesParser {
    SCHEMES.iter().map(|scheme| scheme.name).chain([Scheme::GFS]).into()
}

#[derive(Serialize)]
struct FullReport {
    #[serde(flatten)]
    chain: Report,
    #[serde(flatten)]
    file: Option<Summary>,
}

pub fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let scheme = &build_scheme(&args)?;
    let file = args.file.as_deref().map(input::open).transpose()?;
    let result_count = args.list.unwrap_or(if file.is_some() { 0 } else { 10 });
    let order = args.newest_first.then_some(SortOrder::NewestFirst);
    let order = order.or(args.oldest_first.then_some(SortOrder::OldestFirst));
    let options = results::Options { columns: args.columns.unwrap_or_default(), order };

    let link_count = args.game.map(|game| game.saturating_sub(scheme.game_zero));
    let progress = output::create_progress_bar("links", link_count);
    let on_progress = |link_count| progress.inc(link_count);
    let mut verifier = Verifier::new(scheme, args.hash, args.game, &on_progress)?;
    let file = file.map(|file| results::read(file, &options, &mut verifier));
    let file = file.transpose().map_err(input::convert_error)?;
    let mut report = FullReport { chain: verifier.finish(result_count as usize)?, file };
    progress.finish_and_clear();
    if let (Some(file), Some(counts)) = (&mut report.file, &report.chain.published)
        && scheme.name == Scheme::GFS
        && counts.mismatched > counts.matched
    {
        file.notes.push(COSIGNED_NOTE);
    }
    output.print_result(&report, || format_report(&report))?;
    Ok(output::to_exit_code(report.chain.status))
}

fn build_scheme(args: &Args) -> anyhow::Result<Scheme> {
    let salt = args.salt.clone();
    ensure!(
        salt.as_deref().is_none_or(endpoint::is_valid_salt),
        "--salt must be 1 to {MAX_SALT_UNITS} characters long"
    );
    let Some(scheme) = Scheme::from_name(&args.scheme) else {
        let edge = args.house_edge.map_or(Ok(HouseEdge::DEFAULT), HouseEdge::try_from)?;
        return Ok(Scheme::gfs(args.anchor, salt.context("--scheme gfs needs a --salt")?, edge));
    };
    ensure!(
        args.house_edge.is_none(),
        "--house-edge applies only to --scheme gfs; the formula of {} has its own edge",
        scheme.name
    );
    let mut scheme = salt.into_iter().fold(scheme.clone(), Scheme::with_salt);
    scheme.terminating_hash = args.anchor.or(scheme.terminating_hash);
    Ok(scheme)
}

fn format_report(FullReport { chain, file }: &FullReport) -> String {
    let game = chain.game.map_or("unknown".into(), |game| game.to_string());
    let mut lines = vec![format!("{} ({}, game {game})", chain.status, chain.scheme)];
    let mut details: Vec<_> = chain.checks.iter().map(ToString::to_string).collect();
    details.extend(file.iter().map(|file| file.columns.to_string()));
    details.extend(chain.published.iter().flat_map(format_counts));
    if let Some(Summary { unreadable, skipped, notes, .. }) = file {
        let unreadable = unreadable.iter();
        details.extend(
            unreadable.map(|UnreadableRow { position, reason }| format!("{position}: {reason}")),
        );
        details.extend(
            skipped
                .iter()
                .map(|position| format!("{position}: skipped as a title, comment or total")),
        );
        details.extend(notes.iter().map(|note| format!("Note: {note}")));
    }
    lines.extend(details.iter().map(|detail| format!("  {detail}")));
    lines.extend(chain.results.iter().map(|GameResult { game, hash, result }| match result {
        Some(result) => format!("{game} {hash} {result}x"),
        None => format!("{game} {hash} cannot be calculated"),
    }));
    lines.join("\n")
}

fn format_counts(counts: &RowCounts) -> Vec<String> {
    let RowCounts { rows, matched, mismatched, unchecked, .. } = counts;
    let mut lines = vec![format!(
        "{rows} rows: {matched} match, {mismatched} mismatch, {unchecked} not checked"
    )];
    let reasons = counts.unchecked_reasons.iter();
    lines.extend(reasons.map(|(reason, count)| format!("{count} not checked: {reason}")));
    lines.extend(counts.mismatches.iter().map(|RowMismatch { game, reason }| match game {
        Some(game) => format!("game {game}: {reason}"),
        None => reason.clone(),
    }));
    lines
}
