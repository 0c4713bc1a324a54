//! The file that a command reads.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::import;

/// `-` is standard input.
pub fn open(path: &Path) -> anyhow::Result<Box<dyn Read>> {
    if path == "-" {
        return Ok(Box::new(io::stdin()));
    }
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    Ok(Box::new(file))
}

/// Unwraps the cause, so that an inspection error keeps its code in the JSON output.
pub fn convert_error(error: import::Error) -> anyhow::Error {
    match error {
        import::Error::Io(error) => error.into(),
        import::Error::Unreadable(error) => error.into(),
        import::Error::Chain(error) => error.into(),
    }
}

/// Equal for two paths that refer to the same file.
#[derive(PartialEq)]
pub enum Identity {
    Existing { device: u64, inode: u64 },
    Future(PathBuf),
}

impl Identity {
    /// `None` for what cannot be overwritten, such as a terminal or a file in a missing directory.
    pub fn of(path: &Path) -> Option<Self> {
        match path.metadata() {
            Ok(file) => {
                file.is_file().then(|| Self::Existing { device: file.dev(), inode: file.ino() })
            }
            Err(_) => {
                let directory = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
                Some(Self::Future(directory.join(path.file_name()?)))
            }
        }
    }

    /// The file that [`open`] would read.
    pub fn of_input(path: &Path) -> Option<Self> {
        Self::of(if path == "-" { Path::new("/dev/stdin") } else { path })
    }
}
