//! The list of seed-pair games. Each game is a module whose `Parameters` implement `SeedPairRules`.

pub mod dice;

/// Passes the list to the macro `$generate`, which defines something for each game. A line is
/// `Variant = stored code: module, request type => response type`. Codes count up from 1, and a
/// released line never changes.
macro_rules! with_seed_pair_games {
    ($generate:ident) => {
        $generate! {
            Dice = 1: dice, "diceBet" => "diceRolled";
        }
    };
}

pub(crate) use with_seed_pair_games;
