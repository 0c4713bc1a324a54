//! Files of records for the inspector: JSON at any nesting, JSON Lines or CSV.
//!
//! ```
//! use crash_server::import::{ColumnMap, Error, records};
//!
//! let mut sizes = Vec::new();
//! let map = |batch: &[records::Entry]| -> Vec<_> {
//!     batch.iter().map(|entry| entry.json.map_or(0, <[u8]>::len)).collect()
//! };
//! let file = r#"[{}, {"a":1}]"#.as_bytes();
//! records::map_batches(file, &ColumnMap::default(), map, |batch| Ok(sizes.extend(batch)))?;
//! assert_eq!(sizes, [2, 7]);
//! # Ok::<(), Error>(())
//! ```

mod batches;
mod csv;
mod csv_cells;
mod json;

pub use batches::{Entry, map_batches};
pub use csv::CsvSummary;
