//! One player's balance, computed from the rules and compared with each balance that the server reports.

use anyhow::{Context, Result, ensure};

use super::message::{Message, Rules};
use crate::chain::to_hundredths;

#[derive(Clone, Copy)]
struct Bet {
    stake: u64,
    /// The lower of the target and the cap.
    exit: u64,
}

#[derive(Default)]
pub struct BalanceModel {
    /// `None` until the first welcome, for an account with earlier bets.
    pub balance: Option<u64>,
    slots: [Option<Bet>; 2],
    /// The highest multiplier paid in this round, which must not exceed the endpoint.
    max_paid_multiplier: u64,
    /// The nonce of the next Dice bet.
    pub nonce: u64,
    /// A seamless wallet's balances are delayed, so the scenario checks the wallet itself.
    pub is_seamless: bool,
}

impl BalanceModel {
    pub fn verify_balance(&mut self, reported: Option<u64>) -> Result<()> {
        self.balance = self.balance.or(reported);
        let expected = self.balance;
        ensure!(
            self.is_seamless || reported.is_some() && reported == expected,
            "the balance is {reported:?}, expected {expected:?}"
        );
        Ok(())
    }

    fn apply_change(&mut self, amount: i64, reported: Option<u64>) -> Result<()> {
        let balance = self.balance.and_then(|balance| balance.checked_add_signed(amount));
        self.balance = Some(balance.context("the balance does not cover the stake")?);
        self.verify_balance(reported)
    }

    fn take_bet(&mut self, slot: usize) -> Result<Bet> {
        self.slots
            .get_mut(slot)
            .and_then(Option::take)
            .with_context(|| format!("slot {slot} has no bet"))
    }

    pub fn on_bet_accepted(
        &mut self,
        slot: usize,
        stake: u64,
        exit: u64,
        reported: Option<u64>,
    ) -> Result<()> {
        ensure!(
            self.slots[slot].replace(Bet { stake, exit }).is_none(),
            "slot {slot} already has a bet"
        );
        self.apply_change(-stake.cast_signed(), reported)
    }

    pub fn on_bet_cancelled(&mut self, message: &Message) -> Result<()> {
        let bet = self.take_bet(message.slot)?;
        self.apply_change(bet.stake.cast_signed(), message.balance)
    }

    pub fn on_cashed_out(&mut self, message: &Message, rules: &Rules) -> Result<()> {
        let Bet { stake, exit } = self.take_bet(message.slot)?;
        let multiplier_due = match message.by {
            "auto" | "cap" => exit,
            _ => rules
                .get_multiplier_at(
                    message.receipt.get_timestamp_ms().context("the receipt has no `ms`")?,
                )
                .min(exit),
        };
        let payout = stake * multiplier_due / 100;
        let reported = (message.multiplier.map(to_hundredths), message.payout);
        ensure!(
            reported == (Some(multiplier_due), payout),
            "expected payout {payout} at {multiplier_due} hundredths"
        );
        self.max_paid_multiplier = self.max_paid_multiplier.max(multiplier_due);
        self.apply_change(payout.cast_signed(), message.balance)
    }

    /// For a target of 50.00, where either side pays 1.9801 times the stake.
    pub fn on_dice_rolled(&mut self, stake: u64, over: bool, message: &Message) -> Result<()> {
        let record = message.record.context("`diceRolled` has no record")?;
        ensure!(record.nonce == self.nonce, "expected nonce {}", self.nonce);
        self.nonce += 1;
        let won = if over { record.result > 50.0 } else { record.result < 50.0 };
        let payout = if won { stake * 19_801 / 10_000 } else { 0 };
        ensure!(message.payout == payout, "expected payout {payout}");
        self.apply_change(payout.cast_signed() - stake.cast_signed(), message.balance)
    }

    pub fn on_round_closed(&mut self, endpoint: u64) -> Result<()> {
        let max_paid_multiplier = std::mem::take(&mut self.max_paid_multiplier);
        ensure!(
            max_paid_multiplier <= endpoint,
            "a bet was paid at {max_paid_multiplier} hundredths, past the endpoint"
        );
        for Bet { exit, .. } in std::mem::take(&mut self.slots).into_iter().flatten() {
            ensure!(exit > endpoint, "a bet was due at {exit} hundredths, and was not paid");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULES: Rules = Rules { growth_per_second: 0.06, max_multiplier: 100.0 };

    fn create_model_with_bet() -> BalanceModel {
        let mut balance_model = BalanceModel { balance: Some(1000), ..BalanceModel::default() };
        balance_model.on_bet_accepted(0, 100, 115, Some(900)).unwrap();
        balance_model
    }

    fn build_win(payout: u64, balance: u64) -> Message<'static> {
        let (multiplier, balance) = (Some(1.15), Some(balance));
        Message { by: "auto", multiplier, payout, balance, ..Message::default() }
    }

    #[test]
    fn wrong_payout_or_balance_is_an_error() {
        assert!(create_model_with_bet().on_cashed_out(&build_win(115, 1015), &RULES).is_ok());
        assert!(create_model_with_bet().on_cashed_out(&build_win(114, 1014), &RULES).is_err());
        assert!(create_model_with_bet().on_cashed_out(&build_win(115, 1016), &RULES).is_err());
    }

    #[test]
    fn wins_and_losses_must_match_the_endpoint() {
        assert!(create_model_with_bet().on_round_closed(114).is_ok());
        assert!(create_model_with_bet().on_round_closed(115).is_err(), "a tie wins");
        let mut paid = create_model_with_bet();
        paid.on_cashed_out(&build_win(115, 1015), &RULES).unwrap();
        assert!(paid.on_round_closed(114).is_err());
    }
}
