//! The options of every command that touches stored data.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use crate::config::Settings;
use crate::domain::money::Currency;
use crate::domain::player::PlayerId;
use crate::storage::data_directory::DataDirectory;

#[derive(clap::Args)]
pub struct DataArgs {
    /// The data directory
    #[arg(long, value_name = "DIR", default_value = "chain-data", global = true)]
    data: PathBuf,
    /// A settings file (TOML)
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
}

impl DataArgs {
    /// The directory has the key of `[secrets]`.
    pub fn load(&self) -> anyhow::Result<(DataDirectory, Settings)> {
        let (directory, settings) = self.load_without_key()?;
        Ok((directory.with_key(settings.read_encryption_key()?), settings))
    }

    /// For a command that reads no secret. A settings file that cannot be read stops it too.
    pub fn load_without_key(&self) -> anyhow::Result<(DataDirectory, Settings)> {
        Ok((DataDirectory::new(&self.data), load_settings(self.config.as_deref())?))
    }
}

pub fn load_settings(file: Option<&Path>) -> anyhow::Result<Settings> {
    match file {
        Some(path) => Settings::load(path).with_context(|| path.display().to_string()),
        None => Ok(Settings::default()),
    }
}

/// The player for a test command.
#[derive(clap::Args)]
pub struct TestPlayer {
    /// The operator's id for the player
    #[arg(long, value_name = "ID", value_parser = |id: &str| PlayerId::try_from(id.to_owned()))]
    pub player: PlayerId,
    /// The player's currency [default: the only one in the settings]
    #[arg(long, value_name = "CODE")]
    currency: Option<Currency>,
}

impl TestPlayer {
    pub fn select_currency(&self, settings: &Settings) -> anyhow::Result<Currency> {
        select_currency(self.currency, &Vec::from_iter(settings.currencies.keys().copied()))
    }
}

/// The currency of `--currency`, which may be left out if only one is offered.
pub fn select_currency(
    requested: Option<Currency>,
    offered: &[Currency],
) -> anyhow::Result<Currency> {
    match (requested, offered) {
        (Some(currency), _) if offered.contains(&currency) => Ok(currency),
        (None, &[only]) => Ok(only),
        _ => bail!("--currency must be one of {offered:?}"),
    }
}
