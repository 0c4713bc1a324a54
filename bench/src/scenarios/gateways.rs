//! The engine's cost per gateway, and per player with 100,000 players behind gateways.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use crash_server::protocol::message::ClientMessage;
use serde_json::{Value, json};

use crate::environment::Environment;
use crate::history::{self, MILLION};
use crate::load::percentile;
use crate::nats::Nats;
use crate::process::Server;
use crate::report::Row;
use crate::round_driver::{RoundSetup, SECOND, ServerKind};
use crate::simulated_gateways::GatewayPool;

const PLAYER_COUNT: usize = 100_000;
const GATEWAY_COUNT: usize = 10;
const IDLE_GATEWAY_COUNT: usize = 200;

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut rows = measure_per_gateway(env).await?;
        rows.extend(measure_per_player(env).await?);
        Ok(rows)
    })
}

fn build_setup(env: &Environment, betting_ms: f64, flight_ms: f64) -> RoundSetup {
    RoundSetup {
        betting: env.scale_duration(betting_ms),
        flight: env.scale_duration(flight_ms),
        past_bets: env.scale_count(MILLION as usize) as u64,
        ..RoundSetup::new(env, ServerKind::Product, 0)
    }
}

/// The engine's and NATS's fractions of a core, over the next four seconds of the flight.
async fn measure_utilization(
    pool: &mut GatewayPool,
    engine: &Server,
    nats: &Nats,
) -> Result<[f64; 2]> {
    let (meters, started_at) =
        ([engine.start_cpu_meter()?, nats.start_cpu_meter()?], Instant::now());
    pool.wait_until("the time to pass", |_| started_at.elapsed() > SECOND * 4).await?;
    ensure!(!pool.is_closed, "the flight ended early; try --slack");
    Ok([meters[0].get_utilization()?, meters[1].get_utilization()?])
}

async fn measure_per_gateway(env: &Environment) -> Result<Vec<Row>> {
    let (nats, deployment) = (
        Nats::start(env, env.command_on_load_cores("nats-server"))?,
        build_setup(env, 500.0, 20_000.0).create_deployment(env)?,
    );
    let (engine, mut pool) = (nats.start_engine(&deployment)?, GatewayPool::new(&nats.url));
    pool.grow_to(1).await?;
    pool.wait_until("take-off", |pool| pool.tick_count > 0).await?;
    let one = measure_utilization(&mut pool, &engine, &nats).await?;
    let added_count = env.scale_count(IDLE_GATEWAY_COUNT);
    pool.grow_to(1 + added_count).await?;
    let many = measure_utilization(&mut pool, &engine, &nats).await?;
    let get_cost = |process: usize| (many[process] - one[process]) * 1e6 / added_count as f64;
    Ok(vec![
        Row::new("the engine's CPU in flight, with one gateway", one[0] * 100.0, "%"),
        Row::new(format!("the engine's CPU for each of {added_count} more"), get_cost(0), " µs/s"),
        Row::new("NATS's CPU for each", get_cost(1), " µs/s"),
    ])
}

async fn measure_per_player(env: &Environment) -> Result<Vec<Row>> {
    let player_count = env.scale_count(PLAYER_COUNT);
    // Sign-ins, bets and cash-outs each come at 10,000 a second.
    let window_ms = player_count as f64 / 10.0;
    let deployment = build_setup(env, 3000.0 + 2.5 * window_ms, 3000.0 + 1.5 * window_ms)
        .create_deployment(env)?;
    let nats = Nats::start(env, env.command_on_load_cores("nats-server"))?;
    let (engine, mut pool) = (nats.start_engine(&deployment)?, GatewayPool::new(&nats.url));
    pool.grow_to(GATEWAY_COUNT).await?;
    pool.wait_until("bets to open", |pool| pool.round.is_some()).await?;
    let (round, idle_kib) = (pool.round, engine.read_resident_kib()?);
    let credentials = history::get_credentials(env, 0..player_count);
    let mut rows = Vec::new();
    for (kind, response_type) in
        [("auth", "welcome"), ("bet", "betAccepted"), ("cashout", "cashedOut")]
    {
        if kind == "cashout" {
            pool.wait_until("1.01x", |pool| pool.tick_count >= 3).await?;
        }
        let request = |pool: &mut GatewayPool, player: usize| {
            let message: Value = if kind == "auth" {
                pool.open_socket(player);
                json!({ "type": kind, "token": credentials[player].token })
            } else {
                json!({ "type": kind, "id": kind, "round": round, "slot": 0, "stake": 100 })
            };
            serde_json::from_value::<ClientMessage>(message).context("not a request")
        };
        let meters = [engine.start_cpu_meter()?, nats.start_cpu_meter()?];
        let burst_result = pool
            .send_burst((player_count, env.scale_duration(window_ms)), response_type, request)
            .await?;
        let row = |description: &str, total: f64, unit| {
            Row::new(
                format!("each `{kind}` of {player_count}: {description}"),
                total / player_count as f64,
                unit,
            )
        };
        rows.extend([
            row("the engine's CPU", meters[0].get_cpu_time()?.as_secs_f64() * 1e6, " µs"),
            row("NATS's CPU", meters[1].get_cpu_time()?.as_secs_f64() * 1e6, " µs"),
            row("traffic", burst_result.byte_count as f64, " B"),
            Row::new(
                format!("`{kind}`: p99 to its response"),
                percentile(burst_result.latencies_ms, 0.99),
                " ms",
            ),
        ]);
    }
    let kib = (engine.read_resident_kib()? - idle_kib) / player_count as f64;
    rows.push(Row::new("the engine's memory for each player with a bet", kib, " KiB"));
    Ok(rows)
}
