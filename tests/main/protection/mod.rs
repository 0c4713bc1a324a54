//! Player protection.

mod limits;
mod reality_checks;
