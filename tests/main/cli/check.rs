//! `check`, on a data directory with history and on corrupted copies of it.

use std::path::Path;

use serde_json::json;

use crate::support::client::assert_members;
use crate::support::environment::TestEnvironment;

/// One closed round with a win, a loss and a cancellation, and an open bet whose entry is not flushed.
fn play_sample_game() -> TestEnvironment {
    let env = TestEnvironment::with_crash_points("[round]\nbetting_ms = 1500", &[150..=180]);
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 100, Some(1.2));
    player.place_bet(1, 1, 300, None);
    player.cancel_bet(1, 1);
    player.place_bet(1, 1, 200, Some(3.0));
    player.wait_for_round_close(1);
    let round = player.wait_for_open_round();
    player.place_bet(round, 0, 50, Some(4.0));
    assert_members(
        &env.run_check(),
        json!({ "status": "matches", "accounts": 1, "bets": 4, "chains": 1 }),
    );
    env
}

/// The faults that `check` reports for a copy of `env` after `corrupt` has modified `file`.
#[track_caller]
fn check_corrupted_copy(env: &TestEnvironment, file: &str, corrupt: impl FnOnce(&Path)) -> String {
    let copy = env.copy_environment();
    let path = copy.data_directory().join(file);
    rusqlite::Connection::open(&path)
        .unwrap()
        .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
        .unwrap();
    corrupt(&path);
    let output = copy.run_command("check --json");
    assert_eq!(output.code, 1, "{output:?}");
    let report = output.json_lines().remove(0);
    assert_eq!(report["status"], "mismatch");
    report["faults"].to_string()
}

fn execute_sql(sql: &str) -> impl FnOnce(&Path) {
    move |path| {
        let db = rusqlite::Connection::open(path).unwrap();
        db.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)
            .unwrap();
        db.execute_batch(sql).unwrap();
    }
}

#[test]
fn every_kind_of_corruption_is_a_mismatch_that_names_its_cause() {
    let env = play_sample_game();
    let paid_twice = "INSERT INTO ledger (at, kind, account, book, amount, balance, reference, previous)
        SELECT at, 3, account, book, 120, balance + 120, 1, id FROM ledger ORDER BY id DESC LIMIT 1";
    for (sql, cause) in [
        ("UPDATE accounts SET balance = balance + 1", "but its entries give"),
        ("UPDATE accounts SET last_entry = 1", "wrong last entry"),
        ("UPDATE books SET balance = balance + 1", "differs from its entries by 1"),
        ("UPDATE ledger SET amount = amount + 1 WHERE id = 7", "previous one plus its amount"),
        ("UPDATE ledger SET previous = 1 WHERE id = 4", "does not follow the account's previous"),
        ("UPDATE ledger SET kind = 99 WHERE id = 2", "not a valid EntryKind"),
        ("UPDATE ledger SET account = 9 WHERE id = 7", "belong to no account"),
        ("DELETE FROM ledger WHERE id = 7", "lacks an entry"),
        (paid_twice, "belongs to no bet of its round"),
        ("DELETE FROM bets WHERE id = 3", "another number of bets"),
        ("UPDATE bets SET stake = 51 WHERE id = 4", "not what the bet calls for"),
        ("UPDATE settlements SET payout = 121 WHERE bet = 1", "stake times its multiplier"),
        ("UPDATE settlements SET cashout_ms = 1 WHERE bet = 1", "betsRoot"),
        ("UPDATE bets SET target = 110 WHERE id = 3", "reached its exit and was not paid"),
        (
            "UPDATE rounds SET record = replace(record, 'crashed', 'interrupted')",
            "seal is not valid",
        ),
        ("UPDATE rounds SET stage = 1, record = NULL WHERE round = 1", "never ended"),
        ("UPDATE rounds SET stage = 3 WHERE round = 2", "void and has kept a stake"),
        ("DELETE FROM rounds WHERE round = 1", "missing with no published reason"),
        ("UPDATE chains SET played = 0", "not where its rounds end"),
        ("DROP TABLE books", "no such table"),
    ] {
        let faults = check_corrupted_copy(&env, "ledger.sqlite", execute_sql(sql));
        assert!(faults.contains(cause), "{sql}: {faults}");
    }
    for (sql, cause) in [
        ("UPDATE checkpoints SET hashes = zeroblob(32)", "does not hash to the commitment"),
        ("UPDATE state SET round = 9", "rolled back"),
    ] {
        let faults = check_corrupted_copy(&env, "secrets.sqlite", execute_sql(sql));
        assert!(faults.contains(cause), "{sql}: {faults}");
    }
    let corruptions: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes[..100].fill(7),
        |bytes| bytes[4096..12288].fill(7),
        |bytes| bytes.truncate(8192),
    ];
    for file in ["ledger.sqlite", "secrets.sqlite"] {
        for corrupt in corruptions {
            let faults = check_corrupted_copy(&env, file, |path| {
                let mut bytes = std::fs::read(path).unwrap();
                corrupt(&mut bytes);
                std::fs::write(path, bytes).unwrap();
            });
            assert!(faults.contains(file) && faults.contains("corrupt"), "{faults}");
        }
    }
    let faults =
        check_corrupted_copy(&env, "ledger.sqlite", |path| std::fs::write(path, "").unwrap());
    assert!(faults.contains("missing or empty"), "{faults}");
}

#[test]
fn check_fails_on_a_missing_data_directory_and_does_not_create_it() {
    let env = TestEnvironment::new("");
    let output = env.run_command("check");
    assert_eq!(output.code, 2, "{output:?}");
    assert!(!env.data_directory().exists());
}
