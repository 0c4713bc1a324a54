//! Limits on concurrent connections, in total and per client address.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use axum::http::HeaderMap;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::rate_limits::RateLimits;
use crate::api::keep_alive::Permit;
use crate::config::{IpRange, Settings};
use crate::operator::wallet_client::MAX_WALLET_CONNECTIONS;
use crate::protocol::error::{ApiError, RequestError};

/// File descriptors that are reserved for SQLite and the beacon client.
const RESERVED_DESCRIPTORS: u64 = 48;
/// Separate from the players' limit, so that a full server cannot lock its operator out.
pub const MAX_ADMIN_CONNECTIONS: usize = 512;

type ConnectionCounts = Arc<Mutex<HashMap<IpAddr, u32>>>;

pub struct AdmissionControl {
    connections: ConnectionLimit,
    max_connections_per_ip: AtomicU32,
    counts: ConnectionCounts,
    trusted_proxies: Vec<IpRange>,
    pub rate_limits: RateLimits,
}

/// Counts a connection against the limits until it is dropped.
pub struct ConnectionPermit {
    peer: IpAddr,
    total: TotalPermit,
    address: Option<AddressPermit>,
}

impl Permit for ConnectionPermit {
    /// Browsers keep several idle connections each, so those get at most half of an address's limit.
    fn is_near_limit(&self) -> bool {
        let is_over_half = |permit: &AddressPermit| {
            permit.counts.lock().get(&permit.address).is_some_and(|&count| count > permit.limit / 2)
        };
        self.total.is_near_limit() || self.address.as_ref().is_some_and(is_over_half)
    }
}

/// A limit on the total number of a port's connections.
pub struct ConnectionLimit {
    permits: Arc<Semaphore>,
    capacity: usize,
}

pub struct TotalPermit {
    permit: OwnedSemaphorePermit,
    capacity: usize,
}

impl ConnectionLimit {
    pub fn new(capacity: usize) -> Self {
        Self { permits: Arc::new(Semaphore::new(capacity)), capacity }
    }

    pub fn acquire_total_permit(&self) -> Result<TotalPermit, ApiError> {
        let capacity = self.capacity;
        let permit = self.permits.clone().try_acquire_owned().map_err(|_| {
            RequestError::Overloaded
                .with_message(format!("the limit of {capacity} connections is reached"))
        })?;
        Ok(TotalPermit { permit, capacity })
    }
}

impl Permit for TotalPermit {
    fn is_near_limit(&self) -> bool {
        self.permit.semaphore().available_permits() <= self.capacity / 10
    }
}

/// Counts a connection against its address until it is dropped.
pub struct AddressPermit {
    counts: ConnectionCounts,
    address: IpAddr,
    limit: u32,
}

impl Drop for AddressPermit {
    fn drop(&mut self) {
        let mut counts = self.counts.lock();
        match counts.get_mut(&self.address) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(counts.remove(&self.address)),
        }
    }
}

impl AdmissionControl {
    pub fn new(settings: &Settings) -> Self {
        let server = &settings.server;
        let descriptor_limit = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(u64::MAX);
        let available = count_player_descriptors(descriptor_limit, settings);
        let connections = server.max_connections.min(available.try_into().unwrap_or(usize::MAX));
        if connections < server.max_connections {
            tracing::info!(connections, "the limit on open files is below server.max_connections");
        }
        Self {
            connections: ConnectionLimit::new(connections),
            max_connections_per_ip: server.max_connections_per_ip.into(),
            counts: ConnectionCounts::default(),
            trusted_proxies: server.trusted_proxies.clone(),
            rate_limits: RateLimits::new(settings),
        }
    }

    pub fn admit_connection(&self, peer: IpAddr) -> Result<ConnectionPermit, ApiError> {
        let peer = peer.to_canonical();
        let total = self.connections.acquire_total_permit()?;
        let address = if self.is_trusted_proxy(peer) {
            None
        } else {
            self.acquire_address_permit(mask_address(peer))?
        };
        Ok(ConnectionPermit { peer, total, address })
    }

    /// Behind a proxy, a socket counts against the client's address once the handshake names it.
    pub fn admit_socket(
        &self,
        connection: &ConnectionPermit,
        headers: &HeaderMap,
    ) -> Result<Option<AddressPermit>, ApiError> {
        if self.is_trusted_proxy(connection.peer) {
            self.acquire_address_permit(self.get_client_address(connection, headers))
        } else {
            Ok(None)
        }
    }

    /// A gateway takes this limit from its engine.
    pub fn set_max_connections_per_ip(&self, limit: u32) {
        if self.max_connections_per_ip.swap(limit, Relaxed) != limit {
            self.rate_limits.set_max_connections_per_ip(limit);
        }
    }

    /// Returns `None` if addresses are not limited.
    pub fn acquire_address_permit(
        &self,
        address: IpAddr,
    ) -> Result<Option<AddressPermit>, ApiError> {
        let limit = self.max_connections_per_ip.load(Relaxed);
        if limit == 0 {
            return Ok(None);
        }
        let mut counts = self.counts.lock();
        let count = counts.entry(address).or_default();
        if *count >= limit {
            let message = format!("too many connections from this address; the limit is {limit}");
            return Err(RequestError::RateLimited.with_message(message));
        }
        *count += 1;
        Ok(Some(AddressPermit { counts: self.counts.clone(), address, limit }))
    }

    fn is_trusted_proxy(&self, address: IpAddr) -> bool {
        self.trusted_proxies.iter().any(|range| range.0.contains(&address))
    }

    /// Returns the nearest hop that is not a trusted proxy. Hops beyond it may be forged.
    pub fn get_client_address(&self, connection: &ConnectionPermit, headers: &HeaderMap) -> IpAddr {
        let forwarded = headers.get_all("x-forwarded-for").iter().rev();
        let mut hops = forwarded.flat_map(|list| list.to_str().unwrap_or_default().rsplit(','));
        let mut address = connection.peer;
        while self.is_trusted_proxy(address)
            && let Some(hop) = hops.next().and_then(parse_hop)
        {
            address = hop.to_canonical();
        }
        mask_address(address)
    }
}

/// Excludes the descriptors of the wallet client and the admin port, which players must not exhaust.
fn count_player_descriptors(descriptor_limit: u64, settings: &Settings) -> u64 {
    let admin = settings.admin.as_ref().map_or(0, |_| MAX_ADMIN_CONNECTIONS);
    let wallet = settings.wallet.as_ref().map_or(0, |_| MAX_WALLET_CONNECTIONS);
    let available = descriptor_limit.saturating_sub(RESERVED_DESCRIPTORS).max(1);
    // Under a very low limit, players keep half.
    available - ((admin + wallet) as u64).min(available / 2)
}

/// Some proxies append the client's port.
fn parse_hop(hop: &str) -> Option<IpAddr> {
    let hop = hop.trim();
    hop.parse().ok().or_else(|| Some(hop.parse::<SocketAddr>().ok()?.ip()))
}

/// One IPv6 subscriber has a whole /64.
fn mask_address(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits() >> 64 << 64).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptors_are_reserved_for_the_enabled_sections() {
        let count =
            |limit, text: &str| count_player_descriptors(limit, &toml::from_str(text).unwrap());
        let admin = "[admin]\ntoken_file = 'key'\n";
        let both = format!("{admin}[wallet]\nurl = 'https://wallet.example'\nsecret_file = 'key'");
        assert_eq!(["", admin, &both].map(|text| count(20_000, text)), [19_952, 19_440, 18_992]);
        assert_eq!([count(248, &both), count(3, &both)], [100, 1]);
    }
}
