//! Nodes that share one PostgreSQL log. Each node is a `TestEnvironment` with the same settings and keys.

use std::collections::BTreeMap;
use std::fs;

use crash_server::fair::hash::sha256;
use rusqlite::types::Value as SqlValue;
use serde_json::Value;

use super::admin::ADMIN_TOKEN;
use super::environment::TestEnvironment;
use super::server::Server;
use super::wait::wait_until;

impl TestEnvironment {
    /// Adds `[secrets]` and `[cluster]` to the settings. Call it again after `configure`.
    pub fn enable_cluster(&self, postgres_url: &str) {
        self.enable_encryption();
        self.write_file("postgres.url", format!("{postgres_url}\n"));
        self.set_setting("cluster", "postgres_url_file", "postgres.url");
    }

    /// Another node with the same settings and keys, and no data. `postgres_url` may name its own proxy.
    pub fn create_peer(&self, postgres_url: &str) -> Self {
        let peer = Self::new("");
        for entry in fs::read_dir(self.path("")).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if [".toml", ".key", ".pem"].iter().any(|suffix| name.ends_with(suffix)) {
                fs::copy(entry.path(), peer.path(&name)).unwrap();
            }
        }
        peer.enable_cluster(postgres_url);
        peer
    }

    /// `options` are further arguments of `serve`, such as `--nats URL`.
    pub fn start_node(&self, name: &str, options: &str) -> Server {
        let mut command = self.serve_command();
        command.args(["--node-name", name]).args(options.split_whitespace());
        Server::start(command, &self.path("log"))
    }

    /// The sorted rows of each table of both files, with long values hashed.
    pub fn dump_tables(&self) -> BTreeMap<String, Vec<String>> {
        Snapshot::take(self).dump_tables()
    }
}

/// Open read transactions on a node's files, which later commits do not change.
struct Snapshot {
    databases: [(&'static str, rusqlite::Connection); 2],
    log_position: Vec<String>,
}

impl Snapshot {
    fn take(env: &TestEnvironment) -> Self {
        let databases = ["ledger.sqlite", "secrets.sqlite"].map(|file| {
            let db = env.open_database(file);
            db.execute_batch("BEGIN; SELECT count(*) FROM state").unwrap();
            (file, db)
        });
        Self { log_position: dump_rows(&databases[0].1, "log_position"), databases }
    }

    fn dump_tables(&self) -> BTreeMap<String, Vec<String>> {
        let mut tables = BTreeMap::new();
        for (file, db) in &self.databases {
            let mut statement =
                db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").unwrap();
            for table in statement.query_map([], |row| row.get::<_, String>(0)).unwrap() {
                let table = table.unwrap();
                tables.insert(format!("{file}/{table}"), dump_rows(db, &table));
            }
        }
        tables
    }
}

fn dump_rows(db: &rusqlite::Connection, table: &str) -> Vec<String> {
    let mut statement = db.prepare(&format!("SELECT * FROM {table}")).unwrap();
    let columns: Vec<String> = statement.column_names().map(Into::into).collect();
    let format_row = |row: &rusqlite::Row| {
        let values = columns.iter().map(|column| match row.get_unwrap(column.as_str()) {
            SqlValue::Blob(bytes) => format!("{column}=sha256:{}", sha256(&bytes)),
            value => format!("{column}={value:?}"),
        });
        Ok(values.collect::<Vec<_>>().join(" "))
    };
    let mut rows: Vec<_> =
        statement.query_map([], format_row).unwrap().map(Result::unwrap).collect();
    rows.sort();
    rows
}

/// Compares the nodes at one log position. No game may be running, because the files share no transaction.
#[track_caller]
pub fn assert_identical_tables(left: &TestEnvironment, right: &TestEnvironment) {
    let snapshots = wait_until("equal log positions", || {
        Some([left, right].map(Snapshot::take)).filter(|[a, b]| a.log_position == b.log_position)
    });
    let [left, right] = snapshots.each_ref().map(Snapshot::dump_tables);
    assert!(left.keys().eq(right.keys()), "{:?} and {:?}", left.keys(), right.keys());
    for ((table, left), right) in left.iter().zip(right.values()) {
        let difference = left.iter().zip(right).find(|(left, right)| left != right);
        assert_eq!(difference, None, "{table} differs");
        assert_eq!(left.len(), right.len(), "{table} has different row counts");
    }
}

impl Server {
    /// The `cluster` member of the status. `None` if the node does not answer with one.
    pub fn get_cluster_status(&self) -> Option<Value> {
        let request = self.http.get(self.build_admin_url("/api/status")).bearer_auth(ADMIN_TOKEN);
        let mut status: Value = request.send().ok()?.json().ok()?;
        Some(status["cluster"].take()).filter(Value::is_object)
    }

    pub fn is_ready(&self) -> bool {
        let response = self.http.get(format!("{}/readyz", self.url)).send();
        response.is_ok_and(|response| response.status() == 200)
    }

    /// Waits until this node has applied all that `leader` has now.
    #[track_caller]
    pub fn wait_for_catch_up(&self, leader: &Self) {
        let get_index = |node: &Self| node.get_cluster_status()?["appliedIndex"].as_u64();
        let target = wait_until("the leader's status", || get_index(leader));
        wait_until("the standby to catch up", || get_index(self).filter(|&index| index >= target));
    }
}

/// Waits until one of `nodes` is ready, and returns its index. None of them may be frozen.
#[track_caller]
pub fn wait_for_leader(nodes: &[&Server]) -> usize {
    wait_until("a ready leader", || nodes.iter().position(|node| node.is_ready()))
}
