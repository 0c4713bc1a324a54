//! `verify-chain` under the operators' schemes.

use std::ops::RangeInclusive;

use crash_server::fair::chain::walk_back;
use crash_server::fair::hash::{Hash, Hex, hmac_sha256};
use num_bigint::BigUint;
use serde_json::{Value, json};

use super::chain_fixture::get_counts;
use crate::support::command::run_cli;

const BCGAME_SALTS: [&str; 3] = [
    "0000000000000000000e3a66df611d6935b30632f352e4934c21059696117f28",
    "000000000000000000030587dd9ded1fcc5d603652da58deb670319bd2e09445",
    "0000000000000000000301e2801a9a9598bfb114e574a91a887f2132f33047e6",
];
const LAST_GAME_OF_FIRST_SALT: u32 = 5_282_960;
const ROOBET_SALT: &str = "0000000000000000000fa3b65e43e4240d71762a5bf397d5304b2596d116859c";

/// A made-up chain, whose newest game is `NEWEST_GAME`.
const NEWEST_HASH: Hash = Hex([9; 32]);
const NEWEST_GAME: u32 = LAST_GAME_OF_FIRST_SALT + 600;

/// The rows of the games that are `distances` before the newest.
fn format_bcgame_rows(distances: RangeInclusive<u32>, salt: &str) -> String {
    let format_row = |distance| {
        let digest = hmac_sha256(salt.as_bytes(), &walk_back(NEWEST_HASH, distance).0).to_string();
        let fraction = u64::from_str_radix(&digest[..13], 16).unwrap() as f64 / 2f64.powi(52);
        let rounded: f64 = format!("{fraction:.8e}").parse().unwrap();
        let result = (99.0 / (1.0 - rounded)).floor().max(100.0) / 100.0;
        format!("{},{result}\n", NEWEST_GAME - distance)
    };
    distances.map(format_row).collect()
}

fn count_rows(args: &str, rows: &str) -> Value {
    let args =
        format!("verify-chain --json --hash {NEWEST_HASH} --game {NEWEST_GAME} --scheme {args} -");
    get_counts(&run_cli(&args, format!("game,result\n{rows}")))
}

#[test]
fn bcgame_selects_the_salt_by_game_number() {
    let rows = format_bcgame_rows(590..=599, BCGAME_SALTS[1])
        + &format_bcgame_rows(600..=604, BCGAME_SALTS[0]);
    assert_eq!(count_rows("bcgame", &rows), json!([3, 15, 0, 0]));
    assert_eq!(count_rows("bcgame-2020", &rows), json!([3, 5, 0, 10]));
    assert_eq!(
        count_rows("bcgame", &format_bcgame_rows(0..=9, BCGAME_SALTS[2])),
        json!([3, 10, 0, 0])
    );
    let too_early = format_bcgame_rows(600..=604, BCGAME_SALTS[1]);
    assert_eq!(count_rows("bcgame", &too_early), json!([1, 0, 5, 0]));
}

#[test]
fn an_unknown_bcgame_salt_is_never_a_mismatch() {
    // Among this many rows, some fit a known salt by chance.
    let rows = format_bcgame_rows(0..=499, "a later salt");
    assert_eq!(count_rows("bcgame", &rows), json!([3, 0, 0, 500]));
    assert_eq!(
        count_rows("bcgame --salt a-later-salt", &format_bcgame_rows(0..=9, "a-later-salt")),
        json!([3, 10, 0, 0])
    );
    let changing =
        format_bcgame_rows(0..=19, "a later salt") + &format_bcgame_rows(20..=39, BCGAME_SALTS[1]);
    assert_eq!(count_rows("bcgame", &changing), json!([3, 20, 0, 20]));
    let args = format!("verify-chain --scheme bcgame --hash {NEWEST_HASH} --game {NEWEST_GAME} -");
    assert!(run_cli(&args, format!("game,result\n{rows}")).stdout.contains("--salt"));
}

#[test]
fn a_wrong_row_among_rows_that_fit_one_salt_is_a_mismatch() {
    let rows = format_bcgame_rows(0..=5, BCGAME_SALTS[1]);
    for wrong_index in 0..6 {
        let mut lines: Vec<_> = rows.lines().map(String::from).collect();
        lines[wrong_index] = format!("{},777", NEWEST_GAME - wrong_index as u32);
        assert_eq!(count_rows("bcgame", &lines.join("\n")), json!([1, 5, 1, 0]), "{wrong_index}");
    }
}

#[test]
fn roobet_rows_that_only_another_divisor_explains_are_not_checked() {
    let list_rows = |divisor: u32| -> String {
        let format_row = |distance| {
            let hash = walk_back(NEWEST_HASH, distance).to_string();
            let digest =
                BigUint::from_bytes_be(&hmac_sha256(hash.as_bytes(), ROOBET_SALT.as_bytes()).0);
            let (range, bits) = (BigUint::from(1u64 << 52), &digest >> 204u32);
            let ratio = u64::try_from((&range * 100u32 - &bits) / (range - bits)).unwrap();
            let hundredths = if digest % divisor == BigUint::ZERO { 100 } else { ratio };
            format!("{},{}\n", 200 - distance, hundredths as f64 / 100.0)
        };
        (0..200).map(format_row).collect()
    };
    let anchor = walk_back(NEWEST_HASH, 200);
    let args =
        format!("verify-chain --json --scheme roobet --anchor {anchor} --hash {NEWEST_HASH} -");
    let count = |rows: &str| get_counts(&run_cli(&args, format!("game,result\n{rows}")));
    assert_eq!(count(&list_rows(25)), json!([0, 200, 0, 0]));
    let (usual, other) = (list_rows(25), list_rows(33));
    let difference_count = usual.lines().zip(other.lines()).filter(|(a, b)| a != b).count();
    assert!(difference_count > 0);
    assert_eq!(count(&other), json!([3, 200 - difference_count, 0, difference_count]));
    assert_eq!(count("200,777"), json!([1, 0, 1, 0]));
}

#[test]
fn operators_published_hashes_reach_their_commitments() {
    let hash = "216f014579a1cff543b210d0b03967a107a81f6a6240bb39927b453cb9791fa6";
    let start = format!("verify-chain --scheme bustabit-2018 --hash {hash}");
    assert_eq!(run_cli(&format!("{start} --game 1000"), "").code, 0);
    assert_eq!(run_cli(&format!("{start} --game 999"), "").code, 1);
    run_cli(&format!("{start} --game 1000 --house-edge 0.02"), "").assert_rejected("--scheme gfs");
}

#[test]
fn stake_results_may_be_truncated_to_two_decimals() {
    let hash = "5844bf329a6334074778ab8a5f0960e24f9eec43f83bbd98ac0a9f8bcd87184e";
    let start = format!("verify-chain --json --scheme stake --hash {hash} --game 1126614 -");
    let output = run_cli(&start, "game,result\n1126614,2.35x\n1126614,2.352227581\n1126614,2.36\n");
    assert_eq!([&output.json_lines()[0]["matched"], &output.json_lines()[0]["mismatched"]], [2, 1]);
}
