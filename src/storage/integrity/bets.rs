//! Each stake is taken once and ends once: a round's bets against their entries and its record.

use std::iter::Peekable;

use rusqlite::{Connection, Statement};

use super::balances::get_role;
use super::report::IntegrityReport;
use crate::domain::crash::bet::Bet;
use crate::domain::crash::player_bet::PlayerBet;
use crate::domain::ids::AccountId;
use crate::domain::ledger::{EntryKind, LedgerEntry};
use crate::domain::money::Multiplier;
use crate::domain::record::Record;
use crate::domain::rules::Rules;
use crate::fair::merkle::Tree;
use crate::storage::error::Result;

type NumberedEntry = rusqlite::Result<(u64, LedgerEntry)>;

/// The entries of bets, oldest first. A round's entries all come before the next round's.
pub(super) struct BetEntries<'a>(Peekable<Box<dyn Iterator<Item = NumberedEntry> + 'a>>);

impl<'a> BetEntries<'a> {
    pub fn prepare_statement(db: &Connection) -> Result<Statement<'_>> {
        Ok(db.prepare(
            "SELECT ledger.id, account, currency, kind, amount, ledger.balance, reference
             FROM ledger CROSS JOIN accounts ON accounts.id = account ORDER BY ledger.id",
        )?)
    }

    pub fn select_kinds(
        statement: &'a mut Statement,
        is_selected: fn(EntryKind) -> bool,
    ) -> Result<impl Iterator<Item = NumberedEntry> + 'a> {
        let query_all = statement.query_map([], |row| {
            let (id, account, currency, kind, amount, balance, reference) = row.try_into()?;
            Ok((id, LedgerEntry { account, currency, kind, amount, balance, reference }))
        })?;
        Ok(query_all.filter(move |next: &NumberedEntry| {
            next.as_ref().map_or(true, |(_, entry)| is_selected(entry.kind))
        }))
    }

    pub fn new(statement: &'a mut Statement) -> Result<Self> {
        let of_bets = Self::select_kinds(statement, |kind| get_role(kind).of_crash_bet)?;
        Ok(Self((Box::new(of_bets) as Box<dyn Iterator<Item = _>>).peekable()))
    }

    /// Takes the entries of the bets below `end`, which must be just those that `player_bets` call for.
    pub fn check_entries(
        &mut self,
        player_bets: &[PlayerBet],
        end: u64,
        report: &mut IntegrityReport,
    ) -> Result<()> {
        let mut entry_counts = vec![0; player_bets.len()];
        let is_due = |next: &NumberedEntry| {
            next.as_ref().map_or(true, |(_, entry)| entry.reference < Some(end))
        };
        while let Some((id, entry)) = self.0.next_if(is_due).transpose()? {
            let found = player_bets
                .binary_search_by_key(&entry.reference, |player_bet| Some(player_bet.bet.id));
            let Ok(index) = found else {
                report
                    .add_violation(format_args!("entry {id}"), "it belongs to no bet of its round");
                continue;
            };
            if list_expected_entries(&player_bets[index]).nth(entry_counts[index]) != Some(entry) {
                let reason = format_args!("entry {id} is not what the bet calls for");
                report.add_violation(format_args!("bet {}", player_bets[index].bet.id), reason);
            }
            entry_counts[index] += 1;
        }
        for (player_bet, entry_count) in player_bets.iter().zip(entry_counts) {
            let complete = list_expected_entries(player_bet).count() <= entry_count;
            report.check_conditions(
                "bet",
                player_bet.bet.id,
                [(complete, "the ledger lacks an entry for it")],
            );
        }
        Ok(())
    }
}

/// The stake, then the refund or payout if there was one.
fn list_expected_entries(player_bet: &PlayerBet) -> impl Iterator<Item = LedgerEntry> {
    let PlayerBet { bet, account, placed, settled, .. } = player_bet;
    let (account, reference): (AccountId, _) = (*account, Some(bet.id));
    let entry = |kind, amount, balance| LedgerEntry {
        account,
        currency: bet.currency,
        kind,
        amount,
        balance,
        reference,
    };
    let kind = if bet.is_cancelled() { EntryKind::Refund } else { EntryKind::Payout };
    let settlement =
        settled.as_ref().map(|response| entry(kind, bet.get_payout().signed(), response.balance));
    std::iter::once(entry(EntryKind::Stake, -bet.stake.signed(), placed.balance)).chain(settlement)
}

/// What holds for a round's bets in any stage.
pub(super) fn check_bets(
    player_bets: &[PlayerBet],
    round: u64,
    first_bet: u64,
    report: &mut IntegrityReport,
) {
    for (player_bet, id) in player_bets.iter().zip(first_bet..) {
        let bet = &player_bet.bet;
        let paid_right = bet
            .get_cash_out()
            .is_none_or(|out| bet.stake.checked_mul(out.multiplier) == Some(out.payout));
        report.check_conditions(
            "bet",
            bet.id,
            [
                (
                    bet.id == id && player_bet.round == round,
                    "its id is not consecutive with its round's bets",
                ),
                (paid_right, "its payout is not its stake times its multiplier"),
            ],
        );
    }
    report.bets += player_bets.len() as u64;
}

/// The bets of a closed round against what was sealed.
pub(super) fn check_closed_bets(
    player_bets: &[PlayerBet],
    record: &Record,
    (rules, crash_point): (&Rules, Multiplier),
    report: &mut IntegrityReport,
) {
    for PlayerBet { bet, .. } in player_bets {
        let limits = rules.currencies.get(&bet.currency);
        let exit = limits.map(|limits| bet.get_exit(rules.get_bet_cap(limits, bet.stake)).0);
        report.check_conditions(
            "bet",
            bet.id,
            [
                (
                    bet.get_cash_out().is_none_or(|out| out.multiplier <= crash_point),
                    "it was paid past the endpoint",
                ),
                (
                    bet.settlement.is_some() || exit > Some(crash_point),
                    "it reached its exit and was not paid",
                ),
            ],
        );
    }
    let calculate_root = |view: fn(Bet) -> Bet| {
        Tree::new(
            player_bets
                .iter()
                .map(|player_bet| view(player_bet.bet).hash_entry(record.round))
                .collect(),
        )
        .root()
    };
    report.check_conditions(
        "round",
        record.round,
        [
            (record.bet_count == player_bets.len() as u64, "its record has another number of bets"),
            (
                record.accepted_root == calculate_root(Bet::get_state_at_take_off),
                "its bets do not give its acceptedRoot",
            ),
            (record.bets_root == calculate_root(|bet| bet), "its bets do not give its betsRoot"),
        ],
    );
}
