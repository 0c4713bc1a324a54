//! The cash-out burst for real money, with a seamless wallet that takes 100 ms for each call.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::cash_out_burst::{CashOutBurst, PLAYER_COUNT};
use crate::chain::compute_link;
use crate::environment::Environment;
use crate::load::Credentials;
use crate::process::Server;
use crate::report::Row;
use crate::round_driver::{BROWSER_FEED, RoundDriver, RoundSetup, SECOND, ServerKind};
use crate::{baselines, in_process};

const DELAY_MS: u64 = 100;
const BALANCE: u64 = 1_000_000;
const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Deserialize)]
struct WalletTotals {
    open: usize,
    gained: i64,
}

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let (default_setup, temp_directory) =
        (RoundSetup::new(env, ServerKind::Product, PLAYER_COUNT), env.create_temp_directory()?);
    let mut node = Command::new("node");
    node.arg(baselines::get_path("slow-wallet.mjs"))
        .args([DELAY_MS, BALANCE].map(|n| n.to_string()));
    let wallet = Server::start(&mut node, &temp_directory.path().join("log"))?;
    let settings = format!(
        "[operator]\ntoken_secret_file = 'token.key'
         [wallet]\nurl = '{}'\nsecret_file = 'wallet.key'
         [currencies.EUR]\ndecimals = 2\nmin_stake = 10\nmax_stake = 1000\nmax_payout = 10000000",
        wallet.build_url("")
    );
    let betting = default_setup.betting + env.scale_duration(8000.0);
    let setup = RoundSetup { past_bets: 0, betting, settings, ..default_setup.clone() };
    let deployment = setup.create_deployment(env)?;
    deployment.write_key("token.key", &compute_link("token"))?;
    deployment.write_key("wallet.key", &compute_link("wallet"))?;
    let to_credentials = |token| Credentials { token: Some(token), balance: Some(BALANCE) };
    let credentials = in_process::create_launch_tokens(&deployment, PLAYER_COUNT)?
        .into_iter()
        .map(to_credentials);
    let mut driver = RoundDriver::with_credentials(
        &setup,
        deployment.start_server()?,
        deployment,
        BROWSER_FEED,
        credentials,
    )?;

    let burst = CashOutBurst::measure_on(&mut driver)?;
    let started_at = Instant::now();
    let gained = loop {
        let totals: WalletTotals = env.http.get(wallet.build_url("/")).send()?.json()?;
        if totals.open == 0 {
            break totals.gained;
        }
        ensure!(started_at.elapsed() < TIMEOUT, "{} debits are still open", totals.open);
        driver.clients.idle_until(Instant::now() + SECOND / 10)?;
    };
    let credited = started_at.elapsed().as_secs_f64();
    let expected =
        driver.clients.get_total_balance().checked_signed_diff(BALANCE * PLAYER_COUNT as u64);
    ensure!(
        Some(gained) == expected,
        "the wallet's players gained {gained}, expected {expected:?}"
    );
    drop(driver);

    let mut rows = burst.compare_with("no wallet", &CashOutBurst::measure(env, &default_setup)?);
    rows.push(Row::from_failures("bets", &burst.bets, None));
    rows.push(Row::new("from the last cash-out to the last credit", credited, " s"));
    Ok(rows)
}
