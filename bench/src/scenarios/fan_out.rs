//! The CPU time and memory that 10,000 viewers of a flight cost.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::baselines;
use crate::environment::Environment;
use crate::load::{ClientPool, Credentials};
use crate::process::Server;
use crate::report::{Row, Target};
use crate::round_driver::{BROWSER_FEED, RoundSetup, SECOND, ServerKind};

const VIEWER_COUNT: usize = 10_000;
/// Long enough to include one ping and pong per socket.
const WINDOW: Duration = Duration::from_secs(4);

struct FanOutCost {
    /// Microseconds of the server's processor time.
    per_viewer_second: f64,
    ticks_per_viewer_second: f64,
    kib_per_viewer: f64,
}

impl FanOutCost {
    fn measure(env: &Environment, name: &str, server: &Server, feed: &str) -> Result<Self> {
        let viewer_count = env.scale_count(VIEWER_COUNT);
        let idle_kib = server.read_resident_kib()?;
        let mut clients =
            ClientPool::connect(server.address, feed, vec![Credentials::default(); viewer_count])?;
        clients.wait_until("ticks", |validator| validator.ticks > 0)?;
        clients.idle_until(Instant::now() + SECOND / 2)?;
        let (meter, initial_tick_count) = (server.start_cpu_meter()?, clients.validator.ticks);
        clients.idle_until(Instant::now() + WINDOW)?;
        let (load, viewers) = (meter.get_utilization()?, viewer_count as f64);
        let rate =
            (clients.validator.ticks - initial_tick_count) as f64 / WINDOW.as_secs_f64() / viewers;
        eprintln!("  {name}: {:.0}% of a core for {rate:.1} ticks a second", load * 100.0);
        Ok(Self {
            per_viewer_second: load * 1e6 / viewers,
            ticks_per_viewer_second: rate,
            kib_per_viewer: (server.read_resident_kib()? - idle_kib) / viewers,
        })
    }

    fn get_cpu_per_tick(&self) -> f64 {
        self.per_viewer_second / self.ticks_per_viewer_second
    }
}

fn measure_game(env: &Environment, server_kind: ServerKind, feed: &str) -> Result<FanOutCost> {
    // All connect before take-off: Node accepts few connections while it is busy with ticks.
    let setup = RoundSetup::new(env, server_kind, env.scale_count(VIEWER_COUNT));
    let (server, _deployment) = RoundSetup { flight: SECOND * 60, ..setup }.start_server(env)?;
    FanOutCost::measure(env, &format!("{server_kind:?}, {feed}"), &server, feed)
}

pub fn measure_product(env: &Environment) -> Result<Vec<Row>> {
    let cost = measure_game(env, ServerKind::Product, "/ws")?;
    Ok(vec![
        Row::new("CPU per tick at 10 Hz", cost.get_cpu_per_tick(), " µs"),
        Row::new("ticks per socket", cost.ticks_per_viewer_second, "/s"),
        Row::new("memory per viewer", cost.kib_per_viewer, " KiB"),
    ])
}

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let measure_baseline = |name, command: &mut std::process::Command| {
        let temp_directory = env.create_temp_directory()?;
        FanOutCost::measure(
            env,
            name,
            &Server::start(command, &temp_directory.path().join("log"))?,
            "/ws",
        )
    };
    let product = measure_game(env, ServerKind::Product, "/ws")?;
    let bare = measure_baseline(
        "write loop",
        env.command_on_server_cores(std::env::current_exe()?).arg("write-loop"),
    )?;
    let browser = measure_game(env, ServerKind::Product, BROWSER_FEED)?;
    let mut bun =
        env.command_on_server_cores(baselines::get_installed_path("node_modules/.bin/bun")?);
    let bun = measure_baseline("Bun", bun.arg(baselines::get_path("bun-publish.mjs")))?;
    let node = measure_game(env, ServerKind::Plain, "/ws")?;
    Ok(vec![
        Row::new("CPU per tick, 10,000 sockets at 10 Hz", product.get_cpu_per_tick(), " µs")
            .with_baseline("write loop", bare.get_cpu_per_tick())
            .with_target(Target::RatioAtMost(1.1)),
        Row::new("the same, beside Bun", product.get_cpu_per_tick(), " µs")
            .with_baseline("Bun", bun.get_cpu_per_tick()),
        Row::new("ticks per socket", product.ticks_per_viewer_second, "/s")
            .with_baseline("write loop", bare.ticks_per_viewer_second),
        Row::new("CPU per viewer on the browser's feed", browser.per_viewer_second, " µs/s")
            .with_baseline("Bun at 10 Hz", bun.get_cpu_per_tick() * 10.0)
            .with_target(Target::RatioAtMost(0.5)),
        Row::new("memory per viewer", product.kib_per_viewer, " KiB")
            .with_baseline("plain", node.kib_per_viewer),
    ])
}
