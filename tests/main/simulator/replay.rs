//! A seed determines a run, and a run's mutations determine its tables.

use std::collections::BTreeMap;
use std::path::Path;

use crash_server::storage::data_directory::DataDirectory;
use crash_server::storage::database::Database;
use rusqlite::Connection;
use rusqlite::types::Value;

use super::directory::TestDirectory;
use super::simulation::Simulation;

fn read_tables(path: &Path) -> BTreeMap<String, Vec<Vec<Value>>> {
    let db = Connection::open(path).unwrap();
    let mut query = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").unwrap();
    let names = query.query_map([], |row| row.get::<_, String>(0)).unwrap();
    let tables = names.map(Result::unwrap).map(|name| {
        let mut query = db.prepare(&format!("SELECT * FROM {name}")).unwrap();
        let column_count = query.column_count();
        let rows =
            query.query_map([], |row| (0..column_count).map(|index| row.get(index)).collect());
        (name, rows.unwrap().map(Result::unwrap).collect())
    });
    tables.collect()
}

pub fn assert_identical_tables(original: &DataDirectory, replica: &DataDirectory, seed: u64) {
    for get_path in [DataDirectory::get_ledger_path, DataDirectory::get_secrets_path] {
        let (expected, actual) =
            (read_tables(&get_path(original)), read_tables(&get_path(replica)));
        assert!(expected.keys().eq(actual.keys()), "seed {seed}: the tables differ");
        for (name, rows) in &expected {
            assert_eq!(actual[name].len(), rows.len(), "seed {seed}: row count of {name}");
            for (actual, expected) in actual[name].iter().zip(rows) {
                assert_eq!(actual, expected, "seed {seed}: a row of {name}");
            }
        }
    }
}

#[test]
fn replaying_the_mutations_into_an_empty_database_gives_identical_tables() {
    // One seed for each money mode.
    for seed in 100..103 {
        let mut simulation = Simulation::new(seed);
        simulation.environment.directory.mutation_log = Some(Vec::new());
        let counts = simulation.run_rounds(15);
        assert!(counts.get("dice bets") > 0, "seed {seed}: {counts:?}");

        let (original, replica) = (&simulation.environment.directory, TestDirectory::new());
        let mut database = Database::open(&replica.data, false).unwrap();
        for batch in original.mutation_log.iter().flatten() {
            database.replay_batch(serde_json::from_str(batch).unwrap()).unwrap();
        }
        assert_identical_tables(&original.data, &replica.data, seed);
    }
}

#[test]
fn a_seed_gives_the_same_run_twice() {
    for seed in 0..3 {
        assert_eq!(Simulation::new(seed).run_rounds(4), Simulation::new(seed).run_rounds(4));
    }
}
