//! Ten million links: making a chain, and walking one.

use std::fs;

use anyhow::{Result, ensure};

use crate::chain::{SALT, compute_link};
use crate::deployment::Deployment;
use crate::environment::Environment;
use crate::report::{Row, Target};
use crate::{baselines, process};

const LINK_COUNT: usize = 10_000_000;

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let (deployment, secret, links) =
        (Deployment::new(env, "")?, compute_link("secret"), LINK_COUNT.to_string());
    let init_output = deployment.init_chain(&secret, LINK_COUNT)?;
    let sizes = fs::read_dir(deployment.data_directory())?.map(|file| Ok(file?.metadata()?.len()));
    let bytes = sizes.sum::<Result<u64>>()?;

    let mut node = env.command_on_all_cores("node");
    let node = process::run_command(
        node.arg(baselines::get_path("chain-walk.mjs")).args([&secret, &links]),
    )?;
    let anchor = node.stdout.trim();
    ensure!(
        init_output.parse_json()?["terminatingHash"] == anchor,
        "Node computes another terminating hash"
    );

    let mut verify = env.command_on_all_cores(&env.server);
    verify.args(["verify-chain", "--scheme", "gfs", "--hash", &secret, "--game", &links]);
    let verify_output = process::run_command(verify.args(["--anchor", anchor, "--salt", SALT]))?;
    let row = |label, seconds| {
        Row::new(label, seconds, " s")
            .with_baseline("Node", node.seconds)
            .with_target(Target::SpeedupAtLeast(8.0))
    };
    Ok(vec![
        row("`init-chain --length 10000000`", init_output.seconds),
        Row::new("its data directory", bytes as f64 / 1e6, " MB").with_target(Target::AtMost(1.0)),
        row("`verify-chain` over 10,000,000 links", verify_output.seconds),
    ])
}
