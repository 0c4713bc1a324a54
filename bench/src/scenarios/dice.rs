//! Dice bets a second, and the cash-out burst while other players bet on Dice without pause.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use anyhow::{Result, ensure};

use super::cash_out_burst::{CashOutBurst, PLAYER_COUNT};
use crate::environment::Environment;
use crate::history;
use crate::load::{Action, ClientPool, RequestResults, schedule_requests};
use crate::process::Server;
use crate::report::Row;
use crate::round_driver::{BROWSER_FEED, RoundSetup, SECOND, ServerKind};

pub const DICE_PLAYER_COUNT: usize = 1000;
const BETS_PER_PLAYER: usize = 50;

/// Connects players who place no Crash bets, and gives each a seed.
fn connect_dice_players(env: &Environment, server: &Server) -> Result<ClientPool> {
    let (first_index, count) = (env.scale_count(PLAYER_COUNT), env.scale_count(DICE_PLAYER_COUNT));
    let credentials = history::get_credentials(env, first_index..first_index + count);
    let mut clients = ClientPool::connect(server.address, BROWSER_FEED, credentials)?;
    let plan = schedule_requests((Instant::now(), SECOND / 10), (count, 1), |_| Action::Rotate);
    let seeds = clients.send_requests(0, plan)?;
    ensure!(seeds.count_failed() == 0, "diceRotate failed: {seeds}");
    Ok(clients)
}

/// Sends `bets_per_player` bets per player, at the highest rate that a socket may send.
fn send_dice_bets(clients: &mut ClientPool, bets_per_player: usize) -> Result<RequestResults> {
    let bet = |index| Action::Roll { stake: 10 + index as u64 % 90, over: index % 2 == 0 };
    let schedule = (Instant::now(), SECOND / 50 * bets_per_player as u32);
    let plan = schedule_requests(schedule, (clients.count_players(), bets_per_player), bet);
    clients.send_requests(0, plan)
}

fn measure_dice_only(env: &Environment, setup: &RoundSetup) -> Result<RequestResults> {
    let (server, _deployment) =
        RoundSetup { betting: SECOND * 120, ..setup.clone() }.start_server(env)?;
    let mut clients = connect_dice_players(env, &server)?;
    let results = send_dice_bets(&mut clients, BETS_PER_PLAYER)?;
    eprintln!("  Dice alone: {results}");
    clients.verify_balances()?;
    Ok(results)
}

/// The burst, and the Dice bets a second from before its bets until after its cash-outs.
fn measure_with_crash(env: &Environment, setup: &RoundSetup) -> Result<(CashOutBurst, f64)> {
    let mut driver = setup.start_round(env)?;
    let (mut clients, is_done) =
        (connect_dice_players(env, &driver.server)?, AtomicBool::new(false));
    let dice_load = || {
        let (started_at, mut bet_count) = (Instant::now(), 0);
        while !is_done.load(Relaxed) {
            let burst_result = send_dice_bets(&mut clients, 2)?;
            ensure!(burst_result.count_failed() == 0, "Dice bets failed: {burst_result}");
            bet_count += burst_result.count_requests();
        }
        Ok(bet_count as f64 / started_at.elapsed().as_secs_f64())
    };
    std::thread::scope(|scope| {
        let dice_load = scope.spawn(dice_load);
        let burst = CashOutBurst::measure_on(&mut driver);
        is_done.store(true, Relaxed);
        Ok((burst?, dice_load.join().expect("the thread panicked")?))
    })
}

fn build_setup(env: &Environment) -> RoundSetup {
    let setup = RoundSetup::new(env, ServerKind::Product, env.scale_count(PLAYER_COUNT));
    RoundSetup { betting: setup.betting + env.scale_duration(1000.0), ..setup }
}

/// The rows for Dice, and the burst that ran beside it.
fn measure_dice(env: &Environment) -> Result<(Vec<Row>, CashOutBurst)> {
    let bets = measure_dice_only(env, &build_setup(env))?;
    let (burst, concurrent_rate) = measure_with_crash(env, &build_setup(env))?;
    let rows = vec![
        Row::new("durable Dice bets, alone", bets.get_accepted_per_second(), "/s"),
        Row::from_failures("Dice bets", &bets, None),
        Row::new("durable Dice bets, beside a round of 10,000", concurrent_rate, "/s"),
    ];
    Ok((rows, burst))
}

pub fn measure_product(env: &Environment) -> Result<Vec<Row>> {
    let (mut rows, burst) = measure_dice(env)?;
    rows.push(Row::new("cash-out beside Dice, p99", burst.get_p99_ms(), " ms"));
    rows.push(Row::from_failures("cash-outs", &burst.cash_outs, None));
    Ok(rows)
}

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let (mut rows, burst) = measure_dice(env)?;
    rows.extend(burst.compare_with("no Dice", &CashOutBurst::measure(env, &build_setup(env))?));
    Ok(rows)
}
