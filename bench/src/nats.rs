//! A NATS server on a loopback port, and an engine on it.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::deployment::Deployment;
use crate::environment::Environment;
use crate::process::{ChildProcess, CpuMeter, Server};

pub struct Nats {
    child: ChildProcess,
    pub url: String,
}

impl Nats {
    /// `command` runs `nats-server` with its CPU affinity.
    pub fn start(env: &Environment, mut command: Command) -> Result<Self> {
        let directory = env.create_temp_directory()?;
        // Debian keeps it in /usr/sbin.
        command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH")?));
        command
            .args(["--addr", "127.0.0.1", "--port", "-1", "--ports_file_dir"])
            .arg(directory.path());
        let child =
            ChildProcess(command.stderr(Stdio::null()).spawn().context("cannot run nats-server")?);
        let read_url = |_| {
            std::thread::sleep(Duration::from_millis(20));
            let file = fs::read_dir(directory.path()).ok()?.next()?.ok()?.path();
            let ports: Value = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
            ports["nats"][0].as_str().map(String::from)
        };
        Ok(Self { url: (0..500).find_map(read_url).context("nats-server did not start")?, child })
    }

    pub fn start_engine(&self, deployment: &Deployment) -> Result<Server> {
        deployment.spawn_server(deployment.build_serve_command().args(["--nats", &self.url]))
    }

    pub fn start_cpu_meter(&self) -> Result<CpuMeter> {
        CpuMeter::start(self.child.0.id())
    }
}
