//! `restore`: a backup, into an empty data directory.

use std::path::PathBuf;
use std::process::ExitCode;

use super::data::DataArgs;
use super::output::Output;
use crate::storage::backup::restore_backup;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    /// A file from `backup`
    file: PathBuf,
}

pub fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let report = restore_backup(&args.file, &args.data.load()?.0)?;
    output.print_result(&report, || {
        format!(
            "Restored {} accounts, {} entries and {} rounds.\n\
             When it starts, the server returns the stakes of an unfinished round, retires the old\n\
             chains in the public record, and goes on with a new chain and a new signing key.\n\
             Exclusions, time-outs, blocks, limits and token revocations made since the backup are\n\
             lifted. With real money the server starts on hold: start it, apply them and the missing\n\
             transfers again, and only then run `crash-server declare-stale`.",
            report.accounts, report.entries, report.rounds
        )
    })?;
    Ok(ExitCode::SUCCESS)
}
