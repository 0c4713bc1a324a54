//! Every request gets one response, and a request id takes effect at most once.

use std::collections::{BTreeMap, HashMap};

use crash_server::domain::crash::player_bet::CrashAction;
use crash_server::domain::rejection::RejectionReason;
use crash_server::domain::seed_pair::bet::SeedAction;
use crash_server::domain::seed_pair::selection::Selection;
use crash_server::engine::input::{PlayerCommand, Sender};
use crash_server::protocol::error::ErrorCode;
use crash_server::protocol::message::Response;

use super::dice::DiceBet;
use super::ledger::Bet;

/// The account, the round (0 for Dice) and the id.
type Key = (u64, u64, String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Content {
    Bet { slot: u8, stake: u64, target: Option<u64> },
    Cancel { slot: u8 },
    CashOut { slot: u8 },
    DiceBet { stake: u64, target: u64, is_over: bool },
    DiceSeeds,
}

type Request = (Key, Content);

#[derive(Clone)]
struct Pending {
    request: Request,
    /// Whether it was received after the revocation of its session.
    is_revoked: bool,
}

#[derive(Clone)]
struct Sent {
    first_at: u64,
    /// The copies that may have taken effect.
    unrejected_count: u32,
}

#[derive(Clone)]
struct Executed {
    content: Content,
    bet: u64,
    commit: u64,
    first_response: Option<Response>,
}

#[derive(Clone, Default)]
pub struct Requests {
    /// By socket. A pending debit or a database lookup lets later responses overtake.
    pending: BTreeMap<u64, Vec<Pending>>,
    sent: HashMap<Request, Sent>,
    executed: HashMap<Key, Executed>,
    pub commit_count: u64,
}

fn get_placement(bet: &Bet) -> Request {
    let Bet { account, round, slot, stake, target, .. } = *bet;
    ((account, round, bet.placed_request.clone()), Content::Bet { slot, stake, target })
}

fn parse_command(sender: Sender, command: &PlayerCommand) -> Option<Request> {
    let (round, content) = match command {
        PlayerCommand::Crash(request) => {
            let slot = request.slot.get();
            let content = match request.action {
                CrashAction::Bet { stake, target } => Content::Bet {
                    slot,
                    stake: stake.get(),
                    target: target.map(|target| target.hundredths()),
                },
                CrashAction::Cancel => Content::Cancel { slot },
                CrashAction::CashOut => Content::CashOut { slot },
            };
            (request.round, content)
        }
        PlayerCommand::SeedPair(request) => match request.action {
            SeedAction::Bet { stake, selection: Selection::Dice(prediction) } => (
                0,
                Content::DiceBet {
                    stake: stake.get(),
                    target: prediction.target.hundredths().into(),
                    is_over: prediction.over,
                },
            ),
            SeedAction::Show | SeedAction::Rotate(_) => (0, Content::DiceSeeds),
            #[allow(unreachable_patterns, reason = "a new game must not break this build")]
            SeedAction::Bet { selection, .. } => panic!("the model has no {selection:?}"),
        },
        _ => return None,
    };
    Some(((sender.account.0, round, command.get_request_id()?.as_str().to_owned()), content))
}

impl Requests {
    /// Whether a different request with the same id is pending on the socket, so that an error
    /// could belong to either.
    pub fn is_ambiguous(&self, sender: Sender, command: &PlayerCommand) -> bool {
        let Some(new) = parse_command(sender, command) else { return false };
        let mut pending = self.pending.get(&sender.address.0).into_iter().flatten();
        pending.any(|Pending { request, .. }| request.0.2 == new.0.2 && *request != new)
    }

    pub fn record_command(
        &mut self,
        now: u64,
        sender: Sender,
        command: &PlayerCommand,
        is_revoked: bool,
    ) {
        let Some(request) = parse_command(sender, command) else { return };
        self.pending
            .entry(sender.address.0)
            .or_default()
            .push(Pending { request: request.clone(), is_revoked });
        self.sent
            .entry(request)
            .or_insert(Sent { first_at: now, unrejected_count: 0 })
            .unrejected_count += u32::from(!is_revoked);
    }

    pub fn get_first_request_time(&self, bet: &Bet) -> u64 {
        self.sent[&get_placement(bet)].first_at
    }

    pub fn record_placement(&mut self, bet: &Bet) {
        self.record_execution(get_placement(bet), bet.id);
    }

    pub fn record_settlement(&mut self, bet: &Bet) {
        let Some(id) = bet.settled_request.clone() else { return };
        let slot = bet.slot;
        let content =
            if bet.is_cancelled() { Content::Cancel { slot } } else { Content::CashOut { slot } };
        self.record_execution(((bet.account, bet.round, id), content), bet.id);
    }

    pub fn record_dice_bet(&mut self, bet: &DiceBet) {
        let DiceBet { account, stake, target, is_over, .. } = *bet;
        self.record_execution(
            ((account, 0, bet.request.clone()), Content::DiceBet { stake, target, is_over }),
            bet.id,
        );
    }

    fn record_execution(&mut self, request: Request, bet: u64) {
        let was_sent = self.sent.get(&request).is_some_and(|sent| sent.unrejected_count > 0);
        assert!(
            was_sent,
            "a request that was rejected, revoked or never sent took effect: {request:?}"
        );
        let executed =
            Executed { content: request.1, bet, commit: self.commit_count, first_response: None };
        assert!(
            self.executed.insert(request.0.clone(), executed).is_none(),
            "an id took effect twice: {request:?}"
        );
    }

    /// Among equal copies, it prefers one whose `is_revoked` is `prefers_revoked`.
    fn take_pending(&mut self, socket: u64, id: &str, prefers_revoked: bool) -> Pending {
        let pending = self.pending.entry(socket).or_default();
        let indexes = (0..pending.len()).filter(|&index| pending[index].request.0.2 == id);
        let index = indexes.min_by_key(|&index| pending[index].is_revoked != prefers_revoked);
        pending.remove(index.unwrap_or_else(|| panic!("request {id} got a second response")))
    }

    /// `bet` is `None` for a response about seeds. Returns whether the request was a repeat.
    pub fn check_success(
        &mut self,
        socket: u64,
        id: &str,
        bet: Option<u64>,
        response: &Response,
    ) -> bool {
        let Pending { request: (key, content), is_revoked } = self.take_pending(socket, id, false);
        assert!(!is_revoked, "a revoked session got {response:?}");
        let Some(bet) = bet else {
            assert_eq!(content, Content::DiceSeeds, "{key:?} got {response:?}");
            return false;
        };
        let executed = self.executed.get_mut(&key).expect("a response preceded its commit");
        assert_eq!(
            (executed.content, executed.bet),
            (content, bet),
            "{key:?} got another request's response"
        );
        let is_repeat = executed.first_response.is_some();
        assert_eq!(
            executed.first_response.get_or_insert_with(|| response.clone()),
            response,
            "a repeat got a different response"
        );
        is_repeat
    }

    pub fn check_rejection(&mut self, socket: u64, id: &str, code: ErrorCode, is_seamless: bool) {
        let has_code = |reason| code == ErrorCode::Rejection(reason);
        let is_generic = has_code(RejectionReason::Retry) || has_code(RejectionReason::SignedOut);
        let Pending { request, is_revoked } = self.take_pending(socket, id, is_generic);
        if is_generic {
            return;
        }
        assert!(!is_revoked, "a revoked session got {code:?} for {request:?}");
        let sent = self.sent.get_mut(&request).unwrap();
        sent.unrejected_count -= 1;
        let executed = self.executed.get(&request.0);
        let is_same = executed.is_some_and(|executed| executed.content == request.1);
        assert!(!is_same || sent.unrejected_count > 0, "{request:?} was rejected, but took effect");
        let was_used = executed.is_some_and(|executed| {
            executed.commit < self.commit_count || executed.first_response.is_some()
        });
        assert!(!(was_used && is_same), "the repeat of {request:?} got {code:?}");
        // A pending debit also reserves its id, and delays the requests that wait for it.
        let may_be_pending =
            is_seamless && matches!(request.1, Content::Bet { .. } | Content::Cancel { .. });
        assert!(
            may_be_pending || has_code(RejectionReason::IdReused) == was_used,
            "{request:?} got {code:?}"
        );
    }

    pub fn is_empty(&self) -> bool {
        self.pending.values().all(Vec::is_empty)
    }

    pub fn clear_pending(&mut self) {
        self.pending.clear();
    }
}
