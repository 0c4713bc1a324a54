//! Settings fragments, and values that follow from the settings.

/// A guest's default balance.
pub const STARTING_BALANCE: u64 = 1_000_000;

/// Round 1 takes bets for the whole test, so no balance is flushed and no link is revealed.
pub const NO_TAKE_OFF: &str = "[round]\nbetting_ms = 600000\n";

/// Rounds of a few milliseconds, for tests that place no bets.
pub const INSTANT_ROUNDS: &str =
    "[round]\nbetting_ms = 10\ncooldown_ms = 0\ngrowth_per_second = 200.0\n";

/// The usual betting time, and flights of a few milliseconds.
pub const INSTANT_FLIGHTS: &str = "[round]\ngrowth_per_second = 200.0\n";
