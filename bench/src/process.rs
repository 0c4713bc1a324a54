//! Child processes, and their CPU time and memory from /proc.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub fn to_millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

/// Polls `is_met` for up to a minute.
pub fn wait_until(condition: &str, mut is_met: impl FnMut() -> bool) -> Result<()> {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_met() {
        ensure!(Instant::now() < deadline, "timed out waiting for {condition}");
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

/// The user and kernel CPU time of all threads of a process since `start`.
pub struct CpuMeter {
    pid: u32,
    initial_cpu_time: Duration,
    started_at: Instant,
}

impl CpuMeter {
    pub fn start(pid: u32) -> Result<Self> {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
        let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
        let ticks = fields.skip(11).take(2).map(str::parse::<u64>).sum::<Result<u64, _>>()?;
        Ok(Self {
            pid,
            initial_cpu_time: Duration::from_millis(ticks * 10),
            started_at: Instant::now(),
        })
    }

    /// As a fraction of one core.
    pub fn get_utilization(&self) -> Result<f64> {
        Ok(self.get_cpu_time()?.div_duration_f64(self.started_at.elapsed()))
    }

    pub fn get_cpu_time(&self) -> Result<Duration> {
        Ok(Self::start(self.pid)?.initial_cpu_time - self.initial_cpu_time)
    }
}

fn read_status_kib(pid: u32, name: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(name))?;
    value.split_whitespace().next()?.parse().ok()
}

/// The result of a command that has exited.
pub struct CommandOutput {
    pub seconds: f64,
    pub peak_kib: f64,
    pub stdout: String,
}

impl CommandOutput {
    pub fn parse_json(&self) -> Result<Value> {
        serde_json::from_str(&self.stdout).with_context(|| format!("not JSON: {}", self.stdout))
    }
}

/// Runs a command that must succeed.
pub fn run_command(command: &mut Command) -> Result<CommandOutput> {
    run_command_with(command, Stdio::piped(), &[0])
}

/// Runs a command that must exit with one of `expected_codes`.
pub fn run_command_with(
    command: &mut Command,
    stdout: Stdio,
    expected_codes: &[i32],
) -> Result<CommandOutput> {
    let started_at = Instant::now();
    let child = command.stdin(Stdio::null()).stdout(stdout).stderr(Stdio::piped()).spawn();
    let child = child.with_context(|| format!("cannot run {command:?}"))?;
    let pid = child.id();
    let sampler = std::thread::spawn(move || {
        let peaks = std::iter::from_fn(|| read_status_kib(pid, "VmHWM:"));
        peaks.inspect(|_| std::thread::sleep(Duration::from_millis(10))).fold(0.0, f64::max)
    });
    let output = child.wait_with_output()?;
    let seconds = started_at.elapsed().as_secs_f64();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|out| String::from_utf8_lossy(out));
    let is_expected = output.status.code().is_some_and(|code| expected_codes.contains(&code));
    ensure!(is_expected, "{command:?} ended with {}:\n{stdout}{stderr}", output.status);
    Ok(CommandOutput {
        seconds,
        peak_kib: sampler.join().unwrap_or(f64::NAN),
        stdout: stdout.into(),
    })
}

/// Sends SIGKILL when dropped.
pub struct ChildProcess(pub Child);

impl Drop for ChildProcess {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A server of any kind, on a loopback port.
pub struct Server {
    child: ChildProcess,
    pub address: SocketAddr,
    /// The first line of its standard output.
    pub startup_message: Value,
}

impl Server {
    /// `command` prints `{"url": ...}` once it listens.
    pub fn start(command: &mut Command, log: &Path) -> Result<Self> {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(File::create(log)?);
        let mut child =
            ChildProcess(command.spawn().with_context(|| format!("cannot run {command:?}"))?);
        let mut line = String::new();
        BufReader::new(child.0.stdout.as_mut().context("stdout is not piped")?)
            .read_line(&mut line)?;
        let startup_message: Value = serde_json::from_str(&line).unwrap_or_default();
        let address = startup_message["url"]
            .as_str()
            .and_then(|url| url.strip_prefix("http://")?.parse().ok());
        let address = address.with_context(|| {
            let log = fs::read_to_string(log).unwrap_or_default();
            format!("{command:?} did not start:\n{line}{log}")
        })?;
        Ok(Self { child, address, startup_message })
    }

    pub fn build_url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn start_cpu_meter(&self) -> Result<CpuMeter> {
        CpuMeter::start(self.child.0.id())
    }

    pub fn read_resident_kib(&self) -> Result<f64> {
        read_status_kib(self.child.0.id(), "VmRSS:").context("the server has exited")
    }
}
