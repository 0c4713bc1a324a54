//! The engine's state.

use rustc_hash::FxHashMap;

use crate::domain::hold::HoldCause;
use crate::domain::ids::{AccountId, RequestId, SessionEpoch};
use crate::domain::policy::Policy;
use crate::domain::rejection::RejectionReason;
use crate::engine::accounts::cache::AccountCache;
use crate::engine::accounts::stakes::GameContext;
use crate::engine::clock_monitor::ClockMonitor;
use crate::engine::crash::scheduler::RoundScheduler;
use crate::engine::effect::Effect;
use crate::engine::input::{PlayerCommand, ReplyAddress, Sender, TransferKey};
use crate::engine::pending_debits::PendingDebits;
use crate::engine::seed_pair::queue::SeedRequestQueue;
use crate::engine::transfer_queue::TransferQueue;

pub const DEFAULT_COSIGNATURE_TIMEOUT_MS: u64 = 10_000;

#[derive(Debug, Clone, Copy, Default)]
pub struct EngineOptions {
    pub policy: Policy,
    /// A longer forward jump of the wall clock starts a hold. `None` for play money.
    pub max_clock_gap_ms: Option<u64>,
    /// `None` for the default.
    pub cosignature_timeout_ms: Option<u64>,
}

/// Work that needs its account in the cache.
pub(super) enum AccountTask {
    Command(Sender, PlayerCommand),
    Transfer(TransferKey),
}

/// Times are milliseconds on a monotonic clock.
///
/// Pass the inputs to `handle_input` in the order of their times, and call `handle_timeout` at
/// `poll_timeout`. Commit each `poll_output` whole, and pass the resulting events back as inputs.
pub struct Engine {
    pub(super) now: u64,
    pub(super) max_clock_gap_ms: Option<u64>,
    /// `None` while recovering: the service then checks for a gap.
    pub(super) clock_monitor: Option<ClockMonitor>,
    pub(super) accounts: AccountCache,
    /// Tasks that wait for their account to be loaded.
    pub(super) deferred_tasks: FxHashMap<AccountId, Vec<AccountTask>>,
    /// Sockets that connected during a recovery, when their epoch could not be checked.
    pub(super) unchecked_epochs: FxHashMap<ReplyAddress, SessionEpoch>,
    pub(super) scheduler: RoundScheduler,
    pub(super) seed_requests: SeedRequestQueue,
    pub(super) next_seed_bet: u64,
    pub(super) pending_debits: PendingDebits,
    pub(super) transfers: TransferQueue,
    pub(super) effects: Vec<Effect>,
}

impl Engine {
    /// Its first effect is `Effect::Recover`.
    pub fn new(options: EngineOptions) -> Self {
        let mut accounts = AccountCache::default();
        accounts.policy = options.policy;
        Self {
            now: 0,
            max_clock_gap_ms: options.max_clock_gap_ms,
            clock_monitor: None,
            accounts,
            deferred_tasks: FxHashMap::default(),
            unchecked_epochs: FxHashMap::default(),
            scheduler: RoundScheduler::new(
                options.cosignature_timeout_ms.unwrap_or(DEFAULT_COSIGNATURE_TIMEOUT_MS),
            ),
            seed_requests: SeedRequestQueue::default(),
            next_seed_bet: 0,
            pending_debits: PendingDebits::default(),
            transfers: TransferQueue::default(),
            effects: Vec::new(),
        }
    }

    /// Call this before each batch of inputs. Limits, breaks and holds use the wall clock; rounds
    /// do not.
    pub fn set_wall_clock(&mut self, unix_ms: u64) {
        self.accounts.wall_clock = unix_ms;
        if let Some(gap) = self.clock_monitor.as_mut().and_then(|clock| clock.observe_time(unix_ms))
        {
            self.effects.push(gap);
            let hold = self.scheduler.hold.or(Some(HoldCause::ClockGap));
            self.with_scheduler(|scheduler, now, context| scheduler.set_hold(hold, now, context));
        }
    }

    pub(super) fn with_scheduler<T>(
        &mut self,
        action: impl FnOnce(&mut RoundScheduler, u64, &mut GameContext) -> T,
    ) -> T {
        let mut context = GameContext { accounts: &mut self.accounts, effects: &mut self.effects };
        action(&mut self.scheduler, self.now, &mut context)
    }

    pub(super) fn reject(
        &mut self,
        to: ReplyAddress,
        id: Option<RequestId>,
        reason: RejectionReason,
    ) {
        self.effects.push(Effect::Reject { to, id, reason });
    }
}
