//! Parses one record and selects the inspection for its kind and scheme.

use super::error::{Code, Error};
use super::fields::{self, Fields};
use super::finding::Finding;
use super::options::{Defaults, Options};
use super::report::{Kind, Report};
use super::seed_identity::{self, SeedIdentity};
use super::seed_pair_bet::Formula;
use super::{aviator, crash, kocase, lenient, operator_crash, payout, receipt, single_player};
use crate::fair::check::{CheckName, State};
use crate::fair::json::{self, Json};
use crate::fair::operators::{SCHEMES, Scheme};
use crate::fair::{self, stake};

/// The size limit of one record.
pub const MAX_RECORD_BYTES: usize = 65_536;

/// The members that can hold the bets of a seed's list.
pub const LIST_MEMBERS: [&str; 2] = ["bets", "records"];

/// The values that a record's `scheme` can have.
pub fn list_scheme_names() -> impl Iterator<Item = &'static str> {
    let others = [Scheme::GFS, fair::aviator::SCHEME, fair::kocase::SCHEME];
    others.into_iter().chain(SCHEMES.iter().map(|scheme| scheme.name))
}

pub fn inspect_record(text: &str, options: Options, defaults: Defaults) -> Result<Report, Error> {
    with_fields(text, &Json::Null, |record| inspect_fields(record, options, defaults))
}

/// `list` holds the members that a seed's list states once for all its bets.
pub fn inspect_list_entry(
    text: &str,
    list: &Json,
    options: Options,
    defaults: Defaults,
) -> Result<(Report, SeedIdentity), Error> {
    with_fields(text, list, |record| {
        Ok((inspect_fields(record, options, defaults)?, SeedIdentity::from_fields(record)))
    })
}

pub fn check_size(text: &str) -> Result<(), Error> {
    if text.len() > MAX_RECORD_BYTES {
        let message = format!("the record is over the limit of {MAX_RECORD_BYTES} bytes");
        return Err(Error::new(Code::TooLarge, message));
    }
    Ok(())
}

fn with_fields<T>(
    text: &str,
    list: &Json,
    inspect: impl FnOnce(Fields) -> Result<T, Error>,
) -> Result<T, Error> {
    check_size(text)?;
    let replaced;
    let (json, has_replaced_surrogates) = match Json::parse(text) {
        Ok(json) => (json, false),
        Err(error) => {
            replaced = json::replace_lone_surrogates(text).ok_or(error)?;
            (Json::parse(&replaced)?, true)
        }
    };
    let is_record = ["gameHash", "spec", "scheme"].iter().any(|name| json.get(name).is_some());
    // `scheme` may also stand beside a `record`.
    let has_entry_scheme = || json.get("gameHash").is_none() && json.get("spec").is_none();
    let inner = match json.get("record") {
        Some(record @ Json::Object(_)) if has_entry_scheme() => Some(record),
        record => record.or_else(|| json.get("receipt")).filter(|_| !is_record),
    };
    let (own, entry) = inner.map_or((&json, &Json::Null), |inner| (inner, &json));
    let renamed = lenient::rename_members(own)?;
    inspect(Fields { own: renamed.as_ref().unwrap_or(own), entry, list, has_replaced_surrogates })
}

fn inspect_fields(record: Fields, options: Options, defaults: Defaults) -> Result<Report, Error> {
    let mut report = inspect_by_kind(record, options, defaults)?;
    if report.nonce.is_some() || report.kind == Kind::Aviator {
        seed_identity::check_layers(record, &mut report);
    }
    if report.kind == Kind::SinglePlayer {
        let dice_receipt = receipt::check_dice_receipt(record)?;
        let signed_entry = dice_receipt.as_ref().and_then(|(_, entry)| entry.as_ref());
        if let Some(finding) = payout::check_payout(record, signed_entry) {
            report.add_check(CheckName::Payout, finding);
        }
        if let Some((finding, _)) = dice_receipt {
            report.add_check(CheckName::Receipt, finding);
        }
    }
    if report.get_state(CheckName::Outcome) == Some(State::Mismatch) {
        report.notes.extend(lenient::describe_fragile_text(record).map(Into::into));
    }
    if record.has_member("beacon") {
        let finding = Finding::unsupported("GFS/1.0 defines no beacon check.");
        report.add_check(CheckName::Beacon, finding);
    }
    Ok(report)
}

fn inspect_by_kind(record: Fields, options: Options, defaults: Defaults) -> Result<Report, Error> {
    if record.has_member("gameHash") {
        return match get_scheme(record, defaults)? {
            Some(Scheme::GFS) => crash::inspect_record(record, options),
            Some(name) => match Scheme::from_name(name) {
                Some(scheme) => operator_crash::inspect_record(record, scheme, options),
                None => Err(reject_scheme(name, "a record with `gameHash`")),
            },
            None => operator_crash::suggest_scheme(
                record,
                crash::inspect_record(record, options),
                options,
            ),
        };
    }
    if record.get("type").and_then(Json::as_str) == Some("receipt") {
        return receipt::inspect_receipt(record, options);
    }
    if LIST_MEMBERS.iter().any(|name| record.has_member(name)) && !record.has_member("result") {
        let message = "a seed's list has one array, named `bets` or `records`";
        return Err(Error::new(Code::UnknownRecord, message));
    }
    let is_seed_pair =
        ["spec", "profile", "game", "clientSeed"].iter().any(|name| record.has_member(name));
    match get_scheme(record, defaults)? {
        Some(fair::kocase::SCHEME) => kocase::inspect_record(record, options),
        Some(fair::aviator::SCHEME) => aviator::inspect_record(record, options),
        None if aviator::has_player_seeds(record) => aviator::suggest_scheme(record, options),
        _ if !is_seed_pair => {
            let message =
                "not a record: expected an object with `gameHash`, `game`, `scheme` or `bets`";
            Err(Error::new(Code::UnknownRecord, message))
        }
        Some(Scheme::GFS) => single_player::inspect_record(record, Formula::Gfs, options, defaults),
        Some(stake::SCHEME) => {
            single_player::inspect_record(record, Formula::Stake, options, defaults)
        }
        Some(name) => Err(reject_scheme(name, "a record without `gameHash`")),
        None => single_player::inspect_assuming_gfs(record, options, defaults),
    }
}

/// The scheme that the record or the caller names. A `spec` names `gfs`.
fn get_scheme<'a>(record: Fields<'a>, defaults: Defaults<'a>) -> Result<Option<&'a str>, Error> {
    if record.has_member("spec") && record.own.get("scheme").is_none() {
        return Ok(Some(Scheme::GFS));
    }
    let Some(stated) = record.get("scheme") else { return Ok(defaults.scheme) };
    match fields::parse_text(stated) {
        Ok(name) if list_scheme_names().any(|known| known == name) => Ok(Some(name)),
        _ => {
            let names = list_scheme_names().collect::<Vec<_>>().join(", ");
            let reason = format!("is {stated}, expected one of {names}");
            Err(Error::for_field(Code::UnsupportedSpec, "scheme", reason))
        }
    }
}

fn reject_scheme(name: &str, subject: &str) -> Error {
    Error::for_field(Code::UnsupportedSpec, "scheme", format!("{name} does not apply to {subject}"))
}
