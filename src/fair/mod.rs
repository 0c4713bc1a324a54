//! The published calculations. Nothing here knows about money, clocks or storage.

pub mod aviator;
pub mod beacon;
pub mod canonical;
pub mod chain;
pub mod check;
pub mod cosignature;
pub mod dice;
pub mod endpoint;
pub mod field_names;
pub mod games;
pub mod hash;
pub mod inspect;
pub mod json;
pub mod json_errors;
pub mod json_scan;
pub mod kocase;
pub mod merkle;
pub mod operators;
pub mod receipt;
pub mod record;
pub mod schema;
pub mod seeds;
pub mod signing;
pub mod stake;
pub mod status;
