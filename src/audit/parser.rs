//! Parses JSON text into the items of a history: records, pages of bets, chains and notices.

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::bet_list::BetList;
use super::json::{describe_error, describe_member_error, parse_value};
use super::round::{BareRecord, ChainParameterCache, Round};
use super::signed_record::SignedRecord;
use crate::fair::canonical;
use crate::fair::json::Json;
use crate::protocol::record::{BetsPage, RoundsPage};

/// The members that only a sealed record has.
const SEALED_MEMBERS: [&str; 11] = [
    "seal",
    "openedAt",
    "startedAt",
    "closedAt",
    "flightMs",
    "rulesHash",
    "previousRecord",
    "nextChain",
    "betCount",
    "acceptedRoot",
    "betsRoot",
];

pub enum Item {
    Round(Round),
    /// Has members of a sealed record, but cannot be parsed as one.
    InvalidRecord {
        round: Option<u64>,
        reason: String,
    },
    Bets(BetList),
    Chain(Value),
    Notice(Value),
}

#[derive(Default)]
pub struct ItemParser {
    parameter_cache: ChainParameterCache,
    items: Vec<Item>,
}

impl ItemParser {
    /// Parses one item, or the items of an array or of a saved page of rounds.
    pub fn parse_items(&mut self, text: &str) -> Result<(), String> {
        let Err(error) = self.parse_item(text) else { return Ok(()) };
        let parse_page =
            || serde_json::from_str(text).map(|page: RoundsPage<&RawValue>| page.rounds);
        let elements = serde_json::from_str(text).or_else(|_| parse_page()).map_err(|_| error)?;
        elements.iter().try_for_each(|element| self.parse_item(element.get()))
    }

    pub fn parse_item(&mut self, text: &str) -> Result<(), String> {
        // The prefix only selects which fast path to try.
        let item = if text.starts_with(r#"{"acceptedRoot""#)
            && let Some(signed) = SignedRecord::from_canonical(text)
        {
            Item::Round(Round::from_signed(signed, &mut self.parameter_cache))
        } else if !text.starts_with('{') {
            return Err(
                "expected a JSON object. An audit reads JSON Lines, as `export` writes".into()
            );
        } else if let Ok(bare) = serde_json::from_str(text) {
            Item::Round(Round::from_bare(&bare, &mut self.parameter_cache)?)
        } else if let Ok(page) = serde_json::from_str::<BetsPage>(text) {
            Item::Bets(page.into())
        } else {
            self.parse_generic(text)?
        };
        self.items.push(item);
        Ok(())
    }

    /// Returns the items, with an error added to each record whose signature is invalid.
    ///
    /// A signed record covers its predecessor by hash. So unless `verify_all` is set, only the last
    /// record of each hash-linked sequence is verified. A changed record ends a sequence, and is
    /// therefore still verified and reported.
    pub fn verify_signatures(mut self, verify_all: bool) -> Vec<Item> {
        let mut covered = None;
        for item in self.items.iter_mut().rev() {
            let Item::Round(round) = item else { continue };
            let Some(signed) = &mut round.signed else { continue };
            let signer = signed.seal.signer;
            if (!verify_all && covered == Some((signed.hash, signer))) || signed.verify_signature()
            {
                covered = signed.record.previous_record.map(|hash| (hash, signer));
            } else {
                covered = None;
                round.errors.push("bad seal: the signature does not cover the record".into());
            }
            signed.drop_payload();
        }
        self.items
    }

    /// The slow path, for any member order and number format.
    fn parse_generic(&mut self, text: &str) -> Result<Item, String> {
        let mut members: Map<String, Value> = serde_json::from_str(text)
            .map_err(|error| format!("not valid JSON: {}", describe_error(&error)))?;
        let round = members.get("round").and_then(|round| parse_value(round).ok());
        let is_sealed = SEALED_MEMBERS.iter().any(|name| members.contains_key(*name));
        match members.get("type").and_then(Value::as_str) {
            Some("chain") => Ok(Item::Chain(members.into())),
            Some("notice") => Ok(Item::Notice(members.into())),
            Some("bets") => {
                let round = round.ok_or("a list of bets needs its round as a number")?;
                Ok(Item::Bets(
                    match serde_json::from_str::<BetsPage>(&canonical::to_string(&members)) {
                        Ok(page) => page.into(),
                        Err(error) => BetList::from_parse_error(round, &error),
                    },
                ))
            }
            Some(kind) if !members.contains_key("gameHash") => {
                Err(format!("type {kind:?} is not part of an export"))
            }
            _ if is_sealed => {
                Ok(match reject_duplicate_members(text).and(SignedRecord::from_members(&members)) {
                    Ok(signed) => {
                        Item::Round(Round::from_signed(signed, &mut self.parameter_cache))
                    }
                    Err(cause) => Item::InvalidRecord {
                        round,
                        reason: format!("not a valid sealed record: {cause}"),
                    },
                })
            }
            _ => {
                reject_duplicate_members(text)?;
                members.retain(|name, _| BareRecord::MEMBERS.contains(&name.as_str()));
                let text = canonical::to_string(&members);
                let bare = serde_json::from_str(&text).map_err(|error| {
                    format!("not a round record: {}", describe_member_error(&text, &error))
                })?;
                Round::from_bare(&bare, &mut self.parameter_cache).map(Item::Round)
            }
        }
    }
}

/// JSON parsers disagree on which of two members of one name applies, so a record must have none.
fn reject_duplicate_members(text: &str) -> Result<(), String> {
    Json::parse(text).map(drop).map_err(|error| error.to_string())
}
