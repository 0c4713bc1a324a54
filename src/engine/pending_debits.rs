//! Bets that wait for a seamless wallet to confirm their stake.

use rustc_hash::FxHashMap;

use super::effect::QueuedRequest;
use super::input::{PendingDebitId, PreparedBet, Sender};
use crate::domain::crash::player_bet::{CrashAction, CrashRequest};
use crate::domain::ids::{AccountId, RequestId};
use crate::domain::rejection::RejectionReason;

const MAX_DEBITS_PER_ACCOUNT: usize = 8;

/// A request of any game that may stake money.
pub enum GameRequest {
    Crash(CrashRequest),
    SeedPair(Box<QueuedRequest>, Box<PreparedBet>),
}

impl GameRequest {
    pub fn get_id(&self) -> &RequestId {
        match self {
            Self::Crash(request) => &request.id,
            Self::SeedPair(queued, _) => &queued.request.id,
        }
    }
}

pub struct PendingDebit {
    id: PendingDebitId,
    pub request: GameRequest,
    /// The first sender, then those that repeated the request.
    pub senders: Vec<Sender>,
    /// To be executed right after the bet.
    pub cancellations: Vec<(Sender, CrashRequest)>,
}

impl PendingDebit {
    fn get_crash_request(&self, round: u64) -> Option<&CrashRequest> {
        match &self.request {
            GameRequest::Crash(request) if request.round == round => Some(request),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct PendingDebits {
    by_account: FxHashMap<AccountId, Vec<PendingDebit>>,
    last_id: u64,
}

impl PendingDebits {
    pub fn has_capacity(&self, account: AccountId) -> bool {
        self.by_account.get(&account).map_or(0, Vec::len) < MAX_DEBITS_PER_ACCOUNT
    }

    pub fn insert_debit(&mut self, sender: Sender, request: GameRequest) -> PendingDebitId {
        self.last_id += 1;
        let id = PendingDebitId(self.last_id);
        let debit = PendingDebit { id, request, senders: vec![sender], cancellations: Vec::new() };
        self.by_account.entry(sender.account).or_default().push(debit);
        id
    }

    /// Makes a repeat or a cancellation of a pending bet wait for the same debit, and rejects a
    /// request that conflicts with one. `None` if `request` concerns no pending bet.
    pub fn attach_request(
        &mut self,
        sender: Sender,
        request: &CrashRequest,
    ) -> Option<Result<(), RejectionReason>> {
        let debits = self.by_account.get_mut(&sender.account)?;
        let find_index = |is_match: fn(&CrashRequest, &CrashRequest) -> bool| {
            debits.iter().position(|debit| {
                debit.get_crash_request(request.round).is_some_and(|bet| is_match(bet, request))
            })
        };
        if let Some(index) = find_index(|bet, request| bet == request) {
            debits[index].senders.push(sender);
            return Some(Ok(()));
        }
        if find_index(|bet, request| bet.id == request.id).is_some() {
            return Some(Err(RejectionReason::IdReused));
        }
        let index = find_index(|bet, request| bet.slot == request.slot)?;
        match request.action {
            CrashAction::Bet { .. } => Some(Err(RejectionReason::SlotTaken)),
            CrashAction::Cancel => {
                debits[index].cancellations.push((sender, request.clone()));
                Some(Ok(()))
            }
            CrashAction::CashOut => None,
        }
    }

    pub fn remove_debit(&mut self, account: AccountId, id: PendingDebitId) -> Option<PendingDebit> {
        let debits = self.by_account.get_mut(&account)?;
        let debit = debits.remove(debits.iter().position(|debit| debit.id == id)?);
        if debits.is_empty() {
            self.by_account.remove(&account);
        }
        Some(debit)
    }

    pub fn drain_debits(&mut self) -> impl Iterator<Item = PendingDebit> + use<> {
        std::mem::take(&mut self.by_account).into_values().flatten()
    }
}
