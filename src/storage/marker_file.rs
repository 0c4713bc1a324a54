//! Empty files whose names contain a high-water mark.
//!
//! Writing an old copy over the directory rolls both databases back together and keeps their inodes,
//! but leaves these files. A name also contains the secret file's identity, so that a marker of
//! another secret file is ignored.

use std::fs;

use super::data_directory::{DataDirectory, list_file_names};
use super::error::{Result, StorageError};
use super::schema::create_private_file;

#[derive(PartialEq)]
pub struct MarkerFile {
    prefix: &'static str,
}

fn format_suffix(identity: &str) -> String {
    format!(".{}", identity.replace(':', "."))
}

impl MarkerFile {
    /// The last revealed round.
    pub const ROUND: Self = Self { prefix: "revealed-" };
    pub const SEEDS: Self = Self { prefix: "rolled-" };

    pub fn read_mark(&self, directory: &DataDirectory, identity: &str) -> Result<Option<u64>> {
        let suffix = format_suffix(identity);
        let parse_mark =
            |name: &String| name.strip_prefix(self.prefix)?.strip_suffix(&suffix)?.parse().ok();
        let names =
            list_file_names(directory.path()).map_err(StorageError::with_path(directory.path()))?;
        Ok(names.iter().filter_map(parse_mark).max())
    }

    pub(super) fn write_mark(
        &self,
        directory: &DataDirectory,
        identity: &str,
        mark: u64,
    ) -> Result<()> {
        let directory = directory.path();
        let path = directory.join(format!("{}{mark}{}", self.prefix, format_suffix(identity)));
        let written = list_file_names(directory).and_then(|mut names| {
            names.retain(|name| name.starts_with(self.prefix));
            if names.is_empty() {
                return create_private_file(&path);
            }
            names.iter().try_for_each(|old| fs::rename(directory.join(old), &path))
        });
        written.map_err(StorageError::with_path(path))
    }
}
