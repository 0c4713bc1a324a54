//! What all commands have in common: failures as JSON, closed pipes, and files that stay intact.

use std::fs::{self, File};

use serde_json::Value;

use crate::support::command::{create_command, run_cli};
use crate::support::environment::TestEnvironment;
use crate::support::history::{History, to_json_lines};
use crate::support::vectors::load_named_record;

#[test]
fn with_json_every_failure_prints_one_document() {
    let env = TestEnvironment::new("");
    let (missing, invalid) =
        (env.path("nope").display().to_string(), env.write_file("junk", "junk"));
    let hash = "a".repeat(64);
    let chain = format!("verify-chain --scheme stake --game 1 --hash {hash}");
    let plain = [
        (format!("verify {missing}"), "failed"),
        (format!("verify {invalid}"), "invalid_file"),
        (format!("verify {}", env.write_file("empty.json", "{}")), "unknown_record"),
        (format!("{chain} {missing}"), "failed"),
        (format!("audit {missing}"), "failed"),
        (format!("audit {invalid}"), "failed"),
        (format!("check-config {invalid}"), "failed"),
        (format!("serve --config {invalid}"), "failed"),
        ("verify".into(), "usage"),
        ("init-chain --length 0".into(), "usage"),
    ];
    let plain = plain.map(|(args, code)| (run_cli(&format!("{args} --json"), ""), code));
    let stored = ["check", "export", "rotate-key", "retire-chain", "set-salt --value x"];
    let stored = stored.map(|args| (env.run_command(&format!("{args} --json")), "failed"));
    for (output, code) in plain.into_iter().chain(stored) {
        let document: Value =
            serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        assert_eq!(document["error"]["code"], code, "{output:?}");
        output.assert_rejected(document["error"]["message"].as_str().unwrap());
    }
    assert_eq!(run_cli(&format!("verify {missing}"), "").stdout, "");

    let history = to_json_lines(&History::honest(2).publish().full_export());
    let output = run_cli(&format!("audit - --json --report {missing}/page.html"), history);
    output.assert_rejected("cannot write");
    assert_eq!(output.json_lines().len(), 1, "{output:?}");
}

#[test]
fn a_closed_stdout_changes_no_exit_code() {
    let env = TestEnvironment::new("");
    env.run_json("init-chain --length 10");
    let mut wrong = load_named_record("crash");
    wrong["result"] = 9_999.into();
    let wrong = env.write_file("wrong.json", wrong.to_string());
    let data = env.data_directory().display().to_string();
    for (args, code) in [
        (&["export", "--full", "--data", &data][..], 0),
        (&["check", "--data", &data], 0),
        (&["completions", "bash"], 0),
        (&["verify", &wrong], 1),
    ] {
        let (reader, closed) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = create_command();
        let output = command.args(args).stdout(closed).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(code), &b""[..]), "{args:?}");
    }
}

#[test]
fn audit_never_overwrites_its_input_files() {
    let env = TestEnvironment::new("");
    let text = to_json_lines(&History::honest(2).publish().full_export());
    let file = env.write_file("history.jsonl", &text);
    let [link, new, same_new] =
        ["link", "new", "directory/../new"].map(|name| env.path(name).display().to_string());
    fs::hard_link(&file, &link).unwrap();
    fs::create_dir(env.path("directory")).unwrap();
    for args in [
        format!("{file} --report {file}"),
        format!("{file} --report {link}"),
        format!("- --receipts {file} --report {link}"),
        format!("- --receipts {file} --state {file}"),
        format!("- --state {new} --report {same_new}"),
    ] {
        run_cli(&format!("audit {args}"), &text).assert_rejected("would overwrite");
    }
    let mut command = create_command();
    command.args(["audit", "-", "--report", &file]).stdin(File::open(&file).unwrap());
    assert_eq!(command.output().unwrap().status.code(), Some(2));
    assert_eq!(fs::read_to_string(&file).unwrap(), text);
    for _ in 0..2 {
        assert_eq!(run_cli(&format!("audit {file} --report {new}"), "").code, 0);
    }
}
