//! `change-encryption-key`: rewrites a stopped directory's secrets under another key, or in plaintext.

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use super::data::DataArgs;
use super::output::Output;
use crate::storage::encryption::EncryptionKey;
use crate::storage::secret_store::SecretStore;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    /// A file with the new key. The settings name the current one
    #[arg(long, value_name = "FILE", required_unless_present = "remove")]
    new_key_file: Option<PathBuf>,
    /// Store the secrets in plaintext
    #[arg(long, conflicts_with = "new_key_file")]
    remove: bool,
}

pub fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let (directory, settings) = args.data.load()?;
    let path = args.new_key_file.map(std::path::absolute).transpose()?;
    let secret = path.as_ref().map(|path| settings.read_secret("--new-key-file", path));
    let new_key = secret.transpose()?.map(|secret| EncryptionKey::derive(secret.as_bytes()));
    SecretStore::change_key(&directory, new_key.as_ref())?;
    output.print_result(&json!({ "isEncrypted": new_key.is_some() }), || match &path {
        Some(path) => format!(
            "The secrets are encrypted under the new key. Set secrets.key_file to {}.",
            path.display()
        ),
        None => "The secrets are in plaintext. Remove [secrets] from the settings, or the next start encrypts them again.".into(),
    })?;
    Ok(ExitCode::SUCCESS)
}
