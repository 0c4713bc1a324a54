//! Movements of money between a player's account and a book.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ids::{AccountId, RequestId};
use super::money::{Amount, Currency};
use super::seed_pair::games::with_seed_pair_games;

macro_rules! define_game {
    ($($game:ident = $code:literal: $module:ident, $request:literal => $response:literal;)*) => {
        /// The discriminants are stored, so they never change.
        #[derive(
            Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
        )]
        #[serde(rename_all = "lowercase")]
        pub enum Game {
            Crash = 0,
            $($game = $code,)*
        }

        impl Game {
            /// Indexed by discriminant.
            pub const ALL: [Self; [0, $($code),*].len()] = [Self::Crash, $(Self::$game),*];
        }

        $(const _: () = assert!(Game::ALL[$code] as u8 == $code, "game codes must count up from 1");)*
    };
}

with_seed_pair_games!(define_game);

impl Game {
    pub fn get_stake_kind(self) -> EntryKind {
        if self == Self::Crash { EntryKind::Stake } else { EntryKind::SeedStake }
    }

    pub fn get_payout_kind(self) -> EntryKind {
        if self == Self::Crash { EntryKind::Payout } else { EntryKind::SeedPayout }
    }
}

impl std::fmt::Display for Game {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// The other side of a player's movement.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Book {
    /// Receives stakes and pays wins.
    House = 0,
    /// Where money enters and leaves the game.
    Cashier = 1,
}

/// The discriminants are stored, so they never change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum EntryKind {
    /// Play money for a guest.
    Grant = 0,
    Stake = 1,
    Refund = 2,
    Payout = 3,
    /// A deposit or a withdrawal.
    Transfer = 4,
    /// An administrator's correction.
    Adjustment = 5,
    /// A debit from a seamless wallet, or a credit or rollback to it.
    Wallet = 6,
    #[serde(rename = "diceStake")]
    SeedStake = 7,
    #[serde(rename = "dicePayout")]
    SeedPayout = 8,
}

impl EntryKind {
    pub fn get_book(self) -> Book {
        match self {
            Self::Grant | Self::Transfer | Self::Adjustment | Self::Wallet => Book::Cashier,
            Self::Stake | Self::Refund | Self::Payout | Self::SeedStake | Self::SeedPayout => {
                Book::House
            }
        }
    }

    pub fn is_payout(self) -> bool {
        matches!(self, Self::Payout | Self::SeedPayout)
    }
}

/// A movement between an account and the book of `kind`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct LedgerEntry {
    pub account: AccountId,
    pub currency: Currency,
    pub kind: EntryKind,
    /// What the account gains and the book loses.
    pub amount: i64,
    /// The account's balance after the entry.
    pub balance: Amount,
    /// The bet id, for the kinds that have one.
    pub reference: Option<u64>,
}

/// A deposit, a withdrawal (negative `amount`) or, with a `reason`, an adjustment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Transfer {
    pub id: RequestId,
    pub amount: i64,
    pub reason: Option<Arc<str>>,
    /// Only a reconciliation is accepted during a hold.
    pub is_reconciliation: bool,
}

impl Transfer {
    pub fn get_kind(&self) -> EntryKind {
        if self.reason.is_some() { EntryKind::Adjustment } else { EntryKind::Transfer }
    }
}
