//! `check`: the data directory against itself.

use std::process::ExitCode;

use super::data::DataArgs;
use super::output::{Output, to_exit_code};
use crate::storage::integrity::{IntegrityReport, check_directory};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
}

pub fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let report = check_directory(&args.data.load()?.0)?;
    output.print_result(&report, || describe_report(&report))?;
    Ok(to_exit_code(report.status))
}

fn describe_report(report: &IntegrityReport) -> String {
    let IntegrityReport {
        status, accounts, entries, bets, rounds, chains, violations, notes, ..
    } = report;
    let dice_bets = report.dice_bets;
    let mut lines = vec![format!(
        "{status}: {accounts} accounts, {entries} entries, {bets} bets, {dice_bets} Dice bets, {rounds} rounds, {chains} live chains"
    )];
    lines.extend(violations.iter().map(|violation| format!("  {violation}")));
    let unlisted = report.violation_count - violations.len() as u64;
    lines.extend((unlisted > 0).then(|| format!("  and {unlisted} more")));
    lines.extend(notes.iter().cloned());
    lines.join("\n")
}
