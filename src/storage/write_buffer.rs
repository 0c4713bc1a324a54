//! State that follows from appended rows, kept in memory until the next flush between rounds.
//!
//! Updating a balance or indexing a request id with each bet would dirty a random page per bet. So a
//! commit only appends, and a recovery rebuilds this buffer from the rows since the last flush.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::columns::Json;
use super::error::{Result, StorageError};
use super::sql::{Ledger, Queries};
use super::tables::seed_bets::{self, RequestResult};
use super::tables::seeds::SeedPosition;
use super::tables::{accounts, entries, statistics};
use crate::domain::ids::{AccountId, RequestId};
use crate::domain::ledger::{Book, Game, LedgerEntry};
use crate::domain::money::{Amount, Currency};
use crate::domain::protection::usage::Usage;
use crate::domain::seed_pair::bet::SeedBet;
use crate::domain::statistics::ReturnStatistics;

/// Bounds what a recovery reads, should no round open for a long time.
const MAX_ENTRIES: usize = 2_000_000;
/// Bounds memory. Past it a few ids are written at a time, since a whole flush could stall a flight.
const MAX_REQUESTS: usize = 200_000;
const SPILL_SIZE: usize = 128;
const HOUR_MS: u64 = 3_600_000;

/// What is newer than an account's rows.
#[derive(Clone, Default)]
pub struct AccountHead {
    /// The last entry's id, and the balance after it.
    last_entry: Option<(u64, Amount)>,
    /// Not inline: it is twice the size of the rest, and play money has none.
    usage: Option<Arc<Usage>>,
    /// The id of the account's current seed, and how far it has been played.
    pub seed: Option<(u64, SeedPosition)>,
}

impl AccountHead {
    pub fn get_last_entry(&self, db: &Ledger, account: AccountId) -> Result<Option<u64>> {
        self.last_entry
            .map_or_else(|| accounts::get_flushed_last_entry(db, account), |(id, _)| Ok(Some(id)))
    }

    pub fn get_balance(&self, db: &Ledger, account: AccountId) -> Result<Amount> {
        self.last_entry
            .map_or_else(|| accounts::get_flushed_balance(db, account), |(_, balance)| Ok(balance))
    }

    pub fn get_usage(&self, db: &Ledger, account: AccountId) -> Result<Usage> {
        self.usage.as_deref().copied().map_or_else(|| accounts::get_flushed_usage(db, account), Ok)
    }
}

/// The committed heads, shared with readers. Get a head before querying the ledger: the ledger is
/// then at least as new.
#[derive(Clone, Default)]
pub struct CommittedHeads(Arc<RwLock<FxHashMap<AccountId, AccountHead>>>);

impl CommittedHeads {
    pub fn get_head(&self, account: AccountId) -> AccountHead {
        self.0.read().get(&account).cloned().unwrap_or_default()
    }
}

/// An account, and the digest of a request id.
type RequestKey = (AccountId, i64);

#[derive(Default)]
pub struct WriteBuffer {
    committed: CommittedHeads,
    uncommitted: FxHashMap<AccountId, AccountHead>,
    /// Whether this transaction has flushed, which makes `committed` obsolete.
    is_flushed: bool,
    entry_count: usize,
    book_changes: BTreeMap<(Currency, Book), i128>,
    seed_requests: BTreeMap<RequestKey, u64>,
    /// Spills go through the keys in order, so that each touches few pages.
    spill_cursor: Option<RequestKey>,
    /// By the start of the hour.
    seed_statistics: BTreeMap<(u64, Currency, Game), ReturnStatistics>,
}

impl WriteBuffer {
    pub(super) fn rebuild(db: &Ledger, committed: CommittedHeads) -> Result<Self> {
        let mut buffer = Self { committed, is_flushed: true, ..Self::default() };
        entries::visit_unflushed(db, |id, entry, at| buffer.add_entry(db, id, &entry, at))?;
        seed_bets::visit_after(db, seed_bets::get_flushed_through(db)?, |stored| {
            buffer.add_seed_bet(&stored.bet);
            Ok(())
        })?;
        Ok(buffer)
    }

    pub fn get_head(&self, account: AccountId) -> AccountHead {
        match self.uncommitted.get(&account) {
            Some(head) => head.clone(),
            None if self.is_flushed => AccountHead::default(),
            None => self.committed.get_head(account),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entry_count == 0
    }

    /// Call this after each commit.
    pub(super) fn publish_heads(&mut self) {
        let mut committed = self.committed.0.write();
        if std::mem::take(&mut self.is_flushed) {
            *committed = FxHashMap::default();
        }
        committed.extend(self.uncommitted.drain());
        self.uncommitted.shrink_to(1024);
    }

    pub(super) fn append_entry(&mut self, db: &Ledger, entry: &LedgerEntry, at: u64) -> Result<()> {
        let LedgerEntry { account, kind, amount, balance, reference, .. } = *entry;
        let previous = self.get_head(account).get_last_entry(db, account)?;
        db.execute_cached(
            "INSERT INTO ledger VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (at, kind, account, kind.get_book(), amount, balance, reference, previous),
        )?;
        self.add_entry(db, db.last_insert_rowid().cast_unsigned(), entry, at)?;
        if self.entry_count >= MAX_ENTRIES { self.flush_all(db) } else { Ok(()) }
    }

    fn add_entry(&mut self, db: &Ledger, id: u64, entry: &LedgerEntry, at: u64) -> Result<()> {
        let (mut head, book) = (self.get_head(entry.account), entry.kind.get_book());
        head.last_entry = Some((id, entry.balance));
        if entry.currency != Currency::PLAY && book == Book::House {
            let mut usage = head.get_usage(db, entry.account)?;
            usage.add_entry(entry, at);
            head.usage = Some(Arc::new(usage));
        }
        self.uncommitted.insert(entry.account, head);
        *self.book_changes.entry((entry.currency, book)).or_default() -= i128::from(entry.amount);
        self.entry_count += 1;
        Ok(())
    }

    pub(super) fn add_seed_bet(&mut self, bet: &SeedBet) {
        let SeedBet { id, account, currency, ref request, ref draw, .. } = *bet;
        let position = SeedPosition { bet_count: draw.nonce + 1, last_bet: Some(id) };
        let head = AccountHead { seed: Some((draw.seed, position)), ..self.get_head(account) };
        self.uncommitted.insert(account, head);
        self.seed_requests.insert((account, seed_bets::digest_request(request)), id);
        let key = (draw.at - draw.at % HOUR_MS, currency, bet.selection.get_game());
        *self.seed_statistics.entry(key).or_default() += ReturnStatistics::from_seed_bet(bet);
    }

    pub fn find_seed_request(
        &self,
        db: &Ledger,
        account: AccountId,
        id: &RequestId,
    ) -> Result<Option<RequestResult>> {
        match self.seed_requests.get(&(account, seed_bets::digest_request(id))) {
            Some(&bet) => Ok(Some(RequestResult::Bet(bet))),
            None => seed_bets::find_flushed_request(db, account, id),
        }
    }

    pub(super) fn spill_requests(
        &mut self,
        db: &Ledger,
        max_requests: Option<usize>,
    ) -> Result<()> {
        if self.seed_requests.len() <= max_requests.unwrap_or(MAX_REQUESTS) {
            return Ok(());
        }
        let from = self.spill_cursor.unwrap_or((AccountId(0), i64::MIN));
        let spilled: Vec<_> =
            self.seed_requests.extract_if(from.., |_, _| true).take(SPILL_SIZE).collect();
        self.spill_cursor = spilled.get(SPILL_SIZE - 1).map(|&(key, _)| key);
        write_requests(db, spilled)
    }

    /// Writes the position of the account's seed to its row, before another seed replaces it.
    pub(super) fn flush_seed_position(&self, db: &Ledger, account: AccountId) -> Result<()> {
        self.get_head(account).seed.map_or(Ok(()), |seed| write_seed_position(db, seed))
    }

    pub(super) fn flush_all(&mut self, db: &Ledger) -> Result<()> {
        let mut heads =
            if self.is_flushed { FxHashMap::default() } else { self.committed.0.read().clone() };
        heads.extend(self.uncommitted.drain());
        let mut heads = Vec::from_iter(heads);
        heads.sort_unstable_by_key(|&(account, _)| account);
        heads.into_iter().try_for_each(|(account, head)| write_head(db, account, head))?;
        let empty = Self { committed: self.committed.clone(), is_flushed: true, ..Self::default() };
        let Self { book_changes, seed_requests, seed_statistics, .. } =
            std::mem::replace(self, empty);
        for ((currency, book), change) in book_changes {
            let overflow = |_| {
                StorageError::Inconsistent(format!(
                    "book {book:?} of {currency} overflows by {change}"
                ))
            };
            // The table is STRICT, so a sum that overflows is an error and not a float.
            let sql = "INSERT INTO books VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET balance = balance + excluded.balance";
            db.execute_cached(sql, (currency, book, i64::try_from(change).map_err(overflow)?))?;
        }
        write_requests(db, seed_requests)?;
        for ((hour, currency, game), sums) in seed_statistics {
            statistics::add_statistics(db, game, currency, hour, sums)?;
        }
        db.execute_cached("UPDATE seed_bets_flushed_through SET bet = (SELECT coalesce(max(id), 0) FROM seed_bets)", [])?;
        db.execute_cached(
            "UPDATE state SET flushed_through = (SELECT coalesce(max(id), 0) FROM ledger)",
            [],
        )
        .map(drop)
    }
}

fn write_head(db: &Ledger, account: AccountId, head: AccountHead) -> Result<()> {
    if let Some((entry, balance)) = head.last_entry {
        db.execute_cached(
            "UPDATE accounts SET balance = ?, last_entry = ? WHERE id = ?",
            (balance, entry, account),
        )?;
    }
    if let Some(usage) = head.usage {
        db.execute_cached("INSERT OR REPLACE INTO usage VALUES (?, ?)", (account, Json(usage)))?;
    }
    head.seed.map_or(Ok(()), |seed| write_seed_position(db, seed))
}

fn write_seed_position(db: &Ledger, (seed, position): (u64, SeedPosition)) -> Result<()> {
    let sql = "UPDATE seeds SET bet_count = ?1, last_bet = ?2 WHERE id = ?3 AND bet_count < ?1";
    db.execute_cached(sql, (position.bet_count, position.last_bet, seed)).map(drop)
}

/// A rebuilt buffer also has the ids that were spilled, so some may be stored already.
fn write_requests(
    db: &Ledger,
    requests: impl IntoIterator<Item = (RequestKey, u64)>,
) -> Result<()> {
    let mut insert =
        db.prepare_cached("INSERT OR IGNORE INTO seed_requests VALUES (?, ?, ?, NULL)")?;
    for ((account, digest), bet) in requests {
        insert.execute((account, digest, bet))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::schema::LEDGER;

    #[test]
    fn spills_cycle_through_all_requests_and_lose_none() {
        let directory = tempfile::tempdir().unwrap();
        let db = LEDGER.open_for_writing(&directory.path().join("file")).unwrap();
        db.execute_batch("BEGIN").unwrap();
        let create_request = |bet: u64| {
            (AccountId(bet % 7), RequestId::try_from(Arc::from(bet.to_string())).unwrap())
        };
        let mut buffer = WriteBuffer::default();
        for bet in 0..3000 {
            let (account, id) = create_request(bet);
            buffer.seed_requests.insert((account, seed_bets::digest_request(&id)), bet);
            buffer.spill_requests(&db, Some(500)).unwrap();
            assert!(buffer.seed_requests.len() <= 510);
        }
        assert!(buffer.seed_requests.values().all(|&bet| bet > 1000));
        for bet in 0..3000 {
            let (account, id) = create_request(bet);
            assert_eq!(
                buffer.find_seed_request(&db, account, &id).unwrap(),
                Some(RequestResult::Bet(bet))
            );
        }
    }
}
