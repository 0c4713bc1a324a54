//! A GFS/1.0 chain of our own, and `verify-chain` run on it.

use std::sync::LazyLock;

use crash_server::fair::chain::compute_previous_hash;
use crash_server::fair::endpoint::{self, HouseEdge};
use crash_server::fair::hash::{Hash, Hex};
use serde_json::{Value, json};

use crate::support::command::{CommandOutput, run_cli};

/// The game whose hash is passed as `--hash`. The chain has ten more.
pub const START_GAME: u32 = 2_990;

static HASHES: LazyLock<Vec<Hash>> = LazyLock::new(|| {
    let hashes =
        std::iter::successors(Some(Hex([7; 32])), |hash| Some(compute_previous_hash(hash)));
    let mut hashes: Vec<_> = hashes.take(START_GAME as usize + 11).collect();
    hashes.reverse();
    hashes
});

pub fn get_hash(game: u32) -> Hash {
    HASHES[game as usize]
}

pub fn get_result(game: u32) -> f64 {
    endpoint::to_multiplier(endpoint::compute_crash_point(
        &get_hash(game),
        "salt",
        HouseEdge::DEFAULT,
    ))
}

/// Runs with the hash of `hash_game` as `--hash`.
pub fn run_from(hash_game: u32, args: &str, file: &str) -> CommandOutput {
    let (anchor, hash) = (get_hash(0), get_hash(hash_game));
    run_cli(
        &format!("verify-chain --scheme gfs --anchor {anchor} --salt salt --hash {hash} {args}"),
        file,
    )
}

pub fn check_file(args: &str, file: &str) -> CommandOutput {
    run_from(START_GAME, &format!("--json --game {START_GAME} {args} -"), file)
}

/// The exit code, then the counts of rows that matched, mismatched and were not checked.
pub fn get_counts(output: &CommandOutput) -> Value {
    let report = output.json_lines().remove(0);
    json!([output.code, report["matched"], report["mismatched"], report["unchecked"]])
}
