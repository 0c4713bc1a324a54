//! File readers. They accept many layouts, but never alter text that is hashed.

mod columns;
mod csv_rows;
mod error;
pub mod lines;
mod number;
mod position;
pub mod records;
pub mod results;
mod text;

pub use columns::{Column, ColumnMap, ColumnUsage};
pub use error::{Error, MAX_FILE_BYTES};
pub use position::Position;
pub use text::decode_utf8;
