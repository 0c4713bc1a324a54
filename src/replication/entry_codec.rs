//! An entry's body is its batch as JSON, compressed and then encrypted.

use super::log_store::StoredEntry;
use crate::fair::hash::{Hash, sha256};
use crate::storage::commit_log::LogError;
use crate::storage::encryption::EncryptionKey;
use crate::storage::log_position::LogPosition;
use crate::storage::mutation::{MUTATION_VERSION, MutationBatch};

/// The fastest level that still shrinks a batch about fourfold.
const COMPRESSION_LEVEL: i32 = 1;

pub fn compress_and_encrypt(
    key: &EncryptionKey,
    context: &[u8],
    bytes: &[u8],
) -> Result<Vec<u8>, LogError> {
    let compressed = zstd::bulk::compress(bytes, COMPRESSION_LEVEL);
    Ok(key.encrypt(context, &compressed.map_err(|cause| LogError::Fatal(cause.to_string()))?))
}

pub fn decrypt_and_decompress(key: &EncryptionKey, context: &[u8], body: &[u8]) -> Option<Vec<u8>> {
    zstd::decode_all(&key.decrypt(context, body)?[..]).ok()
}

pub fn encode_entry(
    key: &EncryptionKey,
    previous: LogPosition,
    epoch: u64,
    batch: &MutationBatch,
) -> Result<StoredEntry, LogError> {
    let (index, previous_hash) = (previous.index + 1, previous.hash);
    let json = serde_json::to_vec(batch).map_err(|cause| LogError::Fatal(cause.to_string()))?;
    let body = compress_and_encrypt(key, &build_context(previous_hash, index, epoch), &json)?;
    let position = LogPosition { index, epoch, hash: sha256(&body) };
    Ok(StoredEntry { position, previous_hash, body })
}

pub fn decode_entry(key: &EncryptionKey, entry: &StoredEntry) -> Result<MutationBatch, LogError> {
    let LogPosition { index, epoch, hash } = entry.position;
    let fail = |cause: &str| LogError::Fatal(format!("entry {index} of the commit log {cause}"));
    let context = build_context(entry.previous_hash, index, epoch);
    let json = decrypt_and_decompress(key, &context, &entry.body);
    let json = json.filter(|_| sha256(&entry.body) == hash).ok_or_else(|| fail("is damaged"))?;
    // The parser's message could quote a secret.
    let batch = serde_json::from_slice::<MutationBatch>(&json).ok();
    let batch = batch.filter(|batch| batch.version == MUTATION_VERSION);
    batch.ok_or_else(|| fail("is from a release with another log format"))
}

/// Authenticated with the body, so an entry is valid at one position only, and its hash covers the log.
fn build_context(previous_hash: Hash, index: u64, epoch: u64) -> Vec<u8> {
    [&b"entry"[..], &previous_hash.0, &index.to_be_bytes(), &epoch.to_be_bytes()].concat()
}
