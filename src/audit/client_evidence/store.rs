//! Holds a client's statements until the audit reaches their rounds, and checks them there.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;

use serde_json::Value;

use super::dice_receipt::{DiceReceipt, check_dice_receipts};
use super::rejection_receipt::RejectionCheck;
use super::statement::{Claim, Evidence, RoundStatement};
use crate::audit::entry::BetEntry;
use crate::audit::error::AuditError;
use crate::audit::findings::{Findings, require};
use crate::audit::json::for_each_value;
use crate::audit::key_trust::KeyTrust;
use crate::audit::signed_record::SignedRecord;
use crate::audit::signed_statements::SignedStatements;
use crate::audit::text::format_count;
use crate::domain::crash::bet::Bet;
use crate::domain::record::Record;
use crate::fair::hash::Hash;
use crate::fair::signing::PublicKey;
use crate::import::decode_utf8;

const MAX_OBSERVED: usize = 100_000;
const MAX_OBSERVED_PER_ROUND: usize = 16;

/// The server may sign a rejection after a key rotation, so the signer is checked at the end.
struct CheckedRejection {
    round: u64,
    name: String,
    signer: PublicKey,
    result: RejectionCheck,
}

#[derive(Default)]
pub struct ClientEvidence {
    unchecked_by_round: BTreeMap<u64, Vec<RoundStatement>>,
    /// The rounds of the statements that name each `previousHash`.
    rounds_by_previous_hash: HashMap<Hash, Vec<u64>>,
    checked_rejections: Vec<CheckedRejection>,
    dice_receipts: Vec<DiceReceipt>,
    observed_count: usize,
    checked_receipt_count: u64,
    checked_statement_count: u64,
}

impl ClientEvidence {
    /// Reads receipts, or a log of server messages, as JSON Lines or as an array.
    pub fn from_reader(input: impl Read) -> Result<Self, AuditError> {
        let mut evidence = Self::default();
        for_each_value(decode_utf8(input), |line| {
            let result = match serde_json::from_slice(line.bytes) {
                Ok(Value::Array(values)) => {
                    values.iter().try_for_each(|value| evidence.add_value(value))
                }
                Ok(value) => evidence.add_value(&value),
                Err(error) => Err(error.to_string()),
            };
            result.map_err(|cause| AuditError::Line { line: line.number, cause })
        })?;
        if evidence.unchecked_by_round.is_empty() && evidence.dice_receipts.is_empty() {
            return Err(AuditError::Input("the file contains no receipt".into()));
        }
        Ok(evidence)
    }

    fn add_value(&mut self, value: &Value) -> Result<(), String> {
        match Evidence::from_message(value)? {
            Some(Evidence::Round(statement)) => self.add_statement(statement),
            Some(Evidence::Dice(receipt)) => self.dice_receipts.push(receipt),
            None => require!(value["type"].is_string(), "neither a receipt nor a server message"),
        }
        Ok(())
    }

    /// Adds a statement from a live server, unless its round is at or before `last_audited_round`.
    pub(in crate::audit) fn add_observed(
        &mut self,
        statement: RoundStatement,
        last_audited_round: u64,
    ) {
        let count_in_round = self.unchecked_by_round.get(&statement.round).map_or(0, Vec::len);
        if statement.round > last_audited_round
            && count_in_round < MAX_OBSERVED_PER_ROUND
            && self.observed_count < MAX_OBSERVED
        {
            self.observed_count += 1;
            self.add_statement(RoundStatement { is_observed: true, ..statement });
        }
    }

    fn add_statement(&mut self, statement: RoundStatement) {
        if let Some(previous_hash) = statement.get_previous_hash() {
            self.rounds_by_previous_hash.entry(previous_hash).or_default().push(statement.round);
        }
        self.unchecked_by_round.entry(statement.round).or_default().push(statement);
    }

    /// `bets` is `None` if the round's list is unavailable. Its receipts then remain unchecked.
    pub(in crate::audit) fn check_round(
        &mut self,
        signed: &SignedRecord,
        bets: Option<&[Bet]>,
        key_trust: &KeyTrust,
        findings: &mut Findings,
    ) {
        self.check_link_reuse(signed, key_trust, findings);
        let round = signed.record.round;
        let Some(statements) = self.unchecked_by_round.remove(&round) else { return };
        if let Some(bets) = bets {
            note_unconfirmed_cancellations(round, &statements, bets, findings);
        }
        for statement in statements {
            let needs_bets =
                matches!(statement.claim, Claim::BetReceipt { .. } | Claim::Rejection(_));
            let result = check_signer(&statement, signed.seal.signer);
            if result.is_ok() && needs_bets && bets.is_none() {
                self.add_statement(statement);
                continue;
            }
            self.observed_count -= usize::from(statement.is_observed);
            let bets = bets.unwrap_or_default();
            let result =
                result.and_then(|signer| self.check_claim(&statement, signer, signed, bets));
            if let Err(cause) = result {
                findings.add_fault(round, format!("{} {cause}", statement.format_description()));
            }
        }
    }

    /// After take-off a link belongs to its round, even if that round is later declared lost.
    fn check_link_reuse(
        &mut self,
        signed: &SignedRecord,
        key_trust: &KeyTrust,
        findings: &mut Findings,
    ) {
        let Record { round, previous_hash, .. } = signed.record;
        let mut other_rounds =
            self.rounds_by_previous_hash.remove(&previous_hash).unwrap_or_default();
        other_rounds.retain(|&other| other != round);
        other_rounds.dedup();
        let is_operator_key = |key| key == signed.seal.signer || key_trust.is_trusted(key);
        let statements = other_rounds.iter().filter_map(|other| self.unchecked_by_round.get(other));
        for statement in statements.flatten() {
            if statement.get_previous_hash() == Some(previous_hash)
                && statement.signer.is_some_and(is_operator_key)
            {
                let reason = format!(
                    "{} contradicts the record: this round's link is recorded again as round {round}",
                    statement.format_description()
                );
                findings.add_fault(statement.round, reason);
            }
        }
    }

    fn check_claim(
        &mut self,
        statement: &RoundStatement,
        signer: PublicKey,
        signed: &SignedRecord,
        bets: &[Bet],
    ) -> Result<(), String> {
        let (round, record) = (statement.round, &signed.record);
        match &statement.claim {
            Claim::BetReceipt { bet_id, entry } => {
                self.checked_receipt_count += 1;
                let bet = find_bet(bets, *bet_id)
                    .ok_or("contradicts the record: the bet was dropped from the round's list")?;
                let listed = BetEntry { round, bet }.to_string();
                let suffix = listed.strip_prefix(entry);
                require!(
                    suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with(' ')),
                    "contradicts the record: it has {entry:?}, the list has {listed:?}"
                );
            }
            Claim::Rejection(rejection) => {
                let result =
                    rejection.check_against_round(record, find_bet(bets, rejection.bet_id));
                let name = statement.format_description();
                self.checked_rejections.push(CheckedRejection { round, name, signer, result });
            }
            Claim::Started(started) => {
                self.checked_statement_count += 1;
                require!(
                    (started.previous_hash, started.bet_count, started.accepted_root)
                        == (record.previous_hash, record.bet_count, record.accepted_root),
                    "contradicts the record: bets were added or dropped after take-off"
                );
            }
            Claim::Record { hash, .. } => {
                self.checked_statement_count += 1;
                require!(
                    *hash == signed.hash,
                    "differs from the published one: the key signed two histories"
                );
            }
        }
        Ok(())
    }

    pub(in crate::audit) fn add_conclusions(
        &self,
        statements: Option<&SignedStatements>,
        key_trust: &KeyTrust,
        findings: &mut Findings,
    ) {
        for (&round, unchecked) in &self.unchecked_by_round {
            if unchecked.iter().all(|statement| statement.is_observed) {
                continue;
            }
            for invalid in unchecked.iter().filter(|statement| statement.signer.is_none()) {
                let reason = format!(
                    "{} has a bad seal, so it proves nothing",
                    invalid.format_description()
                );
                findings.add_fault(round, reason);
            }
            let cause = match statements.is_some_and(|listed| listed.are_rounds_lost(round, round))
            {
                true => "the operator declared that round lost",
                false => "the history lacks that round's sealed record or its bets",
            };
            findings
                .add_missing(format!("Your evidence for round {round} was not checked: {cause}."));
        }
        if self.checked_receipt_count > 0 {
            let receipts = format_count(self.checked_receipt_count, "receipt");
            findings.add_proof(format!("The lists of bets confirm {receipts}."));
        }
        if self.checked_statement_count > 0 {
            let statements = format_count(self.checked_statement_count, "signed statement");
            findings
                .add_proof(format!("The records agree with {statements} received during play."));
        }
        self.add_rejection_conclusions(key_trust, findings);
        check_dice_receipts(&self.dice_receipts, key_trust, findings);
    }

    fn add_rejection_conclusions(&self, key_trust: &KeyTrust, findings: &mut Findings) {
        let mut consistent_count = 0;
        for CheckedRejection { round, name, signer, result } in &self.checked_rejections {
            match result {
                _ if !key_trust.is_trusted(*signer) => findings.add_missing(format!(
                    "The signer of {name}, {signer}, is not a trusted key of this history."
                )),
                RejectionCheck::Consistent => consistent_count += 1,
                RejectionCheck::Contradicted(cause) => {
                    findings.add_fault(*round, format!("{name} contradicts the record: {cause}"));
                }
                RejectionCheck::Inconclusive => findings.add_missing(format!(
                    "The time in {name} was not checked: it is before the end of round {round}, \
                     but the timestamps show that the server's clock was set back."
                )),
            }
        }
        if consistent_count > 0 {
            findings.add_proof(format!(
                "The operator's key signed {}, which the record does not contradict.",
                format_count(consistent_count, "refusal receipt")
            ));
        }
    }
}

/// Returns the signer. Except for a rejection, it must be the key that signed the round.
fn check_signer(statement: &RoundStatement, round_signer: PublicKey) -> Result<PublicKey, String> {
    let signer = statement.signer.ok_or("has a bad seal, so it proves nothing")?;
    require!(
        signer == round_signer || matches!(statement.claim, Claim::Rejection(_)),
        "is signed by another key than the round: {signer}, expected {round_signer}"
    );
    Ok(signer)
}

fn find_bet(bets: &[Bet], bet_id: u64) -> Option<&Bet> {
    bets.get(bets.binary_search_by_key(&bet_id, |bet| bet.id).ok()?)
}

/// Reports the client's bets that are listed as cancelled with no receipt for the cancellation.
fn note_unconfirmed_cancellations(
    round: u64,
    statements: &[RoundStatement],
    bets: &[Bet],
    findings: &mut Findings,
) {
    let mut is_confirmed_by_id = BTreeMap::new();
    for statement in statements {
        if let Claim::BetReceipt { bet_id, entry } = &statement.claim
            && let Some(bet) = find_bet(bets, *bet_id).filter(|bet| bet.is_cancelled())
        {
            *is_confirmed_by_id.entry(*bet_id).or_insert(false) |=
                *entry == BetEntry { round, bet }.to_string();
        }
    }
    for (bet_id, _) in is_confirmed_by_id.into_iter().filter(|&(_, is_confirmed)| !is_confirmed) {
        findings.add_assumption(format!(
            "That bet {bet_id} of round {round} was correctly cancelled. The list states that it \
             was, and you supplied no receipt for the cancellation."
        ));
    }
}
