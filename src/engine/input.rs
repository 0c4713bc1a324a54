//! The engine's inputs: commands, results of commits, and wallet responses.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::domain::account::Account;
use crate::domain::crash::player_bet::{CrashRequest, PlayerBet};
use crate::domain::hold::HoldCause;
use crate::domain::ids::{AccountId, OperatorId, RequestId, SessionEpoch, WalletCallId};
use crate::domain::ledger::Transfer;
use crate::domain::money::{Amount, Currency, Multiplier};
use crate::domain::player::PlayerKey;
use crate::domain::protection::state::Protection;
use crate::domain::rejection::RejectionReason;
use crate::domain::rules::{CurrencyLimits, Rules};
use crate::domain::seed_pair::bet::{Draw, SeedRequest};
use crate::domain::signed::Document;
use crate::fair::cosignature::Cosignature;

/// Where a response goes: a socket, or an HTTP request that waits for one response.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ReplyAddress(pub u64);

pub type ReplyAddresses = SmallVec<ReplyAddress, 2>;

/// Who sent a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sender {
    pub address: ReplyAddress,
    pub account: AccountId,
    /// The epoch of the sender's token. It is checked with each command, so a sign-in that races
    /// a revocation gains nothing. `None` for the server and for administrators.
    pub session_epoch: Option<SessionEpoch>,
}

pub enum Input {
    Player(Sender, PlayerCommand),
    Transfer(Box<TransferRequest>),
    Storage(StorageEvent),
    Wallet(WalletEvent),
    /// The sender has verified it.
    Cosignature {
        round: u64,
        signature: SecretCosignature,
    },
    /// Finish the round and open no other.
    Stop,
    /// Like `Stop`, but all games go on until the round has ended.
    StopBetweenRounds,
    /// Interrupt the round and open no other.
    StopNow,
}

pub enum PlayerCommand {
    /// Binds the socket to the account. The `welcome` carries `token`.
    Connect {
        token: Arc<str>,
    },
    Disconnect,
    Crash(CrashRequest),
    /// The result of `Effect::LookUpPastRequest`: the request repeats one for this bet.
    RepeatPastRequest(RequestId, Box<PlayerBet>),
    SeedPair(SeedRequest),
    GetSnapshot,
    Rename(Option<Arc<str>>),
    /// Raises a guest's low balance to `starting_balance`.
    Refill {
        starting_balance: Amount,
    },
}

impl PlayerCommand {
    pub fn get_request_id(&self) -> Option<RequestId> {
        match self {
            Self::Crash(request) => Some(request.id.clone()),
            Self::SeedPair(request) => Some(request.id.clone()),
            Self::RepeatPastRequest(id, _) => Some(id.clone()),
            _ => None,
        }
    }
}

#[derive(Debug, Clone)]
pub struct TransferRequest {
    pub address: ReplyAddress,
    pub player: PlayerKey,
    pub currency: Currency,
    pub transfer: Transfer,
}

/// Transfers with the same key are executed one at a time.
pub type TransferKey = (OperatorId, RequestId);

impl TransferRequest {
    pub fn get_key(&self) -> TransferKey {
        (self.player.operator, self.transfer.id.clone())
    }
}

/// Results of the committed effects and service commands, in order.
pub enum StorageEvent {
    Recovered(Box<RecoveredState>),
    AccountLoaded(AccountId, Account),
    ProtectionChanged(AccountId, Box<Protection>),
    /// The account's tokens were revoked; without an account, everybody's.
    SessionsEnded(Option<AccountId>),
    /// `None` if the request is no new bet, and the service has responded to it.
    SeedRequestResolved(RequestSequence, Option<Box<PreparedBet>>),
    /// `None` if the transfer is a repeat or invalid, and the service has responded to it.
    TransferResolved(TransferKey, Option<AccountId>),
    RoundOpened(OpenedRound),
    /// No round can open yet, for this reason.
    RoundNotOpened(String),
    /// The round's chain is being retired, so the round must not take off.
    RoundUnplayable {
        round: u64,
        reason: String,
    },
    TookOff,
    /// The result of `RoundEffect::ApplyCosignature`.
    CrashPointDerived(CrashPoint),
    /// The co-signer will never sign this round, and its chain is being retired.
    CosignatureRefused {
        round: u64,
        reason: String,
    },
    ProgressRecorded {
        round: u64,
        elapsed_ms: u64,
    },
    HoldChanged(Option<HoldCause>),
    /// Effects were lost. The writer accepts none until `Effect::Recover`.
    CommitFailed(String),
}

/// The sequence number of a seed-pair request that the service is resolving.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct RequestSequence(pub u64);

/// What the engine needs in order to play a new seed-pair bet.
pub struct PreparedBet {
    pub draw: Draw,
    pub limits: CurrencyLimits,
    /// No stored bet has this id or a higher one.
    pub next_bet_id: u64,
}

/// It has no `Debug`, `Display` or `Serialize`, so it cannot reach a log or a message.
#[derive(Clone, Copy)]
pub struct CrashPoint(pub(super) Multiplier);

impl CrashPoint {
    pub fn new(hundredths: u64) -> Self {
        Self(Multiplier::from_hundredths(hundredths))
    }
}

/// The signature of a round that is not closed. Its `Debug` shows nothing.
#[derive(Clone, Copy)]
pub struct SecretCosignature(pub Cosignature);

impl std::fmt::Debug for SecretCosignature {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("SecretCosignature")
    }
}

pub struct OpenedRound {
    pub round: u64,
    /// `None` on a co-signed chain.
    pub crash_point: Option<CrashPoint>,
    pub rules: Document<Rules>,
    pub first_bet: u64,
}

pub struct RecoveredState {
    pub round: Option<RecoveredRound>,
    pub hold: Option<HoldCause>,
    /// The wall-clock time up to which the service has checked for a gap.
    pub checked_at: u64,
}

/// The last round, as stored.
pub struct RecoveredRound {
    pub opened: OpenedRound,
    pub stage: RecoveredStage,
    pub bets: Vec<PlayerBet>,
    /// The accounts of the open bets.
    pub accounts: Vec<(AccountId, Account)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RecoveredStage {
    Waiting,
    Flying {
        recorded_ms: u64,
    },
    /// A co-signed round whose bets are sealed. Its signature has been requested again.
    Sealed {
        recorded_ms: u64,
        is_chain_retiring: bool,
    },
    Closed,
    /// Its link is lost or must not be played, so every open stake is refunded.
    Unplayable,
}

/// The engine's id for a debit that it waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PendingDebitId(pub u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DebitOutcome {
    Confirmed,
    Rejected(RejectionReason),
    /// The wallet may or may not have applied it.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WalletEvent {
    DebitFinished {
        account: AccountId,
        pending: PendingDebitId,
        call: WalletCallId,
        outcome: DebitOutcome,
    },
    BalanceReported(AccountId, Amount),
}
