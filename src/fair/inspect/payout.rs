//! The wager beside a Dice record: `{record, stake, target, over, multiplier, payout}`.

use super::fields::Fields;
use super::finding::Finding;
use super::lenient;
use super::receipt_entry::DiceEntry;
use crate::fair::check::State;
use crate::fair::dice::{Prediction, Roll};
use crate::fair::json::Json;

const WAGER_MEMBERS: [&str; 4] = ["stake", "target", "over", "payout"];

/// Checks the payout against the recorded roll, so it needs no seed. `signed_entry` supplies the
/// members that the entry lacks. Returns `None` if no wager or payout is stated.
pub fn check_payout(record: Fields, signed_entry: Option<&DiceEntry>) -> Option<Finding> {
    let entry = record.entry;
    let has_wager = entry.get("payout").or(entry.get("target")).is_some() || signed_entry.is_some();
    let is_listed_with_payout = *record.list != Json::Null && record.has_member("payout");
    if !has_wager && !is_listed_with_payout {
        return None;
    }
    let is_gfs_dice = record.has_member("spec") && record.get("game")?.as_str() == Some("dice");
    if !has_wager || !is_gfs_dice {
        let detail = "Payout rules are known only for a wager beside a GFS/1.0 Dice record.";
        return Some(Finding::unsupported(detail));
    }
    let get_member = |name| entry.get(name).cloned().or_else(|| signed_entry?.get_member(name));
    let [Some(stake), Some(target), Some(over), Some(payout)] = WAGER_MEMBERS.map(get_member)
    else {
        let missing = WAGER_MEMBERS.into_iter().filter(|name| get_member(name).is_none());
        let missing = missing.collect::<Vec<_>>().join(", ");
        return Some(Finding::missing(format!("The payout cannot be checked without {missing}.")));
    };
    let parse_wager = || {
        let Json::Bool(over) = over else { return None };
        let prediction = Prediction { target: target.as_f64()?.try_into().ok()?, over };
        let roll = lenient::convert_result(record.get("result")?).as_f64()?;
        Some((stake.as_u64()?, prediction, Roll::try_from(roll).ok()?))
    };
    let Some((stake, prediction, roll)) = parse_wager() else {
        return Some(Finding::unsupported(
            "The wager is not valid under this server's Dice rules.",
        ));
    };
    let compare = |name, recorded: &Json, expected| {
        Finding::compare_value(
            name,
            Some(&lenient::convert_result(recorded)),
            &Json::Number(expected),
        )
    };
    let multiplier = entry.get("multiplier");
    let multiplier =
        multiplier.map(|recorded| compare("multiplier", recorded, prediction.multiplier()));
    let wrong_multiplier = multiplier.filter(|finding| finding.state == State::Mismatch);
    wrong_multiplier
        .or_else(|| Some(compare("payout", &payout, prediction.compute_payout(stake, roll) as f64)))
}
