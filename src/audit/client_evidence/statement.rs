//! Extracts the signed statement from a receipt, a record or a server message.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::dice_receipt::DiceReceipt;
use super::rejection_receipt::Rejection;
use crate::audit::json::parse_value;
use crate::domain::record::{Record, Started};
use crate::domain::signed::Sealed;
use crate::fair::canonical;
use crate::fair::hash::Hash;
use crate::fair::receipt::Receipt;
use crate::fair::signing::PublicKey;

pub(super) enum Claim {
    BetReceipt { bet_id: u64, entry: String },
    Rejection(Rejection),
    Started(Started),
    Record { hash: Hash, previous_hash: Hash },
}

/// A signed statement about one Crash round.
pub struct RoundStatement {
    pub(super) round: u64,
    /// `None` if the signature is invalid.
    pub(super) signer: Option<PublicKey>,
    pub(super) claim: Claim,
    /// Received by `--follow` and not supplied by the user, so it may remain unchecked.
    pub(super) is_observed: bool,
}

pub enum Evidence {
    Round(RoundStatement),
    Dice(DiceReceipt),
}

impl Evidence {
    /// `None` if `message` has no signed statement.
    pub fn from_message(message: &Value) -> Result<Option<Self>, String> {
        let nested = match message["type"] == "delayed" {
            true => message.get("started"),
            false => ["receipt", "record"].into_iter().find_map(|name| message.get(name)),
        };
        let value = nested.unwrap_or(message);
        if value.get("entry").is_some() || value["type"] == "receipt" {
            return Self::from_receipt(parse_value(value)?).map(Some);
        }
        let (round, signer, claim) = if value["type"] == "started" {
            let started = parse_sealed::<Started>(value)?;
            (started.round, get_valid_signer(&started), Claim::Started(Started::clone(&started)))
        } else if value.get("gameHash").is_some() {
            let record = parse_sealed::<Record>(value)?;
            let (hash, previous_hash) = (canonical::compute_hash(value), record.previous_hash);
            (record.round, get_valid_signer(&record), Claim::Record { hash, previous_hash })
        } else {
            return Ok(None);
        };
        Ok(Some(Self::Round(RoundStatement { round, signer, claim, is_observed: false })))
    }

    fn from_receipt(receipt: Receipt) -> Result<Self, String> {
        let signer = receipt.is_signed().then_some(receipt.seal.signer);
        let entry = receipt.entry.as_str();
        let evidence = DiceReceipt::parse(entry, signer).map(Self::Dice).or_else(|| {
            let (round, claim) = parse_round_entry(entry)?;
            Some(Self::Round(RoundStatement { round, signer, claim, is_observed: false }))
        });
        evidence.ok_or_else(|| {
            let prefix: String = entry.chars().take(200).collect();
            format!("entry {prefix:?} is not that of a Crash bet, a refusal or a Dice bet")
        })
    }
}

fn parse_round_entry(entry: &str) -> Option<(u64, Claim)> {
    let mut parts = entry.splitn(3, ' ');
    let mut read_number = |prefix| parts.next()?.strip_prefix(prefix)?.parse().ok();
    let (round, bet_id) = (read_number("round=")?, read_number("bet=")?);
    let claim = match parts.next()? {
        fields if fields.starts_with("currency=") => {
            Claim::BetReceipt { bet_id, entry: entry.into() }
        }
        fields => Claim::Rejection(Rejection::parse(bet_id, fields)?),
    };
    Some((round, claim))
}

fn get_valid_signer<T: Serialize>(statement: &Sealed<T>) -> Option<PublicKey> {
    statement.is_signed().then_some(statement.seal.signer)
}

/// On failure, parses the body alone, because only that error names the invalid member.
fn parse_sealed<T: DeserializeOwned>(value: &Value) -> Result<Sealed<T>, String> {
    parse_value(value).map_err(|cause| parse_value::<T>(value).err().unwrap_or(cause))
}

impl RoundStatement {
    /// The `previousHash` of the round, which identifies its link. Receipts have none.
    pub(super) fn get_previous_hash(&self) -> Option<Hash> {
        match self.claim {
            Claim::BetReceipt { .. } | Claim::Rejection(_) => None,
            Claim::Started(Started { previous_hash, .. }) | Claim::Record { previous_hash, .. } => {
                Some(previous_hash)
            }
        }
    }

    pub(super) fn format_description(&self) -> String {
        match &self.claim {
            Claim::BetReceipt { bet_id, .. } => format!("the receipt for bet {bet_id}"),
            Claim::Rejection(rejection) => {
                format!("the refusal receipt for bet {}", rejection.bet_id)
            }
            Claim::Started(_) => "the `started` message".into(),
            Claim::Record { .. } => "the saved record".into(),
        }
    }
}
