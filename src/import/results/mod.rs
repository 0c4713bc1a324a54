//! An operator's published results: a multiplier, and a game number or a hash, in each row.
//!
//! ```
//! use crash_server::fair::operators::{Scheme, Verifier};
//! use crash_server::import::results::{Options, read};
//!
//! let scheme = Scheme::from_name("bustabit-2018").unwrap();
//! let hash = "216f014579a1cff543b210d0b03967a107a81f6a6240bb39927b453cb9791fa6".parse()?;
//! let mut verifier = Verifier::new(scheme, hash, None, &|_link_count| ())?;
//! let file = "My history\r\nRow;Spiel;Ergebnis\r\n1;1000;1,81x\r\n";
//! let summary = read(file.as_bytes(), &Options::default(), &mut verifier)?;
//! assert_eq!(summary.columns.read["game"].number, 2);
//! assert_eq!(verifier.finish(0)?.published.unwrap().matched, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cells;
mod collector;
mod csv;
mod evidence;
mod header_names;
mod json;
mod options;
mod reader;
mod round_salts;
mod row_parser;
mod selection;
mod selector;

pub use collector::{Summary, UnreadableRow};
pub use options::Options;
pub use reader::read;
