//! Payouts and caps as the docs define them, implemented independently of the engine.
//!
//! Amounts are below 2^53 and a round has under 2^21 bets, so `u128` holds every intermediate value.

use crate::domain::crash::bet::{Bet, EndReason};
use crate::domain::money::{Amount, Multiplier};

/// The lowest multiplier at which a player can cash out.
pub const MIN_CASH_OUT: Multiplier = Multiplier::from_hundredths(101);

pub fn to_units(amount: Amount) -> u128 {
    amount.get().into()
}

/// `floor(stake * hundredths / 100)`
pub fn compute_payout(stake: Amount, multiplier: Multiplier) -> u128 {
    to_units(stake) * u128::from(multiplier.hundredths()) / 100
}

/// The highest multiplier at which `stake` pays at most `max_payout`. `None` if `stake` is 0.
fn compute_cap(stake: u128, max_payout: u128) -> Option<Multiplier> {
    let first_above = (stake > 0).then(|| (100 * (max_payout + 1)).div_ceil(stake))?;
    Some(Multiplier::from_hundredths(u64::try_from(first_above - 1).unwrap_or(u64::MAX)))
}

/// The multiplier at which the server must cash a bet out, and the reason that it must record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Exit {
    pub multiplier: Multiplier,
    pub reason: EndReason,
}

/// The lower of the bet's target and its cap. The target applies if they are equal.
pub fn compute_exit(bet: &Bet, max_payout: Amount, max_multiplier: Multiplier) -> Exit {
    let payout_cap = compute_cap(to_units(bet.stake), to_units(max_payout));
    let cap = payout_cap.map_or(max_multiplier, |cap| cap.min(max_multiplier));
    match bet.target {
        Some(target) if target <= cap => Exit { multiplier: target, reason: EndReason::Auto },
        _ => Exit { multiplier: cap, reason: EndReason::Cap },
    }
}

/// Running totals of one currency's bets in a round, excluding cancelled bets.
#[derive(Debug, Clone, Copy)]
pub struct RoundTotals {
    pub staked: u128,
    /// The sum of the stakes that are not yet cashed out.
    pub open: u128,
    pub paid: u128,
}

impl RoundTotals {
    /// The totals at take-off.
    pub fn new(bets: &[&Bet]) -> Self {
        let staked = bets.iter().map(|bet| to_units(bet.stake)).sum();
        Self { staked, open: staked, paid: 0 }
    }

    pub fn add_cash_out(&mut self, stake: Amount, payout: Amount) {
        self.open = self.open.saturating_sub(to_units(stake));
        self.paid += to_units(payout);
    }

    /// The highest `x` with `paid + floor(open * x) - staked <= max_round_loss`. `None` if no stake
    /// is open.
    pub fn compute_round_cap(&self, max_round_loss: Amount) -> Option<Multiplier> {
        compute_cap(self.open, (to_units(max_round_loss) + self.staked).saturating_sub(self.paid))
    }
}

/// The payout of a winning Dice bet. `target` is in hundredths. `None` if it is not 200 to 9800.
pub fn compute_dice_win(stake: u64, target: u64, is_over: bool) -> Option<u128> {
    const WORD_COUNT: u64 = 1 << 32;
    let count_words_below = |hundredths: u64| (hundredths * WORD_COUNT).div_ceil(10_001);
    let winning_words = (200..=9_800).contains(&target).then(|| match is_over {
        true => WORD_COUNT - count_words_below(target + 1),
        false => count_words_below(target),
    })?;
    Some(u128::from(stake) * u128::from(9_900 * WORD_COUNT / winning_words) / 10_000)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn cap_is_the_highest_multiplier_within_the_limit(
            stake in prop_oneof![1..1_000u64, 1..1u64 << 53],
            max_payout in prop_oneof![0..100_000u128, 0..1u128 << 53],
        ) {
            let cap = compute_cap(stake.into(), max_payout).unwrap();
            let (stake, above_cap) = (Amount::new(stake).unwrap(), cap.hundredths() + 1);
            prop_assert!(compute_payout(stake, cap) <= max_payout);
            prop_assert!(compute_payout(stake, Multiplier::from_hundredths(above_cap)) > max_payout);
        }
    }

    #[test]
    fn dice_win_equals_the_verifier_for_every_target() {
        assert_eq!(compute_dice_win(25, 5_000, true), Some(49));
        for (hundredths, over) in (0..=10_000).flat_map(|target| [(target, true), (target, false)])
        {
            let target = crate::fair::dice::Target::from_hundredths(hundredths);
            let expected = target
                .map(|target| crate::fair::dice::Prediction { target, over }.compute_win(10_000));
            assert_eq!(compute_dice_win(10_000, hundredths.into(), over), expected.map(u128::from));
        }
    }
}
