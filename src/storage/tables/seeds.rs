//! An account's server seeds, oldest to newest: the ended ones, the current one, the next one.

use rusqlite::Row;

use crate::domain::ids::AccountId;
use crate::domain::seed_pair::seed::{PairedSeed, SeedEpoch, SeedStatus};
use crate::fair::hash::{Hash, sha256};
use crate::storage::error::{Result, StorageError};
use crate::storage::secret_store::SeedKeyState;
use crate::storage::sql::{Ledger, Queries, clamp_id};

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT id, salt, last_bet, commitment, client_seed, published_at, started_at, revealed_at,
                    server_seed, bet_count, epoch = (SELECT max(id) FROM seed_epochs)
             FROM seeds WHERE client_seed NOT NULL AND ",
            $rest
        )
    };
}

#[derive(Clone, Copy)]
pub struct SeedPosition {
    pub bet_count: u64,
    pub last_bet: Option<u64>,
}

/// A seed that has been paired with a client seed.
pub struct StoredSeed {
    pub id: u64,
    pub salt: Hash,
    pub last_bet: Option<u64>,
    pub public: PairedSeed,
}

impl StoredSeed {
    pub fn get_position(&self) -> SeedPosition {
        SeedPosition { bet_count: self.public.bet_count, last_bet: self.last_bet }
    }

    /// Applies the position in the account's `AccountHead`, which may be newer than the row.
    pub fn with_buffered_position(mut self, buffered: Option<(u64, SeedPosition)>) -> Self {
        if let Some((seed, position)) = buffered
            && seed == self.id
            && position.bet_count > self.public.bet_count
        {
            (self.public.bet_count, self.last_bet) = (position.bet_count, position.last_bet);
        }
        self
    }
}

pub struct SeedCommitment {
    pub id: u64,
    pub commitment: Hash,
    pub published_at: u64,
}

fn read_seed(row: &Row) -> rusqlite::Result<StoredSeed> {
    let (id, salt, last_bet, commitment, client_seed, published_at, started_at, revealed_at) =
        row.try_into()?;
    let (server_seed, bet_count) = (row.get(8)?, row.get(9)?);
    let status = match (server_seed, row.get(10)?) {
        (Some(_), _) => SeedStatus::Revealed,
        (None, true) => SeedStatus::Live,
        (None, false) => SeedStatus::Lost,
    };
    let public = PairedSeed {
        commitment,
        status,
        client_seed,
        published_at,
        started_at,
        revealed_at,
        server_seed,
        bet_count,
    };
    Ok(StoredSeed { id, salt, last_bet, public })
}

fn read_commitment(row: &Row) -> rusqlite::Result<SeedCommitment> {
    let (id, commitment, published_at) = row.try_into()?;
    Ok(SeedCommitment { id, commitment, published_at })
}

pub fn get_seed(db: &Ledger, id: u64) -> Result<StoredSeed> {
    db.query_first(select!("id = ?"), [id], read_seed)?
        .ok_or_else(|| StorageError::missing(format_args!("seed {id}")))
}

pub fn find_seed(db: &Ledger, account: AccountId, commitment: Hash) -> Result<Option<StoredSeed>> {
    db.query_first(select!("commitment = ? AND +account = ?"), (commitment, account), read_seed)
}

/// The account's paired seeds with ids under `before`, newest first.
pub fn list_seeds(
    db: &Ledger,
    account: AccountId,
    before: u64,
    limit: usize,
) -> Result<Vec<StoredSeed>> {
    let sql = select!("account = ? AND id < ? ORDER BY id DESC LIMIT ?");
    db.query_all(sql, (account, clamp_id(before), limit), read_seed)
}

/// The last bet, as of the last flush, of the account's seeds with ids under `before`.
pub fn find_last_bet(db: &Ledger, account: AccountId, before: u64) -> Result<Option<u64>> {
    let sql = "SELECT last_bet FROM seeds WHERE account = ? AND id < ? AND last_bet NOT NULL ORDER BY id DESC LIMIT 1";
    db.query_first(sql, (account, clamp_id(before)), |row| row.get(0))
}

/// The seed that was committed to when seed `id` started.
pub fn get_successor(db: &Ledger, account: AccountId, id: u64) -> Result<SeedCommitment> {
    let sql = "SELECT id, commitment, published_at FROM seeds WHERE account = ? AND id > ? ORDER BY id LIMIT 1";
    let successor = db.query_first(sql, (account, id), read_commitment)?;
    successor.ok_or_else(|| StorageError::missing(format_args!("the successor of seed {id}")))
}

/// The account's unpaired seed in this epoch.
pub fn find_next_seed(
    db: &Ledger,
    account: AccountId,
    epoch: u64,
) -> Result<Option<SeedCommitment>> {
    let sql = "SELECT id, commitment, published_at FROM seeds
               WHERE id = (SELECT max(id) FROM seeds WHERE account = ?) AND client_seed IS NULL AND epoch = ?";
    db.query_first(sql, (account, epoch), read_commitment)
}

/// The id and the key hash of the latest epoch.
pub fn find_latest_epoch(db: &Ledger) -> Result<Option<(u64, Hash)>> {
    db.query_first("SELECT id, key_hash FROM seed_epochs ORDER BY id DESC LIMIT 1", [], |row| {
        row.try_into()
    })
}

/// The latest epoch, if the secret file has its key and has seen no more than the ledger.
pub fn find_valid_epoch(db: &Ledger, key_state: &SeedKeyState) -> Result<Option<SeedEpoch>> {
    let Some((key, (id, key_hash))) = key_state.valid_key.zip(find_latest_epoch(db)?) else {
        return Ok(None);
    };
    let is_valid = sha256(&key.0) == key_hash && get_seed_mark(db)? >= key_state.mark;
    Ok(is_valid.then_some(SeedEpoch { id, key }))
}

/// Rises with each seed and each bet. It is 0 until a seed-pair game is first used.
pub fn get_seed_mark(db: &Ledger) -> Result<u64> {
    let sql = "SELECT coalesce((SELECT first_mark FROM seed_epochs ORDER BY id DESC LIMIT 1), 0)
                    + coalesce((SELECT max(id) FROM seeds), 0)
                    + coalesce((SELECT max(id) FROM seed_bets), 0)";
    db.query_value(sql, [])
}
