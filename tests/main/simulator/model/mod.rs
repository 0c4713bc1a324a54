//! An independent model of what must happen. It reads the database with its own SQL and does its
//! own arithmetic; of the product it uses only the types of inputs, effects and messages.

mod access;
mod arithmetic;
mod chains;
mod counts;
mod dice;
mod flight;
mod ledger;
mod messages;
mod requests;
mod round;
mod state;
mod transfers;

pub use self::arithmetic::Rules;
pub use self::chains::Chains;
pub use self::counts::Counts;
pub use self::dice::RevealedRolls;
pub use self::ledger::Ledger;
pub use self::state::Model;
pub use self::transfers::TransferContent;
