//! A data directory and a settings file, for one run of the product.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::chain::SALT;
use crate::environment::Environment;
use crate::process::{CommandOutput, Server, run_command};

/// All load comes from one machine. All other settings are the defaults.
const NO_LIMITS_PER_ADDRESS: &str =
    "[guests]\nper_ip_per_hour = 0\n[server]\nmax_connections_per_ip = 0\n[beacon]\nrelays = []\n";

pub struct Deployment<'a> {
    pub env: &'a Environment,
    directory: TempDir,
}

impl<'a> Deployment<'a> {
    /// `settings` is TOML that starts inside `[round]`.
    pub fn new(env: &'a Environment, settings: &str) -> Result<Self> {
        let deployment = Self { env, directory: env.create_temp_directory()? };
        fs::write(
            deployment.settings_path(),
            format!("{NO_LIMITS_PER_ADDRESS}[round]\n{settings}\n"),
        )?;
        Ok(deployment)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn data_directory(&self) -> PathBuf {
        self.path("data")
    }

    pub fn settings_path(&self) -> PathBuf {
        self.path("settings.toml")
    }

    /// Writes a file that only its owner can read.
    pub fn write_key(&self, name: &str, key: &str) -> Result<()> {
        fs::write(self.path(name), key)?;
        Ok(fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o600))?)
    }

    /// Copies `prepared` to the data directory and syncs it, so that no measurement includes the write-back.
    pub fn copy_from(&self, prepared: &Path) -> Result<()> {
        run_command(Command::new("cp").arg("-a").arg(prepared).arg(self.data_directory()))?;
        fs::read_dir(self.data_directory())?
            .try_for_each(|file| Ok(File::open(file?.path())?.sync_all()?))
    }

    fn add_data_arguments(&self, mut command: Command, args: &[&str]) -> Command {
        command
            .args(args)
            .arg("--data")
            .arg(self.data_directory())
            .arg("--config")
            .arg(self.settings_path());
        command
    }

    pub fn build_command(&self, args: &[&str]) -> Command {
        self.add_data_arguments(self.env.command_on_all_cores(&self.env.server), args)
    }

    pub fn init_chain(&self, secret: &str, length: usize) -> Result<CommandOutput> {
        self.write_key("secret", secret)?;
        let args = ["init-chain", "--json", "--salt", SALT, "--length", &length.to_string()];
        run_command(self.build_command(&args).arg("--secret-file").arg(self.path("secret")))
    }

    pub fn build_serve_command(&self) -> Command {
        let args = ["serve", "--json", "--listen", "127.0.0.1:0"];
        self.add_data_arguments(self.env.command_on_server_cores(&self.env.server), &args)
    }

    pub fn spawn_server(&self, command: &mut Command) -> Result<Server> {
        Server::start(command, &self.path("log"))
    }

    pub fn start_server(&self) -> Result<Server> {
        self.spawn_server(&mut self.build_serve_command())
    }
}
