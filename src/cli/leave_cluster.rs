//! `leave-cluster`: turns a stopped member's directory into a single node.

use std::process::ExitCode;

use anyhow::Context;
use serde_json::json;

use super::data::DataArgs;
use super::output::Output;
use crate::replication::leave::leave_cluster;
use crate::replication::member::Member;
use crate::storage::database::Database;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    /// Leave without PostgreSQL. The data may be stale, so its chains are retired
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let (directory, settings) = args.data.load()?;
    if args.force {
        Database::abandon_cluster(&directory)?;
    } else {
        let cluster =
            settings.cluster.as_ref().context("give the cluster's settings with --config")?;
        leave_cluster(&Member::new(String::new(), &directory, &settings, cluster)?)?;
    }
    output.print_result(&json!({ "keepsChains": !args.force }), || {
        let effect = if args.force {
            "It counts as a copy: the next start retires its chains"
        } else {
            "It has all of the cluster's data, and the cluster is closed"
        };
        format!(
            "{} is a single node. {effect}.\nServe it without [cluster].",
            directory.path().display()
        )
    })?;
    Ok(ExitCode::SUCCESS)
}
