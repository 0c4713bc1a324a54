//! Files through which a command hands its request to the running server.
//!
//! Unlike a socket, they need only the directory's own permissions, work from another container,
//! and leave nothing that a copy of the directory would fail on.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::data_directory::{DataDirectory, list_file_names};

const PREFIX: &str = "command-";
/// A request may contain a chain's secret, so it is encrypted if the directory has a key.
const ENCRYPTION_CONTEXT: &[u8] = b"spooled command";

/// `command-ID.request` is renamed to `.claimed` by the server, which then writes `.response`.
pub struct SpooledCommand(PathBuf);

impl SpooledCommand {
    pub fn submit_request(directory: &DataDirectory, id: &str, request: &[u8]) -> io::Result<Self> {
        let command = Self(directory.path().join(format!("{PREFIX}{id}")));
        let encrypted = directory.key().map(|key| key.encrypt(ENCRYPTION_CONTEXT, request));
        let request = encrypted.as_deref().unwrap_or(request);
        write_atomically(&command.0.with_extension("request"), request).map(|()| command)
    }

    /// Returns whether no server had claimed the request, so that none will execute it.
    pub fn withdraw_request(&self) -> bool {
        fs::remove_file(self.0.with_extension("request")).is_ok()
    }

    pub fn take_response(&self) -> Option<Vec<u8>> {
        let path = self.0.with_extension("response");
        fs::read(&path).ok().inspect(|_| drop(fs::remove_file(&path)))
    }

    /// A request that cannot be read or decrypted is returned empty.
    pub fn claim_requests(directory: &DataDirectory) -> io::Result<Vec<(Self, Vec<u8>)>> {
        let claim_request = |name: String| {
            let id = name.strip_suffix(".request").filter(|id| id.starts_with(PREFIX))?;
            let command = Self(directory.path().join(id));
            let claimed = command.0.with_extension("claimed");
            fs::rename(directory.path().join(&name), &claimed).ok()?;
            let mut request = fs::read(&claimed).unwrap_or_default();
            if let Some(key) = directory.key() {
                request = key.decrypt(ENCRYPTION_CONTEXT, &request).unwrap_or_default();
            }
            let _ = fs::remove_file(&claimed);
            Some((command, request))
        };
        Ok(list_file_names(directory.path())?.into_iter().filter_map(claim_request).collect())
    }

    pub fn write_response(&self, response: &[u8]) -> io::Result<()> {
        write_atomically(&self.0.with_extension("response"), response)
    }

    /// A request that was left in a snapshot or by a killed command must not be executed later.
    pub fn remove_leftovers(directory: &DataDirectory) -> io::Result<()> {
        let names = list_file_names(directory.path())?;
        let mut leftovers = names.iter().filter(|name| name.starts_with(PREFIX));
        leftovers.try_for_each(|name| fs::remove_file(directory.path().join(name)))
    }
}

/// The file gets the directory's owner, so that a server can read what root has submitted.
fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    let directory = path.parent().ok_or(io::ErrorKind::InvalidFilename)?;
    let mut file = tempfile::Builder::new().prefix(PREFIX).tempfile_in(directory)?;
    let _ = fchown(file.as_file(), Some(directory.metadata()?.uid()), None);
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
