//! The secret file and the marker files.

use rusqlite::Connection;

use crate::domain::chain::RetirementReason;
use crate::domain::crash::round::{RoundMark, RoundStage};
use crate::storage::columns::Json;
use crate::storage::data_directory::DataDirectory;
use crate::storage::error::Result;
use crate::storage::marker_file::MarkerFile;
use crate::storage::mutation::{HighWaterMark, SecretMutation};
use crate::storage::secret_cipher::SecretColumn;
use crate::storage::secret_store::SecretStore;
use crate::storage::sql::Queries;

/// Starts the secret file's transaction with its first mutation.
pub fn apply_mutation(secrets: &SecretStore, mutation: &SecretMutation) -> Result<()> {
    let SecretStore { db, cipher, .. } = secrets;
    if db.is_autocommit() {
        db.execute_cached("BEGIN IMMEDIATE", [])?;
    }
    match mutation {
        SecretMutation::InsertSigningKey { seed } => {
            let stored = cipher.encrypt(&SecretColumn::SIGNING_KEY, &[], &seed.0);
            db.execute_cached("INSERT INTO keys (seed) VALUES (?)", [stored])
        }
        SecretMutation::InsertChain { commitment, checkpoints } => {
            let sql = "INSERT INTO chains (id, length, commitment) VALUES (?, ?, ?)";
            db.execute_cached(sql, (commitment.chain_id, commitment.length, Json(commitment)))?;
            let hashes: Vec<u8> = checkpoints.iter().flat_map(|hash| hash.0).collect();
            let stored = cipher.encrypt(&SecretColumn::CHECKPOINTS, &commitment.chain_id.0, &hashes);
            db.execute_cached("INSERT INTO checkpoints VALUES (?, ?)", (commitment.chain_id, stored))
        }
        SecretMutation::ScheduleRetirement { chain, reason } => {
            db.execute_cached("UPDATE chains SET retire_for = ? WHERE id = ? AND retire_for IS NULL", (Json(reason), chain))
        }
        SecretMutation::SetSeedKey(key) => {
            let stored = cipher.encrypt(&SecretColumn::SEED_KEY, &[], &key.0);
            db.execute_cached("UPDATE seed_key SET key = ?, stale = 0", [stored])
        }
        SecretMutation::InvalidateSeedKey => db.execute_cached("UPDATE seed_key SET stale = 2", []),
        SecretMutation::RaiseRoundMark(mark) => raise_round_mark(db, *mark),
        SecretMutation::RaiseSeedMark(mark) => raise_seed_mark(db, *mark),
        SecretMutation::SetIdentity { identity, origin } => {
            let sql = "UPDATE chains SET inherited = retire_for IS NULL, retire_for = coalesce(retire_for, ?)";
            db.execute_cached(sql, [Json(RetirementReason::Copied)])?;
            db.execute_cached("UPDATE seed_key SET stale = min(stale + 1, 2)", [])?;
            let sql = "UPDATE state SET identity = ?, birth_time = NULL, origin = ?, request = NULL";
            db.execute_cached(sql, (identity, origin))
        }
        SecretMutation::SetBirthTime(nanos) => db.execute_cached("UPDATE state SET birth_time = ?", [nanos]),
        SecretMutation::SetHandoverRequest(nonce) => db.execute_cached("UPDATE state SET request = ?", [nonce]),
        SecretMutation::Release { to } => db.execute_cached("UPDATE state SET released_to = ?", [to]),
        SecretMutation::SetLogPosition(position) => db.execute_cached("UPDATE membership SET position = ?", [Json(position)]),
        SecretMutation::JoinCluster { cluster_id } => db.execute_cached("UPDATE membership SET cluster_id = ?, position = NULL", [cluster_id]),
        SecretMutation::LeaveCluster { identity } => {
            db.execute_cached("UPDATE membership SET cluster_id = NULL, position = NULL", [])?;
            db.execute_cached("UPDATE state SET identity = ?, birth_time = NULL", [identity])
        }
        SecretMutation::AcceptHandover => {
            db.execute_cached("UPDATE chains SET retire_for = NULL, inherited = 0 WHERE inherited", [])?;
            db.execute_cached("UPDATE seed_key SET stale = 0 WHERE stale = 1", [])?;
            db.execute_cached("UPDATE state SET origin = NULL, request = NULL", [])
        }
    }
    .map(drop)
}

/// Writes the marks in one transaction, and then to the marker files.
pub fn write_marks(
    secrets: &SecretStore,
    directory: &DataDirectory,
    marks: &[HighWaterMark],
) -> Result<()> {
    let (db, mut markers) = (&secrets.db, Vec::new());
    db.execute_cached("BEGIN IMMEDIATE", [])?;
    for &mark in marks {
        match mark {
            HighWaterMark::Round(round) => {
                raise_round_mark(db, round.get_mark())?;
                let sql = "UPDATE chains SET dealt = ?1 WHERE id = ?2 AND dealt < ?1";
                db.execute_cached(sql, (round.index, round.chain))?;
                if round.stage == RoundStage::Closed
                    && secrets.get_round_mark()? == round.get_mark()
                {
                    markers.push((MarkerFile::ROUND, round.round));
                }
            }
            HighWaterMark::Seeds(mark) => {
                raise_seed_mark(db, mark)?;
                markers.push((MarkerFile::SEEDS, secrets.get_seed_key_state()?.mark));
            }
        }
    }
    db.execute_cached("COMMIT", [])?;
    let identity = secrets.get_stored_identity()?.unwrap_or_default();
    for (file, mark) in markers {
        match file.write_mark(directory, &identity, mark) {
            // A lack of file descriptors must not stop the rounds.
            Err(error) if file == MarkerFile::ROUND => {
                tracing::warn!(%error, "could not update the round's marker file");
            }
            result => result?,
        }
    }
    Ok(())
}

fn raise_round_mark(db: &Connection, RoundMark { round, stage }: RoundMark) -> Result<usize> {
    db.execute_cached(
        "UPDATE state SET round = ?1, stage = ?2 WHERE (round, stage) < (?1, ?2)",
        (round, stage),
    )
}

fn raise_seed_mark(db: &Connection, mark: u64) -> Result<usize> {
    db.execute_cached("UPDATE seed_key SET mark = ?1 WHERE mark < ?1", [mark])
}
