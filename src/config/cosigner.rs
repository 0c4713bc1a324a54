//! `[cosigner]`: the independent party that signs each round of new chains.

use std::path::PathBuf;

use serde::Deserialize;

use super::error::check_range;
use super::operator::HttpUrl;
use crate::engine::DEFAULT_COSIGNATURE_TIMEOUT_MS;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cosigner {
    url: HttpUrl,
    pub token_file: PathBuf,
    /// From sealing the bets until those without a target are returned.
    #[serde(default = "get_default_timeout_ms")]
    pub timeout_ms: u64,
    /// A signature is secret during the flight, so plain HTTP is safe only on a trusted network.
    #[serde(default)]
    pub allow_http: bool,
}

fn get_default_timeout_ms() -> u64 {
    DEFAULT_COSIGNATURE_TIMEOUT_MS
}

impl Cosigner {
    /// As commitments publish it, with no trailing slash.
    pub fn get_url(&self) -> String {
        self.url.0.as_str().trim_end_matches('/').into()
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        if self.url.0.password().is_some() {
            return Err("cosigner.url is published, and must not contain a password".into());
        }
        self.url.require_https("cosigner", self.allow_http)?;
        check_range("cosigner.timeout_ms", self.timeout_ms, 100..=600_000)
    }
}
