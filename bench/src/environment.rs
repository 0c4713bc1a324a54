//! The environment of every scenario: the server binary, CPU affinity and a working directory.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::blocking::Client;
use tempfile::TempDir;

use crate::process::run_command;

#[derive(Clone, clap::Args)]
pub struct Options {
    /// The server to measure [default: a release build of this checkout]
    #[arg(long, global = true, value_name = "FILE")]
    server: Option<PathBuf>,
    /// Where prepared data is kept; its disk is the one measured [default: target/bench]
    #[arg(long = "work", global = true, value_name = "DIR")]
    working_directory: Option<PathBuf>,
    /// The cores of the server under load, as for taskset
    #[arg(long, global = true, value_name = "LIST", default_value = "0")]
    server_cores: String,
    /// The core of the load generator
    #[arg(long, global = true, value_name = "LIST", default_value = "1")]
    load_cores: String,
    /// Lengthen the phases of a round this many times, for a slow or busy machine
    #[arg(long, global = true, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=20))]
    slack: u32,
    /// Run `compare`, `cluster`, `hop` and `gateways` with a hundredth of the players, as a smoke test
    #[arg(long, global = true)]
    small: bool,
}

/// A data directory with guest accounts and no past bets.
pub struct PreparedGuests {
    pub directory: TempDir,
    pub tokens: Vec<String>,
}

pub struct Environment {
    pub server: PathBuf,
    pub http: Client,
    /// Replaces the prepared history, which only this checkout's schema version can open.
    pub guests: Option<PreparedGuests>,
    working_directory: PathBuf,
    options: Options,
    /// The cores that this process had before it was pinned, if it is.
    all_cores: Option<String>,
}

/// Resolves `path` in the repository.
pub fn get_repository_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub fn build_http_client() -> Result<Client> {
    Ok(Client::builder().no_proxy().tls_certs_only([]).build()?)
}

impl Environment {
    pub fn new(options: Options) -> Result<Self> {
        rlimit::increase_nofile_limit(u64::MAX)?;
        let server = match &options.server {
            Some(path) => path
                .canonicalize()
                .with_context(|| format!("cannot find the server binary {}", path.display()))?,
            None => build_server()?,
        };
        let working_directory = options
            .working_directory
            .clone()
            .unwrap_or_else(|| get_repository_path("target/bench"));
        fs::create_dir_all(&working_directory)?;
        // reqwest requires a TLS provider even for plain HTTP.
        #[allow(deprecated, reason = "no request here uses TLS")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Ok(Self {
            server,
            http: build_http_client()?,
            working_directory: working_directory.canonicalize()?,
            options,
            guests: None,
            all_cores: None,
        })
    }

    /// The same environment with another server binary, and without `guests`.
    pub fn with_server(&self, server: &Path) -> Result<Self> {
        let options = Options { server: Some(server.into()), ..self.options.clone() };
        Ok(Self { all_cores: self.all_cores.clone(), ..Self::new(options)? })
    }

    /// Pins this process to the load cores. Servers started afterwards are pinned to theirs.
    pub fn pin_to_cores(&mut self) -> Result<()> {
        let pid = std::process::id().to_string();
        let affinity = run_command(Command::new("taskset").args(["-cp", &pid]))?.stdout;
        self.all_cores = affinity.split_whitespace().last().map(Into::into);
        run_command(Command::new("taskset").args(["-acp", &self.options.load_cores, &pid]))
            .map(drop)
    }

    pub fn command_on_server_cores(&self, program: impl AsRef<OsStr>) -> Command {
        build_pinned_command(self.all_cores.as_ref().and(Some(&self.options.server_cores)), program)
    }

    pub fn command_on_all_cores(&self, program: impl AsRef<OsStr>) -> Command {
        build_pinned_command(self.all_cores.as_ref(), program)
    }

    pub fn scale_duration(&self, milliseconds: f64) -> Duration {
        Duration::from_secs_f64(milliseconds / 1000.0) * self.options.slack
    }

    /// `count`, or a hundredth of it with `--small`.
    pub fn scale_count(&self, count: usize) -> usize {
        if self.options.small { count.div_ceil(100) } else { count }
    }

    pub fn command_on_load_cores(&self, program: impl AsRef<OsStr>) -> Command {
        build_pinned_command(self.all_cores.as_ref().and(Some(&self.options.load_cores)), program)
    }

    pub fn create_temp_directory(&self) -> Result<TempDir> {
        Ok(tempfile::Builder::new().prefix("run-").tempdir_in(&self.working_directory)?)
    }

    /// The file or directory `name`, which `create` creates once and later runs reuse.
    pub fn get_or_prepare(
        &self,
        name: &str,
        create: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let path = self.working_directory.join(name);
        if !path.exists() {
            eprintln!("  preparing {name}");
            let temp_directory = self.create_temp_directory()?;
            create(&temp_directory.path().join(name))?;
            fs::rename(temp_directory.path().join(name), &path)?;
        }
        Ok(path)
    }
}

fn build_pinned_command(cores: Option<&String>, program: impl AsRef<OsStr>) -> Command {
    let Some(cores) = cores else { return Command::new(program) };
    let mut command = Command::new("taskset");
    command.args(["-c", cores]).arg(program);
    command
}

fn build_server() -> Result<PathBuf> {
    eprintln!("building the server");
    let args = ["build", "--release", "--locked", "--bin", "crash-server", "--message-format=json"];
    let messages =
        run_command(Command::new("cargo").args(args).current_dir(get_repository_path("")))?.stdout;
    let get_executable = |line: &str| {
        Some(serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?.into())
    };
    messages.lines().find_map(get_executable).context("cargo built no server")
}
