//! Stake's seed-pair formulas. The floats are those of GFS/1.0; Limbo, Mines and Keno map them
//! differently.

use super::games::{Game, Name, Outcome};

/// A record's `scheme`. The same name selects Stake's chain in a Crash record.
pub const SCHEME: &str = "stake";

/// How many floats one bet consumes, or `None` for the card games, which are not implemented.
pub fn count_floats(game: Game) -> Option<usize> {
    match game.name {
        Name::Blackjack | Name::HiLo => None,
        Name::Mines | Name::Keno => Some(game.parameter as usize),
        _ => Some(game.count_floats()),
    }
}

/// Mines and Keno positions are in draw order. `floats` has [`count_floats`] items.
pub(super) fn compute_outcome(game: Game, floats: &[f64]) -> Outcome {
    let draw = |mut items: Vec<usize>| {
        let drawn = floats.iter().map(|float| items.remove((float * items.len() as f64) as usize));
        Outcome::Positions(drawn.collect())
    };
    match game.name {
        Name::Limbo => {
            let raw = 1e8 / ((floats[0] * 1e8).floor() + 1.0);
            Outcome::Number(((raw * (1.0 - game.parameter) * 100.0).floor() / 100.0).max(1.0))
        }
        Name::Mines => draw((0..25).collect()),
        Name::Keno => draw((1..=40).collect()),
        _ => game.compute_outcome(floats, f64::floor),
    }
}

/// The formula as text, for the inspector's derivation.
pub(super) fn describe_formula(game: Game) -> String {
    let edge = game.parameter;
    match game.name {
        Name::Limbo => {
            format!("max(1, floor(1e8 / (floor(f * 1e8) + 1) * (1 - {edge}) * 100) / 100)")
        }
        Name::Mines => "each f removes item floor(f * remaining) of 0 to 24".into(),
        Name::Keno => "each f removes item floor(f * remaining) of 1 to 40".into(),
        _ => game.describe_formula(),
    }
}
