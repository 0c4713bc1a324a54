//! 10,000 players on the browser's feed cash out within one second.

use anyhow::Result;

use crate::environment::Environment;
use crate::load::RequestResults;
use crate::report::{Row, Target};
use crate::round_driver::{RoundDriver, RoundSetup, SECOND, ServerKind};

pub const PLAYER_COUNT: usize = 10_000;

pub struct CashOutBurst {
    pub bets: RequestResults,
    pub cash_outs: RequestResults,
    pub timestamp_p99_ms: f64,
}

impl CashOutBurst {
    /// All players bet within a second, and cash out within another.
    pub fn measure_on(driver: &mut RoundDriver) -> Result<Self> {
        let bets = driver.place_bets(1, SECOND, |_| None)?;
        let cash_outs = driver.cash_out_all()?;
        let timestamp_p99_ms = cash_outs.get_timestamp_ms(driver.get_flight_instant(0)?, 0.99);
        Ok(Self { bets, cash_outs, timestamp_p99_ms })
    }

    pub fn measure(env: &Environment, setup: &RoundSetup) -> Result<Self> {
        Self::measure_on(&mut setup.start_round(env)?)
    }

    pub fn get_p99_ms(&self) -> f64 {
        self.cash_outs.get_latency_ms(0.99)
    }

    /// The rows that compare it with another burst.
    pub fn compare_with(&self, name: &'static str, other: &Self) -> Vec<Row> {
        vec![
            Row::new("cash-out, p99", self.get_p99_ms(), " ms")
                .with_baseline(name, other.get_p99_ms()),
            Row::new("bet, p99", self.bets.get_latency_ms(0.99), " ms")
                .with_baseline(name, other.bets.get_latency_ms(0.99)),
            Row::from_failures("cash-outs", &self.cash_outs, None)
                .with_baseline(name, other.cash_outs.count_failed() as f64),
        ]
    }
}

/// Plays a whole round. Also returns the server's KiB per connection after it.
fn measure_round(env: &Environment, server_kind: ServerKind) -> Result<(CashOutBurst, f64)> {
    let setup = RoundSetup::new(env, server_kind, env.scale_count(PLAYER_COUNT));
    let mut driver = setup.start_round(env)?;
    let burst = CashOutBurst::measure_on(&mut driver)?;
    driver.clients.wait_for_close(driver.round)?;
    let kib = driver.get_kib_per_connection()?;
    driver.clients.verify_balances()?;
    Ok((burst, kib))
}

pub fn measure_product(env: &Environment) -> Result<Vec<Row>> {
    let (burst, kib) = measure_round(env, ServerKind::Product)?;
    Ok(vec![
        Row::new("cash-out, p50", burst.cash_outs.get_latency_ms(0.5), " ms"),
        Row::new("cash-out, p99", burst.get_p99_ms(), " ms"),
        Row::new("cash-out, p99 to the server's timestamp", burst.timestamp_p99_ms, " ms"),
        Row::new("bet, p99", burst.bets.get_latency_ms(0.99), " ms"),
        Row::from_failures("cash-outs", &burst.cash_outs, None),
        Row::new("memory per connection, after the round", kib, " KiB"),
    ])
}

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let ((product, product_kib), (plain, plain_kib)) =
        ServerKind::measure_both(|server_kind| measure_round(env, server_kind))?;
    let row = |label, unit, get_value: fn(&CashOutBurst) -> f64| {
        Row::new(label, get_value(&product), unit).with_baseline("plain", get_value(&plain))
    };
    Ok(vec![
        row(
            "10,000 cash-outs in a second: p99 to a durable response",
            " ms",
            CashOutBurst::get_p99_ms,
        )
        .with_target(Target::SpeedupAtLeast(20.0)),
        row("p50 to a durable response", " ms", |burst| burst.cash_outs.get_latency_ms(0.5)),
        row("p99 to the server's timestamp", " ms", |burst| burst.timestamp_p99_ms)
            .with_target(Target::AtMost(20.0)),
        Row::from_failures("cash-outs", &product.cash_outs, Some(&plain.cash_outs)),
        row("the generator's CPU", "%", |burst| burst.cash_outs.generator_load * 100.0),
        row("its lag behind its schedule, p99", " ms", |burst| {
            burst.cash_outs.get_send_lag_ms(0.99)
        }),
        Row::new("memory per connection, after the round", product_kib, " KiB")
            .with_baseline("plain", plain_kib)
            .with_target(Target::RatioAtMost(0.6)),
    ])
}
