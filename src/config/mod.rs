//! The settings file. Every key has a safe default, and an unknown key is an error.

mod chain;
mod cluster;
mod cosigner;
mod encryption;
mod error;
mod game;
mod nats;
mod network;
mod operator;
mod recovery;
mod secret;
mod settings;

pub use self::chain::{Beacon, Chain};
pub use self::cluster::Cluster;
pub use self::cosigner::Cosigner;
pub use self::encryption::Secrets;
pub use self::error::ConfigError;
pub use self::game::{CurrencySettings, Dice, Guests, Round};
pub use self::nats::{Nats, SubjectToken};
pub use self::network::{Admin, IpRange, Server};
pub use self::operator::{Operator, Wallet};
pub use self::recovery::Recovery;
pub use self::secret::Secret;
pub use self::settings::Settings;
