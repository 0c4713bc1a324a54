//! The engine's inputs, timeouts and output.

use crate::domain::rejection::RejectionReason;
use crate::engine::crash::scheduler::RoundScheduler;
use crate::engine::effect::{Effect, Output};
use crate::engine::input::Input;

use super::state::Engine;

impl Engine {
    /// Does all that is due by `now`.
    pub fn handle_timeout(&mut self, now: u64) {
        self.now = self.now.max(now);
        self.with_scheduler(RoundScheduler::handle_timeout);
        self.effects
            .extend(self.clock_monitor.as_mut().and_then(|clock| clock.poll_heartbeat(now)));
    }

    /// Executes `input` at the time that it was received, after all that was due by then.
    pub fn handle_input(&mut self, received_at: u64, input: Input) {
        if received_at > self.now {
            self.handle_timeout(received_at);
        }
        match input {
            Input::Player(sender, command) => self.submit_command(sender, command),
            Input::Transfer(request) if self.scheduler.is_recovering() => {
                self.reject(request.address, None, RejectionReason::Retry);
            }
            Input::Transfer(request) => self.effects.extend(self.transfers.push_request(*request)),
            Input::Storage(event) => self.handle_storage_event(event),
            Input::Wallet(event) => self.handle_wallet_event(event),
            Input::Cosignature { round, signature } => {
                self.with_scheduler(|scheduler, _, context| {
                    scheduler.handle_cosignature(round, signature, context)
                })
            }
            Input::Stop => {
                self.with_scheduler(|scheduler, _, context| scheduler.stop_rounds(false, context))
            }
            Input::StopBetweenRounds => {
                self.with_scheduler(|scheduler, _, context| scheduler.stop_rounds(false, context));
                self.scheduler.plays_seed_games_until_stopped = true;
            }
            Input::StopNow => {
                self.with_scheduler(|scheduler, _, context| scheduler.stop_rounds(true, context))
            }
        }
    }

    pub fn poll_timeout(&self) -> Option<u64> {
        let heartbeat = self.clock_monitor.as_ref().map(|clock| clock.next_heartbeat_at);
        [self.scheduler.poll_timeout(), self.seed_requests.poll_timeout(), heartbeat]
            .into_iter()
            .flatten()
            .min()
    }

    pub fn poll_output(&mut self) -> Output {
        let bets_in_flight = self.scheduler.count_bets_in_flight();
        while let Some((sequence, queued)) =
            self.seed_requests.start_request(self.now, bets_in_flight)
        {
            self.effects.push(Effect::ResolveSeedRequest(sequence, Box::new(queued)));
        }
        self.accounts.evict_idle_accounts();
        Output { effects: std::mem::take(&mut self.effects), tick: self.scheduler.tick.take() }
    }

    /// Whether a requested stop is complete.
    pub fn is_stopped(&self) -> bool {
        self.scheduler.is_stopped() && self.seed_requests.is_empty()
    }
}
