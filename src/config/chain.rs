//! `[chain]` and `[beacon]`.

use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Chain {
    pub length: u32,
}

impl Default for Chain {
    fn default() -> Self {
        Self { length: 100_000 }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Beacon {
    pub relays: Vec<String>,
    pub delay_seconds: u32,
}

impl Default for Beacon {
    fn default() -> Self {
        let hosts = ["api.drand.sh", "api2.drand.sh", "api3.drand.sh", "drand.cloudflare.com"];
        Self { relays: hosts.map(|host| format!("https://{host}")).into(), delay_seconds: 600 }
    }
}

impl Beacon {
    pub fn delay_ms(&self) -> u64 {
        u64::from(self.delay_seconds) * 1000
    }
}
