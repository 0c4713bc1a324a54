//! Before take-off: placing and cancelling bets.

use super::round::{Round, create_wager};
use crate::domain::crash::bet::{Bet, EndReason, Settlement};
use crate::domain::crash::player_bet::{CrashRequest, PlayerBet, StoredResponse};
use crate::domain::ids::AccountId;
use crate::domain::money::{Amount, Multiplier};
use crate::domain::rejection::RejectionReason;
use crate::engine::accounts::stakes::GameContext;
use crate::engine::effect::{Effect, RoundEffect};
use crate::engine::input::Sender;

/// Cancelled bets stay in the record, so they count towards both limits.
const MAX_BETS_PER_PLAYER: usize = 100;
const MAX_BETS: usize = 1_000_000;

impl Round {
    pub fn place_bet(
        &mut self,
        Sender { address, account, .. }: Sender,
        request: &CrashRequest,
        (stake, target): (Amount, Option<Multiplier>),
        context: &mut GameContext,
    ) -> Result<(), RejectionReason> {
        if self.find_in_slot(account, request.slot).is_some() {
            return Err(RejectionReason::SlotTaken);
        }
        if self.list_indexes(account).count() >= MAX_BETS_PER_PLAYER {
            return Err(RejectionReason::TooManyBets);
        }
        let owner = context.accounts.get_account(account);
        let (currency, name) = (owner.currency, owner.name.clone());
        let id = self.first_bet + self.bets.len() as u64;
        let bet = Bet { id, currency, stake, target, settlement: None };
        let max_payout = self.validate_bet(&bet)?;
        let (round, slot) = (self.number, request.slot);
        let (balance, funding) =
            context.place_stake(&create_wager(account, round, &bet, max_payout))?;
        let placed = StoredResponse { request: Some(request.id.clone()), balance };
        let player_bet = PlayerBet { bet, round, account, slot, funding, placed, settled: None };
        context.effects.push(Effect::BetChanged { to: [address].into(), bet: player_bet.clone() });
        self.insert_bet(player_bet, name, max_payout);
        Ok(())
    }

    /// Returns the payout at the bet's exit.
    fn validate_bet(&self, bet: &Bet) -> Result<Amount, RejectionReason> {
        let limits = self.rules.currencies.get(&bet.currency);
        let limits = limits.ok_or(RejectionReason::UnknownCurrency)?;
        limits.check_stake(bet.stake)?;
        if bet.target.is_some_and(|target| target < Multiplier::MIN_CASH_OUT) {
            return Err(RejectionReason::TargetTooLow);
        }
        let mut exposure = self.exposures.get(&bet.currency).copied().unwrap_or_default();
        exposure.add_stake(bet.stake);
        let round_cap = limits.max_round_loss.and_then(|max_loss| exposure.get_round_cap(max_loss));
        if self.bets.len() >= MAX_BETS
            || round_cap.is_some_and(|cap| cap < Multiplier::MIN_CASH_OUT)
        {
            return Err(RejectionReason::TableFull);
        }
        let max_payout = bet.stake.checked_mul(self.get_exit(bet).0);
        max_payout.filter(|&payout| payout > bet.stake).ok_or(RejectionReason::NoProfit)
    }

    pub fn cancel_bet(
        &mut self,
        sender: Sender,
        request: &CrashRequest,
        context: &mut GameContext,
    ) -> Result<(), RejectionReason> {
        let index =
            self.find_in_slot(sender.account, request.slot).ok_or(RejectionReason::NoBet)?;
        let requester = Some((sender.address, &request.id));
        self.settle_bet(index, Settlement::Cancelled(EndReason::Player), requester, context);
        Ok(())
    }

    pub fn disconnect_before_take_off(&mut self, account: AccountId, context: &mut GameContext) {
        self.cancel_manual_bets(self.list_indexes(account), EndReason::Disconnect, context);
    }

    pub fn interrupt_betting(&mut self, context: &mut GameContext) {
        self.cancel_manual_bets(0..self.bets.len(), EndReason::Interruption, context);
    }

    fn cancel_manual_bets(
        &mut self,
        indexes: impl Iterator<Item = usize>,
        reason: EndReason,
        context: &mut GameContext,
    ) {
        for index in indexes {
            if self.is_manual(index) {
                self.settle_bet(index, Settlement::Cancelled(reason), None, context);
            }
        }
    }

    /// Refunds every open stake, because the round cannot be played.
    pub fn void_round(&mut self, context: &mut GameContext) {
        for index in 0..self.bets.len() {
            if self.is_unsettled(index) {
                self.settle_bet(
                    index,
                    Settlement::Cancelled(EndReason::Interruption),
                    None,
                    context,
                );
            }
        }
        self.is_open = false;
        context.effects.push(Effect::Round(RoundEffect::Void));
    }
}
