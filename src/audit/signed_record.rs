//! A record with its seal. The signature is verified over the members as supplied, including
//! those that [`Record`] does not have.

use serde_json::{Map, Value};

use super::json::{describe_member_error, split_seal};
use crate::domain::record::{Record, RoundStatus};
use crate::fair::canonical;
use crate::fair::hash::{Hash, sha256};
use crate::fair::signing::KeyedSignature;

const SEAL_MEMBER: &str = r#","seal":"#;
/// `{"signature":"...","signer":"..."}`
const SEAL_BYTES: usize = 220;

#[derive(Clone)]
pub struct SignedRecord {
    pub record: Record,
    pub seal: KeyedSignature,
    /// What the next record must name as `previousRecord`.
    pub hash: Hash,
    /// Whether its own signature was verified, as opposed to a later one that covers it by hash.
    pub is_verified: bool,
    /// The text that the signature must cover.
    payload: String,
}

impl SignedRecord {
    /// The fast path: `None` unless `line` is exactly a record's canonical JSON.
    pub fn from_canonical(line: &str) -> Option<Self> {
        let (prefix, rest) =
            line.split_at(memchr::memmem::rfind(line.as_bytes(), SEAL_MEMBER.as_bytes())?);
        let (seal_text, suffix) = rest[SEAL_MEMBER.len()..].split_at_checked(SEAL_BYTES)?;
        let seal = serde_json::from_str(seal_text).ok()?;
        let payload = [prefix, suffix].concat();
        let record = serde_json::from_str(&payload).ok()?;
        let is_sorted =
            seal_text.starts_with(r#"{"signature""#) && suffix.starts_with(r#","startedAt""#);
        (is_sorted && format_canonical(&record)? == payload).then(|| Self {
            record,
            seal,
            hash: sha256(line.as_bytes()),
            is_verified: false,
            payload,
        })
    }

    pub fn from_members(members: &Map<String, Value>) -> Result<Self, String> {
        let (seal, payload) = split_seal(members)?;
        // Canonical text also turns a number that was saved as 5.0 back into 5.
        let record = serde_json::from_str(&payload)
            .map_err(|error| describe_member_error(&payload, &error))?;
        Ok(Self {
            record,
            seal,
            hash: canonical::compute_hash(members),
            is_verified: false,
            payload,
        })
    }

    pub fn verify_signature(&mut self) -> bool {
        self.is_verified = self.seal.verify(self.payload.as_bytes());
        self.is_verified
    }

    /// Frees the signed text, which only [`Self::verify_signature`] needs.
    pub fn drop_payload(&mut self) {
        self.payload = String::new();
    }
}

/// Equals [`canonical::to_string`] at a tenth of the cost. `None` if Rust and JavaScript would format
/// one of its numbers differently.
fn format_canonical(record: &Record) -> Option<String> {
    let Record { round, chain_id, index, game_hash, previous_hash, result, .. } = record;
    let Record { opened_at, started_at, closed_at, flight_ms, rules_hash, .. } = record;
    let Record { bet_count, accepted_root, bets_root, .. } = record;
    let house_edge = record.house_edge.get();
    if (house_edge != 0.0 && house_edge < 1e-6) || !(1.0..1e15).contains(result) {
        return None;
    }
    let salt = serde_json::to_string(&record.salt).ok()?;
    let next_chain = serde_json::to_string(&record.next_chain).ok()?;
    let previous_record = serde_json::to_string(&record.previous_record).ok()?;
    let cosignature =
        record.cosignature.map(|signature| format!("\"cosignature\":\"{signature}\","));
    let cosignature = cosignature.unwrap_or_default();
    let status = match record.status {
        RoundStatus::Crashed => "crashed",
        RoundStatus::Interrupted => "interrupted",
    };
    Some(format!(
        "{{\"acceptedRoot\":\"{accepted_root}\",\"betCount\":{bet_count},\
         \"betsRoot\":\"{bets_root}\",\"chainId\":\"{chain_id}\",\"closedAt\":{closed_at},\
         {cosignature}\"flightMs\":{flight_ms},\"gameHash\":\"{game_hash}\",\"houseEdge\":{house_edge},\
         \"index\":{index},\"nextChain\":{next_chain},\"openedAt\":{opened_at},\
         \"previousHash\":\"{previous_hash}\",\"previousRecord\":{previous_record},\
         \"result\":{result},\"round\":{round},\"rulesHash\":\"{rules_hash}\",\"salt\":{salt},\
         \"startedAt\":{started_at},\"status\":\"{status}\"}}"
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn load_record() -> Value {
        let file: Value = serde_json::from_str(include_str!("../../vectors/proofs.json")).unwrap();
        let mut lines = file["history"].as_array().unwrap().iter();
        lines.rfind(|line| line["type"].is_null()).unwrap().clone()
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn fast_path_accepts_any_record_and_equals_slow_path(
            salt: String,
            is_cosigned: bool,
            house_edge in prop_oneof![Just(0.0), 1e-6..0.9],
            hundredths in 100..1u64 << 50,
        ) {
            let mut record = load_record();
            record["salt"] = salt.into();
            if is_cosigned {
                record["cosignature"] = "ab".repeat(48).into();
            }
            record["houseEdge"] = house_edge.into();
            record["result"] = (hundredths as f64 / 100.0).into();
            let fast = SignedRecord::from_canonical(&canonical::to_string(&record)).unwrap();
            let slow = SignedRecord::from_members(record.as_object().unwrap()).unwrap();
            prop_assert_eq!((fast.hash, fast.payload), (slow.hash, slow.payload));
        }

        #[test]
        fn fast_path_accepts_only_canonical_text(offset: usize, removed_length in 0usize..3, text in r#"[ 0-9e.",:é]{0,2}"#) {
            let mut line = canonical::to_string(&load_record());
            let offset = offset % line.len();
            line.replace_range(offset..line.len().min(offset + removed_length), &text);
            if SignedRecord::from_canonical(&line).is_some() {
                prop_assert_eq!(canonical::to_string(&serde_json::from_str::<Value>(&line).unwrap()), line);
            }
        }
    }
}
