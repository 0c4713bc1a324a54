//! Loading and validating the settings file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::chain::{Beacon, Chain};
use super::cluster::Cluster;
use super::cosigner::Cosigner;
use super::encryption::Secrets;
use super::error::{ConfigError, check_range};
use super::game::{CurrencySettings, Dice, Guests, Round};
use super::nats::Nats;
use super::network::{Admin, Server};
use super::operator::{Operator, Wallet};
use super::recovery::Recovery;
use super::secret::Secret;
use crate::domain::funding::WalletMode;
use crate::domain::money::{Amount, Currency};
use crate::domain::policy::{Mode, Policy};
use crate::domain::rules::{CurrencyLimits, Rules};
use crate::fair::chain::MAX_LENGTH;
use crate::storage::encryption::EncryptionKey;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub round: Round,
    pub dice: Dice,
    pub guests: Guests,
    pub server: Server,
    pub chain: Chain,
    pub beacon: Beacon,
    pub recovery: Recovery,
    /// Without it secrets are stored in plaintext.
    pub secrets: Option<Secrets>,
    pub cluster: Option<Cluster>,
    /// With this section the server plays for real money.
    pub operator: Option<Operator>,
    pub wallet: Option<Wallet>,
    /// With this section new chains are co-signed.
    pub cosigner: Option<Cosigner>,
    /// Without it there is no admin port.
    pub admin: Option<Admin>,
    pub nats: Nats,
    pub currencies: BTreeMap<Currency, CurrencySettings>,
    /// The directory of the settings file, against which relative paths are resolved.
    #[serde(skip)]
    base_directory: PathBuf,
    /// Whether the file has both `[operator]` and `[guests]`, which then has no effect.
    #[serde(skip)]
    pub has_unused_guests_section: bool,
}

impl Settings {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let base_directory = path.parent().unwrap_or(path).into();
        Ok(Self { base_directory, ..read_text(path)?.parse()? })
    }

    pub fn mode(&self) -> Mode {
        if self.operator.is_some() { Mode::Real } else { Mode::Play }
    }

    pub fn rules(&self) -> Rules {
        let Round { betting_ms, cooldown_ms, tick_ms, growth_per_second, max_multiplier } =
            self.round;
        let limits = |(&currency, limits): (&Currency, &CurrencySettings)| {
            let CurrencySettings { decimals, min_stake, max_stake, max_payout, max_round_loss } =
                *limits;
            (
                currency,
                CurrencyLimits { decimals, min_stake, max_stake, max_payout, max_round_loss },
            )
        };
        let mut currencies: BTreeMap<_, _> = self.currencies.iter().map(limits).collect();
        if self.mode() == Mode::Play {
            currencies.entry(Currency::PLAY).or_insert(CurrencyLimits {
                decimals: 2,
                min_stake: 1.into(),
                max_stake: 10_000_000.into(),
                max_payout: 1_000_000_000.into(),
                max_round_loss: None,
            });
        }
        Rules { betting_ms, cooldown_ms, tick_ms, growth_per_second, max_multiplier, currencies }
    }

    pub fn policy(&self) -> Policy {
        let dice = self.dice.enabled;
        let Some(operator) = &self.operator else { return Policy { dice, ..Policy::default() } };
        Policy {
            dice,
            wallet: if self.wallet.is_some() { WalletMode::Seamless } else { WalletMode::Transfer },
            autoplay: operator.autoplay,
            reality_check_minutes: Some(operator.reality_check_minutes)
                .filter(|&minutes| minutes > 0),
        }
    }

    /// The origins that may embed the game in a frame.
    pub fn list_frame_origins(&self) -> Vec<String> {
        let origins = self.operator.iter().flat_map(|operator| &operator.frame_origins);
        origins.map(|origin| origin.0.clone()).collect()
    }

    /// Resolves `path` against the directory of the settings file.
    pub fn resolve_path(&self, path: &Path) -> PathBuf {
        self.base_directory.join(path)
    }

    /// Reads the text file at `path`. Errors name `setting`.
    pub fn read_file(&self, setting: &str, path: &Path) -> Result<String, ConfigError> {
        let path = self.resolve_path(path);
        read_text(&path).map_err(|cause| {
            ConfigError::Invalid(format!("{setting}: cannot read {}: {cause}", path.display()))
        })
    }

    /// Reads a shared secret, and rejects a weak one.
    pub fn read_secret(&self, setting: &str, path: &Path) -> Result<Secret, ConfigError> {
        Secret::parse(&self.read_file(setting, path)?).map_err(|problem| {
            let path = self.resolve_path(path);
            let path = path.display();
            ConfigError::Invalid(format!(
                "{setting}: the key in {path} {problem}; make one with `openssl rand -hex 32 > {path}`"
            ))
        })
    }

    /// `None` without `[secrets]`.
    pub fn read_encryption_key(&self) -> Result<Option<EncryptionKey>, ConfigError> {
        let Some(secrets) = &self.secrets else { return Ok(None) };
        let secret = self.read_secret("secrets.key_file", &secrets.key_file)?;
        Ok(Some(EncryptionKey::derive(secret.as_bytes())))
    }

    fn validate(&self) -> Result<(), String> {
        const HOUR_MS: u64 = 3_600_000;
        check_range("round.betting_ms", self.round.betting_ms, 1..=HOUR_MS)?;
        check_range("round.cooldown_ms", self.round.cooldown_ms, 0..=HOUR_MS)?;
        check_range("round.tick_ms", self.round.tick_ms, 1..=10_000)?;
        check_range("round.max_multiplier", self.round.max_multiplier.into(), 1.01..=1e6)?;
        check_range("server.max_connections", self.server.max_connections, 1..=10_000_000)?;
        check_range("server.max_backlog", self.server.max_backlog, 10..=10_000_000)?;
        check_range("chain.length", self.chain.length, 1..=MAX_LENGTH)?;
        check_range("beacon.delay_seconds", self.beacon.delay_seconds, 1..=31_536_000)?;
        check_range("recovery.hold_after_seconds", self.recovery.hold_after_seconds, 1..=u32::MAX)?;
        let is_http_url =
            |url: &str| reqwest::Url::parse(url).is_ok_and(|url| url.scheme().starts_with("http"));
        if let Some(relay) = self.beacon.relays.iter().find(|relay| !is_http_url(relay)) {
            return Err(format!("beacon.relays: {relay:?} is not an http or https URL"));
        }
        for (&code, limits) in &self.currencies {
            match (self.mode(), code == Currency::PLAY) {
                (Mode::Play, false) => {
                    return Err(format!("currencies.{code} is real money, which needs [operator]"));
                }
                (Mode::Real, true) => {
                    return Err("currencies.PLAY cannot be used with [operator]".into());
                }
                _ => {}
            }
            let name = |key| format!("currencies.{code}.{key}");
            check_range(&name("decimals"), limits.decimals, 0..=8)?;
            check_range(&name("min_stake"), limits.min_stake, 1.into()..=limits.max_stake)?;
            check_range(&name("max_payout"), limits.max_payout, limits.max_stake..=Amount::MAX)?;
            limits.validate_caps().map_err(|cause| format!("currencies.{code}.{cause}"))?;
        }
        if self.mode() == Mode::Real && self.currencies.is_empty() {
            return Err("[operator] needs at least one currency, such as [currencies.EUR]".into());
        }
        self.nats.validate()?;
        if self.cluster.is_some() && self.secrets.is_none() {
            return Err("[cluster] needs [secrets], whose key encrypts the commit log".into());
        }
        self.cluster.as_ref().map_or(Ok(()), Cluster::validate)?;
        self.cosigner.as_ref().map_or(Ok(()), Cosigner::validate)?;
        match (&self.operator, &self.wallet) {
            (None, None) => Ok(()),
            (None, Some(_)) => Err("[wallet] needs [operator]".into()),
            (Some(operator), wallet) => {
                operator.validate()?;
                wallet.as_ref().map_or(Ok(()), Wallet::validate)
            }
        }
    }
}

impl std::str::FromStr for Settings {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let mut settings: Self = toml::from_str(text)?;
        settings.has_unused_guests_section =
            settings.operator.is_some() && text.parse::<toml::Table>()?.contains_key("guests");
        settings.validate().map_err(ConfigError::Invalid)?;
        Ok(settings)
    }
}

/// Reads a text file of at most 1 MiB, with or without a byte order mark.
fn read_text(path: &Path) -> std::io::Result<String> {
    const MAX_BYTES: u64 = 1 << 20;
    let mut file = std::io::Read::take(std::fs::File::open(path)?, MAX_BYTES);
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    let text = std::io::read_to_string(decoder.strip_bom(true).build(&mut file))?;
    if file.limit() == 0 { Err(std::io::Error::other("the file is over 1 MiB")) } else { Ok(text) }
}
