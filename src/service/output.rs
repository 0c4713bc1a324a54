//! What a commit produces. None of it exists before the commit is durable.

use crate::domain::crash::player_bet::CrashRequest;
use crate::domain::funding::WalletCall;
use crate::domain::ids::{AccountId, WalletCallId};
use crate::engine::input::{PendingDebitId, ReplyAddresses, Sender, StorageEvent};
use crate::protocol::cosigner::{ReleaseRequest, RevealRequest};
use crate::protocol::message::{Broadcast, Response};
use crate::protocol::wallet::AccountHolder;
use crate::storage::mutation::MutationBatch;

#[derive(Debug)]
pub enum Outbound {
    Response(ReplyAddresses, Response),
    Broadcast(Broadcast),
    /// To be searched with `queries::player::find_past_bet`, away from the writer.
    PastRequest(Sender, CrashRequest),
    Wallet(WalletTask),
    Cosigner(CosignerTask),
}

/// Each task replaces the one before.
#[derive(Debug, Clone, Default)]
pub enum CosignerTask {
    #[default]
    Idle,
    Release(Box<ReleaseRequest>),
    Reveal(RevealRequest),
}

#[derive(Debug)]
pub enum WalletTask {
    Debit(PendingDebitId, Box<WalletCall>),
    FetchBalance(AccountId, AccountHolder),
    /// Make the next attempt at this credit or rollback now, if it is still queued.
    Deliver(WalletCallId, AccountId),
}

/// Delivers a command's result.
pub type CommitCallback = Box<dyn FnOnce() + Send>;

/// Send `outbound` in order, then pass `events` to the engine, then run `callbacks`.
#[derive(Default)]
pub struct CommitOutput {
    pub outbound: Vec<Outbound>,
    pub events: Vec<StorageEvent>,
    pub callbacks: Vec<CommitCallback>,
    pub batch: MutationBatch,
}
