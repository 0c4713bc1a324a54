//! An operator's seamless wallet, which checks each call against the protocol.

use std::collections::{BTreeMap, HashMap};

use crash_server::domain::funding::WalletCallKind;
use crash_server::domain::ledger::Game;
use crash_server::protocol::wallet::WalletTransaction;

use super::model::Ledger;

#[derive(Default)]
struct DebitRecord {
    /// `None` until the debit is applied.
    debit: Option<WalletTransaction>,
    closing_call: Option<WalletTransaction>,
}

#[derive(Default)]
pub struct MockWallet {
    deposits: BTreeMap<u64, i128>,
    /// The sum of each account's applied calls.
    net_amounts: BTreeMap<u64, i128>,
    debits: HashMap<String, DebitRecord>,
}

fn get_account(transaction: &WalletTransaction) -> u64 {
    transaction.holder.player_id[1..].parse().unwrap()
}

impl MockWallet {
    pub fn get_balance(&self, account: u64) -> u64 {
        let amounts =
            [&self.deposits, &self.net_amounts].map(|amounts| amounts.get(&account).unwrap_or(&0));
        (amounts[0] + amounts[1]).try_into().unwrap()
    }

    pub fn deposit_funds(&mut self, account: u64, amount: u64) {
        *self.deposits.entry(account).or_default() += i128::from(amount);
    }

    pub fn is_closed(&self, debit_id: &str) -> bool {
        self.debits.get(debit_id).is_some_and(|record| record.closing_call.is_some())
    }

    /// Returns `false` if the balance does not cover the debit.
    pub fn apply_debit(&mut self, debit: &WalletTransaction) -> bool {
        let (account, amount) = (get_account(debit), debit.amount.get());
        if self.get_balance(account) < amount {
            return false;
        }
        let record = self.debits.entry(debit.transaction_id.clone()).or_default();
        assert!(record.debit.replace(debit.clone()).is_none(), "a debit was sent twice: {debit:?}");
        *self.net_amounts.entry(account).or_default() -= i128::from(amount);
        true
    }

    /// Applies a credit or rollback. Returns `false` for a repeat, which changes nothing.
    pub fn close_debit(&mut self, call: &WalletTransaction) -> bool {
        let record = self.debits.entry(call.debit_id.clone().unwrap()).or_default();
        if let Some(first) = record.closing_call.replace(call.clone()) {
            assert_eq!(first, *call, "a debit has two different closing calls");
            return false;
        }
        let Some(debit) = &record.debit else {
            assert_eq!(call.kind, WalletCallKind::Rollback, "a credit has no debit: {call:?}");
            return true;
        };
        assert_eq!((&debit.holder, debit.game, debit.round), (&call.holder, call.game, call.round));
        assert!(
            call.kind == WalletCallKind::Credit || call.amount == debit.amount,
            "{call:?} does not undo {debit:?}"
        );
        *self.net_amounts.entry(get_account(call)).or_default() += i128::from(call.amount.get());
        true
    }

    /// Every applied debit is closed, every played bet has one credit, and the balances agree.
    pub fn check_against(&self, ledger: &Ledger, player_count: u64) {
        let mut credits = Vec::new();
        for record in self.debits.values() {
            let Some(debit) = &record.debit else { continue };
            let call = record
                .closing_call
                .as_ref()
                .unwrap_or_else(|| panic!("a debit was never closed: {debit:?}"));
            if call.kind == WalletCallKind::Credit {
                credits.push((
                    call.game,
                    call.bet_id.unwrap(),
                    debit.amount.get(),
                    call.amount.get(),
                ));
            }
        }
        credits.sort_unstable();
        let crash_bets =
            ledger.bets.values().map(|stored| &stored.bet).filter(|bet| !bet.is_cancelled());
        let crash_bets = crash_bets.map(|bet| {
            (
                Game::Crash,
                bet.id,
                bet.stake,
                bet.settlement.map_or(0, |settlement| settlement.payout),
            )
        });
        let dice_bets =
            ledger.dice_bets.values().map(|bet| (Game::Dice, bet.id, bet.stake, bet.payout));
        assert!(
            credits.into_iter().eq(crash_bets.chain(dice_bets)),
            "the wallet's credits differ from the played bets"
        );
        for account in 1..=player_count {
            let net_amount = self.net_amounts.get(&account).copied().unwrap_or(0);
            assert_eq!(
                net_amount,
                -i128::from(ledger.get_usage(account).lost),
                "wallet balance of account {account}"
            );
            assert_eq!(ledger.get_balance(account), 0, "ledger balance of account {account}");
        }
    }
}
