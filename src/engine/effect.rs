//! The engine's outputs. The service turns each effect into mutations and responses.

use std::sync::Arc;

use super::input::{
    PendingDebitId, ReplyAddress, ReplyAddresses, RequestSequence, SecretCosignature, Sender,
    TransferRequest,
};
use crate::domain::account::AccountSnapshot;
use crate::domain::crash::player_bet::{CrashRequest, PlayerBet};
use crate::domain::crash::rejected_request::RejectedRequest;
use crate::domain::crash::round::Tick;
use crate::domain::crash::table::TableSummary;
use crate::domain::funding::Debit;
use crate::domain::ids::{AccountId, RequestId, WalletCallId};
use crate::domain::ledger::{Game, LedgerEntry};
use crate::domain::money::{Amount, Currency};
use crate::domain::rejection::RejectionReason;
use crate::domain::seed_pair::bet::{SeedBet, SeedRequest};
use crate::fair::hash::Hash;

#[derive(Debug, Default)]
pub struct Output {
    /// To be committed in one transaction. Their responses are sent in this order.
    pub effects: Vec<Effect>,
    /// A tick acknowledges nothing, so it does not wait for a commit.
    pub tick: Option<Tick>,
}

#[derive(Debug)]
pub enum Effect {
    /// The engine has no state: read the last round back.
    Recover,
    LoadAccount(AccountId),
    /// The engine was running at this wall-clock time.
    Heartbeat {
        at: u64,
    },
    /// The wall clock jumped forward by more than the limit.
    ClockGap {
        from: u64,
        to: u64,
    },
    Round(RoundEffect),
    AppendEntry(LedgerEntry),
    Wallet(WalletOperation),
    Renamed(AccountId, Option<Arc<str>>),
    Refilled {
        account: AccountId,
        at: u64,
    },
    /// Look the transfer's id up, and find its account.
    ResolveTransfer(Box<TransferRequest>),
    /// The account's last entry is this transfer.
    Transferred {
        account: AccountId,
        request: Box<TransferRequest>,
        balance: Amount,
    },
    /// A Crash bet was placed or settled.
    BetChanged {
        to: ReplyAddresses,
        bet: PlayerBet,
    },
    /// A request for this bet was repeated.
    RepeatResponse {
        to: ReplyAddress,
        request: RequestId,
        bet: PlayerBet,
        is_round_open: bool,
    },
    /// A request for a round that is no longer in memory.
    LookUpPastRequest(Sender, CrashRequest),
    /// A cash-out or cancellation of an existing bet was rejected.
    RejectBetRequest {
        to: ReplyAddress,
        round: u64,
        bet: u64,
        rejected: RejectedRequest,
    },
    /// Respond to the request, or draw the outcome if it is a new bet.
    ResolveSeedRequest(RequestSequence, Box<QueuedRequest>),
    SeedBetPlayed {
        to: ReplyAddress,
        bet: Box<SeedBet>,
    },
    Reject {
        to: ReplyAddress,
        id: Option<RequestId>,
        reason: RejectionReason,
    },
    Overloaded {
        to: ReplyAddress,
        id: RequestId,
    },
    /// `welcome` if it has a token, otherwise `account`.
    SendSnapshot {
        to: ReplyAddress,
        snapshot: AccountSnapshot,
        token: Option<Arc<str>>,
    },
}

#[derive(Debug)]
pub enum RoundEffect {
    Open,
    StartBetting {
        starts_in_ms: u64,
    },
    /// Seals the bets. On a co-signed chain it requests the signature, and starts no flight yet.
    TakeOff {
        bet_count: u64,
        accepted_root: Hash,
    },
    AnnounceDelay {
        timeout_in_ms: u64,
    },
    LogCosignatureTimeout,
    /// Derive the crash point.
    ApplyCosignature {
        signature: SecretCosignature,
        starts_flight: bool,
    },
    RecordProgress {
        elapsed_ms: u64,
    },
    Close(Box<RoundResult>),
    /// The stakes were refunded, and the round gets no record.
    Void,
    PublishTable(Box<TableSummary>),
    Pause(String),
}

#[derive(Debug)]
pub struct RoundResult {
    pub is_interrupted: bool,
    pub flight_ms: u64,
    pub bet_count: u64,
    pub accepted_root: Hash,
    pub bets_root: Hash,
    /// The id of the bet with the largest win in each currency.
    pub best_wins: Vec<u64>,
}

#[derive(Debug, Clone)]
pub struct QueuedRequest {
    pub sender: Sender,
    pub currency: Currency,
    pub request: SeedRequest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WalletOperation {
    /// Store the debit, then send it.
    Debit(PendingDebitId, Debit),
    /// The debit is the stake of this bet.
    AssignDebit {
        debit: WalletCallId,
        bet: u64,
    },
    /// The wallet rejected the debit, so there is nothing to roll back.
    DiscardDebit(WalletCallId),
    /// The debit may have been applied, and funds no bet.
    RollBackDebit(WalletCallId),
    /// Close the bet with its payout, which is zero for a loss.
    Credit {
        game: Game,
        bet: u64,
        amount: Amount,
    },
    /// Roll back the debit of a cancelled bet.
    Refund {
        game: Game,
        bet: u64,
    },
    FetchBalance(AccountId),
}
