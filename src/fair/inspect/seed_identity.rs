//! Checks that a record, its entry, its list and the list's other bets name one seed pair.

use super::fields::Fields;
use super::finding::Finding;
use super::report::Report;
use crate::fair::check::CheckName;
use crate::fair::json::Json;

/// The fields that identify a seed pair, with the check that a conflict in each fails.
pub const IDENTITY_FIELDS: [(&str, CheckName); 4] = [
    ("serverSeed", CheckName::Commitment),
    ("commitment", CheckName::Commitment),
    ("serverSeedHash", CheckName::Commitment),
    ("clientSeed", CheckName::ClientSeed),
];

/// The values of [`IDENTITY_FIELDS`].
#[derive(Default)]
pub struct SeedIdentity([Option<String>; 4]);

impl SeedIdentity {
    pub fn from_fields(record: Fields) -> Self {
        Self(IDENTITY_FIELDS.map(|(name, _)| Some(normalize_value(name, record.get(name)?))))
    }

    /// Adds the fields that only `other` has, and returns those in which the two conflict.
    pub fn merge_identity(&mut self, other: Self) -> Vec<(&'static str, CheckName)> {
        let pairs = IDENTITY_FIELDS.into_iter().zip(self.0.iter_mut().zip(other.0));
        let conflicts = pairs.filter_map(|(field, (known, value))| {
            let value = value?;
            (*known.get_or_insert_with(|| value.clone()) != value).then_some(field)
        });
        conflicts.collect()
    }
}

/// Adds a mismatch for each field that has two values among the record, its entry and its list.
pub fn check_layers(record: Fields, report: &mut Report) {
    if *record.entry == Json::Null && *record.list == Json::Null {
        return;
    }
    for (name, check) in IDENTITY_FIELDS {
        let layers = [("record", record.own), ("entry", record.entry), ("list", record.list)];
        let mut values = layers
            .into_iter()
            .filter_map(|(layer, json)| Some((layer, normalize_value(name, json.get(name)?))));
        if let Some((first_layer, first)) = values.next()
            && let Some((layer, value)) = values.find(|(_, value)| *value != first)
        {
            let detail =
                format!("{name}: the {first_layer} has {first:?}, but the {layer} has {value:?}.");
            report.add_check(check, Finding::mismatch(detail));
        }
    }
}

/// Seeds are compared exactly, and commitments in any case.
fn normalize_value(name: &str, value: &Json) -> String {
    match value.as_str() {
        Some(text) if name.ends_with("Seed") => text.into(),
        Some(text) => text.to_ascii_lowercase(),
        None => value.to_string(),
    }
}
