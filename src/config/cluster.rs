//! `[cluster]`: the commit log in PostgreSQL.

use std::path::PathBuf;

use serde::Deserialize;

use super::error::check_range;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cluster {
    pub postgres_url_file: PathBuf,
    /// With it, TLS is required.
    pub ca_file: Option<PathBuf>,
    /// A standby takes over after 1.25 times this long without a renewal.
    #[serde(default = "get_default_lease_ms")]
    pub lease_ms: u64,
    /// The log is not compacted before it has grown by this much.
    #[serde(default = "get_default_snapshot_after_bytes")]
    pub snapshot_after_bytes: u64,
}

fn get_default_lease_ms() -> u64 {
    1000
}

fn get_default_snapshot_after_bytes() -> u64 {
    64 << 20
}

impl Cluster {
    pub(super) fn validate(&self) -> Result<(), String> {
        check_range("cluster.lease_ms", self.lease_ms, 200..=20_000)
    }
}
