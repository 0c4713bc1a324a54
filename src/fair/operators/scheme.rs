//! The parameters of each operator's chain.

use super::formula::Formula;
use crate::fair::chain;
use crate::fair::endpoint::HouseEdge;
use crate::fair::hash::{Hash, Hex, sha256};

/// The form in which a game's hash is hashed to give the previous game's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum LinkInput {
    Text,
    Bytes,
}

/// A salt, and the games to which it applies or may apply.
#[derive(Debug, PartialEq, Eq)]
struct SaltRange {
    salt: &'static str,
    first_game: u64,
    last_game: u64,
    /// Whether the salt is known to apply to the whole range.
    is_confirmed: bool,
}

impl SaltRange {
    const fn confirmed(salt: &'static str, first_game: u64, last_game: u64) -> Self {
        Self { salt, first_game, last_game, is_confirmed: true }
    }

    const fn unbounded(salt: &'static str) -> Self {
        Self::confirmed(salt, 0, u64::MAX)
    }

    const fn unconfirmed(salt: &'static str, first_game: u64) -> Self {
        Self { salt, first_game, last_game: u64::MAX, is_confirmed: false }
    }

    fn contains(&self, game: u64) -> bool {
        (self.first_game..=self.last_game).contains(&game)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Scheme {
    pub name: &'static str,
    /// `None` where no commitment is known, so that no verdict is better than `incomplete`.
    pub terminating_hash: Option<Hash>,
    /// The game number that the terminating hash would have. The chain's first game is the next.
    pub game_zero: u64,
    pub last_game: Option<u64>,
    salts: &'static [SaltRange],
    /// Replaces `salts` for all games.
    custom_salt: Option<String>,
    link_input: LinkInput,
    formula: Formula,
}

/// The result of comparing a published multiplier with the scheme's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Comparison {
    Matches,
    /// The reason why neither a match nor a mismatch can be shown.
    Unknown(&'static str),
    /// The calculated multiplier.
    Differs(f64),
}

const fn decode_hash(text: &str) -> Option<Hash> {
    match const_hex::const_decode_to_array(text.as_bytes()) {
        Ok(bytes) => Some(Hex(bytes)),
        Err(_) => panic!("a terminating hash in SCHEMES is not 64 hex digits"),
    }
}

const BCGAME_2020_LAST_GAME: u64 = 5_282_960;
const BCGAME_2020_SALT: SaltRange = SaltRange::confirmed(
    "0000000000000000000e3a66df611d6935b30632f352e4934c21059696117f28",
    0,
    BCGAME_2020_LAST_GAME,
);

pub static SCHEMES: [Scheme; 7] = [
    Scheme {
        name: "bustabit-2015",
        terminating_hash: decode_hash(
            "c1cfa8e28fc38999eaa888487e443bad50a65e0b710f649affa6718cfbfada4d",
        ),
        game_zero: 999_999,
        last_game: None,
        salts: &[SaltRange::unbounded(
            "000000000000000007a9a31ff7f07463d91af6b5454241d5faf282e5e0fe1b3a",
        )],
        custom_salt: None,
        link_input: LinkInput::Text,
        formula: Formula::Bustabit2015,
    },
    Scheme {
        name: "bustabit-2018",
        terminating_hash: decode_hash(
            "86728f5fc3bd99db94d3cdaf105d67788194e9701bf95d049ad0e1ee3d004277",
        ),
        game_zero: 0,
        last_game: Some(10_000_000),
        salts: &[SaltRange::unbounded(
            "0000000000000000004d6ec16dafe9d8370958664c1dc422f452892264c59526",
        )],
        custom_salt: None,
        link_input: LinkInput::Text,
        formula: Formula::Bustabit2018,
    },
    Scheme {
        name: "bustabit",
        terminating_hash: decode_hash(
            "567a98370fb7545137ddb53687723cf0b8a1f5e93b1f76f4a1da29416930fa59",
        ),
        game_zero: 10_000_000,
        last_game: None,
        // Earlier results depend on a third party's signatures.
        salts: &[SaltRange::confirmed(
            "00000000000000000001e08b7fd44f95e3e950ac65650a8031a6d5e1750e34be",
            12_279_451,
            u64::MAX,
        )],
        custom_salt: None,
        link_input: LinkInput::Bytes,
        formula: Formula::Bustabit2018,
    },
    Scheme {
        name: "stake",
        terminating_hash: decode_hash(
            "78a9757d3be42b74a3f70239078ad9317125fe9ee630d5bdada46de963e56752",
        ),
        game_zero: 0,
        last_game: None,
        salts: &[SaltRange::unbounded(
            "0000000000000000001b34dc6a1e86083f95500b096231436e9b25cbdd0075c4",
        )],
        custom_salt: None,
        link_input: LinkInput::Text,
        formula: Formula::Stake,
    },
    Scheme {
        name: "bcgame-2020",
        terminating_hash: None,
        game_zero: 0,
        last_game: None,
        salts: &[BCGAME_2020_SALT],
        custom_salt: None,
        link_input: LinkInput::Text,
        formula: Formula::BcGame,
    },
    Scheme {
        name: "bcgame",
        terminating_hash: None,
        game_zero: 0,
        last_game: None,
        salts: &[
            BCGAME_2020_SALT,
            // Its last game is unknown.
            SaltRange::unconfirmed(
                "000000000000000000030587dd9ded1fcc5d603652da58deb670319bd2e09445",
                BCGAME_2020_LAST_GAME + 1,
            ),
            // Reported for May 2023, with no game number.
            SaltRange::unconfirmed(
                "0000000000000000000301e2801a9a9598bfb114e574a91a887f2132f33047e6",
                BCGAME_2020_LAST_GAME + 1,
            ),
            SaltRange::unconfirmed(
                "000000000000000000010283162e089cc99f643ee5043141412e839945afe2f9",
                9_614_372,
            ),
        ],
        custom_salt: None,
        link_input: LinkInput::Text,
        formula: Formula::BcGame,
    },
    Scheme {
        name: "roobet",
        // Derived: the SHA-256 of the published hash of game 1, 77b271fe...cf9cb209.
        terminating_hash: decode_hash(
            "08e1fd4b1fa8f6c142da70c00146edead85b403237c7958af6e4db9469b87d9e",
        ),
        game_zero: 0,
        last_game: None,
        salts: &[SaltRange::unbounded(
            "0000000000000000000fa3b65e43e4240d71762a5bf397d5304b2596d116859c",
        )],
        custom_salt: None,
        link_input: LinkInput::Text,
        formula: Formula::Roobet,
    },
];

impl Scheme {
    /// The name of any GFS/1.0 chain.
    pub const GFS: &str = "gfs";

    pub(super) const UNKNOWN_SALT: &str =
        "no known salt fits, and the operator has changed its salt; pass the right one with --salt";

    pub fn from_name(name: &str) -> Option<&'static Self> {
        SCHEMES.iter().find(|scheme| scheme.name == name)
    }

    pub fn gfs(terminating_hash: Option<Hash>, salt: String, edge: HouseEdge) -> Self {
        Self {
            name: Self::GFS,
            terminating_hash,
            game_zero: 0,
            last_game: Some(chain::MAX_LENGTH.into()),
            salts: &[],
            custom_salt: Some(salt),
            link_input: LinkInput::Text,
            formula: Formula::Gfs(edge),
        }
    }

    /// The scheme with `salt` for all its games.
    pub fn with_salt(self, salt: String) -> Self {
        Self { salts: &[], custom_salt: Some(salt), ..self }
    }

    pub fn has_game(&self, game: u64) -> bool {
        game > self.game_zero && self.last_game.is_none_or(|last| game <= last)
    }

    pub fn has_salt(&self, salt: &str) -> bool {
        self.list_salts(None).any(|known| known == salt)
    }

    /// The previous game's hash.
    #[inline]
    pub fn compute_previous_hash(&self, hash: &Hash) -> Hash {
        match self.link_input {
            LinkInput::Text => chain::compute_previous_hash(hash),
            LinkInput::Bytes => sha256(&hash.0),
        }
    }

    /// The salts that may apply to `game`, or to any game if its number is unknown.
    fn list_salts(&self, game: Option<u64>) -> impl Iterator<Item = &str> {
        let ranges = self.salts.iter().filter(move |range| game.is_none_or(|n| range.contains(n)));
        self.custom_salt.as_deref().into_iter().chain(ranges.map(|range| range.salt))
    }

    /// Whether exactly one salt is known to apply to `game`.
    pub(super) fn is_salt_confirmed(&self, game: Option<u64>) -> bool {
        let applies = |range: &SaltRange| match game {
            Some(game) => range.contains(game),
            None => range.contains(0) && range.contains(u64::MAX),
        };
        let mut confirmed = self.salts.iter().filter(|range| range.is_confirmed);
        self.custom_salt.is_some() || confirmed.any(applies)
    }

    pub fn compute_digest(&self, salt: &str, hash: &Hash) -> Hash {
        self.formula.compute_digest(salt, hash)
    }

    /// The digest's and the result's formulas as text.
    pub fn describe_formula(&self) -> (&'static str, &'static str) {
        self.formula.describe()
    }

    /// Each salt that may apply to the game, with the multiplier that it gives.
    pub fn compute_results(
        &self,
        game: Option<u64>,
        hash: &Hash,
    ) -> impl Iterator<Item = (&str, f64)> {
        self.list_salts(game).filter_map(move |salt| {
            Some((salt, self.formula.compute_result(&self.compute_digest(salt, hash))?))
        })
    }

    /// The first of [`compute_results`](Self::compute_results) that fits `published`, or else the
    /// first.
    pub fn select_result(
        &self,
        game: Option<u64>,
        hash: &Hash,
        published: Option<f64>,
    ) -> Option<(&str, f64)> {
        let fits = |result| published.is_some_and(|value| self.is_displayed_as(result, value));
        self.compute_results(game, hash).min_by_key(|&(_, result)| !fits(result))
    }

    /// Whether `published` is a way in which the site or a spreadsheet writes `result`.
    pub fn is_displayed_as(&self, result: f64, published: f64) -> bool {
        self.formula.is_displayed_as(result, published)
    }

    pub fn compare_result(&self, game: Option<u64>, hash: &Hash, published: f64) -> Comparison {
        match self.select_result(game, hash, Some(published)) {
            Some((_, result)) if self.is_displayed_as(result, published) => Comparison::Matches,
            None if self.is_salt_confirmed(game) => {
                Comparison::Unknown("the formula has no value for the hash")
            }
            None if self.salts.iter().all(|range| game < Some(range.first_game)) => {
                Comparison::Unknown("played before the scheme's salt held")
            }
            None => Comparison::Unknown(
                "played after the scheme's salt was replaced; try --scheme bcgame, or --salt",
            ),
            Some((salt, result)) if self.is_salt_confirmed(game) => {
                let digest = self.compute_digest(salt, hash);
                let reason = self.formula.explain_difference(&digest, result, published);
                reason.map_or(Comparison::Differs(result), Comparison::Unknown)
            }
            Some(_) => Comparison::Unknown(Self::UNKNOWN_SALT),
        }
    }
}
