//! Rules from all over the range that settings allow, leaning to short rounds.

use fastrand::Rng;
use serde_json::{Value, json};

const MAX_AMOUNT: u64 = (1 << 53) - 1;

pub fn pick_one<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// `unit` is the size of a small stake, which all these rules admit.
pub fn generate_rules(rng: &mut Rng, unit: u64, currencies: [&str; 2]) -> Value {
    let mut limits = || {
        let max_loss = rng.u64(unit / 50..30 * unit);
        json!({
            "decimals": 2,
            "minStake": pick_one(rng, &[1, 1, unit]),
            "maxStake": pick_one(rng, &[8 * unit, MAX_AMOUNT]),
            "maxPayout": pick_one(rng, &[9 * unit, 40 * unit, MAX_AMOUNT]),
            "maxRoundLoss": rng.bool().then_some(max_loss),
        })
    };
    let currencies: Value = currencies.into_iter().map(|code| (code, limits())).collect();
    let growth = match rng.u8(..100) {
        0 => 0.06,
        1..=15 => 0.3 + rng.f64(),
        _ => pick_one(rng, &[2.0, 5.0, 9.0, 12.5, 30.0, 100.0, 1000.0]),
    };
    json!({
        "bettingMs": pick_one(rng, &[15, 40, 100, 300, 1500]),
        "cooldownMs": pick_one(rng, &[0, 1, 20, 200]),
        "tickMs": pick_one(rng, &[33, 100, 100, 250, 700, 10_000]),
        "growthPerSecond": growth,
        "maxMultiplier": pick_one(rng, &[1.01, 1.5, 3.0, 20.0, 10_000.0, 10_000.0, 1e6]),
        "currencies": currencies,
    })
}
