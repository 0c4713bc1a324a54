//! The bets of one round.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::domain::crash::bet::{Bet, EndReason, Settlement};
use crate::domain::crash::exposure::RoundExposure;
use crate::domain::crash::player_bet::{OwnBet, PlayerBet, Slot, StoredResponse};
use crate::domain::crash::table::LATEST_ROWS;
use crate::domain::ids::{AccountId, RequestId};
use crate::domain::ledger::Game;
use crate::domain::money::{Amount, Currency, Multiplier};
use crate::domain::rules::Rules;
use crate::domain::signed::Document;
use crate::engine::accounts::cache::AccountCache;
use crate::engine::accounts::stakes::{GameContext, StakeResult, Wager};
use crate::engine::effect::Effect;
use crate::engine::input::{CrashPoint, OpenedRound, ReplyAddress, ReplyAddresses};
use crate::fair::hash::Hash;
use crate::fair::merkle::Tree;

pub struct RoundBet {
    pub player_bet: PlayerBet,
    pub name: Option<Arc<str>>,
    /// The payout at the bet's exit.
    pub max_payout: Amount,
    /// The player disconnected under 1.01x, and is cashed out there unless they reconnect.
    pub is_disconnected: bool,
}

impl RoundBet {
    pub fn to_wager(&self) -> Wager {
        let PlayerBet { account, round, ref bet, .. } = self.player_bet;
        create_wager(account, round, bet, self.max_payout)
    }
}

pub fn create_wager(account: AccountId, round: u64, bet: &Bet, max_payout: Amount) -> Wager {
    Wager {
        account,
        game: Game::Crash,
        round: Some(round),
        bet: bet.id,
        stake: bet.stake,
        max_payout,
    }
}

/// An `index` is a position in `bets`.
pub struct Round {
    pub number: u64,
    pub rules: Document<Rules>,
    pub is_open: bool,
    /// The crash point, capped at the maximum multiplier. Secret until the round is closed.
    /// It is 1.00x until `has_crash_point`.
    pub end_multiplier: Multiplier,
    /// On a co-signed chain, false until the signature has arrived.
    pub has_crash_point: bool,
    pub first_bet: u64,
    pub bets: Vec<RoundBet>,
    pub indexes_by_account: FxHashMap<AccountId, SmallVec<u32, 4>>,
    pub exposures: BTreeMap<Currency, RoundExposure>,
    /// The automatic cash-outs to come, lowest first.
    pub exits: BTreeSet<(Multiplier, EndReason, usize)>,
    /// The latest flight time in any effect.
    pub progress_ms: u64,
    pub tree: Tree,
    pub accepted_root: Hash,
    /// Indexes whose leaf in `tree` is out of date.
    pub stale_leaves: Vec<usize>,
    pub latest_cash_outs: VecDeque<usize>,
    pub is_table_stale: bool,
}

impl Round {
    pub fn new(opened: OpenedRound) -> Self {
        let tree = Tree::new(Vec::new());
        let mut round = Self {
            number: opened.round,
            end_multiplier: Multiplier::ONE,
            has_crash_point: false,
            rules: opened.rules,
            is_open: true,
            first_bet: opened.first_bet,
            bets: Vec::new(),
            indexes_by_account: FxHashMap::default(),
            exposures: BTreeMap::new(),
            exits: BTreeSet::new(),
            progress_ms: 0,
            accepted_root: tree.root(),
            tree,
            stale_leaves: Vec::new(),
            latest_cash_outs: VecDeque::new(),
            is_table_stale: false,
        };
        if let Some(crash_point) = opened.crash_point {
            round.set_crash_point(crash_point);
        }
        round
    }

    pub fn set_crash_point(&mut self, crash_point: CrashPoint) {
        self.end_multiplier = crash_point.0.min(self.rules.max_multiplier);
        self.has_crash_point = true;
    }

    /// Adds a stored bet. If it is open, its account is cached.
    pub fn restore_bet(&mut self, player_bet: PlayerBet, accounts: &mut AccountCache) {
        let (bet, account) = (player_bet.bet, player_bet.account);
        let max_payout = bet.stake.checked_mul(self.get_exit(&bet).0).unwrap_or(Amount::MAX);
        if self.is_open && bet.settlement.is_none() {
            accounts.get_cached_mut(account).reserve_payout(max_payout);
        }
        let is_cached = accounts.contains_account(account);
        let name = is_cached.then(|| accounts.get_account(account).name.clone()).flatten();
        let index = self.insert_bet(player_bet, name, max_payout);
        if let Some(settlement) = bet.settlement {
            self.count_settlement(index, settlement);
        }
    }

    pub fn list_own_bets(&self, account: AccountId) -> Vec<OwnBet> {
        let bets = self.list_indexes(account).map(|index| &self.bets[index].player_bet);
        bets.filter(|own| !own.bet.is_cancelled()).map(|own| own.to_own_bet(self.is_open)).collect()
    }

    pub fn has_open_bets(&self) -> bool {
        self.exposures.values().any(|exposure| exposure.open > 0)
    }

    pub fn get_bet(&self, index: usize) -> &Bet {
        &self.bets[index].player_bet.bet
    }

    pub fn is_unsettled(&self, index: usize) -> bool {
        self.get_bet(index).settlement.is_none()
    }

    /// Whether the disconnect rule applies to the bet.
    pub fn is_manual(&self, index: usize) -> bool {
        self.is_unsettled(index) && self.get_bet(index).target.is_none()
    }

    pub fn list_indexes(&self, account: AccountId) -> impl Iterator<Item = usize> + use<> {
        let indexes = self.indexes_by_account.get(&account).cloned().unwrap_or_default();
        indexes.into_iter().map(|index| index as usize)
    }

    pub fn find_in_slot(&self, account: AccountId, slot: Slot) -> Option<usize> {
        let occupies_slot = |own: &PlayerBet| own.slot == slot && !own.bet.is_cancelled();
        self.list_indexes(account).find(|&index| occupies_slot(&self.bets[index].player_bet))
    }

    pub fn get_exit(&self, bet: &Bet) -> (Multiplier, EndReason) {
        let limits = self.rules.currencies.get(&bet.currency);
        bet.get_exit(
            limits.map_or(Multiplier::ONE, |limits| self.rules.get_bet_cap(limits, bet.stake)),
        )
    }

    pub fn insert_bet(
        &mut self,
        player_bet: PlayerBet,
        name: Option<Arc<str>>,
        max_payout: Amount,
    ) -> usize {
        let index = self.bets.len();
        self.exposures.entry(player_bet.bet.currency).or_default().add_stake(player_bet.bet.stake);
        self.indexes_by_account.entry(player_bet.account).or_default().push(index as u32);
        self.bets.push(RoundBet { player_bet, name, max_payout, is_disconnected: false });
        self.is_table_stale = true;
        index
    }

    /// Settles an open bet. The response goes to `requester`, or else to all of the player's sockets.
    pub fn settle_bet(
        &mut self,
        index: usize,
        settlement: Settlement,
        requester: Option<(ReplyAddress, &RequestId)>,
        context: &mut GameContext,
    ) {
        let result = match settlement {
            Settlement::Cancelled(_) => StakeResult::Refunded,
            Settlement::CashedOut(cash_out) => StakeResult::Paid(cash_out.payout),
        };
        let wager = self.bets[index].to_wager();
        let own = &mut self.bets[index].player_bet;
        let balance = context.settle_stake(&wager, own.funding, result);
        own.bet.settlement = Some(settlement);
        own.settled =
            Some(StoredResponse { request: requester.map(|(_, id)| id.clone()), balance });
        let to = match requester {
            Some((address, _)) => ReplyAddresses::from([address]),
            None => context.accounts.get_sockets(own.account).into(),
        };
        context.effects.push(Effect::BetChanged { to, bet: own.clone() });
        self.count_settlement(index, settlement);
    }

    fn count_settlement(&mut self, index: usize, settlement: Settlement) {
        let Bet { currency, stake, .. } = *self.get_bet(index);
        let exposure = self.exposures.entry(currency).or_default();
        match settlement {
            Settlement::Cancelled(_) => exposure.cancel_stake(stake),
            Settlement::CashedOut(cash_out) => {
                exposure.add_cash_out(stake, cash_out.payout);
                self.progress_ms = self.progress_ms.max(cash_out.elapsed_ms);
                self.stale_leaves.push(index);
                self.latest_cash_outs.push_front(index);
                self.latest_cash_outs.truncate(LATEST_ROWS);
            }
        }
        self.is_table_stale = true;
    }
}
