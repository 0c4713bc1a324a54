//! Reads a co-signer's public log, and indexes it by chain.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::chain_log::ChainLog;
use crate::audit::error::AuditError;
use crate::audit::findings::require;
use crate::audit::http_client::HttpClient;
use crate::domain::chain::{ChainId, Commitment};
use crate::domain::signed::Document;
use crate::fair::cosignature::CosignerPublicKey;
use crate::protocol::cosigner::{CosignerIdentity, LogEntry, LogPage};

/// With these limits the index takes at most a few gigabytes.
const MAX_ENTRIES: u64 = 50_000_000;
const MAX_CHAINS: usize = 100_000;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LogSummary {
    url: String,
    public_key: CosignerPublicKey,
    #[serde(rename = "entries")]
    entry_count: u64,
    #[serde(rename = "roundsConfirmed")]
    pub confirmed_count: u64,
}

pub struct CosignerLog {
    pub url: String,
    pub identity: CosignerIdentity,
    pub chains: BTreeMap<ChainId, ChainLog>,
    /// Why the last attempt did not reach the end of the log.
    pub read_error: Option<AuditError>,
    http: HttpClient,
    entry_count: u64,
}

impl CosignerLog {
    /// Fails unless `url` is a co-signer's. An error in its log is missing evidence instead.
    pub async fn fetch(url: &str) -> Result<Self, AuditError> {
        let (http, path) = (HttpClient::new(url)?, "/api/identity");
        let identity = (http.fetch_json(path).await?).ok_or_else(|| {
            http.build_error(path, "404 Not Found; --cosigner needs a co-signer's URL")
        })?;
        let (url, chains) = (url.trim_end_matches('/').to_owned(), BTreeMap::new());
        let mut log = Self { url, identity, chains, read_error: None, http, entry_count: 0 };
        log.fetch_new_entries().await;
        Ok(log)
    }

    pub async fn fetch_new_entries(&mut self) {
        self.read_error = self.fetch_pages().await.err();
    }

    async fn fetch_pages(&mut self) -> Result<(), AuditError> {
        loop {
            let path = format!("/api/log?after={}", self.entry_count);
            let page: LogPage = (self.http.fetch_json(&path).await?)
                .ok_or_else(|| self.http.build_error(&path, "404 Not Found"))?;
            let first_forged = (page.entries.par_iter()).position_first(|entry| {
                entry.seal.signer != self.identity.log_key || !entry.is_signed()
            });
            for (index, entry) in page.entries.iter().enumerate() {
                self.add_entry(entry, first_forged != Some(index)).map_err(|cause| {
                    self.http.build_error(&path, &format!("entry {} {cause}", entry.number))
                })?;
            }
            if page.next.is_none() || page.entries.is_empty() {
                return Ok(());
            }
        }
    }

    fn add_entry(&mut self, entry: &LogEntry, is_signed: bool) -> Result<(), String> {
        let expected_number = self.entry_count + 1;
        require!(is_signed, "is not sealed by the log's key {}", self.identity.log_key);
        require!(entry.number == expected_number, "is served in place of entry {expected_number}");
        require!(
            entry.number <= MAX_ENTRIES && self.chains.len() <= MAX_CHAINS,
            "is past the limits of {MAX_ENTRIES} entries and {MAX_CHAINS} chains"
        );
        self.chains.entry(entry.chain_id).or_default().add_entry(entry)?;
        self.entry_count = expected_number;
        Ok(())
    }

    fn is_named_in(&self, commitment: &Commitment) -> bool {
        commitment
            .cosigner
            .as_ref()
            .is_some_and(|named| named.public_key == self.identity.public_key)
    }

    /// The log of the chain of `commitment`, if that names this co-signer's key.
    pub fn get_chain_log(&mut self, commitment: &Commitment) -> Option<&mut ChainLog> {
        self.is_named_in(commitment).then(|| self.chains.entry(commitment.chain_id).or_default())
    }

    /// The commitment and the salt that the server registered for chain `id`.
    pub fn get_registration(&self, id: ChainId) -> Option<(Document<Commitment>, String)> {
        let (commitment, salt) = self.chains.get(&id)?.registration.as_ref()?;
        self.is_named_in(commitment).then(|| (commitment.body.clone(), salt.clone()))
    }

    pub fn build_summary(&self) -> LogSummary {
        LogSummary {
            url: self.url.clone(),
            public_key: self.identity.public_key,
            entry_count: self.entry_count,
            confirmed_count: self.chains.values().map(|chain| chain.confirmed_count).sum(),
        }
    }
}
