//! Memory use on large files. It is read from `/proc` while the command waits for more input.
#![cfg(target_os = "linux")]

use std::io::Write;
use std::process::{Child, Stdio};

use serde_json::json;

use super::chain_fixture::{START_GAME, check_file, get_counts, get_hash, get_result};
use crate::support::command::create_command;
use crate::support::vectors::load_named_record;

fn get_peak_kib(child: &Child) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse().unwrap()
}

/// Writes `header` and 24 MiB of `row`, and requires that the last 16 MiB add under 8 MiB of memory.
fn assert_streams(args: &str, header: &str, row: &str) {
    let mut command = create_command();
    command.args(args.split(' ')).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let row = format!("{row},{}\n", "x".repeat(4_000));
    let block = row.repeat((8 << 20) / row.len());
    write!(stdin, "{header},note\n{block}").unwrap();
    let initial_kib = get_peak_kib(&child);
    write!(stdin, "{block}{block}").unwrap();
    let growth_kib = get_peak_kib(&child) - initial_kib;
    drop(stdin);
    assert!(child.wait().unwrap().success());
    assert!(growth_kib < 8 << 10, "peak memory grew by {growth_kib} KiB");
}

#[test]
fn verify_streams_csv() {
    let record = load_named_record("crash");
    let row = ["gameHash", "previousHash", "salt", "result"].map(|name| record[name].to_string());
    assert_streams("verify -", "gameHash,previousHash,salt,result", &row.join(","));
}

#[test]
fn verify_chain_streams_csv() {
    let (anchor, hash) = (get_hash(0), get_hash(START_GAME));
    let args = format!("verify-chain --scheme gfs --salt salt --anchor {anchor} --hash {hash} -");
    assert_streams(&args, "game,result", &format!("5,{}", get_result(5)));
}

#[test]
fn repeated_rows_count_once_across_sorted_runs() {
    // More rows than the sorter keeps in memory.
    let rows: String = (1..=2_700).map(|game| format!("{game},{}\n", get_result(game))).collect();
    let file = format!("game,result\n{}7,777\n", rows.repeat(98));
    assert_eq!(get_counts(&check_file("", &file)), json!([1, 2_700, 1, 0]));
}
