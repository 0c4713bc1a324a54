//! `[server]` and `[admin]`: the two ports.

use std::net::SocketAddr;
use std::path::PathBuf;

use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub listen: SocketAddr,
    pub max_connections: usize,
    pub max_connections_per_ip: u32,
    /// Above this many queued requests and writes, new ones are rejected. Cash-outs have a reserve.
    pub max_backlog: usize,
    /// The peers whose `X-Forwarded-For` header is trusted.
    pub trusted_proxies: Vec<IpRange>,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 8080).into(),
            max_connections: 50_000,
            max_connections_per_ip: 64,
            max_backlog: 100_000,
            trusted_proxies: Vec::new(),
        }
    }
}

/// An address, or a range such as `10.0.0.0/8`.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct IpRange(pub ipnet::IpNet);

impl TryFrom<String> for IpRange {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let network =
            text.parse().ok().or_else(|| text.parse::<std::net::IpAddr>().ok().map(Into::into));
        network.map(Self).ok_or("expected an address, or a range such as 10.0.0.0/8")
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Admin {
    #[serde(default = "default_admin_address")]
    pub listen: SocketAddr,
    pub token_file: PathBuf,
    /// A token that authorizes only `/metrics`, so that a scraper cannot move money.
    pub metrics_token_file: Option<PathBuf>,
}

fn default_admin_address() -> SocketAddr {
    ([127, 0, 0, 1], 8081).into()
}
