//! Verifies other operators' crash chains, and any GFS/1.0 chain, from one published hash.
//!
//! ```
//! use crash_server::fair::operators::{Row, Scheme, Verifier};
//! use crash_server::fair::status::Status;
//!
//! let scheme = Scheme::from_name("bustabit-2015").unwrap();
//! let hash = "c7a6e51b81d78bc3f01996cf76cd64aea3cb5b7fcdea65d28f3d16c3f7622081".parse()?;
//! let mut verifier = Verifier::new(scheme, hash, None, &|_link_count| ())?;
//! verifier.add_row(Row { game: Some(1_023_469), hash: None, result: Some(0.0) })?;
//! let report = verifier.finish(3)?;
//! assert_eq!((report.status, report.game), (Status::Matches, Some(1_023_469)));
//! assert_eq!(report.results.len(), 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chain_index;
mod formula;
mod report;
mod row_checker;
mod row_sorter;
mod rows;
mod scheme;
mod verifier;

pub use report::{GameResult, Report};
pub use row_sorter::{RowSorter, SortOrder};
pub use rows::{Row, RowCounts, RowMismatch};
pub use scheme::{Comparison, SCHEMES, Scheme};
pub use verifier::{ChainError, MAX_LINKS, Verifier};
