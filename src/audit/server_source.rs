//! Reads a history from a server's public routes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::{StreamExt, future, stream};
use rayon::prelude::*;
use serde_json::Value;
use serde_json::value::RawValue;

use super::auditor::Auditor;
use super::bet_list::{BetList, MAX_BETS};
use super::error::AuditError;
use super::http_client::{HttpClient, MAX_RETRIES, is_transient};
use super::observation_state::ObservationState;
use super::parser::{Item, ItemParser};
use super::round::Round;
use super::signed_statements::Listing;
use crate::clock;
use crate::protocol::record::{BetsPage, RoundsPage};

const PAGE_SIZE: usize = 1_000;
const MAX_CONCURRENT_ROUNDS: usize = 8;
const MAX_REFETCHES_PER_POLL: usize = 64;
const MAX_LISTING_ATTEMPTS: usize = 3;
const RECORDS_PER_TASK: usize = 32;

pub struct ServerSource {
    pub(super) http: HttpClient,
    /// Set from a request for bets that exhausts its retries until one succeeds. Such requests are
    /// not retried meanwhile, because each round would otherwise cost the whole backoff.
    is_bets_route_unavailable: AtomicBool,
}

impl ServerSource {
    pub fn new(url: &str) -> Result<Self, AuditError> {
        Ok(Self { http: HttpClient::new(url)?, is_bets_route_unavailable: false.into() })
    }

    /// Audits the whole history once. An error after the first round is missing evidence.
    pub async fn audit_history(
        &self,
        auditor: &mut Auditor,
        state: &mut ObservationState,
        on_progress: impl Fn(u64),
    ) -> Result<(), AuditError> {
        match self.audit_new_rounds(auditor, state, on_progress).await {
            Err(error @ AuditError::Server { .. }) if auditor.count_rounds() > 0 => {
                let message = format!("The rest of the history was not served: {error}.");
                auditor.findings.add_missing(message);
                Ok(())
            }
            result => result,
        }
    }

    /// Audits the rounds that `auditor` has not received. It can be called again after an error.
    pub async fn audit_new_rounds(
        &self,
        auditor: &mut Auditor,
        state: &mut ObservationState,
        on_progress: impl Fn(u64),
    ) -> Result<(), AuditError> {
        let requested_at = clock::unix_ms();
        let result = self.audit_pages(auditor, state, on_progress).await;
        auditor.requested_at =
            result.as_ref().map_or(auditor.requested_at, |()| Some(requested_at));
        auditor.verify_cosignatures();
        auditor.update_cosigner_logs().await;
        result
    }

    async fn audit_pages(
        &self,
        auditor: &mut Auditor,
        state: &mut ObservationState,
        on_progress: impl Fn(u64),
    ) -> Result<(), AuditError> {
        if let Some(round) = state.get_last_round() {
            let served = self.http.fetch_json(&format!("/api/rounds/{round}")).await?;
            state.check_last_record(served.as_ref(), &mut auditor.findings);
        }
        let mut listing = self.fetch_listing().await?;
        loop {
            let after = auditor.summary.last_round.unwrap_or(0);
            let path = format!("/api/rounds?after={after}&limit={PAGE_SIZE}");
            let page: RoundsPage<Box<RawValue>> = (self.http.fetch_json(&path).await?)
                .ok_or_else(|| self.http.build_error(&path, "404 Not Found"))?;
            let items = parse_records(&page.rounds)
                .map_err(|cause| self.http.build_error(&path, &cause))?;
            // A listing fetched after the page has every chain and key that the page uses. One
            // fetched before it counts as played only rounds that the server must serve.
            let requested_at = clock::unix_ms();
            let earlier = listing;
            listing = self.fetch_consistent_listing(&earlier).await?;
            auditor.update_statements(&listing.with_played_counts(&earlier));
            if let Some(statements) = &auditor.statements {
                state.check_statements(statements, requested_at, &mut auditor.findings);
            }
            self.audit_page(items, &page.rounds, auditor, state, &on_progress).await?;
            if page.next.is_none() || auditor.summary.last_round.unwrap_or(0) <= after {
                return Ok(());
            }
        }
    }

    /// `items` are the parsed `records`.
    async fn audit_page(
        &self,
        items: Vec<Item>,
        records: &[Box<RawValue>],
        auditor: &mut Auditor,
        state: &mut ObservationState,
        on_progress: impl Fn(u64),
    ) -> Result<(), AuditError> {
        let fetch_item_bets = async |(item, record)| {
            let bet_list = match &item {
                Item::Round(round) => self.fetch_bets(round, MAX_RETRIES).await?,
                _ => None,
            };
            Ok::<_, AuditError>((item, record, bet_list))
        };
        let mut results = stream::iter(items.into_iter().zip(records))
            .map(fetch_item_bets)
            .buffered(MAX_CONCURRENT_ROUNDS);
        while let Some(result) = results.next().await {
            let (item, record, bet_list) = result?;
            auditor.add_item(item)?;
            if let Some(bet_list) = bet_list {
                auditor.add_item(Item::Bets(bet_list))?;
            }
            auditor.finish_round();
            if let Some(Round { signed: Some(signed), .. }) = &auditor.latest_round {
                state.add_record(signed, record, &mut auditor.findings);
            }
            on_progress(auditor.count_rounds());
        }
        Ok(())
    }

    /// Requests the bets of the first queued rounds again. A round that fails returns to the end of
    /// the queue, so it does not block the others. A cancelled call loses no round.
    pub(super) async fn refetch_missing_bets(&self, auditor: &mut Auditor) {
        let mut remaining_count =
            auditor.missing_bets.get_queue().len().min(MAX_REFETCHES_PER_POLL);
        while remaining_count > 0 {
            let batch_size = remaining_count.min(MAX_CONCURRENT_ROUNDS);
            let batch = auditor.missing_bets.get_queue().iter().take(batch_size);
            for result in future::join_all(batch.map(|round| self.fetch_bets(round, 0))).await {
                if let Some(round) = auditor.missing_bets.pop_round() {
                    auditor.check_bets(&round, result.ok().flatten());
                }
            }
            remaining_count -= batch_size;
        }
    }

    /// Chains are fetched first, so that the notices include every key that signed one.
    async fn fetch_listing(&self) -> Result<Listing, AuditError> {
        let chains = self.fetch_list("chains").await?;
        Ok(Listing { chains, notices: self.fetch_list("notices").await? })
    }

    /// A restore between the two requests of a listing would show its notice without its retirement.
    /// So a listing is accepted once its notices equal those fetched before its chains.
    async fn fetch_consistent_listing(&self, earlier: &Listing) -> Result<Listing, AuditError> {
        let mut listing = self.fetch_listing().await?;
        let mut is_consistent = listing.notices == earlier.notices;
        for _ in 1..MAX_LISTING_ATTEMPTS {
            if is_consistent {
                break;
            }
            let next = self.fetch_listing().await?;
            is_consistent = next.notices == listing.notices;
            listing = next;
        }
        Ok(listing)
    }

    async fn fetch_list(&self, name: &str) -> Result<Vec<Value>, AuditError> {
        let mut body: Value =
            self.http.fetch_json(&format!("/api/{name}")).await?.unwrap_or_default();
        let list = body.get_mut(name).and_then(Value::as_array_mut);
        Ok(list.map(std::mem::take).unwrap_or_default())
    }

    /// The pages of the round's bets up to the first that is not served. `None` if there is none.
    async fn fetch_bets(
        &self,
        round: &Round,
        max_retries: u32,
    ) -> Result<Option<BetList>, AuditError> {
        let signed = round.signed.as_ref().filter(|_| round.errors.is_empty());
        let (number, bet_count) =
            (round.number, signed.map_or(0, |signed| signed.record.bet_count));
        let mut bet_list: Option<BetList> = None;
        let mut next_cursor = (bet_count > 0).then(String::new);
        while let Some(cursor) = next_cursor.take() {
            let path = format!("/api/rounds/{number}/bets?limit={PAGE_SIZE}{cursor}");
            let Some(body) = self.fetch_bets_page(&path, max_retries).await? else { break };
            let page = match serde_json::from_slice::<BetsPage>(&body) {
                Ok(page) => {
                    let next = page.next.filter(|_| !page.bets.is_empty());
                    next_cursor = next.map(|bet_id| format!("&after={bet_id}"));
                    BetsPage { round: number, ..page }.into()
                }
                Err(error) if error.is_data() => BetList::from_parse_error(number, &error),
                Err(_) => break,
            };
            let bet_list = bet_list.get_or_insert_with(|| BetList::new(number));
            bet_list.append(page);
            if bet_list.bets.len() as u64 > bet_count.min(MAX_BETS as u64) {
                break;
            }
        }
        Ok(bet_list)
    }

    async fn fetch_bets_page(
        &self,
        path: &str,
        max_retries: u32,
    ) -> Result<Option<Vec<u8>>, AuditError> {
        let retries = if self.is_bets_route_unavailable.load(Relaxed) { 0 } else { max_retries };
        let (status, body) = self.http.fetch_bytes(path, retries).await?;
        if status.is_success() {
            self.is_bets_route_unavailable.store(false, Relaxed);
        } else if is_transient(status) && retries > 0 {
            self.is_bets_route_unavailable.store(true, Relaxed);
        }
        Ok(status.is_success().then_some(body))
    }
}

/// Returns one item per record, with every signature verified.
fn parse_records(records: &[Box<RawValue>]) -> Result<Vec<Item>, String> {
    let parse_chunk = |chunk: &[Box<RawValue>]| {
        let mut parser = ItemParser::default();
        chunk.iter().try_for_each(|record| parser.parse_item(record.get()))?;
        Ok(parser.verify_signatures(true))
    };
    let chunks: Result<Vec<_>, String> =
        records.par_chunks(RECORDS_PER_TASK).map(parse_chunk).collect();
    Ok(chunks?.into_iter().flatten().collect())
}
