//! `verify` on other sites' files. The verdicts on single records are in `known_answers`.

use serde_json::{Value, json};

use crate::support::command::{CommandOutput, run_cli};
use crate::support::vectors::{get_member, load_named_record};

/// `template` with `$SEED` and `$HASH` replaced by the server seed and the commitment of the
/// vectors. Under the client seed `player one`, nonces 0 to 2 roll 11.33, 90.79 and 78.97.
fn run_verify(args: &str, template: &str) -> CommandOutput {
    let dice = load_named_record("dice");
    let [seed, hash] = ["serverSeed", "commitment"].map(|name| get_member::<String>(&dice, name));
    let fill = |text: &str| text.replace("$SEED", &seed).replace("$HASH", &hash);
    run_cli(&format!("verify - {}", fill(args)), fill(template))
}

fn remove_scheme(name: &str) -> String {
    let mut record = load_named_record(name);
    record.as_object_mut().unwrap().remove("scheme").unwrap();
    record.to_string()
}

#[test]
fn the_suggested_scheme_option_gives_a_match() {
    for (name, scheme) in [
        ("stake limbo", "stake"),
        ("stake mines", "stake"),
        ("stake keno", "stake"),
        ("aviator", "aviator"),
        ("bustabit-2018 game", "bustabit-2018"),
    ] {
        let (record, option) = (remove_scheme(name), format!("--scheme {scheme}"));
        let output = run_verify("", &record);
        assert!(output.code == 3 && output.stdout.contains(&option), "{name}: {output:?}");
        assert_eq!(run_verify(&option, &record).code, 0, "{name}");
    }
    let claims_gfs = load_named_record("stake limbo claiming GFS").to_string();
    assert_eq!(run_verify("--scheme stake", &claims_gfs).code, 1);
}

#[test]
fn two_spellings_of_a_field_must_agree() {
    let verify_with = |member: &str| {
        let known = r#""game":"dice","serverSeed":"$SEED","serverSeedHash":"$HASH","clientSeed":"player one""#;
        run_verify("", &format!(r#"{{{known},"nonce":0,"result":11.33,{member}}}"#))
    };
    assert_eq!(verify_with(r#""hashed_server_seed":"$HASH""#).code, 0);
    for member in
        [r#""hashed_server_seed":"$SEED""#, r#""server":{"seedHash":"$SEED"}"#, r#""outcome":50"#]
    {
        verify_with(member).assert_rejected("is given twice with different values");
    }
}

#[test]
fn stakes_published_answers_are_reproduced() {
    let file = "game,serverSeed,clientSeed,nonce,mines\n\
        limbo,e8df2cc3b9ccb583ce5ea92336842387,83e27f682128eb1852b048203dfd6931,1942124,\n\
        mines,server seed,client seed,1,3\n";
    let reports = run_verify("--json --scheme stake", file).json_lines();
    assert_eq!(
        [&reports[0]["computed"], &reports[1]["computed"]],
        [&json!(3807692.3), &json!([18, 15, 5])]
    );
}

#[test]
fn the_assumed_specification_is_stated_for_one_record_or_many() {
    let record = load_named_record("no spec and no cursor");
    for file in [record.to_string(), json!([record, record]).to_string()] {
        let output = run_verify("", &file);
        assert_eq!((output.code, output.stdout.matches("GFS/1.0 was assumed").count()), (0, 1));
    }
}

#[test]
fn a_commitment_column_is_read_under_any_name() {
    let wrong = "0".repeat(64);
    for (name, hash, expected_code) in [
        ("Server Seed (Hashed)", "$HASH", 0),
        ("Proof", "$HASH", 0),
        ("server_seed_hash", &wrong, 1),
        ("Hashed server seed", &wrong, 1),
        ("Proof", &wrong, 3),
    ] {
        let file = format!(
            "Game,Server seed,{name},Client seed,Nonce,Roll\nDice,$SEED,{hash},player one,0,11.33"
        );
        let output = run_verify("--json", &file);
        assert_eq!(output.code, expected_code, "{name}: {output:?}");
        assert_eq!(output.stderr.contains("3 \"Proof\" (holds hashes)"), expected_code == 3);
    }
}

#[test]
fn options_supply_the_columns_and_the_game() {
    let file = "$SEED;$HASH;player one;1;90,79";
    run_verify("", file).assert_rejected("--columns");
    let columns = "--columns serverSeed=1,commitment=2,clientSeed=3,nonce=4,result=5";
    run_verify(columns, file).assert_rejected("--game");
    assert_eq!(run_verify(&format!("{columns} --game dice"), file).code, 0);
}

#[test]
fn positions_and_player_seeds_are_read_from_cells() {
    let file = "game,serverSeed,commitment,clientSeed,nonce,result\nmines,$SEED,$HASH,player one,3,\"14,5,13\"";
    assert_eq!(run_verify("", file).code, 0);
    let aviator = load_named_record("aviator");
    let file = format!(
        "Server seed,Seed hash,Player seed 1,Player seed 2,Player seed 3,Result\n\
         {},{},first player,second player,third player,{}x",
        aviator["serverSeed"], aviator["commitment"], aviator["result"]
    );
    assert_eq!(run_verify("--scheme aviator", &file).code, 0);
}

#[test]
fn a_bad_csv_row_is_named_and_the_rest_is_read() {
    let file = "game,serverSeed,commitment,clientSeed,nonce,result\n\
        dice,$SEED,$HASH,player one,0,11.33\n\
        dice,$SEED,$HASH,player one,1,90,79\n\
        dice,$SEED,$HASH,player one,x,90.79\n\
        dice,$SEED,$HASH,player one,2,78.97\n\
        Total,,,,,181.09\n";
    let output = run_verify("", file);
    output.assert_rejected("line 3: 7 cells");
    for expected in [
        "line 4: unreadable: nonce",
        "line 6: skipped",
        "4 records: 2 match, 0 mismatch, 0 incomplete, 2 unreadable",
    ] {
        assert!(output.stdout.contains(expected), "{output:?}");
    }
}

#[test]
fn a_csv_list_is_checked_for_client_seeds_and_payouts() {
    let args = "--json --server-seed $SEED --bet-count 2";
    let other_seed = &load_named_record("list with another client seed")["bets"][1];
    let header = "game,commitment,clientSeed,nonce,result,payout\ndice,$HASH,player one,0,11.33\n";
    for (second_row, expected_code) in [
        ("player one,1,90.79".to_owned(), 0),
        ("player one,1,90.79,198".to_owned(), 3),
        (format!("{},1,{}", other_seed["clientSeed"], other_seed["result"]), 1),
    ] {
        let output = run_verify(args, &format!("{header}dice,$HASH,{second_row}"));
        assert_eq!(output.code, expected_code, "{output:?}");
        assert_eq!(output.json_lines()[0]["bets"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn records_are_found_in_nested_json() {
    let (valid, wrong) = (load_named_record("dice"), load_named_record("wrong roll"));
    let file =
        json!({ "ok": true, "data": { "user": { "history": [{ "node": valid }, wrong, 7] } } });
    let reports = run_verify("--json", &file.to_string()).json_lines();
    let verdicts = reports
        .iter()
        .map(|report| report.get("status").unwrap_or(&report["error"]["code"]).clone());
    assert_eq!(Value::from_iter(verdicts), json!(["matches", "mismatch", "unknown_record"]));
}

#[test]
fn a_list_with_a_repeated_member_is_rejected() {
    let list = load_named_record("list").to_string().replacen('{', r#"{"betCount":4,"#, 1);
    run_verify("", &list).assert_rejected("\"betCount\" appears twice");
}

#[test]
fn a_seed_with_an_invisible_change_is_not_repaired_and_is_shown_escaped() {
    let record = load_named_record("dice").to_string().replace("player one", "player\u{a0}one");
    let output = run_verify("", &record);
    assert!(
        output.code == 1 && output.stdout.contains(r#"clientSeed is "player\u{a0}one""#),
        "{output:?}"
    );
}

#[test]
fn a_markdown_fence_is_skipped_around_csv_and_named_around_json() {
    let table = "game,serverSeed,commitment,clientSeed,nonce,result\ndice,$SEED,$HASH,player one,1.0E+00,90.79";
    assert_eq!(run_verify("", &format!("```csv\n{table}\n```\n")).code, 0);
    let document = format!("```json\n{:#}\n```\n", load_named_record("dice"));
    run_verify("", &document).assert_rejected("line 1: not valid JSON; remove");
}
