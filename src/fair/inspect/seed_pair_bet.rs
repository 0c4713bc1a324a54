//! Calculates and explains one bet of a seed-pair game, with seeds of any length.

use super::mistake::{self, Mistake};
use super::report::Report;
use crate::fair::games::{Game, Outcome};
use crate::fair::hash::{Hash, hmac_sha256, sha256};
use crate::fair::json::Json;
use crate::fair::{seeds, stake};

/// The mapping from floats to outcomes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Formula {
    Gfs,
    Stake,
}

impl Formula {
    /// `None` if the formula is not implemented for `game`.
    pub fn count_floats(self, game: Game) -> Option<usize> {
        match self {
            Self::Gfs => Some(game.count_floats()),
            Self::Stake => stake::count_floats(game),
        }
    }
}

#[derive(Clone, Copy)]
pub struct SeedPairBet<'a> {
    pub formula: Formula,
    pub game: Game,
    pub server_seed: &'a str,
    pub client_seed: &'a str,
    pub nonce: u64,
}

impl SeedPairBet<'_> {
    fn format_message(&self, cursor: u64) -> String {
        format!("{}:{}:{cursor}", self.client_seed, self.nonce)
    }

    fn compute_digest(&self, cursor: u64) -> Hash {
        hmac_sha256(self.server_seed.as_bytes(), self.format_message(cursor).as_bytes())
    }

    fn generate_floats(&self) -> Option<Vec<f64>> {
        let count = self.formula.count_floats(self.game)?;
        Some(seeds::generate_floats(count, |cursor| self.compute_digest(cursor).to_words()))
    }

    pub fn compute_outcome(&self) -> Option<Json<'static>> {
        let floats = self.generate_floats()?;
        Some(Json::from_serializable(&match self.formula {
            Formula::Gfs => self.game.compute_outcome(&floats, f64::floor),
            Formula::Stake => stake::compute_outcome(self.game, &floats),
        }))
    }

    /// A mistake in porting GFS/1.0 that gives `recorded`.
    pub fn find_mistake(&self, recorded: &Json) -> Option<Mistake> {
        let floats = self.generate_floats().filter(|_| self.formula == Formula::Gfs)?;
        let (game, seed) = (self.game, self.server_seed.as_bytes());
        let message = |cursor| self.format_message(cursor).into_bytes();
        let no_cursor = format!("{}:{}", self.client_seed, self.nonce);
        let compute = |get_words: &dyn Fn(u64) -> [u32; 8]| {
            game.compute_outcome(&seeds::generate_floats(floats.len(), get_words), f64::floor)
        };
        let mut candidates = Vec::from_iter(const_hex::decode(seed).ok().map(|bytes| {
            (
                mistake::DECODED_SEED,
                compute(&|cursor| hmac_sha256(&bytes, &message(cursor)).to_words()),
            )
        }));
        candidates.extend([
            (mistake::ROUNDING, game.compute_outcome(&floats, f64::round)),
            (mistake::NO_CURSOR, compute(&|_| hmac_sha256(seed, no_cursor.as_bytes()).to_words())),
            (
                mistake::SWAPPED_HMAC,
                compute(&|cursor| hmac_sha256(&message(cursor), seed).to_words()),
            ),
            (
                mistake::LITTLE_ENDIAN,
                compute(&|cursor| self.compute_digest(cursor).to_words().map(u32::swap_bytes)),
            ),
        ]);
        if game == Game::DICE {
            let roll = (floats[0] * 1e4).floor() / 100.0;
            candidates.push((mistake::DICE_RANGE, Outcome::Number(roll)));
        }
        let candidates = candidates
            .iter()
            .map(|(mistake, outcome)| (*mistake, Json::from_serializable(outcome)));
        mistake::find_matching(recorded, candidates)
    }

    pub fn add_explanation(&self, report: &mut Report) {
        report.add_step("SHA-256 of the server seed's text", sha256(self.server_seed.as_bytes()));
        let Some(floats) = self.generate_floats() else { return };
        for (cursor, floats) in (0..).zip(floats.chunks(8)) {
            let (message, digest) = (self.format_message(cursor), self.compute_digest(cursor));
            let step = format!("HMAC-SHA256(key: server seed as text, message: {message:?})");
            report.add_step(step, digest);
            report.add_step(
                "Four bytes each",
                Json::from_serializable(&&digest.to_words()[..floats.len()]),
            );
            report.add_step("Floats f, each of those / 2^32", Json::from_serializable(&floats));
        }
        let formula = match self.formula {
            Formula::Gfs => self.game.describe_formula(),
            Formula::Stake => stake::describe_formula(self.game),
        };
        report.add_step(formula, report.computed.to_string());
    }
}
