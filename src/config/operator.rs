//! `[operator]` and `[wallet]`: the platform that owns the players and their money.

use std::path::PathBuf;

use reqwest::Url;
use serde::Deserialize;

use super::error::check_range;
use crate::protocol::protection::MAX_REALITY_CHECK_MINUTES;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Operator {
    /// For HS256 launch tokens.
    pub token_secret_file: Option<PathBuf>,
    /// For EdDSA launch tokens: an Ed25519 public key in PEM.
    pub token_public_key_file: Option<PathBuf>,
    /// The sites that may show the game in a frame.
    pub frame_origins: Vec<Origin>,
    /// The lifetime of a session token after its last use.
    pub session_seconds: u32,
    pub autoplay: bool,
    /// With 0, only players who enable reality checks get them.
    pub reality_check_minutes: u32,
}

impl Default for Operator {
    fn default() -> Self {
        Self {
            token_secret_file: None,
            token_public_key_file: None,
            frame_origins: Vec::new(),
            session_seconds: 86_400,
            autoplay: true,
            reality_check_minutes: 0,
        }
    }
}

impl Operator {
    pub(super) fn validate(&self) -> Result<(), String> {
        check_range("operator.session_seconds", self.session_seconds, 1..=30 * 86_400)?;
        let minutes = self.reality_check_minutes;
        check_range("operator.reality_check_minutes", minutes, 0..=MAX_REALITY_CHECK_MINUTES)
    }
}

/// A scheme, a host and an optional port, safe to put in a header.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Origin(pub String);

impl TryFrom<String> for Origin {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = parse_http_url(&text).filter(|url| url.path() == "/");
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || ":/.-".contains(c);
        url.map(|url| url.origin().ascii_serialization())
            .filter(|origin| origin.replacen("://*.", "://", 1).chars().all(is_allowed))
            .map(Self)
            .ok_or("expected an origin with no path, such as https://casino.example")
    }
}

fn parse_http_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let is_plain = url.query().is_none() && url.fragment().is_none() && url.username().is_empty();
    (is_plain && matches!(url.scheme(), "http" | "https")).then_some(url)
}

/// With this section the wallet mode is seamless; without it, transfer.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wallet {
    pub url: HttpUrl,
    pub secret_file: PathBuf,
    #[serde(default = "default_wallet_timeout_ms")]
    pub timeout_ms: u64,
    /// Responses are not signed, so plain HTTP is safe only on a trusted network.
    #[serde(default)]
    pub allow_http: bool,
}

fn default_wallet_timeout_ms() -> u64 {
    3000
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct HttpUrl(pub Url);

impl TryFrom<String> for HttpUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        parse_http_url(&text).map(Self).ok_or("expected an http or https URL with no query or user")
    }
}

impl HttpUrl {
    /// Rejects plain HTTP to another machine, unless `allow_http`.
    pub(super) fn require_https(&self, section: &str, allow_http: bool) -> Result<(), String> {
        let host = self.0.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback =
            host == "localhost" || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        (self.0.scheme() == "https" || is_loopback || allow_http).ok_or_else(|| {
            format!("{section}.url must be https; on a trusted network, set {section}.allow_http")
        })
    }
}

impl Wallet {
    pub(super) fn validate(&self) -> Result<(), String> {
        self.url.require_https("wallet", self.allow_http)?;
        check_range("wallet.timeout_ms", self.timeout_ms, 10..=60_000)
    }
}
