//! From take-off to the close: cash-outs, and the Merkle tree over the bets.

use super::round::Round;
use crate::domain::crash::bet::{CashOut, EndReason, Settlement};
use crate::domain::crash::player_bet::CrashRequest;
use crate::domain::ids::{AccountId, RequestId};
use crate::domain::money::{Amount, Currency, Multiplier};
use crate::domain::rejection::RejectionReason;
use crate::engine::accounts::stakes::{GameContext, StakeResult};
use crate::engine::effect::{Effect, RoundEffect, RoundResult};
use crate::engine::input::{ReplyAddress, Sender};
use crate::fair::merkle::Tree;

impl Round {
    pub fn take_off(&mut self, context: &mut GameContext) {
        self.seal_bets();
        let (bet_count, accepted_root) = (self.bets.len() as u64, self.accepted_root);
        context.effects.push(Effect::Round(RoundEffect::TakeOff { bet_count, accepted_root }));
    }

    /// Ends a flight that was stored as running: as a crash if its end was recorded.
    pub fn finish_recovered_flight(&mut self, recorded_ms: u64, context: &mut GameContext) {
        self.seal_bets();
        if recorded_ms >= self.get_end_ms() {
            return self.close_as_crashed(context);
        }
        self.progress_ms = self.progress_ms.max(recorded_ms);
        self.interrupt_flight(context);
    }

    fn seal_bets(&mut self) {
        let indexes = 0..self.bets.len();
        let hash_leaf = |index| self.get_bet(index).get_state_at_take_off().hash_entry(self.number);
        let get_exit = |index| {
            let (multiplier, reason) = self.get_exit(self.get_bet(index));
            (multiplier, reason, index)
        };
        let tree = Tree::new(indexes.clone().map(hash_leaf).collect());
        self.exits = indexes.filter(|&index| self.is_unsettled(index)).map(get_exit).collect();
        (self.accepted_root, self.tree) = (tree.root(), tree);
    }

    /// The flight time of the crash. Secret until then.
    pub fn get_end_ms(&self) -> u64 {
        self.rules.get_flight_ms(self.end_multiplier)
    }

    /// When the next automatic cash-out may be due. It does not depend on the crash point.
    pub fn get_next_exit_ms(&self) -> Option<u64> {
        let bet_exit = self.exits.first().map(|&(multiplier, ..)| multiplier);
        let next = bet_exit.into_iter().chain(self.get_round_cap().map(|(cap, _)| cap)).min()?;
        Some(self.rules.growth_per_second.find_time_reaching(next.min(self.rules.max_multiplier)))
    }

    /// The lowest round cap of any currency.
    fn get_round_cap(&self) -> Option<(Multiplier, Currency)> {
        let caps = self.rules.currencies.iter().filter_map(|(&currency, limits)| {
            let max_loss = limits.max_round_loss?;
            Some((self.exposures.get(&currency)?.get_round_cap(max_loss)?, currency))
        });
        caps.min()
    }

    /// Pays every exit up to `multiplier` or the crash point, whichever is lower.
    pub fn pay_exits(&mut self, multiplier: Multiplier, context: &mut GameContext) {
        let reached = multiplier.min(self.end_multiplier);
        let curve = self.rules.growth_per_second;
        loop {
            let round_cap = self.get_round_cap().filter(|&(cap, _)| cap <= reached);
            let limit = round_cap.map_or(reached, |(cap, _)| cap);
            if let Some(&(exit, reason, index)) = self.exits.first().filter(|next| next.0 <= limit)
            {
                self.exits.pop_first();
                let applies = reason != EndReason::Disconnect || self.bets[index].is_disconnected;
                if applies && self.is_unsettled(index) {
                    self.pay_bet(
                        index,
                        (reason, curve.find_time_reaching(exit), exit),
                        None,
                        context,
                    );
                }
            } else if let Some((cap, currency)) = round_cap {
                let elapsed_ms = curve.find_time_reaching(cap);
                for index in 0..self.bets.len() {
                    if self.is_unsettled(index) && self.get_bet(index).currency == currency {
                        self.pay_bet(index, (EndReason::Cap, elapsed_ms, cap), None, context);
                    }
                }
            } else {
                return;
            }
        }
    }

    /// A player's cash-out. Outside the flight, `elapsed_ms` is the reason for rejecting it.
    pub fn cash_out_bet(
        &mut self,
        sender: Sender,
        request: &CrashRequest,
        elapsed_ms: Result<u64, RejectionReason>,
        context: &mut GameContext,
    ) -> Result<(), RejectionReason> {
        let index =
            self.find_in_slot(sender.account, request.slot).ok_or(RejectionReason::NoBet)?;
        if !self.is_unsettled(index) {
            return Err(RejectionReason::AlreadySettled);
        }
        let elapsed_ms = elapsed_ms?;
        let multiplier = self.rules.growth_per_second.get_multiplier(elapsed_ms);
        if multiplier < Multiplier::MIN_CASH_OUT {
            return Err(RejectionReason::TooEarly);
        }
        let requester = Some((sender.address, &request.id));
        self.pay_bet(index, (EndReason::Player, elapsed_ms, multiplier), requester, context);
        Ok(())
    }

    pub fn disconnect_in_flight(
        &mut self,
        account: AccountId,
        elapsed_ms: u64,
        context: &mut GameContext,
    ) {
        let multiplier = self.rules.growth_per_second.get_multiplier(elapsed_ms);
        for index in self.list_indexes(account) {
            if !self.is_manual(index) {
                continue;
            }
            if multiplier >= Multiplier::MIN_CASH_OUT {
                self.pay_bet(index, (EndReason::Disconnect, elapsed_ms, multiplier), None, context);
            } else if !std::mem::replace(&mut self.bets[index].is_disconnected, true) {
                self.exits.insert((Multiplier::MIN_CASH_OUT, EndReason::Disconnect, index));
            }
        }
    }

    pub fn reconnect_player(&mut self, account: AccountId) {
        self.list_indexes(account).for_each(|index| self.bets[index].is_disconnected = false);
    }

    fn pay_bet(
        &mut self,
        index: usize,
        (by, elapsed_ms, multiplier): (EndReason, u64, Multiplier),
        requester: Option<(ReplyAddress, &RequestId)>,
        context: &mut GameContext,
    ) {
        let payout = self.get_bet(index).stake.checked_mul(multiplier);
        let payout =
            payout.expect("a cash-out is at most the bet's exit, whose payout was checked");
        let cash_out = CashOut { by, elapsed_ms, multiplier, payout };
        self.settle_bet(index, Settlement::CashedOut(cash_out), requester, context);
    }

    pub fn record_progress(&mut self, elapsed_ms: u64, context: &mut GameContext) {
        self.progress_ms = elapsed_ms;
        context.effects.push(Effect::Round(RoundEffect::RecordProgress { elapsed_ms }));
    }

    /// Hashes the cash-outs so far, which leaves little work for the close.
    pub fn update_tree(&mut self) {
        let hash_leaf =
            |index: usize| (index, self.bets[index].player_bet.bet.hash_entry(self.number));
        self.tree.update_leaves(self.stale_leaves.drain(..).map(hash_leaf));
    }

    pub fn close_as_crashed(&mut self, context: &mut GameContext) {
        self.pay_exits(self.end_multiplier, context);
        self.close_round(false, self.get_end_ms(), context);
    }

    pub fn interrupt_flight(&mut self, context: &mut GameContext) {
        let flight_ms = self.progress_ms;
        let multiplier =
            self.rules.growth_per_second.get_multiplier(flight_ms).min(self.end_multiplier);
        self.pay_exits(multiplier, context);
        self.pay_manual_bets(flight_ms, multiplier, context);
        self.pay_exits(self.end_multiplier, context);
        self.close_round(true, flight_ms, context);
    }

    /// The part of an interruption at 0 ms that does not depend on the crash point.
    pub fn return_manual_bets(&mut self, context: &mut GameContext) {
        self.pay_manual_bets(0, Multiplier::ONE, context);
        self.publish_table(context);
    }

    fn pay_manual_bets(
        &mut self,
        flight_ms: u64,
        multiplier: Multiplier,
        context: &mut GameContext,
    ) {
        for index in 0..self.bets.len() {
            if self.is_manual(index) {
                let cash_out = (EndReason::Interruption, flight_ms, multiplier);
                self.pay_bet(index, cash_out, None, context);
            }
        }
    }

    fn close_round(&mut self, is_interrupted: bool, flight_ms: u64, context: &mut GameContext) {
        self.update_tree();
        self.publish_table(context);
        context.effects.push(Effect::Round(RoundEffect::Close(Box::new(RoundResult {
            is_interrupted,
            flight_ms,
            bet_count: self.bets.len() as u64,
            accepted_root: self.accepted_root,
            bets_root: self.tree.root(),
            best_wins: self.find_best_wins(),
        }))));
        for lost in self.bets.iter().filter(|own| own.player_bet.bet.settlement.is_none()) {
            let result = StakeResult::Paid(Amount::ZERO);
            context.settle_stake(&lost.to_wager(), lost.player_bet.funding, result);
        }
        (self.is_open, self.exits, self.tree) = (false, Default::default(), Tree::new(Vec::new()));
    }
}
