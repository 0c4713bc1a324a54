//! `audit` and `verify` on a million records, with all cores.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::baselines;
use crate::chain::{Chain, HOUSE_EDGE, SALT};
use crate::environment::Environment;
use crate::process::{self, CommandOutput, run_command_with};
use crate::report::{Row, Target};

const RECORD_COUNT: usize = 1_000_000;
/// Memory use is constant if it barely exceeds that for this many records.
const SMALL_RECORD_COUNT: usize = RECORD_COUNT / 4;

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let (large, small) =
        (prepare_records(env, RECORD_COUNT)?, prepare_records(env, SMALL_RECORD_COUNT)?);
    let audit = |file: &Path, count: usize| {
        let mut audit = env.command_on_all_cores(&env.server);
        // Records without seals or bets are `incomplete` at best.
        let output =
            run_command_with(audit.args(["audit", "--json"]).arg(file), Stdio::piped(), &[0, 3])?;
        let report = output.parse_json()?;
        ensure!(report["rounds"] == count && report["faults"] == json!([]), "audit: {report}");
        Ok(output)
    };
    let verify = |file: &Path| {
        run_command_with(
            env.command_on_all_cores(&env.server).arg("verify").arg(file),
            Stdio::null(),
            &[0],
        )
    };
    let rows = |name: &str,
                product: CommandOutput,
                small_output: CommandOutput,
                script: &str|
     -> Result<_> {
        let node = process::run_command(
            env.command_on_all_cores("node").arg(baselines::get_path(script)).arg(&large),
        )?;
        Ok([
            Row::new(format!("`{name}` of a million records"), product.seconds, " s")
                .with_baseline("Node", node.seconds)
                .with_target(Target::SpeedupAtLeast(5.0)),
            Row::new(format!("`{name}`: peak memory"), product.peak_kib / 1024.0, " MiB")
                .with_baseline("a quarter of the file", small_output.peak_kib / 1024.0)
                .with_target(Target::RatioAtMost(1.25)),
        ])
    };
    let audited = rows(
        "audit",
        audit(&large, RECORD_COUNT)?,
        audit(&small, SMALL_RECORD_COUNT)?,
        "audit.mjs",
    )?;
    let verified = rows("verify", verify(&large)?, verify(&small)?, "verify-records.mjs")?;
    Ok(audited.into_iter().chain(verified).collect())
}

/// One chain's rounds, as JSON Lines.
fn prepare_records(env: &Environment, count: usize) -> Result<PathBuf> {
    let path = env.get_or_prepare(&format!("records-{count}.jsonl"), |path| {
        let (chain, mut file) = (Chain::new(0, count), BufWriter::new(File::create(path)?));
        for index in 1..=count {
            let record = json!({
                "round": index, "chainId": chain.0[0][..16], "index": index, "status": "crashed",
                "gameHash": chain.0[index], "previousHash": chain.0[index - 1], "salt": SALT,
                "houseEdge": HOUSE_EDGE, "result": chain.get_endpoint(index) as f64 / 100.0,
            });
            file.write_all(format!("{record}\n").as_bytes())?;
        }
        Ok(file.into_inner()?.sync_all()?)
    })?;
    // Fills the page cache, so that the first measurement does not include disk reads.
    std::io::copy(&mut File::open(&path)?, &mut std::io::sink())?;
    Ok(path)
}
