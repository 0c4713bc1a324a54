//! `[nats]`: the connection between an engine and its gateways.

use std::path::PathBuf;

use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Nats {
    pub game: SubjectToken,
    pub gateway: Option<SubjectToken>,
    pub user: Option<String>,
    pub password_file: Option<PathBuf>,
    pub credentials_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
}

impl Default for Nats {
    fn default() -> Self {
        Self {
            game: SubjectToken("main".into()),
            gateway: None,
            user: None,
            password_file: None,
            credentials_file: None,
            ca_file: None,
            cert_file: None,
            key_file: None,
        }
    }
}

impl Nats {
    /// Defaults to `user`, because NATS permissions bind a user to one gateway name.
    pub fn gateway_name(&self) -> SubjectToken {
        let user = || self.user.as_ref()?.parse().ok();
        self.gateway.clone().or_else(user).unwrap_or_else(|| SubjectToken("gateway".into()))
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        if self.user.is_some() != self.password_file.is_some() {
            Err("nats.user and nats.password_file need each other".into())
        } else if self.cert_file.is_some() != self.key_file.is_some() {
            Err("nats.cert_file and nats.key_file need each other".into())
        } else if self.user.is_some() && self.credentials_file.is_some() {
            Err("give either nats.user or nats.credentials_file".into())
        } else {
            Ok(())
        }
    }
}

/// One token of a NATS subject, without wildcards.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct SubjectToken(String);

impl SubjectToken {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for SubjectToken {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_allowed = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let is_valid = is_allowed && (1..=64).contains(&text.len());
        is_valid.then_some(Self(text)).ok_or("a name is 1 to 64 letters, digits, `-` and `_`")
    }
}

impl std::str::FromStr for SubjectToken {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.to_owned().try_into()
    }
}
