//! Receipts: whether the seal signs the entry, and whether the entry agrees with the data beside it.

use serde_json::json;

use super::error::Error;
use super::fields::{self, Fields};
use super::finding::Finding;
use super::lenient;
use super::options::Options;
use super::receipt_entry::{self, DiceEntry};
use super::report::{Kind, Report};
use crate::fair::check::{CheckName, State};
use crate::fair::json::Json;
use crate::fair::receipt::{Receipt, format_signed_root};
use crate::fair::{canonical, json_errors, merkle};

/// Inspects a receipt that comes without a record.
pub fn inspect_receipt(record: Fields, options: Options) -> Result<Report, Error> {
    let receipt = parse_receipt(record.own)?;
    let root = receipt.compute_root();
    let mut report = Report::new(Kind::Receipt, None);
    report.computed = Json::from_serializable(&json!({ "entry": receipt.entry, "root": root }));
    report.add_check(CheckName::Signature, check_signature(&receipt));
    if let Some((name, finding)) = check_entry(&receipt.entry, record.entry) {
        report.add_check(name, finding);
    }
    if let Some(root) = root.filter(|_| options.explain) {
        let leaf = merkle::hash_leaf(receipt.entry.as_bytes());
        report.add_step("SHA-256 of the byte 0 and the entry", leaf);
        report.add_step("The root that the path leads to", root);
        report.add_step("The signed text", format_signed_root(&root));
    }
    Ok(report)
}

/// Checks the `receipt` beside a single-player record, if there is one. Also returns its entry.
pub fn check_dice_receipt(record: Fields) -> Result<Option<(Finding, Option<DiceEntry>)>, Error> {
    let Some(receipt) = record.entry.get("receipt") else { return Ok(None) };
    let receipt = parse_receipt(receipt)?;
    let entry = DiceEntry::parse(&receipt.entry);
    let (signature, signer) = (check_signature(&receipt), receipt.seal.signer);
    let finding = match (&entry, record.get_optional("signer", fields::parse_hex)?) {
        _ if signature.state == State::Mismatch => {
            Finding::mismatch(format!("receipt.{}", signature.detail))
        }
        (_, None) => {
            Finding::mismatch(format!("receipt: signed by {signer}, but the record has no signer."))
        }
        (_, Some(expected)) if expected != signer => {
            Finding::mismatch(format!("receipt: signed by {signer}, but the record by {expected}."))
        }
        (None, _) if is_entry_of_other_game(&receipt.entry, record) => Finding::unsupported(
            "The receipt is signed, but only the entry of a Dice bet can be compared.",
        ),
        (None, _) => {
            Finding::mismatch(format!("receipt.entry: {:?} is not a Dice bet.", receipt.entry))
        }
        (Some(entry), _) => compare_dice_entry(entry, record),
    };
    Ok(Some((finding, entry)))
}

/// Whether `entry` names the record's game, and that is not Dice.
fn is_entry_of_other_game(entry: &str, record: Fields) -> bool {
    let game = record.get("game").and_then(Json::as_str).filter(|&game| game != "dice");
    game.is_some_and(|game| entry.starts_with(&format!("game={game} ")))
}

fn parse_receipt(json: &Json) -> Result<Receipt, Error> {
    for name in ["entry", "index", "count", "path", "seal"] {
        Fields::new(json).get_required(name, Ok)?;
    }
    json_errors::from_slice(canonical::to_string(json).as_bytes())
        .map_err(|cause| Error::invalid_field("receipt", cause))
}

fn check_signature(receipt: &Receipt) -> Finding {
    let signer = receipt.seal.signer;
    if receipt.is_signed() {
        Finding::new(State::Matches, format!("Signed by {signer}."))
    } else if receipt.compute_root().is_none() {
        Finding::mismatch("path: it does not fit `index` and `count`.")
    } else {
        Finding::mismatch(format!("signature: {signer} did not sign this entry."))
    }
}

/// `message` is the object around the receipt, or `Null`.
fn check_entry(entry: &str, message: &Json) -> Option<(CheckName, Finding)> {
    let is_in_message = *message != Json::Null;
    if let Some(dice) = DiceEntry::parse(entry) {
        let (payout, win) = (dice.payout, dice.prediction.compute_win(dice.stake));
        if payout != 0 && payout != win {
            let detail = format!("payout: signed {payout}, but this wager pays 0 or {win}.");
            return Some((CheckName::Payout, Finding::mismatch(detail)));
        }
        let check = || compare_dice_entry(&dice, Fields { entry: message, ..Fields::new(message) });
        return is_in_message.then(|| (CheckName::Receipt, check()));
    }
    if let Some(members) = receipt_entry::parse_refusal(entry) {
        let pairs = members.map(|(name, signed)| (name, message.get(name).cloned(), signed));
        return is_in_message.then(|| (CheckName::Receipt, compare_members(pairs)));
    }
    let is_malformed = entry.starts_with("game=dice") || entry.contains(" refused=");
    let detail = "The entry does not have the documented format.";
    is_malformed.then(|| (CheckName::Receipt, Finding::unsupported(detail)))
}

fn compare_dice_entry(entry: &DiceEntry, record: Fields) -> Finding {
    let commitment = record.get("commitment").and_then(Json::as_str);
    let commitment = commitment.map(|text| Json::Text(text.to_ascii_lowercase().into()));
    let get_number = |json: Option<_>| json.map(|json| lenient::convert_result(json).into_owned());
    let stated = [
        ("commitment", commitment),
        ("nonce", get_number(record.get("nonce"))),
        ("betId", get_number(record.entry.get("betId"))),
        ("currency", record.entry.get("currency").cloned()),
        ("currency", record.list.get("currency").cloned()),
        ("stake", get_number(record.entry.get("stake"))),
        ("target", get_number(record.entry.get("target"))),
        ("over", record.entry.get("over").cloned()),
        ("payout", get_number(record.entry.get("payout"))),
    ];
    let pairs = stated.into_iter();
    compare_members(pairs.filter_map(|(name, value)| Some((name, value, entry.get_member(name)?))))
}

/// Each item is a member's name, its stated value if any, and its signed value.
fn compare_members<'a, 'b>(
    members: impl IntoIterator<Item = (&'static str, Option<Json<'a>>, Json<'b>)>,
) -> Finding {
    for (name, stated, signed) in members {
        if let Some(stated) = stated.filter(|stated| *stated != signed) {
            return Finding::mismatch(format!(
                "{name}: is {stated}, but the receipt has {signed}."
            ));
        }
    }
    Finding::new(State::Matches, "The signed entry agrees with the data beside it.")
}
