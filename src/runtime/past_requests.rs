//! Handles requests for rounds that the engine no longer has. Bets have no index by account, so
//! each request scans its round's bets, and an account's scans are rate-limited.

use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::Instant;

use super::cost_limiter::CostLimiter;
use super::message_sink::{Message, MessageSink};
use super::queues::Queues;
use super::read_pool::ReadPool;
use crate::domain::crash::player_bet::{CrashRequest, PlayerBet};
use crate::domain::ids::AccountId;
use crate::engine::input::Sender;
use crate::engine::input::{Input, PlayerCommand};
use crate::protocol::error::{ApiError, RequestError};
use crate::protocol::message::Response;
use crate::service::queries::player::find_past_bet;

const BETS_PER_SECOND: NonZeroU64 = NonZeroU64::new(100_000).unwrap();
/// The cost of a request before its scan.
const BETS_PER_REQUEST: u64 = 500;

#[derive(Clone)]
pub struct PastRequestFinder {
    reads: ReadPool,
    queues: Arc<Queues>,
    sink: Arc<dyn MessageSink>,
    limiter: Arc<CostLimiter<AccountId>>,
    runtime: tokio::runtime::Handle,
}

impl PastRequestFinder {
    pub fn new(reads: ReadPool, queues: Arc<Queues>, sink: Arc<dyn MessageSink>) -> Self {
        let limiter = Arc::new(CostLimiter::new(BETS_PER_SECOND));
        Self { reads, queues, sink, limiter, runtime: tokio::runtime::Handle::current() }
    }

    /// A repeat goes back to the engine, which orders its response with the account's others.
    pub fn start_search(&self, sender: Sender, request: CrashRequest) {
        let finder = self.clone();
        self.runtime.spawn(async move {
            let id = request.id.clone();
            match finder.find_bet(sender.account, request).await {
                Ok(bet) => finder.queues.submit_inputs([Input::Player(
                    sender,
                    PlayerCommand::RepeatPastRequest(id, Box::new(bet)),
                )]),
                Err(error) => {
                    let message = Message::Response(
                        [sender.address].into(),
                        Response::error(Some(id), error),
                    );
                    finder.sink.deliver_messages(&mut [message].into_iter());
                }
            }
        });
    }

    async fn find_bet(
        &self,
        account: AccountId,
        request: CrashRequest,
    ) -> Result<PlayerBet, ApiError> {
        let limiter = self.limiter.clone();
        let check_limit = move |limiter: &CostLimiter<_>| {
            limiter
                .allows(&account, Instant::now())
                .ok_or(ApiError::from(RequestError::RateLimited))
        };
        check_limit(&limiter)?;
        limiter.charge(account, BETS_PER_REQUEST, Instant::now());
        let search = self.reads.read(move |db| {
            // The requests that queued before this one have been charged meanwhile.
            check_limit(&limiter)?;
            find_past_bet(db, account, &request, |bet_count| {
                limiter.charge(account, bet_count, Instant::now())
            })
        });
        search.await
    }
}
