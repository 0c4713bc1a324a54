//! Why a request changed nothing. The names are the protocol's stable error codes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum RejectionReason {
    #[error("that is not the current round")]
    WrongRound,
    #[error("betting is closed for this round")]
    BettingClosed,
    #[error("the game is paused")]
    Paused,
    #[error("the game is on hold, and takes only transfers with ?reconcile=true")]
    OnHold,
    #[error("that slot already holds a bet")]
    SlotTaken,
    #[error("too many bets in a short time, cancelled and refused ones included")]
    TooManyBets,
    #[error("this round takes no more bets")]
    TableFull,
    #[error("the stake is below the minimum")]
    StakeTooLow,
    #[error("the stake is above the maximum")]
    StakeTooHigh,
    #[error("the balance does not cover the amount")]
    InsufficientFunds,
    #[error("the game does not take this currency")]
    UnknownCurrency,
    #[error("the lowest target is 1.01")]
    TargetTooLow,
    #[error("a win would pay no more than the stake")]
    NoProfit,
    #[error("a win would pay more than the maximum payout")]
    PayoutTooHigh,
    #[error("the operator has turned Dice off")]
    DiceOff,
    #[error(
        "there is no current seed; send diceShow for the commitment, and then diceRotate with a client seed"
    )]
    NoSeed,
    #[error("this seed has had all its bets; rotate it")]
    SeedSpent,
    #[error(
        "too many seeds with no bets were rotated today; bet on this one, or wait for 00:00 UTC"
    )]
    TooManyRotations,
    #[error("the balance could grow past the largest amount")]
    BalanceLimit,
    #[error("that slot holds no bet")]
    NoBet,
    #[error("that bet is already cashed out")]
    AlreadySettled,
    #[error("cash-outs start at 1.01x; the bet stays open")]
    TooEarly,
    #[error("the flight had ended")]
    TooLate,
    #[error("that id belongs to another request")]
    IdReused,
    #[error("the outcome is unknown; repeat the request with the same id")]
    Retry,
    #[error("a refill needs a low balance and no open bet, and comes at most once an hour")]
    RefillRefused,
    #[error("the player has opened too many sockets, so this one is closed")]
    TooManySockets,
    #[error("the operator has ended this session")]
    SignedOut,
    #[error("the operator has blocked this player from betting")]
    Blocked,
    #[error("the player is excluded from betting")]
    Excluded,
    #[error("the player is taking a time-out")]
    TimedOut,
    #[error("the stake would pass a stake limit")]
    StakeLimit,
    #[error("losing this stake would pass a loss limit")]
    LossLimit,
    #[error("a reality check is due; confirm it to play on")]
    RealityCheck,
    #[error("the operator has turned autoplay off")]
    AutoplayOff,
    #[error("the operator's wallet refused the stake")]
    WalletRefused,
    #[error(
        "the wallet did not confirm the stake; the bet does not play, and any debit is returned"
    )]
    WalletUnavailable,
}

impl RejectionReason {
    /// The error code, such as `too_late`.
    pub fn get_code(self) -> impl std::fmt::Display {
        std::fmt::from_fn(move |formatter| self.serialize(formatter))
    }

    pub fn closes_socket(self) -> bool {
        matches!(self, Self::TooManySockets | Self::SignedOut)
    }
}
