//! The key of `[secrets]`, and searches for secrets in a data directory's bytes.

use std::collections::BTreeMap;
use std::fs;

use memchr::memmem;
use rusqlite::{Connection, OpenFlags};

use super::environment::TestEnvironment;

pub const ENCRYPTION_SECRET: &str = "encryption-secret-for-tests-0123456789abcdef";

/// Whether `bytes` contain `value`, as it is or in hex.
pub fn contains_value(bytes: &[u8], value: &[u8]) -> bool {
    [value, hex::encode(value).as_bytes()].iter().any(|form| memmem::find(bytes, form).is_some())
}

impl TestEnvironment {
    /// Adds `[secrets]` to the settings. Call it again after `configure`.
    pub fn enable_encryption(&self) {
        self.write_file("secrets.key", format!("{ENCRYPTION_SECRET}\n"));
        self.set_setting("secrets", "key_file", "secrets.key");
    }

    /// Changes one key of the settings file, and keeps the others.
    pub fn set_setting(&self, section: &str, key: &str, value: impl Into<toml::Value>) {
        let text = fs::read_to_string(self.path("settings.toml")).unwrap();
        let mut settings: toml::Table = text.parse().unwrap();
        let section = settings.entry(section).or_insert(toml::Table::new().into());
        section.as_table_mut().unwrap().insert(key.into(), value.into());
        self.write_file("settings.toml", settings.to_string());
    }

    /// The stored bytes of each key and chain, in pieces of 32. It does not checkpoint the WAL.
    pub fn list_stored_secrets(&self) -> Vec<Vec<u8>> {
        let path = self.data_directory().join("secrets.sqlite");
        let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
        let is_version_1 = db.table_exists(None, "dice").unwrap();
        let sql = format!(
            "SELECT hashes FROM checkpoints UNION ALL SELECT seed FROM keys UNION ALL SELECT key FROM {}",
            if is_version_1 { "dice" } else { "seed_key" }
        );
        let mut statement = db.prepare(&sql).unwrap();
        let values = statement.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap();
        let split_value =
            |value: Vec<u8>| Vec::from_iter(value.as_chunks::<32>().0.iter().map(Vec::from));
        values.map(Result::unwrap).flat_map(split_value).collect()
    }

    pub fn read_data_files(&self) -> BTreeMap<String, Vec<u8>> {
        let entries = fs::read_dir(self.data_directory()).unwrap().flatten();
        let read_file = |entry: fs::DirEntry| {
            Some((entry.file_name().into_string().unwrap(), fs::read(entry.path()).ok()?))
        };
        entries.filter_map(read_file).collect()
    }

    /// The names of the data directory's files that contain any of `values`.
    pub fn find_files_containing(&self, values: &[Vec<u8>]) -> Vec<String> {
        let mut files = self.read_data_files();
        files.retain(|_, bytes| values.iter().any(|value| contains_value(bytes, value)));
        files.into_keys().collect()
    }
}
