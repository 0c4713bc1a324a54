//! Checks a signed record against its predecessor, its chain's commitment and the notice in force.

use super::findings::Findings;
use super::hash_chain::ChainSegment;
use super::signed_record::SignedRecord;
use super::signed_statements::{AnnouncedRules, SignedStatements};
use super::text::format_count;
use crate::domain::chain::Chain;
use crate::domain::chain::derive_chain_id;
use crate::domain::money::Multiplier;
use crate::domain::record::Record;
use crate::domain::record::RoundStatus;
use crate::fair::hash::Hash;

/// The checks that need no chains or notices.
pub fn check_record(previous: Option<&SignedRecord>, record: &Record, findings: &mut Findings) {
    let Record { round, opened_at, started_at, closed_at, .. } = *record;
    if ![opened_at, started_at, closed_at].is_sorted() {
        let reason = format!(
            "its times decrease: openedAt {opened_at}, startedAt {started_at}, closedAt {closed_at}"
        );
        findings.add_fault(round, reason);
    }
    if record.index == 1 && derive_chain_id(&record.previous_hash) != record.chain_id {
        let reason =
            format!("chainId {} is not the prefix of the terminating hash", record.chain_id);
        findings.add_fault(round, reason);
    }
    if let Some(previous) = previous
        && record.previous_record != Some(previous.hash)
    {
        let reason = format!(
            "previousRecord is not the hash of round {}: a record was replaced or omitted",
            previous.record.round
        );
        findings.add_fault(round, reason);
    }
}

/// For a history without chains, in which no retirement can explain a change of `nextChain`.
pub fn check_unlisted_next_chain(previous: &Record, record: &Record, findings: &mut Findings) {
    if let Some(dropped) = find_dropped_chain(previous, record) {
        findings.add_missing(format!(
            "Chain {}, which was to play next, is dropped at round {}. Only `export --full` has \
             the retirement for that.",
            derive_chain_id(&dropped),
            record.round
        ));
    }
}

/// The `nextChain` of `previous`, if `record` neither names it as next nor is on it.
fn find_dropped_chain(previous: &Record, record: &Record) -> Option<Hash> {
    previous.next_chain.filter(|next_chain| match previous.chain_id == record.chain_id {
        true => record.next_chain != Some(*next_chain),
        false => record.chain_id != derive_chain_id(next_chain),
    })
}

pub fn check_commitment(
    previous: Option<&Record>,
    record: &Record,
    statements: &SignedStatements,
    findings: &mut Findings,
) {
    let mut add_fault = |reason: String| findings.add_fault(record.round, reason);
    let id = record.chain_id;
    let Some(chain) = statements.get_chain(id) else {
        return add_fault(format!("chain {id} has no commitment"));
    };
    match (&chain.commitment.cosigner, record.cosignature) {
        (None, None) if chain.salt.as_ref() != Some(&record.salt) => {
            add_fault(format!("the salt is not the one that the chain committed to (chain {id})"));
        }
        (None, Some(_)) => {
            add_fault(format!("it has a co-signature, but chain {id} names no co-signer"))
        }
        (Some(_), None) => {
            add_fault(format!("it has no co-signature, but chain {id} names a co-signer"))
        }
        (Some(_), Some(_)) if chain.salt.is_none() => add_fault(format!("chain {id} has no salt")),
        _ => {}
    }
    if chain.commitment.house_edge != record.house_edge {
        add_fault(format!(
            "the house edge is not the one that the chain committed to: {}, expected {}",
            record.house_edge.get(),
            chain.commitment.house_edge.get()
        ));
    }
    let last_index = get_last_index(chain);
    if record.index > last_index {
        add_fault(format!("it was played after its chain had ended at game {last_index}"));
    }
    match record.next_chain {
        Some(hash) if statements.get_chain_by_hash(hash).is_none() => {
            add_fault(format!("nextChain {hash} has no commitment"));
        }
        None if record.index == chain.commitment.length => {
            add_fault(format!("the last record of chain {id} names no next chain"));
        }
        _ => {}
    }
    let Some(previous) = previous else { return };
    if let Some(dropped) = find_dropped_chain(previous, record)
        && statements.get_chain_by_hash(dropped).is_none_or(|chain| chain.retirement.is_none())
    {
        add_fault(format!(
            "the next chain, {}, was dropped, and not retired",
            derive_chain_id(&dropped)
        ));
    }
    if previous.chain_id != id
        && let Some(previous_chain) = statements.get_chain(previous.chain_id)
        && previous.index < get_last_index(previous_chain)
    {
        add_fault(format!(
            "chain {} was left early, after game {}, and no retirement states that",
            previous.chain_id, previous.index
        ));
    }
}

fn get_last_index(chain: &Chain) -> u32 {
    let length = chain.commitment.length;
    chain.retirement.as_ref().map_or(length, |retirement| retirement.played.min(length))
}

pub fn check_notice(
    signed: &SignedRecord,
    endpoint: Multiplier,
    statements: &SignedStatements,
    findings: &mut Findings,
) {
    let (record, signer) = (&signed.record, signed.seal.signer);
    let mut add_fault = |reason: String| findings.add_fault(record.round, reason);
    let Some(AnnouncedRules { notice, rules_hash, curve }) = statements.get_rules(record.round)
    else {
        return add_fault("no notice is in force for it".into());
    };
    let number = notice.number;
    if signer != notice.key {
        add_fault(format!("it is signed by {signer}, not by the key in force (notice {number})"));
    }
    if record.rules_hash != *rules_hash {
        add_fault(format!("rulesHash is not that of the rules in force (notice {number})"));
    }
    if record.round == notice.from_round && notice.announced_at > record.opened_at {
        add_fault(format!(
            "notice {number} was announced at {}, after the round opened at {}",
            notice.announced_at, record.opened_at
        ));
    }
    let crash_ms = curve.find_first_time_above(endpoint.min(notice.rules.max_multiplier));
    let is_consistent = match record.status {
        RoundStatus::Crashed => record.flight_ms == crash_ms,
        RoundStatus::Interrupted => record.flight_ms < crash_ms,
    };
    if !is_consistent {
        add_fault(format!(
            "flightMs is {}, but a flight to its endpoint ends at {crash_ms}",
            record.flight_ms
        ));
    }
}

/// Compares the chains that were played with the chains that are listed.
pub fn check_chain_order(
    segments: &[ChainSegment],
    statements: &SignedStatements,
    findings: &mut Findings,
) {
    let mut next_index = 0;
    let mut round_counts = vec![0; statements.chains.len()];
    for segment in segments {
        let id = &segment.chain_id;
        let Some(index) = id.parse().ok().and_then(|id| statements.get_chain_index(id)) else {
            continue;
        };
        let mut add_fault = |reason: String| findings.add_fault(segment.first_round, reason);
        let expected = statements.chains[index].commitment.terminating_hash;
        if segment.terminating_hash.is_some_and(|actual| actual != expected) {
            add_fault(format!(
                "the links do not lead to the committed terminating hash {expected}"
            ));
        }
        match statements.chains.get(next_index..index) {
            None => add_fault(format!("chain {id} was played out of the listed order")),
            Some(skipped) => {
                // A skipped chain with `played > 0` is missing evidence, which is reported below.
                let is_unused = |chain: &&Chain| chain.retirement.is_none() && chain.played == 0;
                if let Some(chain) = skipped.iter().find(is_unused) {
                    let skipped_id = chain.commitment.chain_id;
                    add_fault(format!("chain {skipped_id} was skipped, and not retired"));
                }
            }
        }
        next_index = index + 1;
        round_counts[index] = (segment.last_index + 1).saturating_sub(segment.first_index);
    }
    for (chain, round_count) in statements.chains.iter().zip(round_counts) {
        let retired_after = chain.retirement.as_ref().map_or(0, |retirement| retirement.played);
        let played = retired_after.max(chain.played);
        if round_count < played {
            findings.add_missing(format!(
                "Chain {} lists {} as played, but the history has {round_count}.",
                chain.commitment.chain_id,
                format_count(played.into(), "round")
            ));
        }
    }
}

/// A full history begins with the first round that was not lost.
pub fn check_first_record(record: &Record, statements: &SignedStatements, findings: &mut Findings) {
    let round = record.round;
    if record.previous_record.is_some() || record.index > 1 {
        findings.add_missing(format!(
            "The history starts at round {round}, and the earlier rounds are missing."
        ));
    } else if round > 1 && !statements.are_rounds_lost(1, round - 1) {
        let reason = format!("skipped: the first round is {round}, with no published reason");
        findings.add_fault(1, reason);
    }
}
