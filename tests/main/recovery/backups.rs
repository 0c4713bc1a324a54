//! `backup`, `restore`, and an `init-chain` that is killed.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crash_server::fair::chain::walk_back;

use crate::support::bot::{Bot, FAST_ROUNDS};
use crate::support::chain::find_secret;
use crate::support::command::create_command;
use crate::support::environment::TestEnvironment;

/// Starts a command and kills it once `after` has elapsed.
fn kill_command_after(env: &TestEnvironment, args: &str, after: Duration) {
    let mut command = create_command();
    command.args(args.split(' ')).arg("--data").arg(env.data_directory());
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    std::thread::sleep(after);
    child.kill().unwrap();
    child.wait().unwrap();
}

fn time_command(env: &TestEnvironment, args: &str) -> Duration {
    let start = Instant::now();
    env.run_json(args);
    start.elapsed()
}

#[test]
fn a_backup_under_load_is_complete_private_and_free_of_secrets() {
    let (env, secret) = (TestEnvironment::new(FAST_ROUNDS), find_secret(500, &[]));
    env.init_chain(500, secret);
    let server = env.start_server();
    let (url, file) =
        (server.url.clone(), |n: u32| env.path(&format!("backup-{n}")).display().to_string());
    std::thread::scope(|scope| {
        for seed in 0..8 {
            let (mut bot, url) = (Bot::new(server.create_guest(), seed), &url);
            scope.spawn(move || bot.run_session(url, usize::MAX));
        }
        for n in 1..=4 {
            server.wait_for_record(n.into());
            env.run_json(&format!("backup {}", file(n)));
            env.run_check();
        }
        drop(server);
    });
    for n in 1..=4 {
        let restored = TestEnvironment::new("");
        let rounds =
            restored.run_json(&format!("restore {}", file(n)))["rounds"].as_u64().unwrap() as u32;
        assert!(rounds >= n);
        restored.run_check();
        assert_eq!(fs::metadata(file(n)).unwrap().permissions().mode() & 0o777, 0o600);
        let bytes = fs::read(file(n)).unwrap();
        let contains_link = |game: u32| {
            let hash = walk_back(secret, 500 - game);
            [&hash.0[..], hash.to_string().as_bytes()]
                .iter()
                .any(|form| memchr::memmem::find(&bytes, form).is_some())
        };
        assert!(contains_link(rounds) && !(rounds + 1..=500).any(contains_link));
    }
    let before = fs::read(file(1)).unwrap();
    env.run_command(&format!("backup {}", file(1))).assert_rejected("never overwrites");
    assert_eq!(fs::read(file(1)).unwrap(), before);

    let duration = time_command(&env, &format!("backup {}", file(5)));
    for n in 6..16 {
        kill_command_after(&env, &format!("backup {}", file(n)), duration * (n - 5) / 10);
        if !fs::exists(file(n)).unwrap() {
            env.run_json(&format!("backup {}", file(n)));
        }
        let restored = TestEnvironment::new("");
        kill_command_after(&restored, &format!("restore {}", file(n)), duration * (n - 5) / 3);
        if !restored.data_directory().join("ledger.sqlite").exists() {
            restored.run_json(&format!("restore {}", file(n)));
        }
        restored.run_check();
    }
}

#[test]
fn restore_rejects_invalid_backups_and_a_nonempty_directory() {
    let env = TestEnvironment::new("");
    env.start_server().create_guest();
    let backup = env.path("backup").display().to_string();
    env.run_json(&format!("backup {backup}"));
    env.run_command(&format!("restore {backup}")).assert_rejected("not empty");

    let warning = TestEnvironment::new("").run_command(&format!("restore {backup}")).stdout;
    assert!(warning.contains("Exclusions") && warning.contains("lifted"), "{warning}");

    let (empty, bytes) = (TestEnvironment::new(""), fs::read(&backup).unwrap());
    let edited = |name: &str, sql: &str| {
        let file = empty.write_file(name, &bytes);
        rusqlite::Connection::open(&file).unwrap().execute_batch(sql).unwrap();
        file
    };
    for (file, cause) in [
        (empty.write_file("text", "round,result\n".repeat(100)), "not a backup"),
        (empty.write_file("nothing", ""), "not a backup"),
        (env.data_directory().join("secrets.sqlite").display().to_string(), "not a backup"),
        (env.data_directory().display().to_string(), "not a backup"),
        (empty.path("missing").display().to_string(), "No such file"),
        (empty.write_file("half", &bytes[..bytes.len() / 2]), "malformed"),
        (edited("richer", "UPDATE accounts SET balance = 5000000"), "damaged"),
        (edited("newer", "PRAGMA user_version = 99"), "newer release"),
    ] {
        empty.run_command(&format!("restore {file}")).assert_rejected(cause);
        assert!(!empty.data_directory().exists(), "{file}");
    }
}

#[test]
fn init_chain_is_atomic_under_a_kill() {
    let args = "init-chain --length 3000";
    let duration = time_command(&TestEnvironment::new(""), args);
    for tenths in 1..=10 {
        let env = TestEnvironment::new("");
        kill_command_after(&env, args, duration * tenths / 10);
        env.run_json(args);
        let server = env.start_server();
        let chains = server.get("/api/chains")["chains"].as_array().unwrap().len();
        let report = env.run_check();
        assert!(
            chains <= 2 && report["chains"] == chains && report["notes"][0].is_null(),
            "{report}"
        );
    }
}
