//! Assembles the engine's process from the other layers, and runs it until it is stopped.

pub mod cluster_node;
mod game;
mod leader_term;
pub mod single_node;

pub use self::game::{ServeContext, ServeError, get_writer_options};
