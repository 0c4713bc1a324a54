//! The time that a co-signer on loopback adds between the end of betting and the take-off.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use mio::{Events, Poll};
use serde_json::Value;

use crate::deployment::Deployment;
use crate::environment::Environment;
use crate::load::{Socket, percentile};
use crate::process::{Server, to_millis};
use crate::report::{Row, Target, median};

const ROUND_COUNT: usize = 300;
const BETTING_MS: u32 = 20;
const TOKEN: &str = "bench-cosigner-0123456789abcdef0123456789";
const TIMEOUT: Duration = Duration::from_secs(120);

/// For each round, the milliseconds from the end of betting until a viewer has `started`.
fn measure_delays(deployment: &Deployment) -> Result<Vec<f64>> {
    let server = deployment.start_server()?;
    let (mut poll, mut events) = (Poll::new()?, Events::with_capacity(4));
    let mut socket = Socket::open(server.address, "/ws", poll.registry(), 0)?;
    let (mut buffer, mut delays, mut opened_at) = (vec![0; 1 << 16], Vec::new(), None);
    let deadline = Instant::now() + TIMEOUT;
    while delays.len() < ROUND_COUNT {
        ensure!(Instant::now() < deadline, "only {} rounds took off in {TIMEOUT:?}", delays.len());
        poll.poll(&mut events, Some(Duration::from_secs(1)))?;
        socket.flush()?;
        socket.receive(&mut buffer, |text| {
            match serde_json::from_slice::<Value>(text)?["type"].as_str() {
                Some("waiting") => opened_at = Some(Instant::now()),
                Some("started") => delays.extend(
                    opened_at.take().map(|at| to_millis(at.elapsed()) - f64::from(BETTING_MS)),
                ),
                _ => {}
            }
            Ok(())
        })?;
    }
    Ok(delays)
}

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    // A tick of 1 ms is also the resolution of the engine's clock.
    let rounds = format!(
        "betting_ms = {BETTING_MS}\ncooldown_ms = 10\ntick_ms = 1\ngrowth_per_second = 1000.0"
    );
    let plain = Deployment::new(env, &rounds)?;
    plain.write_key("token", TOKEN)?;
    let mut command = env.command_on_load_cores(&env.server);
    command.args(["cosigner", "serve", "--json", "--listen", "127.0.0.1:0"]);
    command.arg("--data").arg(plain.path("cosigner")).arg("--token-file").arg(plain.path("token"));
    let cosigner = Server::start(&mut command, &plain.path("cosigner-log"))?;
    let section = format!("[cosigner]\nurl = '{}'\ntoken_file = 'token'", cosigner.build_url(""));
    let cosigned = Deployment::new(env, &format!("{rounds}\n{section}"))?;
    cosigned.write_key("token", TOKEN)?;

    let (delays, plain_delays) = (measure_delays(&cosigned)?, measure_delays(&plain)?);
    let build_rows = |(name, fraction): (&str, f64)| {
        let delay = percentile(delays.iter().copied(), fraction);
        let plain_delay = percentile(plain_delays.iter().copied(), fraction);
        Row::new(format!("from the end of betting to take-off, {name}"), delay, " ms")
            .with_baseline("no co-signer", plain_delay)
    };
    let mut rows = Vec::from([("p50", 0.5), ("p99", 0.99)].map(build_rows));
    let added = median(delays) - median(plain_delays);
    let label = "added by the co-signer, with the loopback round trip, p50";
    rows.push(Row::new(label, added, " ms").with_target(Target::AtMost(10.0)));
    Ok(rows)
}
