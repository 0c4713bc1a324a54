//! The cash-out burst while four auditors page through a million rounds, and bets, as fast as they can.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use anyhow::Result;
use rusqlite::Connection;

use super::cash_out_burst::{CashOutBurst, PLAYER_COUNT};
use crate::deployment::Deployment;
use crate::environment::{self, Environment};
use crate::history::{BETS_PER_ROUND, MILLION};
use crate::in_process;
use crate::report::Row;
use crate::round_driver::{BROWSER_FEED, RoundDriver, RoundSetup, ServerKind};

const AUDITOR_COUNT: u64 = 4;
const ROUND_COUNT: u64 = MILLION;
const PLAYED_ROUND_COUNT: u64 = MILLION / BETS_PER_ROUND;

/// Repeats the last record under new numbers. That would fail an audit, but costs the same to serve.
fn pad_history(deployment: &Deployment) -> Result<()> {
    Ok(Connection::open(in_process::get_ledger_path(&deployment.data_directory()))?.execute_batch(&format!(
        "WITH RECURSIVE up(n) AS (SELECT {PLAYED_ROUND_COUNT} + 1 UNION ALL SELECT n + 1 FROM up WHERE n < {ROUND_COUNT})
         INSERT INTO rounds (round, chain, game, stage, first_bet, opened_at, record)
         SELECT n, chain, game, stage, {MILLION} + 1, opened_at, json_set(record, '$.round', n)
         FROM up, rounds WHERE round = {PLAYED_ROUND_COUNT};
         UPDATE state SET next_round = max(next_round, {ROUND_COUNT} + 1);
         UPDATE tallied_through SET round = {ROUND_COUNT};"
    ))?)
}

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let setup = RoundSetup::new(env, ServerKind::Product, PLAYER_COUNT);
    let deployment = setup.create_deployment(env)?;
    pad_history(&deployment)?;
    let mut driver =
        RoundDriver::new(&setup, deployment.start_server()?, deployment, BROWSER_FEED)?;
    let (url, is_done, started_at) =
        (driver.server.build_url(""), AtomicBool::new(false), Instant::now());
    let read_history = |auditor: u64| -> Result<u64> {
        // Real auditors do not compete with the players for CPU time.
        rustix::process::nice(19)?;
        let (http, mut bytes) = (environment::build_http_client()?, 0);
        let rounds = (0..ROUND_COUNT)
            .cycle()
            .skip((auditor * ROUND_COUNT / AUDITOR_COUNT) as usize)
            .step_by(1001);
        for round in rounds.take_while(|_| !is_done.load(Relaxed)) {
            let played = round % PLAYED_ROUND_COUNT + 1;
            for path in [format!("?after={round}&limit=1000"), format!("/{played}/bets")] {
                let response = http.get(format!("{url}/api/rounds{path}")).send()?;
                bytes += response.error_for_status()?.copy_to(&mut std::io::sink())?;
            }
        }
        Ok(bytes)
    };
    let (burst, bytes) = std::thread::scope(|scope| {
        let auditors: Vec<_> =
            (0..AUDITOR_COUNT).map(|index| scope.spawn(move || read_history(index))).collect();
        let burst = CashOutBurst::measure_on(&mut driver);
        is_done.store(true, Relaxed);
        let read = auditors.into_iter().map(|auditor| auditor.join().expect("the thread panicked"));
        (burst, read.sum::<Result<u64>>())
    });
    let served = bytes? as f64 / 1e6 / started_at.elapsed().as_secs_f64();
    drop(driver);
    let mut rows = burst?.compare_with("no auditors", &CashOutBurst::measure(env, &setup)?);
    rows.push(Row::new("served to the auditors", served, " MB/s"));
    Ok(rows)
}
