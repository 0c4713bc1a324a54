//! The nine seed-pair games (GFS/1.0 section 4).
//!
//! ```
//! use crash_server::fair::games::{Game, Name, Outcome};
//! use crash_server::fair::seeds::SeedPair;
//!
//! let seeds = SeedPair {
//!     server_seed: "5c1f7d3e8a2b4c6d9e0f1a2b3c4d5e6f7a8b9c0d1e2f3a4b5c6d7e8f9a0b1c2d".parse()?,
//!     client_seed: "galabet".parse()?,
//! };
//! assert_eq!(Game::DICE.play(&seeds, 42), Outcome::Number(56.12));
//!
//! let five_mines = Game::new(Name::Mines, Some(5.0))?;
//! assert!(matches!(five_mines.play(&seeds, 42), Outcome::Positions(tiles) if tiles.len() == 5));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use super::seeds::{self, SeedPair};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Name {
    Dice,
    Limbo,
    Roulette,
    Wheel,
    Plinko,
    Mines,
    Keno,
    Blackjack,
    HiLo,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The one setting that a game may have, with the range that inspectors accept.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Parameter {
    pub name: &'static str,
    pub default: f64,
    pub min: f64,
    pub max: f64,
    pub is_integer: bool,
}

impl Name {
    pub fn parameter(self) -> Option<Parameter> {
        let (name, default, min, max, is_integer) = match self {
            Self::Dice | Self::Roulette => return None,
            Self::Limbo => ("houseEdge", 0.01, 0.0, 0.5, false),
            Self::Wheel => ("segments", 10.0, 2.0, 100.0, true),
            Self::Plinko => ("rows", 16.0, 8.0, 16.0, true),
            Self::Mines => ("mines", 3.0, 1.0, 24.0, true),
            Self::Keno => ("draws", 10.0, 1.0, 40.0, true),
            Self::Blackjack | Self::HiLo => ("decks", 1.0, 1.0, 8.0, true),
        };
        Some(Parameter { name, default, min, max, is_integer })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum GameError {
    #[error("{0} has no parameter")]
    NoParameter(Name),
    #[error("must be a {}number from {} to {}", if .0.is_integer { "whole " } else { "" }, .0.min, .0.max)]
    OutOfRange(Parameter),
}

/// A game with a valid parameter. It serializes as a record's `game` and `params`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Game {
    pub(super) name: Name,
    pub(super) parameter: f64,
}

/// A game's result, which serializes as a record's `result`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Outcome {
    /// Dice, Limbo, Roulette and Wheel.
    Number(f64),
    /// Mines and Keno, in ascending order.
    Positions(Vec<usize>),
    /// Blackjack and Hi-Lo, in dealing order, such as `TD`.
    Cards(Vec<String>),
    Plinko {
        path: Vec<u8>,
        bucket: u8,
    },
}

impl Game {
    pub const DICE: Self = Self { name: Name::Dice, parameter: 0.0 };

    /// `None` takes the default of the game's [`Parameter`].
    pub fn new(name: Name, value: Option<f64>) -> Result<Self, GameError> {
        let Some(rule) = name.parameter() else {
            let plain = Self { name, parameter: 0.0 };
            return value.map_or(Ok(plain), |_| Err(GameError::NoParameter(name)));
        };
        let parameter = value.unwrap_or(rule.default);
        if !(rule.min..=rule.max).contains(&parameter)
            || rule.is_integer && parameter.fract() != 0.0
        {
            return Err(GameError::OutOfRange(rule));
        }
        Ok(Self { name, parameter })
    }

    /// How many floats one bet consumes.
    pub fn count_floats(self) -> usize {
        match self.name {
            Name::Dice | Name::Limbo | Name::Roulette | Name::Wheel => 1,
            Name::Plinko => self.parameter as usize,
            Name::Mines => 24,
            Name::Keno => 39,
            Name::Blackjack | Name::HiLo => 52 * self.parameter as usize - 1,
        }
    }

    pub fn compute_cursor(self) -> u64 {
        seeds::compute_cursor(self.count_floats())
    }

    pub fn play(self, seeds: &SeedPair, nonce: u64) -> Outcome {
        self.compute_outcome(&seeds.generate_floats(nonce, self.count_floats()), f64::floor)
    }

    /// `floor` is an argument so that the inspector can try a port's mistake in its place.
    pub(super) fn compute_outcome(self, floats: &[f64], floor: fn(f64) -> f64) -> Outcome {
        let first = floats[0];
        match self.name {
            Name::Dice => Outcome::Number(floor(first * 10_001.0) / 100.0),
            Name::Roulette => Outcome::Number(floor(first * 37.0)),
            Name::Wheel => Outcome::Number(floor(first * self.parameter)),
            Name::Limbo => {
                let raw = 1e8 / (first * 1e8 + 1.0);
                Outcome::Number((floor(raw * (1.0 - self.parameter) * 100.0) / 100.0).max(1.0))
            }
            Name::Plinko => {
                let path: Vec<_> = floats.iter().map(|&float| u8::from(float >= 0.5)).collect();
                Outcome::Plinko { bucket: path.iter().sum(), path }
            }
            Name::Mines | Name::Keno => {
                let lowest = usize::from(self.name == Name::Keno);
                let drawn =
                    shuffle_indexes(floats, floor).into_iter().take(self.parameter as usize);
                let mut positions: Vec<_> = drawn.map(|position| position + lowest).collect();
                positions.sort_unstable();
                Outcome::Positions(positions)
            }
            Name::Blackjack | Name::HiLo => Outcome::Cards(
                shuffle_indexes(floats, floor).into_iter().map(format_card).collect(),
            ),
        }
    }

    /// The formula as text, for the inspector's derivation.
    pub(super) fn describe_formula(self) -> String {
        let (value, items) = (self.parameter, self.count_floats() + 1);
        match self.name {
            Name::Dice => "floor(f * 10001) / 100".into(),
            Name::Roulette => "floor(f * 37)".into(),
            Name::Wheel => format!("floor(f * {value})"),
            Name::Limbo => {
                format!("max(1, floor(1e8 / (f * 1e8 + 1) * (1 - {value}) * 100) / 100)")
            }
            Name::Plinko => "each f below 0.5 is left (0), else right (1); their sum".into(),
            Name::Mines => format!("shuffle 0 to 24 from the top, sort the first {value}"),
            Name::Keno => format!("shuffle 1 to 40 from the top, sort the first {value}"),
            Name::Blackjack | Name::HiLo => format!("shuffle {items} cards from the top"),
        }
    }
}

impl Serialize for Game {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let params = self.name.parameter().map(|rule| (rule.name, self.parameter));
        let mut fields = serializer.serialize_struct("Game", 2)?;
        fields.serialize_field("game", &self.name)?;
        fields.serialize_field("params", &BTreeMap::from_iter(params))?;
        fields.end()
    }
}

/// Descending Fisher-Yates over one more item than there are floats.
fn shuffle_indexes(floats: &[f64], floor: fn(f64) -> f64) -> Vec<usize> {
    let mut items: Vec<_> = (0..=floats.len()).collect();
    for (top, float) in (1..items.len()).rev().zip(floats) {
        items.swap(top, (floor(float * (top + 1) as f64) as usize).min(top));
    }
    items
}

fn format_card(position: usize) -> String {
    let label = [b"A23456789TJQK"[position % 13], b"CDHS"[position / 13 % 4]];
    label.into_iter().map(char::from).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fair::hash::Hex;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_shoe_holds_every_card_once_per_deck(seed: [u8; 32], nonce: u64, decks in 1usize..=8) {
            let seeds = SeedPair { server_seed: Hex(seed), client_seed: "a".parse().unwrap() };
            let game = Game::new(Name::Blackjack, Some(decks as f64)).unwrap();
            let Outcome::Cards(mut cards) = game.play(&seeds, nonce) else { panic!("no cards") };
            cards.sort();
            let copies: Vec<_> = cards.chunk_by(|a, b| a == b).map(<[_]>::len).collect();
            prop_assert_eq!(copies, vec![decks; 52]);
        }
    }

    #[test]
    fn dice_reaches_both_ends() {
        let roll = |float| Game::DICE.compute_outcome(&[float], f64::floor);
        assert_eq!(roll(0.0), Outcome::Number(0.0));
        assert_eq!(roll(1.0 - 0.5f64.powi(32)), Outcome::Number(100.0));
    }
}
