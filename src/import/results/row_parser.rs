//! Parses rows by a selection of columns, and tracks the evidence in the other columns.

use std::collections::{BTreeMap, BTreeSet};

use super::cells::{is_absent, parse_game, parse_result};
use super::header_names::{HashRole, classify_hash, is_derived};
use super::selection::Selection;
use crate::fair::check::{Check, CheckName, State};
use crate::fair::field_names::is_hash_text;
use crate::fair::hash::{Hash, HexError};
use crate::fair::operators::{self, Scheme};
use crate::import::columns::{Column, ColumnUsage};
use crate::import::csv_rows::Row;
use crate::import::number;

/// Hex text of this length in a column that is named as the hash is a shortened or prefixed hash.
const MIN_PARTIAL_HASH_LENGTH: usize = 8;

pub struct RowParser<'s> {
    pub selection: Selection,
    scheme: &'s Scheme,
    /// The role of each column's name, and whether the author calculated the column.
    hash_roles: Vec<(HashRole, bool)>,
    hash_columns: BTreeSet<usize>,
    /// For each column that was not read: how many of its rows hold evidence that is not confirmed.
    unread_counts: BTreeMap<(usize, &'static str), u64>,
}

impl<'s> RowParser<'s> {
    pub fn new(selection: Selection, scheme: &'s Scheme) -> Self {
        Self {
            selection,
            scheme,
            hash_roles: Vec::new(),
            hash_columns: BTreeSet::new(),
            unread_counts: BTreeMap::new(),
        }
    }

    /// Returns the row, or why it cannot be read.
    pub fn parse(&mut self, row: &Row, headers: &[String]) -> Result<operators::Row, String> {
        row.error.clone().map_or(Ok(()), Err)?;
        self.track_late_columns(row, headers);
        let selection = &mut self.selection;
        let get_cell = |index: Option<usize>| {
            index.map(|index| row.get_cell(index)).filter(|cell| !is_absent(cell))
        };
        let describe = |name: &str, cell: &str, reason: &dyn ToString| {
            let excerpt: String = cell.chars().take(80).collect();
            format!("the {name} {excerpt:?}: {}", reason.to_string())
        };
        let game = get_cell(selection.game).map(|cell| {
            parse_game(&cell)
                .ok_or_else(|| describe("game number", &cell, &"is not a whole number"))
        });
        let hash = get_cell(selection.hash).map(|cell| {
            cell.trim().parse().map_err(|error: HexError| describe("hash", &cell, &error))
        });
        let result = get_cell(selection.result).map(|cell| {
            if selection.decimal_mark.is_none() {
                selection.decimal_mark = number::detect_decimal_mark(&cell);
            }
            parse_result(&cell, selection.decimal_mark)
                .map_err(|error| describe("result", &cell, &error))
        });
        let (game, hash) = (game.transpose()?, hash.transpose()?);
        let result = result.transpose()?.map(|result| result / selection.result_divisor);
        self.compare_other_hashes(row, hash);
        self.compare_other_results(row, result);
        Ok(operators::Row { game, hash, result })
    }

    pub fn has_invalid_game(&self, row: &Row) -> bool {
        self.selection.game.is_some_and(|index| parse_game(&row.get_cell(index)).is_none())
    }

    /// Selects a column that is named as the hash, if it was empty or absent in the sample.
    fn track_late_columns(&mut self, row: &Row, headers: &[String]) {
        let new_headers = &headers[self.hash_roles.len()..];
        self.hash_roles
            .extend(new_headers.iter().map(|name| (classify_hash(name), is_derived(name))));
        if self.selection.hash.is_none() && !self.selection.is_hash_explicit {
            let is_hash = |index: &usize| {
                self.hash_roles[*index].0 == HashRole::GameHash
                    && is_hash_text(&row.get_cell(*index))
            };
            self.selection.hash = (0..headers.len()).find(is_hash);
        }
    }

    fn compare_other_hashes(&mut self, row: &Row, hash: Option<Hash>) {
        let Selection { game, hash: hash_index, result, is_hash_explicit, .. } = self.selection;
        for (index, (cell, &(role, is_derived))) in
            row.cells.iter().zip(&self.hash_roles).enumerate()
        {
            if cell.len() < MIN_PARTIAL_HASH_LENGTH
                || [game, hash_index, result].contains(&Some(index))
            {
                continue;
            }
            let cell = String::from_utf8_lossy(cell);
            let digits = cell.trim().trim_start_matches("0x");
            let hex_length = digits.bytes().take_while(u8::is_ascii_hexdigit).count();
            let is_partial = role == HashRole::GameHash && hex_length >= MIN_PARTIAL_HASH_LENGTH;
            if !is_hash_text(digits) && !is_partial {
                continue;
            }
            self.hash_columns.insert(index);
            let equals = |expected: Hash| digits.eq_ignore_ascii_case(expected.to_hex().as_str());
            let is_accounted_for = match role {
                _ if is_hash_explicit || is_derived => true,
                HashRole::GameHash => hash.is_some_and(equals),
                HashRole::PreviousHash => {
                    hash.is_some_and(|hash| equals(self.scheme.compute_previous_hash(&hash)))
                }
                HashRole::Unrelated => true,
                HashRole::Unknown => hash_index.is_some(),
            };
            if !is_accounted_for {
                *self.unread_counts.entry((index, "hash")).or_default() += 1;
            }
        }
    }

    fn compare_other_results(&mut self, row: &Row, result: Option<f64>) {
        for &(index, decimal_mark, divisor) in &self.selection.other_results {
            let Ok(other) = parse_result(&row.get_cell(index), decimal_mark) else { continue };
            let (other, scheme) = (other / divisor, self.scheme);
            if !result.is_some_and(|result| {
                scheme.is_displayed_as(result, other) || scheme.is_displayed_as(other, result)
            }) {
                *self.unread_counts.entry((index, "result")).or_default() += 1;
            }
        }
    }

    /// A check for each column whose hashes or results were neither read nor confirmed.
    pub fn list_checks(&self, headers: &[String]) -> impl Iterator<Item = Check> {
        self.unread_counts.iter().map(|(&(index, field), row_count)| {
            let column = Column::new(headers, index);
            let (number, selected) = (column.number, if field == "hash" { self.selection.hash } else { self.selection.result });
            let alternative = selected.map_or("none".into(), |index| (index + 1).to_string());
            let detail = format!(
                "Column {column} may hold a game's {field}, and in {row_count} rows it could not be \
                 confirmed. Pass --columns {field}={number} to check it, or {field}={alternative} to \
                 leave it out."
            );
            Check { name: CheckName::Columns, state: State::Unsupported, detail: detail.into() }
        })
    }

    pub fn describe_columns(&self, headers: &[String]) -> ColumnUsage {
        let Selection { game, hash, result, multiplier_columns, .. } = &self.selection;
        let mut usage = ColumnUsage::default();
        for index in 0..headers.len() {
            let column = Column::new(headers, index);
            let roles = [("game", game), ("hash", hash), ("result", result)];
            if let Some((field, _)) =
                roles.into_iter().find(|(_, selected)| **selected == Some(index))
            {
                usage.read.insert(field, column);
            } else {
                let hashes = self.hash_columns.contains(&index).then_some("hashes");
                let holds = hashes.or(multiplier_columns.contains(&index).then_some("multipliers"));
                usage.ignored.push(Column { holds, ..column });
            }
        }
        usage
    }
}
