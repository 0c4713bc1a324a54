//! The latency that a gateway adds: the same cash-out burst through one, and on a single process.

use anyhow::Result;

use super::cash_out_burst::{CashOutBurst, PLAYER_COUNT};
use crate::environment::Environment;
use crate::history::MILLION;
use crate::nats::Nats;
use crate::process::Server;
use crate::report::Row;
use crate::round_driver::{BROWSER_FEED, RoundDriver, RoundSetup, SECOND, ServerKind};

/// Few enough that no thread waits for a core, which isolates the network hop.
const SMALL_PLAYER_COUNT: usize = 200;

fn measure_through_gateway(env: &Environment, setup: &RoundSetup) -> Result<CashOutBurst> {
    let (nats, deployment) = (
        Nats::start(env, env.command_on_server_cores("nats-server"))?,
        setup.create_deployment(env)?,
    );
    let _engine = nats.start_engine(&deployment)?;
    let mut command = env.command_on_server_cores(&env.server);
    command.args(["gateway", "--json", "--listen", "127.0.0.1:0", "--nats", &nats.url]);
    let gateway = Server::start(&mut command, &deployment.path("gateway-log"))?;
    let mut driver = RoundDriver::new(setup, gateway, deployment, BROWSER_FEED)?;
    let burst = CashOutBurst::measure_on(&mut driver)?;
    driver.clients.verify_balances().map(|()| burst)
}

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for players in [SMALL_PLAYER_COUNT, env.scale_count(PLAYER_COUNT)] {
        let mut setup = RoundSetup::new(env, ServerKind::Product, players);
        setup.betting += setup.betting / 2 + SECOND / 2;
        setup.past_bets = env.scale_count(MILLION as usize) as u64;
        let (via_gateway, direct) =
            (measure_through_gateway(env, &setup)?, CashOutBurst::measure(env, &setup)?);
        let row = |description: &str, get_value: fn(&CashOutBurst) -> f64| {
            Row::new(
                format!("{players} cash-outs in a second: {description}"),
                get_value(&via_gateway),
                " ms",
            )
            .with_baseline("direct", get_value(&direct))
        };
        rows.extend([
            row("p50 to a durable response", |burst| burst.cash_outs.get_latency_ms(0.5)),
            row("p99 to a durable response", CashOutBurst::get_p99_ms),
            row("p99 to the engine's timestamp", |burst| burst.timestamp_p99_ms),
            Row::from_failures(&format!("{players} cash-outs"), &via_gateway.cash_outs, None),
        ]);
    }
    Ok(rows)
}
