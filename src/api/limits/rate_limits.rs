//! Rate limits per client address and per account. They outlive a socket, so reconnecting renews
//! no burst. The limits per address scale with `server.max_connections_per_ip`, and are off at 0.

use std::hash::Hash;
use std::net::IpAddr;
use std::num::{NonZeroU32, NonZeroU64};
use std::time::{Duration, Instant};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use parking_lot::RwLock;

use crate::config::Settings;
use crate::domain::ids::AccountId;
use crate::domain::policy::Mode;
use crate::protocol::error::{ApiError, RequestError};
use crate::protocol::message::ClientMessage;
use crate::runtime::cost_limiter::CostLimiter;

/// The messages of one socket, and of one account on all its sockets.
pub const MESSAGE_QUOTA: Quota =
    Quota::per_second(NonZeroU32::new(50).unwrap()).allow_burst(NonZeroU32::new(200).unwrap());
/// An address's budgets per second, for each connection that it may hold.
const REQUESTS_PER_CONNECTION: u32 = 10;
const READ_COST_PER_CONNECTION: u64 = 4_000;
const GUEST_WRITES_PER_CONNECTION: u32 = 2;
/// Lets every connection of an address place two Crash bets at once.
const GUEST_WRITE_BURST_SECONDS: NonZeroU32 = NonZeroU32::new(3).unwrap();
/// A prebuilt response costs one unit for this many bytes, about the size of a listed bet.
const BYTES_PER_COST_UNIT: usize = 128;
const EVICTION_INTERVAL: Duration = Duration::from_secs(60);

/// The cost of each kind of item that a read of the public record touches.
#[derive(Clone, Copy)]
pub enum Cost {
    Bet = 1,
    Record = 10,
    Request = 50,
    Inspection = 100,
    Ranking = 500,
    Explanation = 1_000,
}

/// Reads have their own budget, so that an auditor cannot limit the players at its address.
struct AddressLimiters {
    requests: DefaultKeyedRateLimiter<IpAddr>,
    reads: CostLimiter<IpAddr>,
    guest_writes: DefaultKeyedRateLimiter<IpAddr>,
}

impl AddressLimiters {
    fn new(max_connections_per_ip: u32) -> Option<Self> {
        let scale = |factor| NonZeroU32::new(max_connections_per_ip.saturating_mul(factor));
        let read_cost = u64::from(max_connections_per_ip) * READ_COST_PER_CONNECTION;
        let writes = scale(GUEST_WRITES_PER_CONNECTION)?;
        let write_burst = writes.saturating_mul(GUEST_WRITE_BURST_SECONDS);
        Some(Self {
            requests: RateLimiter::keyed(Quota::per_second(scale(REQUESTS_PER_CONNECTION)?)),
            reads: CostLimiter::new(NonZeroU64::new(read_cost)?),
            guest_writes: RateLimiter::keyed(Quota::per_second(writes).allow_burst(write_burst)),
        })
    }
}

pub struct RateLimits {
    addresses: RwLock<Option<AddressLimiters>>,
    accounts: DefaultKeyedRateLimiter<AccountId>,
    new_guests: Option<DefaultKeyedRateLimiter<IpAddr>>,
    /// Anybody can create guests, so their writes are also limited per address. Real-money
    /// accounts come from the operator, and many may share an address.
    has_guests: bool,
}

impl RateLimits {
    pub fn new(settings: &Settings) -> Self {
        let guests_per_hour = NonZeroU32::new(settings.guests.per_ip_per_hour);
        Self {
            addresses: AddressLimiters::new(settings.server.max_connections_per_ip).into(),
            accounts: RateLimiter::keyed(MESSAGE_QUOTA),
            new_guests: guests_per_hour.map(Quota::per_hour).map(RateLimiter::keyed),
            has_guests: settings.mode() == Mode::Play,
        }
    }

    pub(super) fn set_max_connections_per_ip(&self, limit: u32) {
        *self.addresses.write() = AddressLimiters::new(limit);
    }

    pub fn count_new_guest(&self, address: IpAddr) -> Result<(), ApiError> {
        let is_allowed = self.new_guests.as_ref().is_none_or(|it| it.check_key(&address).is_ok());
        require_allowed(is_allowed, "too many new guests from this address; try again later")
    }

    /// Counts a sign-in, or a player's HTTP request.
    pub fn count_request(&self, address: IpAddr) -> Result<(), ApiError> {
        let is_allowed =
            self.is_allowed_by(|limiters| limiters.requests.check_key(&address).is_ok());
        require_allowed(is_allowed, "too many requests from this address")
    }

    /// Counts a read of the public record, which is rejected while the address is in debt.
    pub fn count_read(&self, address: IpAddr) -> Result<(), ApiError> {
        let is_allowed =
            self.is_allowed_by(|limiters| limiters.reads.allows(&address, Instant::now()));
        require_allowed(is_allowed, "this address has exceeded its read rate; slow down")?;
        self.charge_read(address, Cost::Request, 1);
        Ok(())
    }

    pub fn charge_read(&self, address: IpAddr, cost: Cost, item_count: usize) {
        if let Some(limiters) = &*self.addresses.read() {
            limiters.reads.charge(address, cost as u64 * item_count as u64, Instant::now());
        }
    }

    pub fn charge_read_bytes(&self, address: IpAddr, byte_count: usize) {
        self.charge_read(address, Cost::Bet, byte_count / BYTES_PER_COST_UNIT);
    }

    /// Counts a socket message on the engine. `account` is `None` before sign-in.
    pub fn count_message(
        &self,
        message: &ClientMessage,
        account: Option<AccountId>,
        address: IpAddr,
    ) -> Result<(), ApiError> {
        // Roughly the stored size, in seed-pair bets. A Crash bet also pays for its settlement, so that
        // a cancel never depends on the budget that an address shares.
        let write_cost = match message {
            ClientMessage::Cashout { .. } => return Ok(()),
            ClientMessage::Auth { .. } => return self.count_request(address),
            ClientMessage::Bet { .. } | ClientMessage::DiceRotate { .. } => 3,
            _ if message.is_seed_bet() => 1,
            _ => 0,
        };
        let Some(account) = account else { return Ok(()) };
        let is_allowed = self.accounts.check_key(&account).is_ok();
        require_allowed(is_allowed, "too many requests from this account; slow down")?;
        let Some(cost) = NonZeroU32::new(write_cost).filter(|_| self.has_guests) else {
            return Ok(());
        };
        let is_allowed = self.is_allowed_by(|limiters| {
            matches!(limiters.guest_writes.check_key_n(&address, cost), Ok(Ok(())))
        });
        require_allowed(is_allowed, "too many bets from this address; slow down")
    }

    fn is_allowed_by(&self, check: impl FnOnce(&AddressLimiters) -> bool) -> bool {
        self.addresses.read().as_ref().is_none_or(check)
    }

    /// Periodically frees the entries of idle keys. It never returns.
    pub async fn evict_idle_keys(&self) {
        loop {
            tokio::time::sleep(EVICTION_INTERVAL).await;
            evict_idle_keys(&self.accounts);
            self.new_guests.iter().for_each(evict_idle_keys);
            if let Some(limiters) = &*self.addresses.read() {
                evict_idle_keys(&limiters.requests);
                evict_idle_keys(&limiters.guest_writes);
            }
        }
    }
}

fn evict_idle_keys<K: Hash + Eq + Clone>(limiter: &DefaultKeyedRateLimiter<K>) {
    limiter.retain_recent();
    limiter.shrink_to_fit();
}

fn require_allowed(is_allowed: bool, message: &str) -> Result<(), ApiError> {
    if is_allowed { Ok(()) } else { Err(RequestError::RateLimited.with_message(message)) }
}
