//! `verify-chain`: file layouts, and the selection of columns.

use crash_server::fair::endpoint::HouseEdge;
use crash_server::fair::hash::{Hex, sha256};
use crash_server::fair::operators::{Scheme, Verifier};
use crash_server::fair::status::Status;
use crash_server::import::results;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::chain_fixture::{START_GAME, check_file, get_counts, get_hash, get_result, run_from};

/// Twenty rows. In `template`, G is the game, R its result, C that with a decimal comma, U that in
/// hundredths, H its hash, P the previous hash, N the row's number, W a wrong result and X a wrong
/// hash, each after a `$`.
fn format_rows(template: &str) -> String {
    let format_row = |game: u32| {
        let result = get_result(game);
        let values = [
            ("$G", game.to_string()),
            ("$R", result.to_string()),
            ("$C", result.to_string().replace('.', ",")),
            ("$U", (result * 100.0).round().to_string()),
            ("$H", get_hash(game).to_string()),
            ("$P", get_hash(game - 1).to_string()),
            ("$N", (game - 1_000).to_string()),
            ("$W", format!("{:.2}", result + 0.5)),
            ("$X", sha256(&game.to_be_bytes()).to_string()),
        ];
        values.iter().fold(template.to_owned(), |row, (key, value)| row.replace(key, value)) + "\n"
    };
    (1_001..=1_020).map(format_row).collect()
}

fn format_table(header: &str, template: &str) -> String {
    format!("{header}\n{}", format_rows(template))
}

fn format_array(template: &str) -> String {
    format!("[{}]", format_rows(template).trim().replace('\n', ",\n"))
}

#[track_caller]
fn assert_counts(args: &str, file: &str, expected: [u32; 4]) -> Value {
    let output = check_file(args, file);
    assert_eq!(get_counts(&output), json!(expected), "{file}\n{output:?}");
    output.json_lines().remove(0)
}

#[test]
fn every_layout_of_a_file_gives_the_same_verdict() {
    let plain = format_rows("$G,$R");
    let array = format_array(r#"{"gameId":$G,"bust":$R}"#);
    let strip_layout = |mut report: Value| {
        report
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !["columns", "skipped", "notes"].contains(&&**key));
        report
    };
    let expected =
        strip_layout(assert_counts("", &format_table("game,result", "$G,$R"), [0, 20, 0, 0]));
    for file in [
        plain.clone(),
        plain.replace('\n', "\r"),
        plain.lines().rev().chain(plain.lines()).collect::<Vec<_>>().join("\r\n"),
        format!("game,result\n{plain}game,result\n{plain}"),
        format!("# exported\ngame,result\n{plain}Total,55.1\nAverage,2.7\nSaved on 2027-01-03\n"),
        format_table("\u{feff}History, January\r\n\r\nGame ID;Result", "$G;$C"),
        format_table("Spiel;Ergebnis", "$G;$C"),
        format_rows("$Rx\t2027-01-03\t$G\t$H"),
        format_rows("$G   $Rx"),
        format_rows("Game #$G: $Rx"),
        format_table("| game | result |\n| --- | ---: |", "| $G | $R |"),
        format!("game,result\n{plain}Total (20 games),55.1\nMax,106.96\n"),
        format_rows("\"#$G\",\"$R×\"\n,").replace("#10", "1,0"),
        format_rows("$N,\"Sun, 03 Jan 2027\",Round #$G,$W,Crashed @ $Rx"),
        format_table("id,stake,number,value", "$N,$W,$G,$R"),
        format_table("Link,Result,Crash (x)", "https://example.com/game/$G,Red,$R"),
        format_table("game,cashout,result", "$G,$W,$R"),
        format_table("game,game_crash", "$G,$U"),
        format_table("uuid,digest,odds", "a-$N,$H,$R"),
        format_table("round,index,previousHash,gameHash,betsRoot,result", "$N,$G,$P,$H,$X,$R"),
        format!("{{\"total\":20,\"data\":{{\"games\":{array}}}}}"),
        format!("[{{\"page\":1,\"items\":{array}}}]"),
        json!({ "id": 1, "result": "ok", "body": array }).to_string(),
        format_array("[$G,$R]"),
        format_array("[$N,$G,\"$Rx\"]").replacen('[', r#"[["row","game","result"],"#, 1),
        format_array(r#"{"n":$G,"v":$R}"#),
        format_array(r#"{"node":{"id":"u$N","crashpoint":$R,"hash":{"id":"h$N","hash":"$H"}}}"#),
        format_array(r#"{"gameId":"$G","detail":"{\"hash\":\"$H\",\"rate\":$R}"}"#),
        format_array(r#"{"gameId":$G,"result":$R,"bets":[{"id":$N,"multiplier":$W}]}"#),
        format_array(r#""$G":$R"#).replace('[', "{").replace(']', "}"),
        format_array(r#""k$N":{"game":$G,"bust":$R}"#).replace('[', "{").replace(']', "}"),
        format_rows(r#"{"gameId":$G,"bust":$R}"#),
        array.clone(),
    ] {
        assert_eq!(strip_layout(assert_counts("", &file, [0, 20, 0, 0])), expected, "{file}");
        // One changed result is found in every layout.
        let result = get_result(1_007);
        let spellings = [
            result.to_string(),
            result.to_string().replace('.', ","),
            format!(",{:.0}\n", result * 100.0),
        ];
        let spelling = spellings.iter().find(|spelling| file.contains(*spelling)).unwrap();
        let changed =
            file.replace(spelling, &spelling.replacen(|c: char| c.is_ascii_digit(), "77", 1));
        assert_counts("", &changed, [1, 19, 1, 0]);
    }
}

#[test]
fn the_report_names_the_columns_that_were_read_and_ignored() {
    let file = format_table("serial,txHash,gameid,cashout,value", "$N,$X,$G,$W,$R");
    let expected = json!({
        "read": { "game": { "number": 3, "name": "gameid" }, "result": { "number": 5, "name": "value" } },
        "ignored": [
            { "number": 1, "name": "serial" },
            { "number": 2, "name": "txHash", "holds": "hashes" },
            { "number": 4, "name": "cashout", "holds": "multipliers" },
        ],
    });
    assert_eq!(assert_counts("", &file, [0, 20, 0, 0])["columns"], expected);
    let text = run_from(START_GAME, "-", &file).stdout;
    assert!(
        text.contains(r#"3 "gameid" as game, 5 "value" as result. Ignored: 1 "serial", 2"#),
        "{text}"
    );
}

#[test]
fn a_named_column_that_is_wrong_is_a_mismatch() {
    for (header, template) in [
        ("game,result", "$G,$W"),
        ("gameId,crashPoint,hashValue", "$G,$R,$X"),
        ("game,result,expected", "$G,$W,$R"),
        ("game,result,hash,calculated hash", "$G,$R,$X,$H"),
    ] {
        assert_counts("", &format_table(header, template), [1, 0, 20, 0]);
    }
}

#[test]
fn a_guessed_column_is_never_a_mismatch_until_the_user_names_it() {
    for (file, columns) in [
        (format_rows("$G,$W"), "game=1,result=2"),
        (format_table("id,result", "$N,$R"), "game=id"),
        (format_table("game,value", "$G,$W"), "result=Value"),
    ] {
        assert!(assert_counts("", &file, [3, 0, 0, 20]).to_string().contains("--columns"));
        assert_counts(&format!("--columns {columns}"), &file, [1, 0, 20, 0]);
    }
}

#[test]
fn evidence_in_an_unread_column_prevents_a_match() {
    for (header, template, resolution) in [
        ("game,result,digest", "$G,$R,$X", "hash=none"),
        ("game,result,hash", "$G,$R,0x$X", "hash=none"),
        ("game,result,hash,gameHash", "$G,$R,$H,$X", "hash=3"),
        ("game,result,hash,previousHash", "$G,$R,$H,$X", "hash=3"),
        ("game,result,outcome", "$G,$W,$R", "result=3"),
        ("game,result,result", "$G,$R,$W", "result=2"),
    ] {
        let file = format_table(header, template);
        let check = &assert_counts("", &file, [3, 20, 0, 0])["checks"][1];
        assert_eq!([&check["name"], &check["state"]], ["Columns", "unsupported"]);
        assert!(check["detail"].as_str().unwrap().contains(resolution), "{check}");
        assert_counts(&format!("--columns {resolution}"), &file, [0, 20, 0, 0]);
    }
}

#[test]
fn a_hash_column_that_is_empty_in_the_sample_is_still_read() {
    let rows = (1..=1_200).map(|game| json!({ "game": game, "result": get_result(game) }));
    let last = json!({ "game": 1_201, "result": get_result(1_201), "hash": Hex([0; 32]) });
    assert_counts("", &Value::from_iter(rows.chain([last])).to_string(), [1, 1_200, 1, 0]);
}

#[test]
fn a_bad_row_is_named_and_counted_and_the_rest_is_read() {
    let (rows, objects) = (format_rows("$G,$R"), format_rows(r#"{"game":$G,"result":$R}"#));
    let array = format_array(r#"{"game":$G,"result":$R}"#);
    for (file, position, reason) in [
        (
            format!("game,result\r\n\r\n5,2.47x0\n{rows}"),
            json!({ "line": 3 }),
            "the result \"2.47x0\"",
        ),
        (format!("5,crashed\n{rows}"), json!({ "line": 1 }), "the result \"crashed\""),
        (format!("{rows}5,1,234.50x"), json!({ "line": 21 }), "3 cells"),
        (format!("{rows}1.26E+07,1.5"), json!({ "line": 21 }), "game number"),
        (format!("{rows}5,\"1.5\n6,1.5\n"), json!({ "line": 21 }), "quote"),
        (format!("{objects}{{\"game\":5,\n"), json!({ "line": 21 }), "not valid JSON"),
        (array.replace(']', ",7]"), json!({ "row": 21 }), "expected an object"),
    ] {
        let mut row = assert_counts("", &file, [3, 20, 0, 1])["unreadable"][0].clone();
        let actual = row.as_object_mut().unwrap().remove("reason").unwrap();
        assert!(row == position && actual.as_str().unwrap().contains(reason), "{row} {actual}");
    }
}

#[test]
fn a_plain_list_of_results_needs_its_order() {
    let mut results: Vec<_> =
        (START_GAME - 5..=START_GAME).map(|game| get_result(game).to_string()).collect();
    assert_counts("--oldest-first", &results.join("\n"), [0, 6, 0, 0]);
    results.reverse();
    let list = results.join("\n");
    check_file("", &list).assert_rejected("--newest-first");
    for file in [
        list.clone(),
        format!("Bust\r\n{}", list.replace('.', ",")),
        format!("[{}]", results.join(",")),
    ] {
        assert_counts("--newest-first", &file, [0, 6, 0, 0]);
    }
    let numbered: String =
        (1..).zip(&results).map(|(row, result)| format!("{row},{result}\n")).collect();
    let numbered = format!("game,result\n{numbered}");
    assert!(assert_counts("", &numbered, [3, 0, 0, 6]).to_string().contains("--newest-first"));
    assert_counts("--newest-first", &numbered, [0, 6, 0, 0]);
    // A damaged row still takes its game's number.
    assert_counts("--newest-first", &list.replacen(&results[0], "1.2.3", 1), [3, 5, 0, 1]);
    assert_counts("--newest-first", &list.replacen(&results[2], "777", 1), [1, 5, 1, 0]);
}

#[test]
fn a_file_with_no_readable_row_is_rejected_with_the_cause() {
    let upper_case = format!("game,hash,result\n5,{},1.5", get_hash(5).to_string().to_uppercase());
    for (file, cause) in [
        ("", "no results"),
        ("game,result\r\n", "no results"),
        ("[]", "no results"),
        ("1.05\n2.10\n", "game number"),
        ("1,05\n2,10\n", "header"),
        ("5,7,1.05\n6,9,2.10\n", "which columns"),
        ("game,result\r\n\r\n5,1,234.50x\r\n", "line 3: 3 cells"),
        ("game;result\n5;1,234\n", "decimal comma or a thousands separator"),
        ("game,result\n1.26E+07,1.5", "game number \"1.26E+07\""),
        (&upper_case, "upper-case"),
        (&format!("game,result\n5,\"{}", "1\n".repeat(1 << 20)), "line 2 is longer than the limit"),
    ] {
        check_file("", file).assert_rejected(cause);
    }
    for (columns, cause) in [
        ("game=3", "no such column"),
        ("bust=2", "game, hash and result"),
        ("game=1,result=1", "given twice"),
        ("game", "FIELD=COLUMN"),
    ] {
        check_file(&format!("--columns {columns}"), "game,result\n5,1.5").assert_rejected(cause);
    }
}

fn read_status(file: &str) -> Option<Status> {
    let scheme = Scheme::gfs(Some(get_hash(0)), "salt".into(), HouseEdge::DEFAULT);
    let mut verifier = Verifier::new(&scheme, get_hash(1_020), Some(1_020), &|_| ()).unwrap();
    results::read(file.as_bytes(), &Default::default(), &mut verifier).ok()?;
    let report = verifier.finish(0).unwrap();
    assert!(report.published.is_some(), "{file}");
    Some(report.status)
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn arbitrary_text_never_panics_and_is_never_accepted_as_empty(
        file in r#"(game,result\n|\[\{"id":)?[-0-9x,;."\t\r\n \[\]{}:é]{0,60}"#,
    ) {
        read_status(&file);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, ..crate::seeded() })]
    #[test]
    fn unnamed_columns_are_found_in_any_order(
        columns in Just(vec!["$G", "$R", "$N", "$W", "$U0", "note"]).prop_shuffle(),
        separator in "[,;|\t]",
    ) {
        prop_assert_eq!(read_status(&format_rows(&columns.join(&separator))), Some(Status::Matches));
    }
}
