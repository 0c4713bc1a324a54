//! One currency's totals in a round, and the cap that they put on the house's loss.

use crate::domain::money::{Amount, Multiplier};

/// Sums of a million amounts fit in 128 bits many times over. Cancelled bets are not counted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RoundExposure {
    pub staked: u128,
    /// The stakes that are not cashed out.
    pub open: u128,
    pub paid: u128,
}

impl RoundExposure {
    pub fn add_stake(&mut self, stake: Amount) {
        self.staked += u128::from(stake.get());
        self.open += u128::from(stake.get());
    }

    pub fn cancel_stake(&mut self, stake: Amount) {
        self.staked = self.staked.saturating_sub(stake.get().into());
        self.open = self.open.saturating_sub(stake.get().into());
    }

    pub fn add_cash_out(&mut self, stake: Amount, payout: Amount) {
        self.open = self.open.saturating_sub(stake.get().into());
        self.paid += u128::from(payout.get());
    }

    /// The highest multiplier at which paying every open stake loses no more than `max_loss`.
    /// A cash-out below it never lowers it. `None` when nothing is open.
    pub fn get_round_cap(&self, max_loss: Amount) -> Option<Multiplier> {
        let budget = (self.staked + u128::from(max_loss.get())).saturating_sub(self.paid);
        (self.open > 0).then(|| Multiplier::find_highest_within(self.open, budget))
    }
}
