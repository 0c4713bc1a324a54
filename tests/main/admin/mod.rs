//! The admin API and its reports.

mod api;
mod lookups;
mod reports;
