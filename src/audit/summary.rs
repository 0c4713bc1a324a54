//! Counts of what was audited, and what an audit of each depth proves.

use serde::Serialize;

use super::findings::Findings;
use super::round::Round;
use super::text::format_count;
use crate::domain::record::RoundStatus;
use crate::fair::signing::PublicKey;

/// How much of a history was supplied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Depth {
    Links,
    Seals,
    Full,
}

impl Depth {
    pub fn get_description(self) -> &'static str {
        match self {
            Self::Links => "links and endpoints only",
            Self::Seals => "links, endpoints and seals, but not the bets",
            Self::Full => "links, endpoints, seals, commitments and every bet",
        }
    }
}

/// From the earliest `openedAt` to the latest `closedAt`, in Unix milliseconds.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Period {
    pub from: u64,
    pub to: u64,
}

#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HistorySummary {
    #[serde(rename = "rounds")]
    pub round_count: u64,
    pub first_round: Option<u64>,
    pub last_round: Option<u64>,
    /// `None` for bare records, which have no times.
    pub period: Option<Period>,
    #[serde(rename = "interrupted")]
    pub interrupted_count: u64,
    #[serde(rename = "bets")]
    pub replayed_bet_count: u64,
    signatures_verified: u64,
    /// The key that signed the first record.
    signer: Option<PublicKey>,
    #[serde(skip)]
    cosigned_count: u64,
    #[serde(skip)]
    pub signed_count: u64,
    #[serde(skip)]
    pub invalid_count: u64,
}

impl HistorySummary {
    pub fn add_round(&mut self, round: &Round) {
        self.add_round_number(Some(round.number));
        self.interrupted_count += u64::from(round.status == RoundStatus::Interrupted);
        self.cosigned_count += u64::from(round.cosignature.is_some());
        if let Some(signed) = &round.signed {
            let (from, to) = (signed.record.opened_at, signed.record.closed_at);
            let period = self.period.get_or_insert(Period { from, to });
            *period = Period { from: period.from.min(from), to: period.to.max(to) };
            self.signed_count += 1;
            self.signatures_verified += u64::from(signed.is_verified);
            self.signer.get_or_insert(signed.seal.signer);
        }
    }

    pub fn add_invalid_record(&mut self, number: Option<u64>) {
        self.add_round_number(number);
        self.invalid_count += 1;
    }

    fn add_round_number(&mut self, number: Option<u64>) {
        self.round_count += 1;
        self.first_round = self.first_round.or(number);
        self.last_round = number;
    }

    /// Adds what a history of `depth` proves if it has no fault, and what it cannot prove.
    pub fn add_conclusions(&self, depth: Depth, has_constant_salts: bool, findings: &mut Findings) {
        if self.round_count == 0 {
            return findings.add_missing("The history has no closed round.");
        }
        findings.add_proof(
            "Each game hash leads to the previous one, and no game of a chain is skipped or repeated.",
        );
        findings.add_proof(match has_constant_salts {
            true => {
                "Each endpoint follows from its hash, with one salt and one house edge per chain."
            }
            false => "Each endpoint follows from its hash and salt, with one house edge per chain.",
        });
        if depth == Depth::Links {
            findings.add_assumption("Who wrote these records: they have no seals.");
        } else if self.signatures_verified == self.signed_count {
            findings.add_proof("Each record's seal is valid, and covers the previous record.");
        } else {
            findings.add_proof(
                "Each record is covered by a valid seal: its own, or a later one that names it by hash.",
            );
        }
        if depth == Depth::Full {
            self.add_full_depth_conclusions(findings);
        } else {
            findings.add_assumption(
                "Bets and payouts: they were not checked. Audit the server's URL, or `export --full`.",
            );
            findings.add_assumption(
                "Where the salts came from, why chains ended, and which rounds were interrupted.",
            );
        }
        if self.cosigned_count < self.round_count {
            findings.add_assumption(match self.cosigned_count {
                0 => "That the operator, who knows future endpoints, neither bets on them nor discloses them.",
                _ => "That the operator neither used nor disclosed the endpoints of the chains that have no co-signer.",
            });
        }
    }

    fn add_full_depth_conclusions(&self, findings: &mut Findings) {
        findings.add_proof(
            "Each chain was played as its signed commitment states, and each round under the key \
             and rules of its notice.",
        );
        findings.add_proof(format!(
            "The lists of bets match their signed roots and follow the rules: each target that was \
             reached is paid, each multiplier matches its time, and each payout is exact ({}).",
            format_count(self.replayed_bet_count, "bet")
        ));
        findings.add_assumption(
            "When each commitment was made. Compare it with a copy published at the time, or use \
             --follow.",
        );
        findings.add_assumption(
            "That no bet was omitted before the lists were signed. A player's receipts test that: \
             --receipts.",
        );
        findings.add_assumption(
            "When a request arrived, and who disconnected. Only the server observes that.",
        );
    }
}
