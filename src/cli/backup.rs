//! `backup`: one moment's ledger, in a new file.

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use super::data::DataArgs;
use super::output::Output;
use crate::storage::backup::write_backup;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    /// The file to create
    file: PathBuf,
}

pub fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    write_backup(&args.data.load_without_key()?.0, &args.file)?;
    let (file, bytes) = (args.file.display().to_string(), args.file.metadata()?.len());
    output.print_result(&json!({ "file": file, "bytes": bytes }), || {
        format!(
            "Wrote {file} ({bytes} bytes). It holds balances and history, and no chain's secret."
        )
    })?;
    Ok(ExitCode::SUCCESS)
}
