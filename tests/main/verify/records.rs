//! `verify`: file forms, limits and wording. The verdicts are in `known_answers`.

use serde_json::{Value, json};

use crate::support::command::run_cli;
use crate::support::history::History;
use crate::support::vectors::{
    get_check_states, get_member, load_json, load_named_record, merge_members,
};

fn load_rounds() -> Vec<Value> {
    get_member(&load_json("vectors/crash.json"), "games")
}

fn join_lines(records: &[Value], end: &str) -> String {
    records.iter().map(|record| format!("{record}{end}")).collect()
}

#[test]
fn every_form_of_a_file_gives_the_same_reports() {
    let rounds = load_rounds();
    let expected = run_cli("verify - --json", join_lines(&rounds, "\n"));
    assert_eq!((expected.code, expected.json_lines().len()), (0, 16));
    let rows = rounds.iter().map(|round| {
        let [hash, previous, salt] = ["gameHash", "previousHash", "salt"].map(|name| &round[name]);
        let numbers = format!("{};{}x", round["houseEdge"], round["result"]).replace('.', ",");
        format!("{hash};{previous};{salt};{numbers};a note\r\n;;;;;\r\n")
    });
    let header = "My rounds\r\nGame Hash;previous_hash;SALT;House edge;Result;Note\r\n";
    let spreadsheet = header.to_owned() + &rows.collect::<String>();
    let utf16 = format!("\u{feff}{}", join_lines(&rounds, "\r\n"));
    let forms: [Vec<u8>; 7] = [
        format!("\u{feff}\n{}", join_lines(&rounds, "\r\n \r\n")).into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        json!(rounds).to_string().into(),
        format!("{:#}", json!(rounds)).into(),
        rounds.iter().map(|round| format!("{round:#}\n")).collect::<String>().into(),
        json!({ "rounds": rounds, "next": null }).to_string().into(),
        spreadsheet.into(),
    ];
    for form in forms {
        assert_eq!(
            run_cli("verify - --json", &form),
            expected,
            "{}",
            String::from_utf8_lossy(&form)
        );
    }
}

#[test]
fn a_table_may_give_a_parameter_its_own_column_and_space_its_cells() {
    let record = load_named_record("dice");
    let [seed, commitment] =
        ["serverSeed", "commitment"].map(|name| get_member::<String>(&record, name));
    let games: Vec<Value> = get_member(&load_json("vectors/games.json"), "games");
    let wheel = games.iter().find(|game| game["params"]["segments"] == 100).unwrap();
    let header = "spec, profile, game, segments, server seed, commitment, client seed, nonce, cursor, result";
    let row = format!(
        "GFS/1.0, single-player, Wheel, 100, {seed}, {commitment}, player one, 0, 0, {}",
        wheel["result"]
    );
    assert_eq!(run_cli("verify -", format!("{header}\n{row}")).code, 0);
}

#[test]
fn a_long_file_keeps_its_order_and_one_bad_record_decides() {
    let mut records: Vec<_> = load_rounds().into_iter().cycle().take(20_000).collect();
    records[12_345]["result"] = json!(9_999);
    let output = run_cli("verify - --json", join_lines(&records, "\n"));
    let reports = output.json_lines();
    assert_eq!((output.code, reports.len()), (1, 20_000));
    let differs =
        |&index: &usize| reports[index]["computed"].as_f64() != records[index]["result"].as_f64();
    assert_eq!((0..20_000).filter(differs).collect::<Vec<_>>(), [12_345]);
}

#[test]
fn a_damaged_line_is_named_and_the_rest_is_read() {
    let valid = load_named_record("crash");
    let output = run_cli("verify - --json", format!("{{\"gameHash\n{valid}\n\n{{}}\n{valid}"));
    output.assert_rejected("line 1: not valid JSON");
    let reports = output.json_lines();
    assert_eq!(
        (&reports[2]["line"], &reports[2]["error"]["code"]),
        (&json!(4), &json!("unknown_record"))
    );
    assert_eq!([&reports[1]["status"], &reports[3]["status"]], ["matches"; 2]);
}

#[test]
fn a_file_without_records_is_rejected() {
    for file in ["", " \r\n", "\u{feff}", "[]", "gameHash,salt,result\n"] {
        run_cli("verify -", file).assert_rejected("holds no records");
    }
    run_cli("verify -", "abc,1.05\n").assert_rejected("header");
    run_cli("verify no-such-file.json", "").assert_rejected("no-such-file.json");
}

#[test]
fn the_limits_are_exact() {
    let record = |note: usize| {
        merge_members(&load_named_record("dice"), json!({ "note": "x".repeat(note) })).to_string()
    };
    let max_note_length = 65_536 - record(0).len();
    assert_eq!(run_cli("verify -", record(max_note_length) + "\r\n").code, 0);
    run_cli("verify -", record(max_note_length + 1)).assert_rejected("[too_large]");
    run_cli("verify -", format!("{}\n{}", record(0), record(3 << 20)))
        .assert_rejected("line 2 is longer");
    let deep = format!("{{\"a\":{}{}}}", "[".repeat(30_000), "]".repeat(30_000));
    run_cli("verify -", deep).assert_rejected("[too_deep]");
}

#[test]
fn upper_case_seeds_and_repeated_keys_are_rejected() {
    run_cli("verify -", load_named_record("upper-case seed").to_string())
        .assert_rejected("serverSeed: has upper-case");
    let twice = load_named_record("dice").to_string().replacen('{', "{\"result\":99,", 1);
    run_cli("verify -", twice).assert_rejected("\"result\" appears twice");
}

#[test]
fn half_a_surrogate_pair_is_hashed_as_javascript_hashes_it() {
    let record =
        merge_members(&load_named_record("dice"), json!({ "clientSeed": "a\u{fffd}" })).to_string();
    let replaced = run_cli("verify - --json", &record);
    assert!(replaced.json_lines()[0]["computed"].is_number());
    assert_eq!(run_cli("verify - --json", record.replace('\u{fffd}', "\\ud83d")), replaced);
}

#[test]
fn the_first_difference_is_described() {
    let mut record = load_named_record("plinko");
    let step = record["result"]["path"][5].as_u64().unwrap();
    record["result"]["path"][5] = json!(1 - step);
    let expected =
        format!("Outcome: mismatch - result.path[5]: recorded {}, calculated {step}.", 1 - step);
    assert!(run_cli("verify -", record.to_string()).stdout.contains(&expected));
}

#[test]
fn explain_shows_the_derivation_and_names_the_mistake() {
    let digest = &load_json("vectors/games.json")["digests"][0];
    let record = merge_members(&load_named_record("dice"), json!({ "nonce": 0 }));
    let text = run_cli("verify - --explain", record.to_string()).stdout;
    assert!(
        text.contains(&format!("\"player one:0:0\"): {}", get_member::<String>(digest, "digest")))
    );
    for (name, step, mistake) in [
        ("rounded roll", "floor(f * 10001) / 100", "rounding was used in place of floor"),
        ("crash from the decoded hash", "first 13 hex digits", "decoded to bytes"),
        ("kocase, window not skipped", "Bytes 0 to 3, skipped", "had to be skipped"),
    ] {
        let text = run_cli("verify - --explain", load_named_record(name).to_string()).stdout;
        assert!(text.contains(step) && text.contains(mistake), "{text}");
    }
}

#[test]
fn a_list_may_be_far_larger_than_a_record() {
    let mut list = load_named_record("list");
    list["bets"] = list["bets"]
        .as_array()
        .unwrap()
        .iter()
        .map(|bet| merge_members(bet, json!({ "note": "x".repeat(60_000) })))
        .collect();
    list["betCount"] = json!((1u64 << 53) - 1);
    let report = run_cli("verify - --json", format!("{list:#}")).json_lines().remove(0);
    assert_eq!(report["nonces"]["missing"], json!([[3, (1u64 << 53) - 2]]));
    assert_eq!(
        (&get_check_states(&report)["Outcome"], report["bets"].as_array().unwrap().len()),
        (&json!("matches"), 3)
    );
}

#[test]
fn options_make_a_list_of_plain_records() {
    let list = load_named_record("list");
    let (seed, file) = (
        get_member::<String>(&list, "serverSeed"),
        join_lines(&get_member::<Vec<_>>(&list, "bets"), "\n"),
    );
    assert_eq!(run_cli("verify -", &file).code, 3);
    assert_eq!(run_cli(&format!("verify - --server-seed {seed} --bet-count 3"), &file).code, 0);
    let short = run_cli(&format!("verify - --server-seed {seed} --bet-count 5"), &file);
    assert!(short.code == 1 && short.stdout.contains("Nonces missing: 3 to 4."), "{short:?}");
}

#[test]
fn server_output_that_is_not_a_record_is_named_in_the_error() {
    let output =
        run_cli("verify - --json", join_lines(&History::honest(3).publish().full_export(), "\n"));
    output.assert_rejected("check that file with `audit`");
    for error in output.json_lines().iter().filter_map(|line| line["error"]["message"].as_str()) {
        assert!(error.contains("`export --full`"), "{error}");
    }
    run_cli("verify -", load_named_record("welcome message").to_string())
        .assert_rejected("a `welcome` message");
}

#[test]
fn the_manuals_csv_of_bets_matches() {
    let manual = include_str!("../../../docs/verify.md");
    let between = |start, end| manual.split_once(start).unwrap().1.split_once(end).unwrap().0;
    let options =
        between("crash-server verify bets.csv ", "\n").replace("SEED", between("`SEED` as `", "`"));
    let output = run_cli(&format!("verify - {options}"), between("```csv\n", "```"));
    assert_eq!(output.code, 0, "{output:?}");
}
