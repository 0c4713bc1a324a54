//! Moves a snapshot between the data directory and PostgreSQL, in encrypted parts.

use std::io::{Read, Write};

use super::entry_codec::{compress_and_encrypt, decrypt_and_decompress};
use super::member::Member;
use super::postgres::connection::Connection;
use super::postgres::snapshot_tables::{self, PART_BYTES, SnapshotRow};
use crate::fair::hash::Hash;
use crate::storage::commit_log::LogError;
use crate::storage::snapshot::SnapshotFiles;
use crate::storage::{Result, StorageError};

/// Authenticated with each part, so that parts cannot be swapped, mixed or left out.
fn build_context(cluster_id: Hash, row: &SnapshotRow, part: u64) -> Vec<u8> {
    let numbers = [row.index, row.ledger_bytes, row.secrets_bytes, part].map(u64::to_be_bytes);
    [&b"snapshot"[..], &cluster_id.0, numbers.as_flattened()].concat()
}

/// Uploads a snapshot unless it would be older than `min_index`. Returns whether it did.
pub fn upload_snapshot(
    member: &Member,
    db: &mut Connection,
    cluster_id: Hash,
    min_index: u64,
) -> Result<bool> {
    let (files, position) = SnapshotFiles::copy_from(&member.directory)?;
    if position.index < min_index {
        return Ok(false);
    }
    let to_error = || StorageError::with_path(member.directory.path());
    let get_size = |file: &std::fs::File| file.metadata().map(|it| it.len()).map_err(to_error());
    let (ledger, secrets) = (files.ledger.as_file(), files.secrets.as_file());
    let (ledger_bytes, secrets_bytes) = (get_size(ledger)?, get_size(secrets)?);
    let mut row =
        SnapshotRow { index: position.index, ledger_bytes, secrets_bytes, stored_bytes: 0 };
    let (mut input, mut bytes) = (ledger.chain(secrets), Vec::new());
    for part in 0..(ledger_bytes + secrets_bytes).div_ceil(PART_BYTES) {
        bytes.clear();
        (&mut input).take(PART_BYTES).read_to_end(&mut bytes).map_err(to_error())?;
        let body =
            compress_and_encrypt(&member.key, &build_context(cluster_id, &row, part), &bytes)?;
        snapshot_tables::insert_part(db, row.index, part, &body)?;
        row.stored_bytes += body.len() as u64;
    }
    tracing::info!(index = row.index, bytes = row.stored_bytes, "uploaded a snapshot");
    Ok(snapshot_tables::insert_snapshot(db, &row, &position.hash.0)?)
}

/// Replaces the directory's files with the newest snapshot.
pub fn install_snapshot(member: &Member, db: &mut Connection, cluster_id: Hash) -> Result<()> {
    let _lock = member.directory.acquire_lock()?;
    let (row, _) = snapshot_tables::get_newest_snapshot(db)?;
    let (index, mut files) = (row.index, SnapshotFiles::create_empty(&member.directory)?);
    tracing::info!(index, bytes = row.stored_bytes, "downloading the cluster's snapshot");
    for part in 0..(row.ledger_bytes + row.secrets_bytes).div_ceil(PART_BYTES) {
        let body = snapshot_tables::find_part(db, index, part)?
            .ok_or_else(|| LogError::Unavailable(format!("snapshot {index} has no part {part}")))?;
        let bytes =
            decrypt_and_decompress(&member.key, &build_context(cluster_id, &row, part), &body)
                .ok_or_else(|| {
                    LogError::Fatal(format!("part {part} of snapshot {index} is damaged"))
                })?;
        let ledger_bytes_left = row.ledger_bytes.saturating_sub(part * PART_BYTES);
        let (ledger, secrets) = bytes.split_at(ledger_bytes_left.min(bytes.len() as u64) as usize);
        let written =
            files.ledger.write_all(ledger).and_then(|()| files.secrets.write_all(secrets));
        written.map_err(StorageError::with_path(member.directory.path()))?;
    }
    files.install_into(&member.directory)
}
