//! The programs in `bench/baselines`, installed and built when they are first needed.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::environment::{Environment, get_repository_path};
use crate::history::ACCOUNT_COUNT;
use crate::process::run_command;

pub fn get_path(name: &str) -> PathBuf {
    get_repository_path("bench/baselines").join(name)
}

/// Like [`get_path`], after installing the npm packages.
pub fn get_installed_path(name: &str) -> Result<PathBuf> {
    // npm writes this last.
    if !get_path("node_modules/.package-lock.json").exists() {
        eprintln!("  installing the baselines");
        run_command(Command::new("npm").arg("ci").current_dir(get_path("")))?;
    }
    Ok(get_path(name))
}

/// A directory with the plain server's database, with as many accounts as the product's.
pub fn prepare_plain_history(env: &Environment, bet_count: u64) -> Result<PathBuf> {
    env.get_or_prepare(&format!("plain-{bet_count}"), |path| {
        std::fs::create_dir(path)?;
        let mut node = env.command_on_all_cores("node");
        node.arg(get_installed_path("plain-history.mjs")?).arg(path);
        run_command(node.args([ACCOUNT_COUNT, bet_count].map(|count| count.to_string()))).map(drop)
    })
}

/// A library for `LD_PRELOAD` that adds 5 ms to each sync.
pub fn build_slow_disk_library(env: &Environment) -> Result<PathBuf> {
    env.get_or_prepare("slow-disk.so", |path| {
        let mut cc = Command::new("cc");
        run_command(
            cc.args(["-shared", "-fPIC", "-O2", "-o"]).arg(path).arg(get_path("slow-disk.c")),
        )
        .map(drop)
    })
}
