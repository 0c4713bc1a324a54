//! The user's choice of columns, and the report of which were read.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use super::error::Error;
use crate::fair::field_names::normalize_name;

/// The value of `--columns`: `game=3,result=Bust,hash=none`.
#[derive(Debug, Clone, Default)]
pub struct ColumnMap(Vec<(String, String)>);

impl FromStr for ColumnMap {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut pairs: Vec<(String, String)> = Vec::new();
        for pair in text.split(',') {
            let parts = pair.split_once('=').map(|(field, column)| (field.trim(), column.trim()));
            let Some((field, column)) = parts.filter(|(_, column)| !column.is_empty()) else {
                return Err(format!("expected FIELD=COLUMN, such as game=3, got {pair:?}"));
            };
            if pairs.iter().any(|(other, _)| other == field) {
                return Err(format!("{field} is given twice"));
            }
            pairs.push((field.into(), column.into()));
        }
        Ok(Self(pairs))
    }
}

impl ColumnMap {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `headers` has a column that this map refers to by name.
    pub(super) fn is_named_in(&self, headers: &[String]) -> bool {
        let mut names = self.0.iter().filter(|(_, column)| column.parse::<usize>().is_err());
        names.any(|(_, column)| find_header(headers, column).is_some())
    }

    /// Each field with its column's index, or `None` for `none`.
    pub(super) fn resolve(&self, headers: &[String]) -> Result<Vec<(&str, Option<usize>)>, Error> {
        let mut resolved: Vec<(&str, Option<usize>)> = Vec::new();
        for (field, column) in &self.0 {
            let index = match column.parse::<usize>() {
                _ if column == "none" => None,
                Ok(number) if (1..=headers.len()).contains(&number) => Some(number - 1),
                _ => Some(find_header(headers, column).ok_or_else(|| {
                    let columns = (0..headers.len()).map(|index| Column::new(headers, index));
                    Error::invalid_file(format!(
                        "--columns {field}={column}: no such column; the file has {}",
                        join(columns)
                    ))
                })?),
            };
            if index.is_some() && resolved.iter().any(|(_, other)| *other == index) {
                let message = format!("--columns {field}={column}: that column is given twice");
                return Err(Error::invalid_file(message));
            }
            resolved.push((field, index));
        }
        Ok(resolved)
    }
}

/// Prefers the exact header, then any spelling, then the last part of a JSON path.
fn find_header(headers: &[String], name: &str) -> Option<usize> {
    let normalized = normalize_name(name);
    let is_spelling = |header: &str| !normalized.is_empty() && normalize_name(header) == normalized;
    let find = |test: &dyn Fn(&str) -> bool| headers.iter().position(|header| test(header));
    find(&|header| header == name)
        .or_else(|| find(&is_spelling))
        .or_else(|| find(&|header| header.rsplit('.').next().is_some_and(is_spelling)))
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Column {
    /// From 1.
    pub number: usize,
    /// The header, or the path of a JSON member.
    pub name: Option<String>,
    /// `hashes` or `results`, for an ignored column that looks like evidence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holds: Option<&'static str>,
}

impl Column {
    pub(super) fn new(headers: &[String], index: usize) -> Self {
        let name = headers.get(index).filter(|name| !name.is_empty());
        Self {
            number: index + 1,
            name: name.map(|name| name.chars().take(80).collect()),
            holds: None,
        }
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.number)?;
        self.name.iter().try_for_each(|name| write!(f, " {name:?}"))?;
        self.holds.iter().try_for_each(|content| write!(f, " (holds {content})"))
    }
}

/// `Display` gives it as one line.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize)]
pub struct ColumnUsage {
    /// By field name.
    pub read: BTreeMap<&'static str, Column>,
    pub ignored: Vec<Column>,
}

impl fmt::Display for ColumnUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut read: Vec<_> = self.read.iter().collect();
        read.sort_by_key(|(_, column)| column.number);
        let read = read.into_iter().map(|(field, column)| format!("{column} as {field}"));
        let ignored = if self.ignored.is_empty() { "none".into() } else { join(&self.ignored) };
        write!(f, "Columns read: {}. Ignored: {ignored}.", join(read))
    }
}

fn join(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
