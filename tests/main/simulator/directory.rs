//! A real data directory, with fault injection and backups.

use std::cell::RefCell;
use std::fs;
use std::path::PathBuf;

use crash_server::domain::chain::SaltSource;
use crash_server::domain::crash::player_bet::CrashRequest;
use crash_server::domain::funding::WalletMode;
use crash_server::domain::ids::OperatorId;
use crash_server::domain::player::PlayerKey;
use crash_server::domain::policy::{Mode, Policy};
use crash_server::engine::input::{Input, PlayerCommand, Sender};
use crash_server::fair::hash::Hex;
use crash_server::protocol::message::Response;
use crash_server::service::ServiceError;
use crash_server::service::chains::{ComputedChain, CreateChain};
use crash_server::service::command::Command;
use crash_server::service::control::execute_and_record;
use crash_server::service::options::{CosignerOptions, WriterOptions};
use crash_server::service::queries::player::find_past_bet;
use crash_server::service::writer::Writer;
use crash_server::storage::data_directory::DataDirectory;
use crash_server::storage::database::Database;
use crash_server::storage::mutation::MutationBatch;
use crash_server::storage::tables::state;
use fastrand::Rng;
use rusqlite::Connection;
use rusqlite::types::FromSql;
use serde_json::Value;
use tempfile::TempDir;

use super::cluster::VirtualCluster;
use super::memory_log::LogFault;
use super::server::VirtualServer;

/// The wall clock when the virtual clock is 0: 08:00 UTC, so that a run stays within one day.
pub const EPOCH_MS: u64 = 1_800_000_000_000;

/// Writes that can be made to fail, at different depths of a transaction.
pub const LEDGER_WRITES: [&str; 11] = [
    "INSERT ON ledger",
    "INSERT ON bets",
    "INSERT ON settlements",
    "INSERT ON receipt_groups",
    "INSERT ON rounds",
    "UPDATE ON rounds",
    "UPDATE ON accounts",
    "INSERT ON seed_bets",
    "INSERT ON events",
    "INSERT ON wallet_calls",
    "UPDATE ON wallet_calls",
];

thread_local! {
    /// The source of Dice's server seeds. A simulation runs on one thread.
    pub static SEED_RNG: RefCell<Rng> = const { RefCell::new(Rng::with_seed(0)) };
}

pub fn create_player_key(account: u64) -> PlayerKey {
    PlayerKey { operator: OperatorId::DEFAULT, id: format!("p{account}").into() }
}

/// Without a `salt`, the chain waits for one.
pub fn create_chain_command(
    (secret, length): ([u8; 32], u32),
    edge: f64,
    salt: Option<String>,
    committed_at: u64,
) -> CreateChain {
    let salt_source = match salt {
        Some(salt) => SaltSource::OperatorChosen { salt, drawn_by_server: false },
        None => SaltSource::External { description: "a later draw".into() },
    };
    let (chain, house_edge) =
        (ComputedChain::compute(Hex(secret), length, |_| ()), edge.try_into().unwrap());
    CreateChain { chain, house_edge, salt_source, committed_at, mode: Mode::Play, cosigner: None }
}

pub fn query_value<T: FromSql>(db: &Connection, sql: &str) -> T {
    db.prepare_cached(sql).unwrap().query_row([], |row| row.get(0)).unwrap()
}

pub struct TestDirectory {
    pub ledger: Connection,
    pub secrets: Connection,
    pub data: DataDirectory,
    /// Each committed batch as JSON, if recording is on.
    pub mutation_log: Option<Vec<String>>,
    pub has_fault: bool,
    pub cosigner: Option<CosignerOptions>,
    pub is_clustered: bool,
    /// From the first start on. The other fields are then those of its leader.
    pub cluster: Option<VirtualCluster>,
    /// The database of a promoted standby, until its server starts.
    promoted: Option<Database>,
    killed_leader: Option<Writer>,
    has_size_limit: bool,
    root: TempDir,
}

impl TestDirectory {
    pub fn new() -> Self {
        let root = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
        let data = DataDirectory::new(root.path().join("data"));
        drop(Database::open(&data, false).unwrap());
        let [ledger, secrets] = [data.get_ledger_path(), data.get_secrets_path()]
            .map(|path| Connection::open(path).unwrap());
        Self {
            ledger,
            secrets,
            data,
            mutation_log: None,
            has_fault: false,
            cosigner: None,
            is_clustered: false,
            cluster: None,
            promoted: None,
            killed_leader: None,
            has_size_limit: false,
            root,
        }
    }

    pub fn list_files(&self) -> [PathBuf; 2] {
        [self.data.get_ledger_path(), self.data.get_secrets_path()]
    }

    pub fn record_batch(&mut self, batch: &MutationBatch) {
        if let Some(log) = &mut self.mutation_log {
            log.push(serde_json::to_string(batch).unwrap());
        }
    }

    /// No server may be running.
    pub fn execute_command<C: Command>(
        &mut self,
        command: C,
        unix_ms: u64,
    ) -> Result<C::Output, ServiceError> {
        let (output, batches) = match &mut self.promoted {
            Some(database) => execute_and_record(database, command, unix_ms)?,
            None => execute_and_record(
                &mut Database::open(&self.data, false).unwrap(),
                command,
                unix_ms,
            )?,
        };
        batches.iter().for_each(|batch| self.record_batch(batch));
        Ok(output)
    }

    pub fn start_server(
        &mut self,
        (mode, wallet): (Mode, WalletMode),
        rules: &Value,
        unix_ms: u64,
    ) -> Result<VirtualServer, ServiceError> {
        let options = WriterOptions {
            cosigner: self.cosigner.clone(),
            mode,
            policy: Policy { wallet, ..Policy::default() },
            rules: serde_json::from_str(&rules.to_string()).unwrap(),
            chain_length: 10,
            beacon_delay_ms: 0,
            max_clock_gap_ms: 120_000,
        };
        self.reset_commit_size();
        let (mut writer, batches) = match self.promoted.take() {
            Some(database) => Writer::start(database, options, unix_ms)?,
            None => Writer::open(&self.data, options, unix_ms)?,
        };
        batches.iter().for_each(|batch| self.record_batch(batch));
        writer.set_seed_source(|| {
            Ok(Hex(SEED_RNG.with_borrow_mut(|rng| std::array::from_fn(|_| rng.u8(..)))))
        });
        Ok(VirtualServer::new(writer))
    }

    /// In a cluster the killed server's writer is kept, as if it were only frozen.
    pub fn freeze_leader(&mut self, server: VirtualServer) {
        self.killed_leader = self.is_clustered.then(|| server.into_writer());
    }

    /// In a cluster, makes the standby's directory this one.
    pub fn fail_over(&mut self) {
        if !self.is_clustered {
            return;
        }
        self.promoted = None;
        self.clear_faults();
        let cluster = self.cluster.get_or_insert_with(|| {
            let standby = DataDirectory::new(self.root.path().join("standby"));
            VirtualCluster::found_cluster(&self.data, standby)
        });
        self.promoted = Some(cluster.promote_standby(&mut self.data, self.killed_leader.take()));
        self.has_fault = cluster.log.0.lock().has_delayed_entry();
        [self.ledger, self.secrets] = self.list_files().map(|path| Connection::open(path).unwrap());
    }

    pub fn get_applied_index(&self) -> u64 {
        state::get_log_position(&self.ledger).unwrap().index
    }

    /// Handles a request for an old round, as the server's readers do.
    pub fn find_past_request(
        &self,
        sender: Sender,
        request: CrashRequest,
    ) -> Result<Input, Box<Response>> {
        match find_past_bet(&self.ledger, sender.account, &request, drop) {
            Ok(bet) => Ok(Input::Player(
                sender,
                PlayerCommand::RepeatPastRequest(request.id, Box::new(bet)),
            )),
            Err(ServiceError::Rejected(error)) => {
                Err(Box::new(Response::error(Some(request.id), error)))
            }
            Err(error) => panic!("could not look up {request:?}: {error}"),
        }
    }

    /// From now on, a commit fails if it contains `write`.
    pub fn inject_write_fault(&mut self, write: &str) {
        self.has_fault = true;
        create_failing_trigger(&self.ledger, write);
    }

    /// From now on, a commit that raises a high-water mark fails after the ledger has committed.
    pub fn inject_mark_fault(&mut self, is_seed_mark: bool) {
        self.has_fault = true;
        let write =
            if is_seed_mark { "UPDATE OF mark ON seed_key" } else { "UPDATE OF stage ON state" };
        create_failing_trigger(&self.secrets, write);
    }

    /// From now on, a commit fails if the rows that it writes exceed `max_bytes`, as on a disk
    /// that is nearly full. Call `reset_commit_size` before each commit.
    pub fn limit_commit_size(&mut self, max_bytes: u64) {
        if !self.has_size_limit {
            self.create_size_triggers();
        }
        (self.has_fault, self.has_size_limit) = (true, true);
        self.ledger.execute("UPDATE fault_size SET max_bytes = ?", [max_bytes]).unwrap();
    }

    fn create_size_triggers(&self) {
        let mut sql =
            String::from("BEGIN; CREATE TABLE fault_size AS SELECT 0 AS bytes, 0 AS max_bytes;");
        let tables = "ledger bets settlements rejected_requests receipt_groups seed_bets wallet_calls events";
        let writes = tables.split(' ').map(|table| ("INSERT", table)).chain([("UPDATE", "rounds")]);
        for (operation, table) in writes {
            let size: String = query_value(
                &self.ledger,
                &format!(
                    "SELECT group_concat(printf('coalesce(length(new.%s), 0)', name), ' + ') FROM pragma_table_info('{table}')"
                ),
            );
            sql += &format!(
                "CREATE TRIGGER fault_{table} AFTER {operation} ON {table} BEGIN
                     UPDATE fault_size SET bytes = bytes + {size};
                     SELECT raise(ABORT, 'injected') FROM fault_size WHERE bytes > max_bytes;
                 END;"
            );
        }
        self.ledger.execute_batch(&(sql + "COMMIT")).unwrap();
    }

    pub fn reset_commit_size(&self) {
        if self.has_size_limit {
            self.ledger
                .prepare_cached("UPDATE fault_size SET bytes = 0")
                .unwrap()
                .execute([])
                .unwrap();
        }
    }

    pub fn clear_faults(&mut self) {
        if !std::mem::take(&mut self.has_fault) {
            return;
        }
        if let Some(cluster) = &self.cluster {
            let log = &mut *cluster.log.0.lock();
            // Half of these waits end with a failover of PostgreSQL.
            if log.fault.take() == Some(LogFault::UnreplicatedAppend) && log.epoch % 2 == 0 {
                log.lose_newest_entries(0);
            }
            self.has_fault = log.has_delayed_entry();
        }
        self.has_size_limit = false;
        let sql = "SELECT coalesce(group_concat(printf('DROP %s %s;', type, name), '' ORDER BY type DESC), '')
                   FROM sqlite_schema WHERE name LIKE 'fault%'";
        for db in [&self.ledger, &self.secrets] {
            db.execute_batch(&format!("BEGIN; {} COMMIT", query_value::<String>(db, sql))).unwrap();
        }
    }

    pub fn save_backup(&self) {
        for (db, name) in [(&self.ledger, "ledger"), (&self.secrets, "secrets")] {
            let path = self.root.path().join(name);
            let _ = fs::remove_file(&path);
            db.execute("VACUUM INTO ?", [path.to_str()]).unwrap();
        }
    }

    /// Replaces the ledger, or both files, with the backup. No server may be running.
    pub fn restore_backup(&mut self, includes_secrets: bool) {
        let [ledger_path, secrets_path] = self.list_files();
        let files = [
            (&mut self.ledger, "ledger", ledger_path),
            (&mut self.secrets, "secrets", secrets_path),
        ];
        for (db, name, path) in files.into_iter().take(1 + usize::from(includes_secrets)) {
            // Closing the last connection deletes the WAL.
            *db = Connection::open_in_memory().unwrap();
            fs::rename(self.root.path().join(name), &path).unwrap();
            *db = Connection::open(path).unwrap();
            db.pragma_update(None, "journal_mode", "WAL").unwrap();
        }
    }
}

fn create_failing_trigger(db: &Connection, write: &str) {
    let action = "BEGIN SELECT raise(ABORT, 'injected'); END";
    db.execute_batch(&format!("CREATE TRIGGER IF NOT EXISTS fault BEFORE {write} {action}"))
        .unwrap();
}
