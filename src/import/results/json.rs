//! Results as JSON. Finds the rows at any nesting, also inside strings, and flattens each into
//! cells that are named by their path.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use serde_json::value::RawValue;

use super::cells::{is_absent, is_value, parse_result};
use super::collector::Collector;
use super::header_names::{Rank, rank_game, rank_result};
use crate::fair::field_names::{is_hash_text, normalize_name};
use crate::fair::json_scan::{for_each_item, for_each_member, is_array, is_object, take_items};
use crate::import::csv_rows::Row;
use crate::import::error::Error;
use crate::import::position::Position;
use crate::import::text;

/// How deep rows may be wrapped, and how deep a row's members may be nested.
const MAX_DEPTH: usize = 6;

const MAX_COLUMNS: usize = 256;

/// Nested members stop getting columns here, so that a map keyed by player cannot use them all.
const MAX_NESTED_COLUMNS: usize = 200;

/// Arrays with these names inside a row hold that game's bets, not more games.
const BET_LIST_NAMES: [&str; 5] = ["bet", "player", "wager", "cashout", "user"];

pub fn read(bytes: &[u8], collector: &mut Collector) -> Result<(), Error> {
    let is_json_lines = text::is_json_lines(bytes);
    let documents = || -> Box<dyn Iterator<Item = _>> {
        if is_json_lines {
            Box::new(
                text::split_lines(bytes)
                    .map(|(line, json)| (Some(line), serde_json::from_slice(json))),
            )
        } else {
            Box::new(
                serde_json::Deserializer::from_slice(bytes).into_iter().map(|value| (None, value)),
            )
        }
    };
    let has_known_names =
        documents().any(|(_, value)| value.is_ok_and(|value| contains_rows(value, MAX_DEPTH)));
    let is_single = documents().nth(1).is_none();
    let mut reader =
        JsonReader { collector, columns: FxHashMap::default(), line: None, row_count: 0 };
    for (line, document) in documents() {
        reader.line = line;
        let document: &RawValue = match document {
            Ok(document) => document,
            Err(_) if is_json_lines => {
                reader.add_unreadable("not valid JSON")?;
                continue;
            }
            Err(error) => return Err(error.into()),
        };
        let is_list_of_rows = take_items(document, 1).into_iter().any(is_container);
        if has_known_names {
            reader.visit(document, MAX_DEPTH)?;
        } else if is_single || is_list_of_rows {
            reader.visit_unnamed(document)?;
        } else {
            reader.add_cells(flatten(document).cells)?;
        }
    }
    Ok(())
}

fn is_container(value: &RawValue) -> bool {
    is_array(value) || is_object(value)
}

/// The object or array that is encoded in a JSON string.
fn parse_embedded(value: &RawValue) -> Option<Box<RawValue>> {
    let content = value.get().strip_prefix('"')?.trim_start();
    let text: String =
        content.starts_with(['{', '[']).then(|| serde_json::from_str(value.get()).ok())??;
    serde_json::from_str(&text).ok()
}

#[derive(Default)]
struct FlatRow {
    /// The path and the text of each scalar. Items of an array have empty paths.
    cells: Vec<(String, String)>,
    /// The highest rank among the results of the rows in its arrays.
    nested_rank: Option<Rank>,
}

fn flatten(value: &RawValue) -> FlatRow {
    let mut row = FlatRow::default();
    if is_array(value) {
        row.cells = take_items(value, MAX_COLUMNS)
            .into_iter()
            .map(|item| (String::new(), to_text(item)))
            .collect();
    } else {
        row.add_value("", value, MAX_DEPTH);
    }
    row
}

fn to_text(scalar: &RawValue) -> String {
    let json = scalar.get();
    let decoded = match json.as_bytes().first() {
        Some(b'"') => serde_json::from_str(json).ok(),
        // A number's decimal mark is not in doubt, so it is written in a form that shows it.
        _ if json.contains(['.', 'e', 'E']) => {
            json.parse::<f64>().ok().map(|number| format!("{number:.17}"))
        }
        _ => None,
    };
    decoded.unwrap_or_else(|| json.chars().take(200).collect())
}

impl FlatRow {
    fn add_value(&mut self, path: &str, value: &RawValue, depth: usize) {
        if let Some(embedded) = parse_embedded(value).filter(|_| depth > 0) {
            self.add_value(path, &embedded, depth - 1);
        } else if is_array(value) {
            let name = normalize_name(path);
            if depth > 1 && !BET_LIST_NAMES.iter().any(|part| name.contains(part)) {
                for item in take_items(value, 1).into_iter().filter(|item| is_object(item)) {
                    let mut row = Self::default();
                    row.add_value("", item, depth - 2);
                    self.nested_rank = self.nested_rank.max(row.get_rank());
                }
            }
        } else if !is_object(value) {
            self.cells.push((path.into(), to_text(value)));
        } else if depth > 0 {
            let _ = for_each_member(value, |key, member| {
                let path =
                    if path.is_empty() { Cow::from(key) } else { format!("{path}.{key}").into() };
                self.add_value(&path, member, depth - 1);
                if self.cells.len() < 4 * MAX_COLUMNS { Ok(()) } else { Err(()) }
            });
        }
    }

    /// The rank of the result's name, if the cells name a result and a game number or a hash.
    fn get_rank(&self) -> Option<Rank> {
        let is_key =
            |(path, text): &(String, String)| is_hash_text(text) || rank_game(path) >= Rank::Weak;
        let numbers = self
            .cells
            .iter()
            .filter(|(_, text)| is_absent(text) || parse_result(text, Some('.')).is_ok());
        let rank = numbers.map(|(path, _)| rank_result(path)).max()?;
        (rank >= Rank::Weak && self.cells.iter().any(is_key)).then_some(rank)
    }

    /// Whether the result is inside two or more members that have the same shape, as in a map
    /// from ids to rows.
    fn is_map_of_rows(&self) -> bool {
        let paths = self.cells.iter().filter_map(|(path, _)| path.split_once('.'));
        let mut results = paths.filter(|(_, rest)| rank_result(rest) >= Rank::Weak);
        results
            .next()
            .is_some_and(|(key, rest)| results.any(|other| other.0 != key && other.1 == rest))
    }
}

/// Whether `value` is a row with known names, or has one at most `depth` levels inside.
fn contains_rows(value: &RawValue, depth: usize) -> bool {
    let Some(inner_depth) = depth.checked_sub(1) else { return false };
    if let Some(embedded) = parse_embedded(value) {
        return contains_rows(&embedded, inner_depth);
    }
    let test = |inner| if contains_rows(inner, inner_depth) { Err(()) } else { Ok(()) };
    is_object(value) && flatten(value).get_rank().is_some()
        || for_each_item(value, test).and(for_each_member(value, |_, inner| test(inner))).is_err()
}

struct JsonReader<'c, 'v, 's> {
    collector: &'c mut Collector<'v, 's>,
    /// The column of each path and occurrence.
    columns: FxHashMap<(String, usize), usize>,
    /// The current line of JSON Lines.
    line: Option<u64>,
    row_count: u64,
}

impl JsonReader<'_, '_, '_> {
    /// Visits a value that is a row or holds rows. Any other value becomes a row too, so that no
    /// item of a list goes uncounted.
    fn visit(&mut self, value: &RawValue, depth: usize) -> Result<(), Error> {
        if let Some(embedded) = parse_embedded(value) {
            return self.visit(&embedded, depth.saturating_sub(1));
        }
        let mut row = if is_object(value) { flatten(value) } else { FlatRow::default() };
        let rank = row.get_rank();
        let is_row = rank > row.nested_rank && !row.is_map_of_rows();
        if is_row || !contains_rows(value, depth) {
            return match value.get() {
                _ if is_object(value) => self.add_cells(row.cells),
                "[]" => Ok(()),
                _ => self.add_unreadable("expected an object with a game's result"),
            };
        }
        // A wrapper can be a game of its own, with the earlier games inside it.
        row.cells.retain(|(path, _)| !path.contains('.'));
        if row.get_rank().is_some() {
            self.add_cells(row.cells)?;
        }
        for_each_item(value, |item| self.visit(item, depth - 1))?;
        for_each_member(value, |_, member| {
            if contains_rows(member, depth - 1) { self.visit(member, depth - 1) } else { Ok(()) }
        })
    }

    /// Visits a document in which no member has a known name. Its rows are the items of its arrays,
    /// or the members of an object that is keyed by game number.
    fn visit_unnamed(&mut self, document: &RawValue) -> Result<(), Error> {
        let mut lists = Vec::new();
        find_lists(document, MAX_DEPTH, &mut lists);
        let has_containers = |list: &&RawValue| take_items(list, 1).into_iter().any(is_container);
        if lists.iter().any(has_containers) {
            lists.retain(has_containers);
        } else if lists.len() > 1 {
            return Err(Error::invalid_file(
                "found several arrays of plain values; each row needs a multiplier, and a game \
                 number or a hash, such as {\"game\": 1234, \"result\": 1.05}",
            ));
        }
        for list in lists {
            for_each_item(list, |item| {
                let cells = flatten(item).cells;
                let is_header = self.row_count == 0
                    && is_array(item)
                    && self.columns.is_empty()
                    && !cells.iter().any(|(_, text)| is_value(text));
                if !is_header {
                    return self.add_cells(cells);
                }
                self.columns.extend((0..cells.len()).map(|index| ((String::new(), index), index)));
                self.collector.set_headers(cells.into_iter().map(|(_, name)| name).collect());
                Ok(())
            })?;
            for_each_member(list, |key, member| {
                let mut cells = flatten(member).cells;
                cells.insert(0, ("key".into(), key.into()));
                self.add_cells(cells)
            })?;
        }
        Ok(())
    }

    fn next_position(&mut self) -> Position {
        self.row_count += 1;
        self.line.map_or(Position::Row(self.row_count), Position::Line)
    }

    fn add_unreadable(&mut self, reason: &str) -> Result<(), Error> {
        let position = self.next_position();
        self.collector.add_row(Row {
            position,
            cells: Default::default(),
            error: Some(reason.into()),
        })
    }

    fn add_cells(&mut self, cells: Vec<(String, String)>) -> Result<(), Error> {
        let mut texts: Vec<Option<String>> = vec![None; self.columns.len()];
        for (path, text) in cells {
            // A repeated key gets a column for each occurrence.
            let mut key = (path, 0);
            while self.columns.get(&key).is_some_and(|&index| texts[index].is_some()) {
                key.1 += 1;
            }
            let limit = if key.0.contains('.') { MAX_NESTED_COLUMNS } else { MAX_COLUMNS };
            match self.columns.get(&key) {
                Some(&index) => texts[index] = Some(text),
                None if texts.len() < limit => {
                    self.collector.add_header(key.0.clone());
                    self.columns.insert(key, texts.len());
                    texts.push(Some(text));
                }
                None => self.collector.add_note("The rows have more members than the limit of 256 columns, and the rest were not read."),
            }
        }
        let cells = texts.into_iter().map(Option::unwrap_or_default).collect();
        let position = self.next_position();
        self.collector.add_row(Row { position, cells, error: None })
    }
}

/// Collects the arrays that are not empty, and the objects whose first key is a number.
fn find_lists<'a>(value: &'a RawValue, depth: usize, lists: &mut Vec<&'a RawValue>) {
    let first_key_is_number = for_each_member(value, |key, _| Err(key.parse::<u64>().is_ok()));
    if first_key_is_number == Err(true) || !take_items(value, 1).is_empty() {
        lists.push(value);
    } else if depth > 0 {
        let _ = for_each_member(value, |_, member| {
            find_lists(member, depth - 1, lists);
            if lists.len() < MAX_COLUMNS { Ok(()) } else { Err(()) }
        });
    }
}
