//! The ledger, replayed entry by entry as it is committed.

use std::collections::{BTreeMap, HashMap};

use rusqlite::{Connection, Row};

use super::dice::DiceBet;
use super::transfers::TransferContent;

pub const PLAYER: u8 = 0;
pub const AUTO: u8 = 1;
pub const CAP: u8 = 2;
pub const DISCONNECT: u8 = 3;
pub const INTERRUPTION: u8 = 4;

const GRANT: u8 = 0;
const STAKE: u8 = 1;
const REFUND: u8 = 2;
const PAYOUT: u8 = 3;
const TRANSFER: u8 = 4;
const ADJUSTMENT: u8 = 5;
const WALLET: u8 = 6;
const DICE_STAKE: u8 = 7;
const DICE_PAYOUT: u8 = 8;

pub fn is_stake(kind: u8) -> bool {
    matches!(kind, STAKE | DICE_STAKE)
}

fn is_cashier_entry(kind: u8) -> bool {
    matches!(kind, GRANT | TRANSFER | ADJUSTMENT | WALLET)
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    pub staked: i64,
    pub lost: i64,
}

impl Usage {
    pub fn add_entry(&mut self, kind: u8, amount: i64) {
        self.lost -= if is_cashier_entry(kind) { 0 } else { amount };
        self.staked -= if is_stake(kind) || kind == REFUND { amount } else { 0 };
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Settlement {
    pub by: u8,
    /// The flight time and the multiplier. A cancellation has none.
    pub cash_out: Option<(u64, u64)>,
    pub payout: u64,
}

/// A stored Crash bet.
#[derive(Debug, Clone, PartialEq)]
pub struct Bet {
    pub id: u64,
    pub round: u64,
    pub account: u64,
    pub slot: u8,
    pub currency: String,
    pub stake: u64,
    pub target: Option<u64>,
    pub placed_request: String,
    pub settled_request: Option<String>,
    pub settlement: Option<Settlement>,
}

impl Bet {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let (id, round, account, slot, currency, stake, target, placed_request, settled_request) =
            row.try_into()?;
        let (cash_out, payout) = (Option::zip(row.get(10)?, row.get(11)?), row.get(12)?);
        let settlement = row.get::<_, Option<u8>>(9)?.map(|by| Settlement { by, cash_out, payout });
        Ok(Self {
            id,
            round,
            account,
            slot,
            currency,
            stake,
            target,
            placed_request,
            settled_request,
            settlement,
        })
    }

    fn read_range(db: &Connection, first_id: u64, last_id: u64) -> Vec<Self> {
        let sql = "SELECT id, round, account, slot, currency, bets.stake, target, bets.request,
                          settlements.request, reason, cashout_ms, multiplier, coalesce(payout, 0)
                   FROM bets LEFT JOIN settlements ON bet = id WHERE id BETWEEN ? AND ? ORDER BY id";
        let mut query = db.prepare_cached(sql).unwrap();
        query.query_map([first_id, last_id], Self::from_row).unwrap().map(Result::unwrap).collect()
    }

    pub fn is_cancelled(&self) -> bool {
        self.settlement.is_some_and(|settlement| settlement.cash_out.is_none())
    }
}

#[derive(Clone)]
pub struct BetWithBalances {
    pub bet: Bet,
    pub after_stake: u64,
    pub after_settlement: Option<u64>,
}

/// What a new entry did.
pub enum Change {
    BetPlaced(u64),
    BetSettled(u64),
    DiceBet(u64),
    Transfer { id: String, content: TransferContent, balance: u64 },
}

#[derive(Clone, Default)]
pub struct Ledger {
    pub bets: BTreeMap<u64, BetWithBalances>,
    pub dice_bets: BTreeMap<u64, DiceBet>,
    /// Each account's balance before the last commit, and after each of its entries in it.
    balances: BTreeMap<u64, Vec<u64>>,
    usages: BTreeMap<u64, Usage>,
    next_nonces: HashMap<String, u64>,
    /// Dice wins whose payout entry has not been read yet.
    unpaid_wins: BTreeMap<u64, (u64, u64)>,
    last_entry: u64,
}

impl Ledger {
    pub fn get_balance(&self, account: u64) -> u64 {
        self.balances.get(&account).and_then(|all| all.last().copied()).unwrap_or(0)
    }

    pub fn get_usage(&self, account: u64) -> Usage {
        self.usages.get(&account).copied().unwrap_or_default()
    }

    /// Whether the account had `balance` at some point of the last commit.
    pub fn had_balance(&self, account: u64, balance: u64) -> bool {
        self.balances.get(&account).map_or(balance == 0, |all| all.contains(&balance))
    }

    pub fn list_round_bets(&self, round: u64) -> impl Iterator<Item = &Bet> {
        let newest_first = self.bets.values().rev().map(|stored| &stored.bet);
        newest_first.take_while(move |bet| bet.round >= round).filter(move |bet| bet.round == round)
    }

    pub fn read_new_entries(&mut self, db: &Connection) -> Vec<Change> {
        self.balances.values_mut().for_each(|all| drop(all.drain(..all.len() - 1)));
        let sql = "SELECT id, kind, account, book, amount, balance, coalesce(reference, 0) FROM ledger WHERE id > ? ORDER BY id";
        let (mut query, mut changes) = (db.prepare_cached(sql).unwrap(), Vec::new());
        for entry in query.query_map([self.last_entry], |row| row.try_into()).unwrap() {
            let (id, kind, account, book, amount, balance, bet): (u64, u8, u64, u8, i64, u64, u64) =
                entry.unwrap();
            let expected = self.get_balance(account).checked_add_signed(amount);
            assert_eq!(expected, Some(balance), "entry {id} does not follow from the previous one");
            assert_eq!(book, u8::from(is_cashier_entry(kind)), "entry {id} has the wrong book");
            self.balances.entry(account).or_insert(vec![0]).push(balance);
            self.usages.entry(account).or_default().add_entry(kind, amount);
            self.last_entry = id;
            match kind {
                GRANT | WALLET => {}
                TRANSFER | ADJUSTMENT => {
                    let id =
                        db.query_row("SELECT id FROM transfers WHERE entry = ?", [id], |row| {
                            row.get(0)
                        });
                    let (id, content) = (
                        id.expect("a transfer entry has no id"),
                        TransferContent { account, amount },
                    );
                    changes.push(Change::Transfer { id, content, balance });
                }
                DICE_STAKE => changes.push(self.apply_dice_stake(
                    DiceBet::read_by_id(db, bet),
                    account,
                    amount,
                    balance,
                )),
                DICE_PAYOUT => assert_eq!(
                    self.unpaid_wins.remove(&bet),
                    Some((account, amount.cast_unsigned())),
                    "payout of Dice bet {bet}"
                ),
                _ => {
                    let bet = Bet::read_range(db, bet, bet).remove(0);
                    assert_eq!(bet.account, account, "entry {id} is posted to another account");
                    changes.push(self.apply_crash_entry(bet, kind, amount, balance));
                }
            }
        }
        assert!(self.unpaid_wins.is_empty(), "Dice wins without a payout: {:?}", self.unpaid_wins);
        changes
    }

    fn apply_dice_stake(
        &mut self,
        bet: DiceBet,
        account: u64,
        amount: i64,
        balance: u64,
    ) -> Change {
        assert_eq!(
            (account, amount),
            (bet.account, -bet.stake.cast_signed()),
            "wrong stake for {bet:?}"
        );
        assert_eq!(
            (bet.payout, bet.balance),
            (bet.calculate_payout(), balance + bet.payout),
            "wrong payout for {bet:?}"
        );
        let next_nonce = self.next_nonces.entry(bet.commitment.clone()).or_default();
        assert_eq!(
            std::mem::replace(next_nonce, bet.nonce + 1),
            bet.nonce,
            "wrong nonce for {bet:?}"
        );
        if bet.payout > 0 {
            self.unpaid_wins.insert(bet.id, (account, bet.payout));
        }
        let id = bet.id;
        assert!(self.dice_bets.insert(id, bet).is_none(), "Dice bet {id} was staked twice");
        Change::DiceBet(id)
    }

    fn apply_crash_entry(&mut self, bet: Bet, kind: u8, amount: i64, balance: u64) -> Change {
        let id = bet.id;
        if kind == STAKE {
            assert_eq!(amount, -bet.stake.cast_signed(), "wrong stake for {bet:?}");
            let bet = Bet { settlement: None, settled_request: None, ..bet };
            let stored = BetWithBalances { bet, after_stake: balance, after_settlement: None };
            assert!(self.bets.insert(id, stored).is_none(), "bet {id} was staked twice");
            return Change::BetPlaced(id);
        }
        let payout = bet.settlement.expect("an open bet was paid").payout;
        let expected = if bet.is_cancelled() { (REFUND, bet.stake) } else { (PAYOUT, payout) };
        assert_eq!((kind, amount.cast_unsigned()), expected, "wrong entry for {bet:?}");
        let stored = self.bets.get_mut(&id).expect("a bet was paid without a stake");
        assert!(stored.after_settlement.replace(balance).is_none(), "paid twice: {bet:?}");
        (stored.bet.settlement, stored.bet.settled_request) = (bet.settlement, bet.settled_request);
        Change::BetSettled(id)
    }

    /// The tables must contain what the entries imply, and nothing else.
    pub fn check_tables(&self, db: &Connection) {
        let stored = Bet::read_range(db, 0, u32::MAX.into());
        assert!(stored.iter().eq(self.bets.values().map(|stored| &stored.bet)), "a bet changed");
        let sql = "WITH flushed AS (
                       SELECT account, currency, book, amount FROM ledger JOIN accounts ON accounts.id = account
                       WHERE ledger.id <= (SELECT flushed_through FROM state))
                   SELECT (SELECT count(*) FROM accounts WHERE balance !=
                              (SELECT coalesce(sum(amount), 0) FROM flushed WHERE account = accounts.id)),
                          (SELECT count(*) FROM (SELECT currency, book, -sum(amount) AS total FROM flushed GROUP BY 1, 2
                              HAVING total != 0 EXCEPT SELECT currency, book, balance FROM books)),
                          (SELECT count(*) FROM ledger), (SELECT count(*) FROM seed_bets)";
        let actual: (u64, u64, u64, usize) = db.query_row(sql, [], |row| row.try_into()).unwrap();
        assert_eq!(
            actual,
            (0, 0, self.last_entry, self.dice_bets.len()),
            "wrong balances, wrong books, entries, Dice bets"
        );
    }
}
