//! A temporary directory that holds one server's data directory, settings and log.

use std::path::PathBuf;
use std::process::Command;

use crash_server::fair::hash::Hash;
use serde_json::Value;

use super::chain::{SALT, find_secret};
use super::command::{CommandOutput, create_command, run_cli};
use super::server::Server;

/// A flight reaches 2x in 0.7 s and ends by 5x.
const BASE_SETTINGS: &str = "
    [round]
    betting_ms = 1000
    cooldown_ms = 50
    tick_ms = 20
    growth_per_second = 1.0
    max_multiplier = 5.0
    [guests]
    per_ip_per_hour = 0
    [server]
    max_connections_per_ip = 0
    [admin]
    listen = '127.0.0.1:0'
    token_file = 'admin.key'
    [chain]
    length = 1000
    [beacon]
    relays = []
";

pub struct TestEnvironment {
    root: tempfile::TempDir,
}

impl TestEnvironment {
    /// Quick rounds, an admin port and no limits per address. `settings` (TOML) overrides single keys.
    pub fn new(settings: &str) -> Self {
        let env = Self { root: tempfile::tempdir().unwrap() };
        env.write_file("admin.key", format!("{}\n", super::admin::ADMIN_TOKEN));
        env.configure(settings);
        env
    }

    /// An environment whose first rounds have these crash points, in hundredths.
    pub fn with_crash_points(
        settings: &str,
        crash_points: &[std::ops::RangeInclusive<u64>],
    ) -> Self {
        let env = Self::new(settings);
        env.init_chain(30, find_secret(30, crash_points));
        env
    }

    /// Another environment with the same settings and keys, and a `cp -a` of the data directory.
    pub fn copy_environment(&self) -> Self {
        let copy = Self::new("");
        let mut cp = Command::new("cp");
        cp.arg("-a")
            .args([self.data_directory(), self.path("settings.toml")])
            .arg(copy.root.path());
        assert!(cp.status().unwrap().success());
        if let Ok(key) = std::fs::read(self.path("token.key")) {
            copy.write_file("token.key", key);
        }
        copy
    }

    pub fn configure(&self, settings: &str) {
        let mut merged: toml::Table = BASE_SETTINGS.parse().unwrap();
        for (name, section) in settings.parse::<toml::Table>().unwrap() {
            match (merged.get_mut(&name), section) {
                (Some(toml::Value::Table(base)), toml::Value::Table(overrides)) => {
                    base.extend(overrides)
                }
                (_, section) => drop(merged.insert(name, section)),
            }
        }
        self.write_file("settings.toml", merged.to_string());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn data_directory(&self) -> PathBuf {
        self.path("data")
    }

    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name).display().to_string()
    }

    /// Runs a command on this environment's data and settings.
    pub fn run_command(&self, args: &str) -> CommandOutput {
        let (data, config) = (self.data_directory(), self.path("settings.toml"));
        run_cli(&format!("{args} --data {} --config {}", data.display(), config.display()), "")
    }

    /// Runs a command that must succeed, and returns its JSON.
    #[track_caller]
    pub fn run_json(&self, args: &str) -> Value {
        let output = self.run_command(&format!("{args} --json"));
        assert_eq!(output.code, 0, "{output:?}");
        output.json_lines().remove(0)
    }

    #[track_caller]
    pub fn init_chain(&self, length: u32, secret: Hash) -> Value {
        let file = self.write_file("secret", format!("{secret}\n"));
        self.run_json(&format!("init-chain --length {length} --salt {SALT} --secret-file {file}"))
    }

    /// The data directory passes `check`. Returns the report.
    #[track_caller]
    pub fn run_check(&self) -> Value {
        self.run_json("check")
    }

    /// One of the data directory's SQLite files.
    pub fn open_database(&self, name: &str) -> rusqlite::Connection {
        rusqlite::Connection::open(self.data_directory().join(name)).unwrap()
    }

    pub fn serve_command(&self) -> Command {
        let mut command = create_command();
        command.args(["serve", "--json", "--listen", "127.0.0.1:0"]);
        command
            .arg("--data")
            .arg(self.data_directory())
            .arg("--config")
            .arg(self.path("settings.toml"));
        command
    }

    pub fn start_server(&self) -> Server {
        Server::start(self.serve_command(), &self.path("log"))
    }

    /// All that the environment's servers have logged.
    pub fn read_log(&self) -> String {
        std::fs::read_to_string(self.path("log")).unwrap()
    }
}
