//! Unpacks a version 1 fixture into a test environment. See `tests/fixtures/v1/README.md`.

use std::process::Command;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use crate::support::environment::TestEnvironment;
use crate::support::platform::{LAUNCH_SECRET, unix_seconds_from_now};
use crate::support::wallet::MockWallet;

pub const FIXTURE_NAMES: [&str; 3] = ["seamless", "transfer", "play"];

pub struct Fixture {
    name: &'static str,
    pub env: TestEnvironment,
    /// In the state that the wallet had at the kill. Only `seamless` calls it.
    pub wallet: MockWallet,
    /// The contents of `state.json`.
    pub state: Value,
}

impl Fixture {
    pub fn unpack(name: &'static str) -> Self {
        let (env, wallet) = (TestEnvironment::new(""), MockWallet::start(&[]));
        let mut fixture = Self { name, env, wallet, state: Value::Null };
        fixture.state = fixture.read_json_lines("state.json").remove(0);
        fixture.configure(&fixture.env);
        if let Some(wallet) = fixture.state.get("wallet") {
            let mut state = fixture.wallet.state();
            state.balances = serde_json::from_value(wallet["balances"].clone()).unwrap();
            state.applied = wallet["applied"].as_array().unwrap().clone();
        }

        let env = &fixture.env;
        let mut tar = Command::new("tar");
        tar.arg("-xzf").arg(fixture.path("databases.tar.gz")).current_dir(env.path(""));
        assert!(tar.status().unwrap().success());
        env.store_file_identity(env.read_file_identity());
        let ledger = env.open_database("ledger.sqlite");
        // The binary under test must be the one that recovers the write-ahead log.
        ledger.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
        let extend = "UPDATE tokens SET expires_at = ? WHERE NOT launch AND expires_at NOT NULL";
        ledger.execute(extend, [unix_seconds_from_now(86_400) * 1000]).unwrap();
        fixture
    }

    /// Gives `env` this fixture's currencies, keys and wallet mode.
    pub fn configure(&self, env: &TestEnvironment) {
        let rounds = "[round]\nbetting_ms = 1500\ngrowth_per_second = 4.0\n";
        env.write_file("token.key", LAUNCH_SECRET);
        match self.name {
            "seamless" => env.configure_real_money(&(self.wallet.settings(60_000) + rounds)),
            "transfer" => env.configure_real_money(rounds),
            _ => env.configure(rounds),
        }
    }

    pub fn path(&self, file: &str) -> String {
        format!("{}/tests/fixtures/v1/{}/{file}", env!("CARGO_MANIFEST_DIR"), self.name)
    }

    pub fn read_text(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn read_json_lines(&self, file: &str) -> Vec<Value> {
        self.read_text(file).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn session_token(&self, player: &str) -> &str {
        self.state["sessions"][player].as_str().unwrap()
    }

    /// The schema versions of the ledger and of the secret file.
    pub fn read_schema_versions(&self) -> [u32; 2] {
        ["ledger.sqlite", "secrets.sqlite"].map(|name| {
            let path = self.env.data_directory().join(name);
            let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
            db.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
        })
    }
}
