//! A PostgreSQL primary and its synchronous standby on loopback, with the default durability.

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use rustix::process::geteuid;
use tempfile::TempDir;

use crate::environment::Environment;
use crate::process::{run_command, wait_until};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;
const SETTINGS: &str =
    "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\nsynchronous_standby_names = '*'";

/// Dropping it stops both servers.
pub struct Postgres<'a> {
    env: &'a Environment,
    directory: TempDir,
    binary_directory: PathBuf,
    pub url: String,
}

impl<'a> Postgres<'a> {
    pub fn start(env: &'a Environment) -> Result<Self> {
        let directory = env.create_temp_directory()?;
        if geteuid().is_root() {
            std::os::unix::fs::chown(directory.path(), Some(NOBODY), Some(NOBODY))?;
        }
        let output = run_command(Command::new("pg_config").arg("--bindir"))?;
        let port = find_free_port()?;
        let url = format!("postgresql://postgres@127.0.0.1:{port}/postgres");
        let postgres = Self { env, directory, binary_directory: output.stdout.trim().into(), url };

        postgres.run_program("initdb", "-D primary -U postgres -A trust -E UTF8 --no-locale")?;
        let settings = postgres.directory.path().join("primary/postgresql.conf");
        writeln!(File::options().append(true).open(settings)?, "{SETTINGS}")?;
        postgres.start_server("primary", port)?;
        postgres
            .run_program("pg_basebackup", &format!("-D standby -R -c fast -d {}", postgres.url))?;
        postgres.start_server("standby", find_free_port()?)?;
        wait_until("PostgreSQL's standby", || {
            let sql = "SELECT sync_state FROM pg_stat_replication";
            let output = run_command(postgres.build_command("psql").args([
                "-XAt",
                &postgres.url,
                "-c",
                sql,
            ]));
            output.is_ok_and(|output| output.stdout.trim() == "sync")
        })?;
        Ok(postgres)
    }

    fn build_command(&self, program: &str) -> Command {
        let mut command = self.env.command_on_all_cores(self.binary_directory.join(program));
        command.current_dir(self.directory.path()).env("HOME", self.directory.path());
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn run_program(&self, program: &str, options: &str) -> Result<()> {
        run_command(self.build_command(program).args(options.split(' '))).map(drop)
    }

    fn start_server(&self, name: &str, port: u16) -> Result<()> {
        let log = self.directory.path().join(format!("{name}.log"));
        self.run_program("pg_ctl", &format!("start -D {name} -l {name}.log -o -p{port}"))
            .with_context(|| fs::read_to_string(log).unwrap_or_default())
    }
}

fn find_free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

impl Drop for Postgres<'_> {
    fn drop(&mut self) {
        for name in ["standby", "primary"] {
            let mut command = self.build_command("pg_ctl");
            command.args(["stop", "-D", name, "-m", "immediate"]);
            let _ = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
        }
    }
}
