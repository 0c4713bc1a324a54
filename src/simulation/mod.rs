//! Evidence for a test lab: plays any number of rounds with the real calculations, from a seed, and
//! tests the outcomes against their exact distribution.

mod distribution;
mod generator;
pub mod html;
mod randomness_tests;
mod report;
mod runner;
mod sums;
mod targets;

pub use distribution::Distribution;
pub use generator::{BLOCK_SIZE, Block, Generator};
pub use report::SimulationReport;
pub use runner::Simulation;
pub use targets::{BetError, SimulatedBet};
