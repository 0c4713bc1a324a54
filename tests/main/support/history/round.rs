//! One round of a synthetic history. It is settled with the engine's calculations, which the
//! auditor's own must reproduce.

use crash_server::domain::crash::bet::{Bet, CashOut, EndReason, Settlement};
use crash_server::domain::money::{Amount, Currency, Multiplier};
use crash_server::domain::record::{Record, RoundStatus, Started};
use crash_server::domain::rules::Rules;
use crash_server::domain::signed::Sealed;
use crash_server::fair::endpoint;
use crash_server::fair::merkle::Tree;
use crash_server::fair::receipt::{Receipt, format_signed_root};
use crash_server::fair::signing::SigningKey;
use serde_json::{Value, json};

pub fn to_multiplier(hundredths: u64) -> Multiplier {
    Multiplier::from_hundredths(hundredths)
}

#[derive(Clone)]
pub struct Round {
    pub record: Record,
    pub bets: Vec<Bet>,
    pub key: SigningKey,
}

impl Round {
    pub fn compute_endpoint(&self) -> Multiplier {
        let Record { game_hash, salt, house_edge, .. } = &self.record;
        to_multiplier(endpoint::compute_crash_point(game_hash, salt, *house_edge))
    }

    /// Plays the round by its hash, salt and edge. Every seventh has no bets. In the others, bet
    /// 0 targets 1.50x, bet 1 3.00x, bet 2 is cashed out manually after 2 s (1.12x), bet 3 is
    /// cancelled, and bet 4 stays open until its cap of 5.00x.
    pub fn simulate_flight(&mut self, rules: &Rules) {
        let endpoint = self.compute_endpoint();
        self.record.result = endpoint.into();
        self.record.flight_ms = rules.get_flight_ms(endpoint);
        self.record.closed_at = self.record.started_at + self.record.flight_ms;
        self.bets.clear();
        if self.record.round.is_multiple_of(7) {
            return;
        }
        for (stake, target) in
            [(101, Some(150)), (250, Some(300)), (333, None), (50, None), (10_000, None)]
        {
            self.add_bet(stake, target);
        }
        self.bets[3].settlement = Some(Settlement::Cancelled(EndReason::Player));
        let exits = [
            (0, EndReason::Auto, 150),
            (1, EndReason::Auto, 300),
            (2, EndReason::Player, 112),
            (4, EndReason::Cap, 500),
        ];
        for (index, by, hundredths) in
            exits.into_iter().filter(|exit| to_multiplier(exit.2) <= endpoint)
        {
            let reached_ms = rules.growth_per_second.find_time_reaching(to_multiplier(hundredths));
            self.cash_out_bet(
                index,
                by,
                hundredths,
                if by == EndReason::Player { 2_000 } else { reached_ms },
            );
        }
    }

    pub fn add_bet(&mut self, stake: u32, target: Option<u64>) {
        let id = self.record.round * 10_000 + self.bets.len() as u64;
        let (currency, stake, target) =
            (Currency::PLAY, Amount::from(stake), target.map(to_multiplier));
        self.bets.push(Bet { id, currency, stake, target, settlement: None });
    }

    pub fn cash_out_bet(&mut self, index: usize, by: EndReason, hundredths: u64, elapsed_ms: u64) {
        let (bet, multiplier) = (&mut self.bets[index], to_multiplier(hundredths));
        let payout = bet.stake.checked_mul(multiplier).unwrap();
        bet.settlement =
            Some(Settlement::CashedOut(CashOut { by, elapsed_ms, multiplier, payout }));
    }

    /// Interrupts the flight at `flight_ms` as the rules require, unless it ends earlier.
    pub fn interrupt(&mut self, rules: &Rules, flight_ms: u64) {
        if flight_ms >= self.record.flight_ms {
            return;
        }
        (self.record.status, self.record.flight_ms) = (RoundStatus::Interrupted, flight_ms);
        let hundredths = rules.growth_per_second.get_multiplier(flight_ms).hundredths();
        for index in 0..self.bets.len() {
            let bet = self.bets[index];
            let is_cashed_out =
                bet.get_cash_out().is_some_and(|cash_out| cash_out.elapsed_ms <= flight_ms);
            if bet.target.is_none() && !bet.is_cancelled() && !is_cashed_out {
                self.cash_out_bet(index, EndReason::Interruption, hundredths, flight_ms);
            }
        }
    }

    pub fn build_started(&self) -> Started {
        let Record { round, previous_hash, .. } = self.record;
        let leaves = self.bets.iter().map(|bet| bet.get_state_at_take_off().hash_entry(round));
        let (bet_count, accepted_root) =
            (self.bets.len() as u64, Tree::new(leaves.collect()).root());
        Started { round, previous_hash, bet_count, accepted_root }
    }

    pub fn sign_started(&self) -> Sealed<Started> {
        Sealed::new(self.build_started(), &self.key)
    }

    /// One group: for each bet a receipt as accepted, and then for each as it ended.
    pub fn sign_receipts(&self) -> Vec<Value> {
        let accepted = self.bets.iter().map(|&bet| Bet { settlement: None, ..bet });
        let ended = self.bets.iter().copied().filter(|bet| bet.settlement.is_some());
        let (bets, round): (Vec<_>, _) = (accepted.chain(ended).collect(), self.record.round);
        let tree = Tree::new(bets.iter().map(|bet| bet.hash_entry(round)).collect());
        let (count, seal) =
            (bets.len(), self.key.sign(format_signed_root(&tree.root()).as_bytes()));
        let build_receipt = |(index, bet): (usize, &Bet)| {
            json!(Receipt {
                entry: bet.format_entry(round),
                index,
                count,
                path: tree.build_path(index),
                seal
            })
        };
        bets.iter().enumerate().map(build_receipt).collect()
    }
}
