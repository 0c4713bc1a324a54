//! The cash-out burst when each sync takes 5 ms longer.

use anyhow::Result;

use super::cash_out_burst::{CashOutBurst, PLAYER_COUNT};
use crate::environment::Environment;
use crate::report::Row;
use crate::round_driver::{RoundSetup, SECOND, ServerKind};

pub fn run(env: &Environment) -> Result<Vec<Row>> {
    let build_setup = |server_kind, players| RoundSetup {
        slow_disk: true,
        ..RoundSetup::new(env, server_kind, players)
    };
    // The plain server commits under 200 times a second, so it gets fewer players and more time.
    let (product, plain) = ServerKind::measure_both(|server_kind| {
        let mut setup = build_setup(server_kind, 1000);
        if server_kind == ServerKind::Plain {
            (setup.betting, setup.flight) = (setup.betting + SECOND * 6, SECOND * 30);
        }
        CashOutBurst::measure(env, &setup)
    })?;
    let mut rows = product.compare_with("plain", &plain);
    rows.iter_mut().for_each(|row| row.label.insert_str(0, "1,000 players, "));
    let full = CashOutBurst::measure(env, &build_setup(ServerKind::Product, PLAYER_COUNT))?;
    rows.push(Row::new("10,000 players, cash-out, p99", full.get_p99_ms(), " ms"));
    rows.push(Row::from_failures("10,000 players, cash-outs", &full.cash_outs, None));
    Ok(rows)
}
