//! Every change to stored data. Times and random values are already fixed, so applying the same
//! mutations to the same database always gives the same tables.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::log_position::LogPosition;
use crate::domain::chain::{ChainCosigner, ChainId, Commitment, Retirement, RetirementReason};
use crate::domain::crash::player_bet::PlayerBet;
use crate::domain::crash::rejected_request::RejectedRequest;
use crate::domain::crash::round::{RoundMark, SealedRound, StoredRound};
use crate::domain::event::Event;
use crate::domain::funding::{Debit, WalletCallKind, WalletCallState, WalletMode};
use crate::domain::hold::Hold;
use crate::domain::ids::{AccountId, OperatorId, RequestId, SessionEpoch, WalletCallId};
use crate::domain::insider_evidence::{EvidenceRow, ScanCursor};
use crate::domain::ledger::{EntryKind, Game, LedgerEntry};
use crate::domain::money::{Amount, Currency};
use crate::domain::player::PlayerKey;
use crate::domain::policy::{Mode, Pause};
use crate::domain::protection::limits::LimitSet;
use crate::domain::protection::state::Restrictions;
use crate::domain::record::{Notice, Record};
use crate::domain::seed_pair::bet::SeedBet;
use crate::domain::signed::Sealed;
use crate::domain::statistics::ReturnStatistics;
use crate::fair::beacon::BeaconSignature;
use crate::fair::hash::{Hash, Hex};
use crate::fair::seeds::ClientSeed;
use crate::fair::signing::KeyedSignature;

/// Rises whenever a mutation's serialized form or its effect on the tables changes.
pub const MUTATION_VERSION: u32 = 1;

/// The mutations of one commit, in order. It has no `Debug`, because it can contain secrets.
#[derive(Serialize, Deserialize)]
pub struct MutationBatch {
    pub version: u32,
    pub mutations: Vec<Mutation>,
}

impl Default for MutationBatch {
    fn default() -> Self {
        Self { version: MUTATION_VERSION, mutations: Vec::new() }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Mutation {
    State(StateMutation),
    Account(AccountMutation),
    Round(RoundMutation),
    Bet(BetMutation),
    Seed(SeedMutation),
    Wallet(WalletMutation),
    Secret(SecretMutation),
    /// Written to the secret file after the ledger's commit.
    Mark(HighWaterMark),
}

macro_rules! impl_from_groups {
    ($($variant:ident($group:ty)),*) => {$(
        impl From<$group> for Mutation {
            fn from(mutation: $group) -> Self {
                Self::$variant(mutation)
            }
        }
    )*};
}

impl_from_groups!(
    State(StateMutation),
    Account(AccountMutation),
    Round(RoundMutation),
    Bet(BetMutation),
    Seed(SeedMutation),
    Wallet(WalletMutation),
    Secret(SecretMutation),
    Mark(HighWaterMark)
);

#[derive(Serialize, Deserialize)]
pub enum StateMutation {
    SetMode(Mode),
    SetWalletMode(WalletMode),
    SetPause(Option<Pause>),
    SetHold(Option<Hold>),
    /// It also uses up a confirmation.
    SetHeartbeat {
        at: u64,
    },
    /// Each node applies it with each entry of the log.
    SetLogPosition(LogPosition),
    ConfirmCurrent {
        at: u64,
    },
    AppendEvent(Box<Event>),
    AddStatistics {
        game: Game,
        currency: Currency,
        at: u64,
        statistics: Box<ReturnStatistics>,
    },
    SetStatisticsRound(u64),
    SetCosigner(ChainCosigner),
    SetInsiderCursor(ScanCursor),
    /// Writes the buffered balances, usage, seed positions and request ids to their tables.
    FlushWriteBuffer,
}

#[derive(Serialize, Deserialize)]
pub enum AccountMutation {
    Create {
        player: PlayerKey,
        currency: Currency,
        at: u64,
    },
    Rename {
        account: AccountId,
        name: Option<Arc<str>>,
    },
    SetRefillTime {
        account: AccountId,
        at: u64,
    },
    AppendEntry {
        entry: LedgerEntry,
        at: u64,
    },
    /// Names the account's last entry.
    InsertTransfer {
        operator: OperatorId,
        kind: EntryKind,
        id: RequestId,
        account: AccountId,
    },
    InsertToken(Box<NewToken>),
    RenewToken {
        hash: Hash,
        expires_at: u64,
    },
    DeleteTokens(Vec<Hash>),
    /// Starts a new session epoch for the player's accounts; without a player, for all accounts.
    RevokeTokens {
        player: Option<PlayerKey>,
        at: u64,
    },
    SetRestrictions {
        player: PlayerKey,
        restrictions: Restrictions,
    },
    SetLimits {
        player: PlayerKey,
        currency: Currency,
        limits: LimitSet,
    },
    SetDailyCount {
        player: PlayerKey,
        counter: String,
        day: u64,
        count: u32,
    },
    SetInsiderEvidence(Box<EvidenceRow>),
}

#[derive(Serialize, Deserialize)]
pub struct NewToken {
    pub hash: Hash,
    pub account: AccountId,
    pub session_epoch: SessionEpoch,
    /// A guest's token does not expire.
    pub expires_at: Option<u64>,
    /// For a launch token: the time of its first use, and the salt of its session token.
    pub launch: Option<(u64, Hash)>,
}

#[derive(Serialize, Deserialize)]
pub enum RoundMutation {
    PublishChain {
        commitment: Box<Sealed<Commitment>>,
        salt: Option<String>,
    },
    SetSalt {
        chain: ChainId,
        salt: String,
        signature: Option<BeaconSignature>,
    },
    RetireChain(Box<Sealed<Retirement>>),
    SetChainHoldStore {
        chain: ChainId,
        store_id: Hash,
    },
    InsertNotice(Box<Sealed<Notice>>),
    SetNextRound(u64),
    Open(StoredRound),
    TakeOff {
        round: u64,
        started_at: u64,
    },
    /// It replaces the previous co-signed round.
    Seal(Box<SealedRound>),
    SetProgress {
        round: u64,
        elapsed_ms: u64,
    },
    Void {
        round: u64,
    },
    /// It also advances the record's chain.
    Close(Box<Sealed<Record>>),
    InsertBestWin {
        bet: u64,
    },
}

#[derive(Serialize, Deserialize)]
pub enum BetMutation {
    Place { bet: PlayerBet, at: u64, receipt_group: Option<u64> },
    Settle { bet: PlayerBet, at: u64, receipt_group: Option<u64> },
    SetSettlementReceipt { bet: u64, receipt_group: u64 },
    InsertRejection { bet: u64, rejected: RejectedRequest, receipt_group: u64 },
    InsertReceiptGroup { id: u64, seal: KeyedSignature, leaves: Vec<Hash> },
}

#[derive(Serialize, Deserialize)]
pub enum SeedMutation {
    InsertEpoch {
        key_hash: Hash,
        first_mark: u64,
    },
    Commit {
        account: AccountId,
        epoch: u64,
        salt: Hash,
        commitment: Hash,
        at: u64,
    },
    /// Pairs a committed seed with a client seed.
    Start {
        seed: u64,
        account: AccountId,
        request: RequestId,
        client_seed: ClientSeed,
        at: u64,
    },
    Reveal {
        seed: u64,
        server_seed: Hash,
        at: u64,
    },
    /// Fails unless the bet has its seed's next nonce.
    InsertBet {
        bet: Box<SeedBet>,
        seal: KeyedSignature,
        receipt_group: u64,
    },
}

#[derive(Serialize, Deserialize)]
pub enum WalletMutation {
    InsertDebit {
        debit: Debit,
        nonce: Hex<10>,
        at: u64,
    },
    /// With a bet the debit is `done`, and without one `undone`.
    FinishDebit {
        debit: WalletCallId,
        bet: Option<u64>,
    },
    DeleteDebit(WalletCallId),
    /// Without `amount`, the call has the debit's.
    QueueClosingCall {
        debit: WalletCallId,
        kind: WalletCallKind,
        amount: Option<Amount>,
        at: u64,
    },
    UpdateCall {
        call: WalletCallId,
        state: WalletCallState,
        attempts: u32,
        next_attempt_at: Option<u64>,
        last_error: Option<String>,
    },
}

/// Committed to the secret file before the ledger's commit.
#[derive(Serialize, Deserialize)]
pub enum SecretMutation {
    InsertSigningKey {
        seed: Hash,
    },
    InsertChain {
        commitment: Box<Sealed<Commitment>>,
        checkpoints: Vec<Hash>,
    },
    /// The first reason stays.
    ScheduleRetirement {
        chain: ChainId,
        reason: RetirementReason,
    },
    SetSeedKey(Hash),
    InvalidateSeedKey,
    RaiseRoundMark(RoundMark),
    RaiseSeedMark(u64),
    /// The file is new or, with `origin`, a copy whose chains and seed key must not be used.
    SetIdentity {
        identity: String,
        origin: Option<Hash>,
    },
    SetBirthTime(String),
    SetHandoverRequest(Option<Hex<8>>),
    Release {
        to: Hex<8>,
    },
    /// Undoes what `SetIdentity` did to a copy.
    AcceptHandover,
    /// Each node applies it with each entry of the log that changes this file.
    SetLogPosition(LogPosition),
    JoinCluster {
        cluster_id: Hash,
    },
    /// With the file's own `identity` it becomes the original, and with any other a copy.
    LeaveCluster {
        identity: String,
    },
}

/// How far play has come. A mark never decreases.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum HighWaterMark {
    Round(StoredRound),
    Seeds(u64),
}
