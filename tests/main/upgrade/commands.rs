//! The commands other than `serve`, on version 1 data.

use std::fs::{self, File};

use crash_server::fair::canonical;
use serde_json::{Value, json};

use super::fixture::{FIXTURE_NAMES, Fixture};
use crate::support::client::assert_members;
use crate::support::command::run_cli;
use crate::support::environment::TestEnvironment;
use crate::support::platform::create_launch_token;

/// The members of a `check` report that count the data.
fn pick_counts(report: &Value) -> Value {
    let names = ["status", "accounts", "entries", "bets", "diceBets", "rounds"];
    names.into_iter().map(|name| (name, report[name].clone())).collect()
}

#[test]
fn read_only_commands_read_everything_and_do_not_migrate() {
    for name in FIXTURE_NAMES {
        let fixture = Fixture::unpack(name);
        let (env, expected_counts) = (&fixture.env, pick_counts(&fixture.state["check"]));
        assert_eq!(pick_counts(&env.run_check()), expected_counts, "{name}");
        let export = env.run_command("export --full").json_lines();
        assert_eq!(
            canonical::to_string(&export),
            canonical::to_string(&fixture.read_json_lines("export.jsonl")),
            "{name}"
        );

        let backup = env.path("new-backup").display().to_string();
        env.run_json(&format!("backup {backup}"));
        let restored = TestEnvironment::new("");
        restored.run_json(&format!("restore {backup}"));
        assert_eq!(pick_counts(&restored.run_check()), expected_counts, "{name}");
        assert_eq!(fixture.read_schema_versions(), [1, 1], "{name}");
    }
}

#[test]
fn check_finds_corruption_in_version_1_data() {
    for sql in [
        "UPDATE bets SET payout = 121 WHERE id = 1",
        "UPDATE dice_bets SET stake = 26 WHERE id = 1",
    ] {
        let fixture = Fixture::unpack("transfer");
        assert_eq!(fixture.env.open_database("ledger.sqlite").execute(sql, []), Ok(1));
        let output = fixture.env.run_command("check");
        assert_eq!(output.code, 1, "{sql}: {output:?}");
    }
}

#[test]
fn a_version_1_backup_is_restored_and_served() {
    for name in FIXTURE_NAMES {
        let (fixture, restored) = (Fixture::unpack(name), TestEnvironment::new(""));
        fixture.configure(&restored);
        let backup = fixture.env.path("backup.sqlite");
        let original_bytes = fs::read(&backup).unwrap();
        restored.run_json(&format!("restore {}", backup.display()));
        assert_eq!(fs::read(&backup).unwrap(), original_bytes, "{name}: the backup was modified");
        assert_eq!(
            pick_counts(&restored.run_check()),
            pick_counts(&fixture.state["check"]),
            "{name}"
        );

        let server = restored.start_server();
        if name == "play" {
            assert_eq!(
                server.get_balance(fixture.session_token("ann")),
                fixture.state["balances"]["ann"]
            );
        } else {
            server.assert_on_hold("restored", &mut server.sign_in(&create_launch_token("ann")));
        }
        assert_members(
            &server.get("/api/chains")["chains"][0]["retirement"],
            json!({ "reason": "restored", "secret": null }),
        );
        restored.run_check();
    }
}

#[test]
fn version_1_exports_receipts_and_seed_lists_verify() {
    for name in FIXTURE_NAMES {
        let fixture = Fixture::unpack(name);
        assert_eq!(
            run_cli(&format!("verify {}", fixture.path("receipts.jsonl")), "").code,
            0,
            "{name}"
        );

        // The export ends with round 1.
        let messages = fixture.read_json_lines("receipts.jsonl");
        let first_round = messages.iter().filter(|message| message["round"] == 1);
        let receipts: String = first_round.map(|message| format!("{message}\n")).collect();
        let receipts = fixture.env.write_file("receipts.jsonl", receipts);
        let output = run_cli(
            &format!("audit --json {} --receipts {receipts}", fixture.path("export.jsonl")),
            "",
        );
        assert_eq!(output.code, 0, "{name}: {output:?}");
        assert_members(&output.json_lines()[0], json!({ "depth": "full", "rounds": 1, "bets": 4 }));
    }
    let seed_list = Fixture::unpack("seamless").state["revealedSeed"].to_string();
    let output = run_cli("verify -", seed_list);
    assert_eq!(output.code, 0, "{output:?}");
}

#[test]
fn a_writing_command_beside_an_older_server_fails_and_does_not_migrate() {
    let fixture = Fixture::unpack("transfer");
    let env = &fixture.env;
    // A running version 1 server holds this lock.
    let lock = File::open(env.data_directory().join("serve.lock")).unwrap();
    lock.lock().unwrap();
    for command in [
        "rotate-key",
        "retire-chain --all",
        "init-chain --length 5 --salt x",
        "confirm-current",
        "declare-stale",
    ] {
        env.run_command(command).assert_rejected("older");
        assert_eq!(fixture.read_schema_versions(), [1, 1], "{command}");
    }
    env.run_command("set-salt --value x").assert_rejected("no such chain waits");
    env.run_command("serve --listen 127.0.0.1:0").assert_rejected("already serving");
    assert_eq!(fixture.read_schema_versions(), [1, 1]);
    assert_eq!(pick_counts(&env.run_check()), pick_counts(&fixture.state["check"]));
    lock.unlock().unwrap();

    // The rejected commands left nothing for the next server to execute.
    env.run_json("confirm-current");
    let server = env.start_server();
    assert_members(
        &server.wait_for_record(2),
        json!({ "index": 2, "chainId": server.wait_for_record(1)["chainId"] }),
    );
    assert_eq!(
        server.wait_for_record(2)["seal"]["signer"],
        server.wait_for_record(1)["seal"]["signer"]
    );
}

#[test]
fn version_1_secrets_are_encrypted_by_the_first_command_that_writes() {
    let fixture = Fixture::unpack("transfer");
    let (env, secrets) = (&fixture.env, fixture.env.list_stored_secrets());
    env.enable_encryption();
    let report = env.run_check();
    assert!(!env.find_files_containing(&secrets).is_empty());
    env.run_json("rotate-key");
    assert_eq!(env.find_files_containing(&secrets), [""; 0]);
    assert_eq!(env.run_check(), report);
}
