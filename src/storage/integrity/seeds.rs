//! Seed-pair bets against their seeds, their signatures and their entries.

use rayon::prelude::*;
use rusqlite::Connection;

use super::bets::BetEntries;
use super::report::IntegrityReport;
use crate::domain::ledger::{EntryKind, LedgerEntry};
use crate::domain::money::Amount;
use crate::domain::seed_pair::bet::SeedBet;
use crate::fair::hash::Hash;
use crate::fair::seeds::{SeedPair, compute_commitment};
use crate::fair::signing::KeyedSignature;
use crate::storage::error::Result;
use crate::storage::secret_store::SeedKeyState;
use crate::storage::tables::seed_bets::{self, RequestResult, StoredSeedBet};
use crate::storage::tables::{notices, seeds};

/// Signatures are checked this many at a time, on all cores.
const SIGNATURE_BATCH_SIZE: usize = 4096;

pub(super) fn check_seed_bets(db: &Connection, report: &mut IntegrityReport) -> Result<()> {
    let mut statement = BetEntries::prepare_statement(db)?;
    let is_seed_entry = |kind| matches!(kind, EntryKind::SeedStake | EntryKind::SeedPayout);
    let mut entries = BetEntries::select_kinds(&mut statement, is_seed_entry)?.peekable();
    let keys: Vec<_> = notices::list_notices(db)?.into_iter().map(|notice| notice.key).collect();
    let (flushed_through, mut unverified) = (seed_bets::get_flushed_through(db)?, Vec::new());
    seed_bets::visit_after(db, 0, |StoredSeedBet { bet, seal, .. }| {
        let SeedBet { id, account, stake, selection, payout, ref draw, .. } = bet;
        let mut bet_entries = Vec::new();
        let is_due = |entry: &LedgerEntry| entry.reference <= Some(id);
        while let Some(next) =
            entries.next_if(|next| next.as_ref().map_or(true, |(_, entry)| is_due(entry)))
        {
            bet_entries.push(next?.1);
        }
        let public = seeds::get_seed(db, draw.seed)?.public;
        let rules = selection.get_rules();
        let pair = |server_seed| SeedPair { server_seed, client_seed: public.client_seed.clone() };
        let is_outcome_valid = public.server_seed.is_none_or(|seed| {
            rules.get_calculation().play(&pair(seed), draw.nonce) == draw.outcome
        });
        let flushed = id <= flushed_through;
        report.check_conditions(
            "Dice bet",
            id,
            [
                (is_outcome_valid, "its roll is not what its seeds give"),
                (
                    rules.calculate_payout(stake.get(), &draw.outcome) == payout.get(),
                    "its payout is not what its roll calls for",
                ),
                (
                    Some(bet_entries) == list_expected_entries(&bet),
                    "its entries are not what the bet calls for",
                ),
                (keys.contains(&seal.signer), "its signer was never announced"),
                (
                    draw.nonce < public.bet_count || !(flushed || public.server_seed.is_some()),
                    "its seed's list leaves it out",
                ),
                (
                    seed_bets::find_flushed_request(db, account, &bet.request)?
                        .map_or(!flushed, |result| result == RequestResult::Bet(id)),
                    "its request's id does not lead to it",
                ),
            ],
        );
        report.dice_bets += 1;
        unverified.push((bet, seal));
        if unverified.len() == SIGNATURE_BATCH_SIZE {
            verify_signatures(&mut unverified, report);
        }
        Ok(())
    })?;
    verify_signatures(&mut unverified, report);
    for orphan in entries {
        report.add_violation(format_args!("entry {}", orphan?.0), "it belongs to no Dice bet");
    }
    check_seeds(db, report)
}

/// The stake, then the payout if there was one.
fn list_expected_entries(bet: &SeedBet) -> Option<Vec<LedgerEntry>> {
    let SeedBet { id, account, currency, stake, payout, balance, .. } = *bet;
    let entry = |kind, amount, balance| LedgerEntry {
        account,
        currency,
        kind,
        amount,
        balance,
        reference: Some(id),
    };
    let mut entries =
        vec![entry(EntryKind::SeedStake, -stake.signed(), balance.checked_sub(payout)?)];
    if payout > Amount::ZERO {
        entries.push(entry(EntryKind::SeedPayout, payout.signed(), balance));
    }
    Some(entries)
}

fn verify_signatures(bets: &mut Vec<(SeedBet, KeyedSignature)>, report: &mut IntegrityReport) {
    let is_forged = |(bet, seal): (SeedBet, KeyedSignature)| {
        (!seal.verify(bet.format_record_payload().as_bytes())).then_some(bet.id)
    };
    for id in bets.par_drain(..).filter_map(is_forged).collect::<Vec<_>>() {
        report.add_violation(
            format_args!("Dice bet {id}"),
            "its signature does not cover its record",
        );
    }
}

fn check_seeds(db: &Connection, report: &mut IntegrityReport) -> Result<()> {
    report.check_query(db,
        "Dice bet",
        "it does not follow the nonce before it on its seed",
        "SELECT bet.id FROM seed_bets AS bet LEFT JOIN seed_bets AS prior ON prior.id = bet.previous
         WHERE iif(bet.previous IS NULL, bet.nonce != 0,
                   (prior.seed, prior.nonce + 1) IS NOT (bet.seed, bet.nonce))", &[],
    )?;
    report.check_query(
        db,
        "Dice seed",
        "one of its nonces is missing or was used twice",
        "SELECT seed FROM seed_bets GROUP BY seed HAVING count(*) != max(nonce) + 1",
        &[],
    )?;
    report.check_query(
        db,
        "Dice seed",
        "it names the wrong last bet",
        "SELECT own.id FROM seeds AS own LEFT JOIN seed_bets AS bet ON bet.id = last_bet
         WHERE iif(last_bet IS NULL, bet_count != 0, (seed, nonce + 1) IS NOT (own.id, bet_count))",
        &[],
    )?;
    let sql = "SELECT id, commitment, server_seed FROM seeds WHERE server_seed NOT NULL";
    check_commitments(db, (sql, []), |revealed| revealed, report)
}

/// The query gives a seed's id, its commitment, and what `server_seed` makes the seed from.
fn check_commitments(
    db: &Connection,
    (sql, params): (&str, impl rusqlite::Params),
    server_seed: impl Fn(Hash) -> Hash,
    report: &mut IntegrityReport,
) -> Result<()> {
    for row in db.prepare(sql)?.query_map(params, |row| row.try_into())? {
        let (id, committed, source): (u64, Hash, Hash) = row?;
        let is_valid = compute_commitment(&server_seed(source)) == committed;
        report.check_conditions(
            "Dice seed",
            id,
            [(is_valid, "it does not hash to its commitment")],
        );
    }
    Ok(())
}

/// The live seeds against the secret file, whose state was read before the ledger's snapshot.
pub(super) fn check_live_seeds(
    db: &Connection,
    key_state: Option<&SeedKeyState>,
    report: &mut IntegrityReport,
) -> Result<()> {
    let mark = seeds::get_seed_mark(db)?;
    if key_state.is_some_and(|state| mark < state.mark) {
        report.add_violation("ledger", "it was rolled back: the secret file has seen more of Dice");
    }
    match key_state.map(|state| seeds::find_valid_epoch(db, state)).transpose()?.flatten() {
        Some(epoch) => {
            let sql = "SELECT id, commitment, salt FROM seeds WHERE epoch = ?";
            check_commitments(
                db,
                (sql, [epoch.id]),
                |salt| epoch.derive_server_seed(salt),
                report,
            )?;
        }
        None if mark > 0 => {
            report.notes.push("The server will mark Dice's unrevealed seeds as lost.".into())
        }
        None => {}
    }
    Ok(())
}
