//! Two nodes on PostgreSQL with a synchronous standby, against a single node.

use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::Value;

use super::bets::measure_throughput;
use super::cash_out_burst::{CashOutBurst, PLAYER_COUNT};
use crate::chain::compute_link;
use crate::deployment::Deployment;
use crate::environment::Environment;
use crate::load::RequestResults;
use crate::postgres::Postgres;
use crate::process::{Server, to_millis, wait_until};
use crate::report::{Row, Target};
use crate::round_driver::{BROWSER_FEED, RoundDriver, RoundSetup, SECOND, ServerKind};

const PAST_BETS: u64 = 10_000;
/// The first round opens with the leader, so its betting phase also covers the standby's start.
const JOIN_MS: f64 = 6000.0;
const SETTINGS: &str = "
    [admin]
    listen = '127.0.0.1:0'
    token_file = 'admin.key'
    [secrets]
    key_file = 'secrets.key'
    [cluster]
    postgres_url_file = 'postgres.url'
";

struct Cluster<'a> {
    driver: RoundDriver<'a>,
    standby: Server,
    _standby_deployment: Deployment<'a>,
    _postgres: Postgres<'a>,
}

impl<'a> Cluster<'a> {
    /// Returns with the standby caught up, and all players signed in to the leader.
    fn start(env: &'a Environment, setup: &RoundSetup) -> Result<Self> {
        let postgres = Postgres::start(env)?;
        let deployments = [setup.create_deployment(env)?, Deployment::new(env, "")?];
        let settings = std::fs::read_to_string(deployments[0].settings_path())? + SETTINGS;
        for deployment in &deployments {
            std::fs::write(deployment.settings_path(), &settings)?;
            deployment.write_key("admin.key", &compute_link("admin"))?;
            deployment.write_key("secrets.key", &compute_link("secrets"))?;
            deployment.write_key("postgres.url", &postgres.url)?;
        }
        let [leader_deployment, standby_deployment] = deployments;
        let leader = leader_deployment.start_server()?;
        let mut command =
            standby_deployment.build_command(&["serve", "--json", "--listen", "127.0.0.1:0"]);
        let standby = standby_deployment.spawn_server(&mut command)?;
        let admin_url = leader.startup_message["adminUrl"].as_str().context("no admin port")?;
        wait_until("the standby to catch up", || {
            let request =
                env.http.get(format!("{admin_url}/api/status")).bearer_auth(compute_link("admin"));
            let status: Value = request.send().and_then(|it| it.json()).unwrap_or_default();
            let mut nodes = status["cluster"]["nodes"].as_array().into_iter().flatten();
            nodes.any(|node| node["isCaughtUp"] == true)
        })?;
        let driver = RoundDriver::new(setup, leader, leader_deployment, BROWSER_FEED)?;
        Ok(Self { driver, standby, _standby_deployment: standby_deployment, _postgres: postgres })
    }
}

/// Also returns the milliseconds from killing the leader, with those bets open, to the standby's readiness.
fn measure_bets_and_failover(
    env: &Environment,
    setup: &RoundSetup,
) -> Result<(RequestResults, f64)> {
    let mut cluster = Cluster::start(env, &RoundSetup { betting: SECOND * 120, ..setup.clone() })?;
    let bets = cluster.driver.place_bets(2, SECOND / 10, |_| None)?;
    cluster.driver.clients.verify_balances()?;
    let (killed_at, url) = (Instant::now(), cluster.standby.build_url("/readyz"));
    drop(cluster.driver.server);
    wait_until("the standby to take over", || {
        env.http.get(&url).send().is_ok_and(|response| response.status() == 200)
    })?;
    Ok((bets, to_millis(killed_at.elapsed())))
}

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let mut setup = RoundSetup::new(env, ServerKind::Product, env.scale_count(PLAYER_COUNT));
    (setup.past_bets, setup.betting) = (PAST_BETS, setup.betting + env.scale_duration(JOIN_MS));
    let burst = CashOutBurst::measure_on(&mut Cluster::start(env, &setup)?.driver)?;
    let single_burst = CashOutBurst::measure(env, &setup)?;
    let (bets, failover_ms) = measure_bets_and_failover(env, &setup)?;
    let single_bets = measure_throughput(env, setup)?;
    Ok(vec![
        Row::new("cash-out, p99", burst.get_p99_ms(), " ms")
            .with_baseline("single", single_burst.get_p99_ms())
            .with_target(Target::RatioAtMost(2.0)),
        Row::from_failures("cash-outs", &burst.cash_outs, None),
        Row::new("durable bets", bets.get_accepted_per_second(), "/s")
            .with_baseline("single", single_bets.get_accepted_per_second())
            .with_target(Target::RatioAtLeast(0.5)),
        Row::from_failures("bets", &bets, None),
        Row::new("leader killed, until the standby is ready", failover_ms, " ms")
            .with_target(Target::AtMost(2000.0)),
    ])
}
