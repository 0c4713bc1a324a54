//! Data written by earlier releases, from `tests/fixtures`.

mod commands;
pub mod fixture;
mod serving;
