//! The command `simulate`, and the power of its tests.

mod biased_generators;
mod command;
