//! A co-signer process with its own data directory.

use std::ops::RangeInclusive;

use crash_server::fair::chain::walk_back;
use crash_server::fair::cosignature::{Cosignature, CosignerKey, build_message, derive_round_salt};
use crash_server::fair::endpoint::{self, HouseEdge};
use crash_server::fair::hash::{Hash, sha256};
use serde_json::{Value, json};

use super::chain::SALT;
use super::command::{create_command, run_cli};
use super::environment::TestEnvironment;
use super::server::Server;
use super::wait::wait_until;

pub const CHAIN_LENGTH: u32 = 30;
pub const COSIGNER_TOKEN: &str = "cosigner-token-0123456789abcdef0123456789";

/// Dropping it is `kill -9`.
pub struct TestCosigner {
    pub server: Server,
    root: tempfile::TempDir,
}

impl TestCosigner {
    pub fn start() -> Self {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join("token"), COSIGNER_TOKEN).unwrap();
        Self::start_in(root)
    }

    fn start_in(root: tempfile::TempDir) -> Self {
        let mut command = create_command();
        command.args(["cosigner", "serve", "--json", "--listen", "127.0.0.1:0"]);
        command.arg("--data").arg(root.path().join("data"));
        command.arg("--token-file").arg(root.path().join("token"));
        Self { server: Server::start(command, &root.path().join("log")), root }
    }

    /// `kill -9`, and a start on the same data and another port.
    pub fn restart(self) -> Self {
        drop(self.server);
        Self::start_in(self.root)
    }

    /// An environment whose new chains are co-signed. `settings` is as for `TestEnvironment::new`.
    pub fn create_environment(&self, settings: &str) -> TestEnvironment {
        create_cosigned_environment(&self.server.url, settings)
    }

    fn read_key(&self) -> CosignerKey {
        let db = rusqlite::Connection::open(self.root.path().join("data/cosigner.sqlite")).unwrap();
        let seed = db.query_row("SELECT signing_seed FROM keys", [], |row| row.get(0)).unwrap();
        CosignerKey::from_seed(&seed)
    }

    /// Creates a chain whose first crash point is in this range of hundredths. Returns it with its secret.
    pub fn init_chain(
        &self,
        env: &TestEnvironment,
        crash_point: RangeInclusive<u64>,
    ) -> (Value, Hash) {
        let key = self.read_key();
        let is_match = |secret: &Hash| {
            let signature =
                key.sign_message(&build_message(&walk_back(*secret, CHAIN_LENGTH), 1, SALT));
            crash_point
                .contains(&compute_crash_point(&walk_back(*secret, CHAIN_LENGTH - 1), &signature))
        };
        let secret = (0u64..).map(|number| sha256(&number.to_le_bytes())).find(is_match).unwrap();
        (env.init_chain(CHAIN_LENGTH, secret), secret)
    }

    /// The `cosignature`, `salt` and `result` that the record of game `index` must have.
    pub fn compute_outcome(&self, chain: &Value, index: u64, game_hash: &Value) -> Value {
        let parse_hash = |hash: &Value| hash.as_str().unwrap().parse().unwrap();
        let (terminating_hash, salt) = (parse_hash(&chain["terminatingHash"]), &chain["salt"]);
        let message = build_message(&terminating_hash, index as u32, salt.as_str().unwrap());
        let signature = self.read_key().sign_message(&message);
        let result =
            endpoint::to_multiplier(compute_crash_point(&parse_hash(game_hash), &signature));
        json!({ "cosignature": signature, "salt": derive_round_salt(&signature), "result": result })
    }

    /// The status and the JSON of `POST /api/releases`, with the token.
    pub fn request_release(&self, request: &Value) -> (u16, Value) {
        self.server.request("POST", "/api/releases", Some(COSIGNER_TOKEN), Some(request))
    }

    /// The report of `audit` on `server`, with this co-signer's log.
    pub fn run_audit(&self, server: &Server) -> Value {
        let command = format!("audit {} --json --cosigner {}", server.url, self.server.url);
        run_cli(&command, "").json_lines().remove(0)
    }

    /// The log's entries, up to 1,000.
    pub fn read_log(&self) -> Vec<Value> {
        self.server.get("/api/log")["entries"].as_array().unwrap().clone()
    }
}

fn compute_crash_point(game_hash: &Hash, signature: &Cosignature) -> u64 {
    endpoint::compute_crash_point(game_hash, &derive_round_salt(signature), HouseEdge::DEFAULT)
}

impl Server {
    /// A new socket's shard may not have the newest broadcast yet, so this reconnects until it has.
    pub fn wait_for_hello(&self, phase: &str) -> Value {
        wait_until("a hello with the expected phase", || {
            self.connect_viewer().received.into_iter().find(|hello| hello["phase"] == phase)
        })
    }

    /// The retirement of the first chain.
    pub fn wait_for_retirement(&self) -> Value {
        wait_until("the first chain to be retired", || {
            Some(self.admin_get("/api/chains")["chains"][0]["retirement"].take())
                .filter(Value::is_object)
        })
    }
}

/// Keys at the start of `settings`, before any section, belong to `[cosigner]`.
pub fn create_cosigned_environment(url: &str, settings: &str) -> TestEnvironment {
    let section = format!("[cosigner]\nurl = '{url}'\ntoken_file = 'cosigner.key'\n");
    let env = TestEnvironment::new(&format!("{section}{settings}"));
    env.write_file("cosigner.key", COSIGNER_TOKEN);
    env
}
