//! A seed-pair game with the parameters that the player chose.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::games::{self, with_seed_pair_games};
use super::rules::SeedPairRules;
use crate::domain::ledger::Game;

macro_rules! define_selection {
    ($($game:ident = $code:literal: $module:ident, $request:literal => $response:literal;)*) => {
        /// Its JSON form is stored.
        #[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Selection {
            $($game(games::$module::Parameters),)*
        }

        /// The parameters alone, as members of a bet whose record names the game.
        #[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
        #[serde(untagged)]
        pub enum SelectionMembers {
            $($game(games::$module::Parameters),)*
        }

        impl Selection {
            pub fn get_game(&self) -> Game {
                match self {
                    $(Self::$game(_) => Game::$game,)*
                }
            }

            pub fn get_rules(&self) -> &dyn SeedPairRules {
                match self {
                    $(Self::$game(parameters) => parameters,)*
                }
            }

            pub fn to_members(self) -> SelectionMembers {
                match self {
                    $(Self::$game(parameters) => SelectionMembers::$game(parameters),)*
                }
            }
        }
    };
}

with_seed_pair_games!(define_selection);
