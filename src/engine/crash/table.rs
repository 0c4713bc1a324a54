//! The public summary of a round's bets. Amounts are compared only within a currency.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::round::Round;
use crate::domain::crash::bet::Bet;
use crate::domain::crash::table::{CurrencyTotal, TOP_ROWS, TableRow, TableSummary};
use crate::domain::money::{Amount, Currency};
use crate::engine::accounts::stakes::GameContext;
use crate::engine::effect::{Effect, RoundEffect};

impl Round {
    pub fn publish_table(&mut self, context: &mut GameContext) {
        if std::mem::take(&mut self.is_table_stale) {
            let summary = Box::new(self.create_summary());
            context.effects.push(Effect::Round(RoundEffect::PublishTable(summary)));
        }
    }

    fn create_summary(&self) -> TableSummary {
        let is_active = |index: usize| !self.get_bet(index).is_cancelled();
        let mut by_currency = BTreeMap::<Currency, Vec<usize>>::new();
        let (mut bets, mut cashed_out) = (0, 0);
        for index in (0..self.bets.len()).filter(|&index| is_active(index)) {
            by_currency.entry(self.get_bet(index).currency).or_default().push(index);
            bets += 1;
            cashed_out += usize::from(!self.is_unsettled(index));
        }
        let top = by_currency.into_values().flat_map(|indexes| self.select_largest_stakes(indexes));
        let to_amount =
            |sum: u128| u64::try_from(sum).ok().and_then(Amount::new).unwrap_or(Amount::MAX);
        let totals = self.exposures.iter().map(|(&currency, exposure)| CurrencyTotal {
            currency,
            staked: to_amount(exposure.staked),
            paid: to_amount(exposure.paid),
        });
        let players = self.indexes_by_account.values();
        TableSummary {
            round: self.number,
            players: players
                .filter(|own| own.iter().any(|&index| is_active(index as usize)))
                .count(),
            bets,
            cashed_out,
            totals: totals.collect(),
            top: top.map(|index| self.create_row(index)).collect(),
            latest: self.latest_cash_outs.iter().map(|&index| self.create_row(index)).collect(),
        }
    }

    fn select_largest_stakes(&self, mut indexes: Vec<usize>) -> Vec<usize> {
        let get_rank = |&index: &usize| (Reverse(self.get_bet(index).stake), index);
        if indexes.len() > TOP_ROWS {
            indexes.select_nth_unstable_by_key(TOP_ROWS, get_rank);
            indexes.truncate(TOP_ROWS);
        }
        indexes.sort_unstable_by_key(get_rank);
        indexes
    }

    pub fn find_best_wins(&self) -> Vec<u64> {
        let mut best_wins = BTreeMap::<Currency, &Bet>::new();
        let bets = self.bets.iter().map(|own| &own.player_bet.bet);
        for bet in bets.filter(|bet| bet.get_payout() > bet.stake) {
            let best = best_wins.entry(bet.currency).or_insert(bet);
            if bet.get_payout() >= best.get_payout() {
                *best = bet;
            }
        }
        best_wins.into_values().map(|bet| bet.id).collect()
    }

    fn create_row(&self, index: usize) -> TableRow {
        let bet = self.get_bet(index);
        TableRow {
            name: self.bets[index].name.clone(),
            currency: bet.currency,
            stake: bet.stake,
            multiplier: bet.get_cash_out().map(|cash_out| cash_out.multiplier),
            payout: bet.get_payout(),
        }
    }
}
