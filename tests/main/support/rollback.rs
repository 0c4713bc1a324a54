//! The ways in which an operator can end up with stale data.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::time::UNIX_EPOCH;

use super::environment::TestEnvironment;

pub const LEDGER_FILES: [&str; 3] = ["ledger.sqlite", "ledger.sqlite-wal", "ledger.sqlite-shm"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RollbackMethod {
    /// `restore` from a backup.
    Restore,
    /// An older ledger replaces the current one, beside the current secret file.
    OldLedger,
    /// An older copy of the data directory is served.
    Copy,
    /// An older copy's files are written over the current ones.
    Overwrite,
}

impl RollbackMethod {
    /// Calls `test` with each method, concurrently.
    pub fn run_each(test: impl Fn(Self) + Sync) {
        std::thread::scope(|scope| {
            for method in [Self::Restore, Self::OldLedger, Self::Copy, Self::Overwrite] {
                let test = &test;
                scope.spawn(move || test(method));
            }
        });
    }

    /// The `reason` of the chain's retirement, which is also the `cause` of the hold.
    pub fn expected_reason(self) -> &'static str {
        match self {
            Self::Restore => "restored",
            Self::OldLedger | Self::Overwrite => "rolled-back",
            Self::Copy => "copied",
        }
    }
}

impl TestEnvironment {
    /// Copies the stopped data directory and writes a backup, for [`Self::roll_back`].
    pub fn save_data(&self) -> Self {
        let saved = self.copy_environment();
        self.run_json(&format!("backup {}", saved.path("backup").display()));
        saved
    }

    /// Returns an environment whose data is that of `saved`.
    pub fn roll_back(self, saved: Self, method: RollbackMethod) -> Self {
        match method {
            RollbackMethod::Restore => {
                fs::remove_dir_all(self.data_directory()).unwrap();
                self.run_json(&format!("restore {}", saved.path("backup").display()));
            }
            RollbackMethod::OldLedger => self.replace_ledger(&saved),
            RollbackMethod::Overwrite => self.overwrite_files(&saved),
            RollbackMethod::Copy => return saved,
        }
        self
    }

    /// Moves the ledger of `saved` here, which `check` must then report as a mismatch.
    pub fn replace_ledger(&self, saved: &Self) {
        for name in LEDGER_FILES {
            fs::rename(saved.data_directory().join(name), self.data_directory().join(name))
                .unwrap();
        }
        assert_eq!(self.run_command("check").code, 1);
    }

    /// Copies the files of `saved` over these, which keep their inodes.
    fn overwrite_files(&self, saved: &Self) {
        let mut cp = Command::new("cp");
        cp.arg("-a").arg(saved.data_directory().join(".")).arg(self.data_directory());
        assert!(cp.status().unwrap().success());
    }

    /// Reverts the data directory as a machine snapshot does: same inodes, and no newer file remains.
    pub fn revert_to_snapshot(&self, snapshot: &Self) {
        for entry in fs::read_dir(self.data_directory()).unwrap().map(Result::unwrap) {
            if !snapshot.data_directory().join(entry.file_name()).exists() {
                fs::remove_file(entry.path()).unwrap();
            }
        }
        self.overwrite_files(snapshot);
    }

    /// The secret file's inode, and its birth time in nanoseconds (0 if the platform has none).
    pub fn read_file_identity(&self) -> (u64, u128) {
        let metadata = self.data_directory().join("secrets.sqlite").metadata().unwrap();
        let birth_time =
            metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        (metadata.ino(), birth_time.unwrap_or_default().as_nanos())
    }

    /// Makes the data directory look as if it was last served with this secret file identity.
    pub fn store_file_identity(&self, (inode, birth_nanos): (u64, u128)) {
        let secrets = self.open_database("secrets.sqlite");
        secrets
            .execute("UPDATE state SET identity = ?", [format!("{inode}:{birth_nanos}")])
            .unwrap();
        let entries: Vec<_> = fs::read_dir(self.data_directory()).unwrap().collect();
        for entry in entries.into_iter().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if name.starts_with("revealed-") || name.starts_with("rolled-") {
                let stem = name.split_once('.').unwrap().0;
                let renamed = self.data_directory().join(format!("{stem}.{inode}.{birth_nanos}"));
                fs::rename(entry.path(), renamed).unwrap();
            }
        }
    }
}
