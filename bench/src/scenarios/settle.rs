//! 100,000 bets win at one target.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use super::shared_target::{self, TARGET, TARGET_MS};
use crate::environment::Environment;
use crate::history;
use crate::in_process::{self, InProcessGame};
use crate::process::to_millis;
use crate::report::{Row, Target};
use crate::round_driver::{RoundDriver, RoundSetup, SECOND, ServerKind};

const WINNER_COUNT: usize = 100_000;

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let mut rows = vec![measure_against_bare_sqlite(env)?];
    rows.extend(measure_over_sockets(env)?);
    Ok(rows)
}

/// The engine and the writer, with a signed receipt for every winner.
fn measure_against_bare_sqlite(env: &Environment) -> Result<Row> {
    let setup = RoundSetup::new(env, ServerKind::Product, 0);
    let deployment = setup.create_deployment(env)?;
    let mut game = InProcessGame::open(&deployment, Duration::ZERO)?;
    game.sign_in(WINNER_COUNT as u64)?;
    (1..=WINNER_COUNT as u64).try_for_each(|account| game.place_bet(account, 100, TARGET))?;
    game.advance_clock(setup.betting.as_millis() as u64)?;
    game.advance_clock(TARGET_MS - 1)?;
    ensure!(game.cash_out_count == 0, "bets won before their target");
    let (ledger, copy) = (
        Connection::open(in_process::get_ledger_path(&deployment.data_directory()))?,
        deployment.path("bare"),
    );
    ledger.backup("main", &copy, None::<fn(_)>)?;

    let started_at = Instant::now();
    game.advance_clock(1)?;
    let product = to_millis(started_at.elapsed());
    ensure!(game.cash_out_count == WINNER_COUNT, "{} bets won", game.cash_out_count);
    Ok(Row::new("100,000 winners at one target, to the commit", product, " ms")
        .with_baseline("bare SQLite", measure_bare_transaction(&ledger, &copy)?)
        .with_target(Target::RatioAtMost(2.0)))
}

/// Inserts the newest ledger entries and settlements of `settled` into `copy`, which predates them.
fn measure_bare_transaction(settled: &Connection, copy: &Path) -> Result<f64> {
    let read_newest_rows = |db: &Connection, table: &str, key: &str| -> Result<Vec<Vec<Value>>> {
        let mut query = db.prepare(&format!(
            "SELECT * FROM {table} WHERE {key} > (SELECT max({key}) FROM {table}) - {WINNER_COUNT}"
        ))?;
        let column_count = query.column_count();
        let read_row =
            |row: &rusqlite::Row| (0..column_count).map(|index| row.get(index)).collect();
        Ok(query.query_map([], read_row)?.collect::<Result<_, _>>()?)
    };
    let entries = read_newest_rows(settled, "ledger", "id")?;
    let settlements = read_newest_rows(settled, "settlements", "bet")?;

    let db = Connection::open(copy)?;
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
         PRAGMA cache_size = -131072; PRAGMA wal_autocheckpoint = 0",
    )?;
    let prepare_insert = |table: &str, row: &[Value]| {
        db.prepare(&format!("INSERT INTO {table} VALUES ({})", vec!["?"; row.len()].join(", ")))
    };
    let mut insert_entry = prepare_insert("ledger", &entries[0])?;
    let mut insert_settlement = prepare_insert("settlements", &settlements[0])?;
    let started_at = Instant::now();
    db.execute_batch("BEGIN IMMEDIATE")?;
    for (entry, settlement) in entries.iter().zip(&settlements) {
        insert_entry.execute(params_from_iter(entry))?;
        insert_settlement.execute(params_from_iter(settlement))?;
    }
    db.execute_batch("COMMIT")?;
    Ok(to_millis(started_at.elapsed()))
}

/// The real server, with a hundred of the winners watching the ticks. The others' bets are there
/// when it starts: a restart before take-off keeps those that have a target.
fn measure_over_sockets(env: &Environment) -> Result<Vec<Row>> {
    const CONNECTED_COUNT: usize = 100;
    let setup = RoundSetup {
        flight: SECOND * 3,
        ..RoundSetup::new(env, ServerKind::Product, CONNECTED_COUNT)
    };
    let deployment = setup.create_deployment(env)?;
    let mut game = InProcessGame::open(&deployment, Duration::ZERO)?;
    (CONNECTED_COUNT..WINNER_COUNT)
        .try_for_each(|index| game.place_bet(history::get_account_id(index as u64), 100, TARGET))?;
    game.advance_clock(0)?;
    drop(game);
    let mut driver = RoundDriver::new(&setup, deployment.start_server()?, deployment, "/ws")?;
    let last_ms = shared_target::measure_payout_ms(&mut driver)?;
    let bets = driver.clients.get_round(driver.round).record.map(|record| record.bet_count);
    ensure!(bets == Some(WINNER_COUNT), "the round had {bets:?} bets");
    let late_ms = to_millis(driver.clients.validator.longest_tick_gap) - 100.0;
    Ok(vec![
        Row::new("in the server: from the target to the last response", last_ms, " ms"),
        Row::new("in the server: longest gap between ticks, over 100 ms", late_ms, " ms")
            .with_target(Target::AtMost(50.0)),
    ])
}
