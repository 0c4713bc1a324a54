//! Porting mistakes that the inspector tries when a value does not match.

use schemars::JsonSchema;
use serde::Serialize;

/// A mistake that would give the recorded value. It is a hint, not proof: in a game with few
/// outcomes, one may fit by chance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Mistake {
    pub code: &'static str,
    pub message: &'static str,
}

const fn define_mistake(code: &'static str, message: &'static str) -> Mistake {
    Mistake { code, message }
}

pub const DECODED_SEED: Mistake = define_mistake(
    "decoded-seed",
    "the seed or hash was decoded to bytes, but its hex text is the input",
);
pub const SEED_AS_TEXT: Mistake = define_mistake(
    "seed-as-text",
    "the seed's hex text was used, but its decoded bytes are the input",
);
pub const DECODED_SALT: Mistake =
    define_mistake("decoded-salt", "the salt was decoded from hex, but its text is the input");
pub const ROUNDING: Mistake = define_mistake("rounding", "rounding was used in place of floor");
pub const SWAPPED_HMAC: Mistake =
    define_mistake("swapped-hmac", "the HMAC's key and message were swapped");
pub const NO_CURSOR: Mistake =
    define_mistake("no-cursor", "the cursor was left out of the HMAC message");
pub const LITTLE_ENDIAN: Mistake =
    define_mistake("little-endian", "the digest was read little-endian, but it is big-endian");
pub const DICE_RANGE: Mistake =
    define_mistake("dice-range", "the float was multiplied by 10000 in place of 10001");
pub const NO_EDGE: Mistake = define_mistake("no-edge", "the house edge was left out");
pub const SHORT_FORMULA: Mistake = define_mistake(
    "short-formula",
    "the one-line formula was used in place of the staged arithmetic",
);
pub const REVERSED_CHAIN: Mistake = define_mistake(
    "reversed-chain",
    "the chain was played away from its secret, so each hash reveals the next",
);
pub const NO_SKIP: Mistake =
    define_mistake("no-skip", "the first window was used, though it had to be skipped");
pub const EXACT_MULTIPLIER: Mistake = define_mistake(
    "exact-multiplier",
    "the multiplier was computed exactly, but the rule uses doubles",
);
pub const SEED_ATTACHED: Mistake = define_mistake(
    "seed-attached",
    "serverSeed was added after signing; keep it beside the record, in a list",
);

/// The first mistake whose value is the recorded one.
pub fn find_matching<T: PartialEq>(
    recorded: &T,
    candidates: impl IntoIterator<Item = (Mistake, T)>,
) -> Option<Mistake> {
    candidates.into_iter().find(|(_, value)| value == recorded).map(|(mistake, _)| mistake)
}
