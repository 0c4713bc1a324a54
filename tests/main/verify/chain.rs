//! `verify-chain`: the walk to the terminating hash, and the verdict on each row.

use crash_server::fair::endpoint::HouseEdge;
use crash_server::fair::operators::{Scheme, Verifier};
use crash_server::fair::status::Status;
use serde_json::{Value, json};

use super::chain_fixture::{check_file, get_counts, get_hash, get_result, run_from};
use crate::support::command::run_cli;

fn count_rows(file: &str) -> Value {
    get_counts(&check_file("", file))
}

#[test]
fn one_hash_reaches_the_anchor_and_lists_earlier_results() {
    let output = run_from(3, "--json --game 3", "");
    let listed = [3, 2, 1]
        .map(|game| json!({ "game": game, "hash": get_hash(game), "result": get_result(game) }));
    assert_eq!((output.code, &output.json_lines()[0]["results"]), (0, &json!(listed)));
}

#[test]
fn a_wrong_number_or_the_terminating_hash_never_passes() {
    for (hash_game, game, cause) in [
        (50, 49, "game 50, not 49"),
        (50, 51, "game 50, not 51"),
        (0, 0, "terminating hash itself"),
        (0, 1, "terminating hash itself"),
        (50, 0, "no game 0"),
        (50, u64::MAX, "no game"),
    ] {
        let output = run_from(hash_game, &format!("--game {game}"), "");
        assert!(output.code == 1 && output.stdout.contains(cause), "{output:?}");
    }
    assert_eq!(
        count_rows(&format!("game,hash,result\n0,{},{}", get_hash(0), get_result(0))),
        json!([1, 0, 1, 0])
    );
    assert_eq!(
        count_rows(&format!("hash,result\n{},{}", get_hash(0), get_result(0))),
        json!([1, 0, 1, 0])
    );
    assert_eq!(count_rows(&format!("game,result\n0,{}", get_result(0))), json!([3, 0, 0, 1]));
}

#[test]
fn valid_links_that_reach_no_commitment_never_pass() {
    let start = format!("--hash {} --game 9", get_hash(9));
    let file = format!("game,result\n8,{}", get_result(8));
    assert_eq!(run_cli(&format!("verify-chain --scheme gfs --salt salt {start} -"), file).code, 3);
    assert_eq!(run_cli(&format!("verify-chain --scheme stake {start}"), "").code, 1);
    let too_far = format!("verify-chain --scheme stake --hash {} --game 999999999999", get_hash(9));
    run_cli(&too_far, "").assert_rejected("limit");
}

#[test]
fn each_row_is_checked_or_counted_as_unchecked() {
    let format_row = |game, hash_game: Option<u32>, result: f64| {
        let text = hash_game.map(|game| get_hash(game).to_string());
        format!("{game},{},{result}\n", text.unwrap_or_default())
    };
    let first_rows = "game,hash,result\n".to_owned() + &format_row("5", None, get_result(5));
    for (extra_rows, expected) in [
        (format_row("6", Some(6), get_result(6)), [0, 2, 0, 0]),
        (format_row("", Some(6), get_result(6)), [0, 2, 0, 0]),
        (format_row("6", Some(7), get_result(7)), [1, 1, 1, 0]),
        (format_row("5", None, get_result(5) + 0.01), [1, 1, 1, 0]),
        ("6,,null".into(), [3, 1, 0, 1]),
        (format_row("2995", None, get_result(2_995)), [3, 1, 0, 1]),
        (
            format_row("2995", None, get_result(2_995))
                + &format_row("2999", Some(2_999), get_result(2_999)),
            [0, 3, 0, 0],
        ),
        (format_row("2999", Some(2_998), get_result(2_998)), [1, 1, 1, 0]),
        (format_row("", Some(2_999), get_result(2_999)), [3, 1, 0, 1]),
        (format_row("", Some(2_999), 777.0), [1, 1, 1, 0]),
    ] {
        assert_eq!(
            count_rows(&(first_rows.clone() + &extra_rows)),
            json!(expected),
            "{extra_rows}"
        );
    }
}

#[test]
fn the_game_number_is_found_by_the_walk_or_in_the_file() {
    let output = run_from(1_234, "--json -", &format!("game,result\n9,{}", get_result(9)));
    assert_eq!(get_counts(&output), json!([0, 1, 0, 0]));
    assert_eq!(output.json_lines()[0]["game"], 1_234);

    let no_anchor =
        format!("verify-chain --json --scheme gfs --salt salt --hash {} -", get_hash(9));
    let file = format!("row,game,hash,result\n1,8,,{}\n", get_result(8));
    run_cli(&no_anchor, &file).assert_rejected("--game is needed");
    let output = run_cli(&no_anchor, format!("{file}2,9,{},{}", get_hash(9), get_result(9)));
    assert_eq!(
        (get_counts(&output), &output.json_lines()[0]["game"]),
        (json!([3, 2, 0, 0]), &json!(9))
    );
}

#[test]
fn a_hash_that_never_reaches_the_anchor_is_a_mismatch_without_a_game_number() {
    let mut scheme = Scheme::gfs(Some(get_hash(50)), "salt".into(), HouseEdge::DEFAULT);
    scheme.last_game = Some(5_000);
    let report = Verifier::new(&scheme, get_hash(49), None, &|_| ()).unwrap().finish(1).unwrap();
    assert_eq!((report.status, report.game, report.results), (Status::Mismatch, None, vec![]));
}
