//! The rules of Dice.

use crate::domain::seed_pair::rules::SeedPairRules;
use crate::fair::dice::{Prediction, Roll};
use crate::fair::games::{self, Outcome};

pub type Parameters = Prediction;

impl SeedPairRules for Parameters {
    fn get_calculation(&self) -> games::Game {
        games::Game::DICE
    }

    fn get_multiplier(&self) -> f64 {
        self.multiplier()
    }

    fn get_max_payout(&self, stake: u64) -> u64 {
        self.compute_win(stake)
    }

    fn calculate_payout(&self, stake: u64, outcome: &Outcome) -> u64 {
        let &Outcome::Number(roll) = outcome else { return 0 };
        Roll::try_from(roll).map_or(0, |roll| self.compute_payout(stake, roll))
    }

    fn get_payout_moments(&self, stake: u64) -> (f64, f64) {
        let (chance, win) = (self.win_probability(), self.compute_win(stake) as f64);
        (chance * win, chance * (1.0 - chance) * win * win)
    }

    fn format_parameters(&self) -> String {
        let side = if self.over { "over" } else { "under" };
        format!("target={} side={side}", self.target.hundredths())
    }

    fn format_description(&self) -> String {
        format!("{} {:.2}", if self.over { "Over" } else { "Under" }, f64::from(self.target))
    }
}
