//! Parsing rules for other sites' records, which follow no specification.

use std::borrow::Cow;

use super::error::{Code, Error};
use super::fields::{self, Fields};
use super::finding::Finding;
use crate::fair::check::State;
use crate::fair::field_names::{find_field, is_hash_text};
use crate::fair::hash::{Hash, sha256};
use crate::fair::json::Json;

/// A list's seeds are hashed again for each bet, so their length is bounded.
const MAX_SEED_BYTES: usize = 1024;

/// Hex text of this length or more is assumed to have been published in lower case.
const MIN_HEX_SEED_LENGTH: usize = 32;

const COMMITMENT_FIELDS: [&str; 2] = ["commitment", "serverSeedHash"];

/// The record with alternative member names replaced, or `None` if nothing is to be replaced.
///
/// A record that claims a specification or is signed is never changed.
pub fn rename_members<'a>(record: &Json<'a>) -> Result<Option<Json<'a>>, Error> {
    let has = |name: &&str| record.get(name).is_some();
    let is_complete_crash_record = ["gameHash", "salt", "result"].iter().all(has);
    if is_complete_crash_record || ["spec", "seal", "signature"].iter().any(has) {
        return Ok(None);
    }
    let is_unchanged = |(key, value): &(Cow<str>, Json)| {
        value.members().is_empty() && find_field(key).is_none_or(|field| field == key)
    };
    if record.members().iter().all(is_unchanged) {
        return Ok(None);
    }
    let mut members = record.members().to_vec();
    let mut is_changed = false;
    for (key, value) in record.members() {
        let nested = value.members().iter().map(|(name, value)| (format!("{key}.{name}"), value));
        for (path, value) in nested.chain([(key.to_string(), value)]) {
            let Some(field) = find_field(&path).filter(|field| *field != path) else { continue };
            // In `{"serverSeed": {"seed": "..."}}`, the nested member replaces its parent.
            let is_parent = |name: &str| name == key && path != *key;
            let existing = members.iter().position(|(name, _)| name == field);
            match existing {
                Some(index) if is_parent(field) || members[index].1 == Json::Null => {
                    members[index].1 = value.clone();
                }
                Some(index) if is_conflict(&members[index].1, value) => {
                    let message = format!(
                        "{field} is given twice with different values, once as {path:?}; remove one"
                    );
                    return Err(Error::new(Code::InvalidField, message));
                }
                Some(_) => continue,
                None => members.push((field.into(), value.clone())),
            }
            members.retain(|(name, _)| *name != path);
            is_changed = true;
        }
    }
    Ok(is_changed.then_some(Json::Object(members)))
}

/// Values of different kinds, such as the result `"win"` beside a crash point, are no conflict.
fn is_conflict(first: &Json, second: &Json) -> bool {
    match (first, second) {
        (Json::Number(first), Json::Number(second)) => first != second,
        (Json::Text(first), Json::Text(second)) => {
            is_hash_text(first)
                && is_hash_text(second)
                && !first.trim().eq_ignore_ascii_case(second.trim())
        }
        _ => false,
    }
}

/// A note that names the members which hold a hash and were not read.
pub fn describe_unread_hashes(record: Fields) -> Option<String> {
    let is_read = |name: &str| {
        COMMITMENT_FIELDS.contains(&name) || ["serverSeed", "clientSeed", "signer"].contains(&name)
    };
    let unread = record.own.members().iter().filter(|(name, value)| {
        !is_read(name)
            && !name.starts_with("playerSeed")
            && value.as_str().is_some_and(is_hash_text)
    });
    let names: Vec<_> = unread.map(|(name, _)| format!("{name:?}")).collect();
    (!names.is_empty()).then(|| format!("Hashes that were not read: {}.", names.join(", ")))
}

/// A note on the first hashed text that an editor may have changed invisibly, by padding it, by
/// normalizing its Unicode or by replacing a space.
pub fn describe_fragile_text(record: Fields) -> Option<String> {
    let player_seeds = match record.get("playerSeeds") {
        Some(Json::List(items)) => items.as_slice(),
        _ => &[],
    };
    let player_seeds =
        player_seeds.iter().map(|item| ("playerSeeds", item.get("seed").or(Some(item))));
    let names = ["serverSeed", "clientSeed", "salt", "playerSeed1", "playerSeed2", "playerSeed3"];
    let mut values = names.into_iter().map(|name| (name, record.get(name))).chain(player_seeds);
    values.find_map(|(name, value)| {
        let text = value?.as_str()?;
        let is_plain =
            text.trim() == text && text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        (!is_plain).then(|| {
            format!(
                "{name} is \"{}\". It is hashed exactly, so check that its white space and \
                 non-ASCII characters are as they were published.",
                text.escape_default()
            )
        })
    })
}

pub fn parse_seed<'a>(value: &'a Json<'a>) -> Result<&'a str, String> {
    let text = fields::parse_text(value)?;
    if !(1..=MAX_SEED_BYTES).contains(&text.len()) {
        return Err(format!("must be 1 to {MAX_SEED_BYTES} bytes long, got {}", text.len()));
    }
    Ok(text)
}

/// Rejects a seed that looks altered by an editor, unless a commitment proves that it is not.
pub fn get_server_seed(record: Fields<'_>) -> Result<Option<&str>, Error> {
    let Some(seed) = record.get_optional("serverSeed", parse_seed)? else { return Ok(None) };
    let is_hex = seed.len() >= MIN_HEX_SEED_LENGTH && seed.bytes().all(|b| b.is_ascii_hexdigit());
    let problem = if seed.trim() != seed {
        "has white space around it"
    } else if is_hex && seed.bytes().any(|byte| byte.is_ascii_uppercase()) {
        "has upper-case letters"
    } else {
        return Ok(Some(seed));
    };
    if get_commitments(record)?.any(|(_, hash)| hash == sha256(seed.as_bytes())) {
        return Ok(Some(seed));
    }
    let reason = format!("{problem}; the exact text is hashed, so use it as it was published");
    Err(Error::invalid_field("serverSeed", reason))
}

/// Each commitment that is stated, with its field name.
pub fn get_commitments(
    record: Fields,
) -> Result<impl Iterator<Item = (&'static str, Hash)> + use<>, Error> {
    let [first, second] =
        COMMITMENT_FIELDS.map(|name| record.get_optional(name, fields::parse_hash));
    let hashes = COMMITMENT_FIELDS.into_iter().zip([first?, second?]);
    Ok(hashes.filter_map(|(name, hash)| Some((name, hash?))))
}

/// Compares each stated commitment with the SHA-256 of the seed's text.
pub fn check_commitments(record: Fields, server_seed: &str) -> Result<Finding, Error> {
    let calculated = sha256(server_seed.as_bytes());
    let worst = get_commitments(record)?.min_by_key(|(_, hash)| *hash == calculated);
    let (name, recorded) = worst.unzip();
    Ok(Finding::compare_hash(name.unwrap_or_default(), recorded, calculated))
}

/// A number, or a number as a string.
pub fn parse_number(value: &Json) -> Result<f64, String> {
    value.as_str().and_then(parse_decimal).map_or_else(|| fields::parse_number(value), Ok)
}

/// An integer, or an integer as a string.
pub fn parse_integer(value: &Json) -> Result<u64, String> {
    fields::parse_integer(&parse_number(value).map_or(Json::Null, Json::Number))
}

/// `25.07` or `1.83x`.
fn parse_decimal(text: &str) -> Option<f64> {
    let text = text.trim();
    let digits = text.strip_suffix(['x', 'X', '×']).unwrap_or(text).trim_end();
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let number = digits.splitn(2, '.').all(is_digits).then(|| digits.parse().ok())?;
    number.filter(|number: &f64| number.is_finite())
}

/// A recorded result with each number that is written as a string converted to a number. A string
/// that holds a JSON array or object is converted too.
pub fn convert_result<'a>(recorded: &'a Json<'a>) -> Cow<'a, Json<'a>> {
    Cow::Owned(match recorded {
        Json::Text(text) => match (parse_decimal(text), Json::parse(text)) {
            (Some(number), _) => Json::Number(number),
            (None, Ok(parsed @ (Json::List(_) | Json::Object(_)))) => convert_numbers(parsed),
            _ => return Cow::Borrowed(recorded),
        },
        Json::List(_) | Json::Object(_) => convert_numbers(recorded.clone()),
        _ => return Cow::Borrowed(recorded),
    })
}

fn convert_numbers(value: Json<'_>) -> Json<'_> {
    match value {
        Json::Text(text) => parse_decimal(&text).map_or(Json::Text(text), Json::Number),
        Json::List(items) => Json::List(items.into_iter().map(convert_numbers).collect()),
        Json::Object(members) => Json::Object(
            members.into_iter().map(|(key, value)| (key, convert_numbers(value))).collect(),
        ),
        other => other,
    }
}

/// Compares a result without regard to the order of positions or to floating-point noise.
pub fn compare_result(recorded: Option<&Json>, calculated: &Json) -> Finding {
    let sort_numbers = |items: &[Json]| {
        let mut numbers = items.iter().map(Json::as_f64).collect::<Option<Vec<_>>>()?;
        numbers.sort_by(f64::total_cmp);
        Some(Json::List(numbers.into_iter().map(Json::Number).collect()))
    };
    match (recorded, calculated) {
        (Some(Json::Number(actual)), Json::Number(expected))
            if (actual - expected).abs() < expected * 1e-9 =>
        {
            Finding::new(State::Matches, "As calculated.")
        }
        (Some(Json::List(actual)), Json::List(expected))
            if let (Some(actual), Some(expected)) =
                (sort_numbers(actual), sort_numbers(expected)) =>
        {
            Finding::compare_result(Some(&actual), &expected)
        }
        (Some(actual), _)
            if std::mem::discriminant(actual) != std::mem::discriminant(calculated) =>
        {
            Finding::incomparable(actual, calculated)
        }
        _ => Finding::compare_result(recorded, calculated),
    }
}
