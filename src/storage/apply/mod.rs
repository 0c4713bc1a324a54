//! The SQL of each mutation, one file per group.

mod account;
mod bet;
mod dispatch;
mod round;
mod secret;
mod seed;
mod state;
mod wallet;

pub(super) use self::dispatch::apply_mutation;
pub(super) use self::secret::write_marks;
