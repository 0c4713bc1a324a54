//! How the game's types are stored in columns.

use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::domain::crash::bet::EndReason;
use crate::domain::crash::player_bet::Slot;
use crate::domain::crash::round::RoundStage;
use crate::domain::funding::FundingSource;
use crate::domain::ids::{AccountId, OperatorId, RequestId, SessionEpoch, WalletCallId};
use crate::domain::ledger::{Book, EntryKind, Game};
use crate::domain::money::{Amount, Currency, Multiplier};
use crate::fair::canonical;
use crate::fair::hash::Hex;
use crate::fair::seeds::ClientSeed;

/// Stores a type as another. A stored value that the type cannot hold is an error.
macro_rules! stored_as {
    ($type:ty, $stored:ty, |$value:pat_param| $to:expr, $from:expr) => {
        impl ToSql for $type {
            fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
                let $value = self;
                $to.to_sql(column)
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                let from: fn($stored) -> Option<$type> = $from;
                let invalid =
                    || FromSqlError::Other(concat!("not a valid ", stringify!($type)).into());
                from(<$stored>::column_result(value)?).ok_or_else(invalid)
            }
        }
    };
}

fn get_variant<T, const N: usize>(index: usize, all: [T; N]) -> Option<T> {
    all.into_iter().nth(index)
}

stored_as!(Amount, u64, |amount| amount.get(), Amount::new);
stored_as!(AccountId, u64, |id| id.0, |id| Some(AccountId(id)));
stored_as!(Slot, u8, |slot| slot.get(), |slot| slot.try_into().ok());
stored_as!(Currency, String, |code| code.as_str(), |code| code.parse().ok());
stored_as!(RequestId, std::sync::Arc<str>, |id| id.as_str(), |id| id.try_into().ok());
stored_as!(Multiplier, u64, |multiplier| multiplier.hundredths(), |hundredths| {
    Some(Multiplier::from_hundredths(hundredths))
});
stored_as!(EndReason, usize, |&by| by as u8, |code| {
    get_variant(
        code,
        [
            EndReason::Player,
            EndReason::Auto,
            EndReason::Cap,
            EndReason::Disconnect,
            EndReason::Interruption,
        ],
    )
});
stored_as!(Book, usize, |&book| book as u8, |code| get_variant(code, [Book::House, Book::Cashier]));
stored_as!(EntryKind, usize, |&kind| kind as u8, |code| {
    use EntryKind::*;
    get_variant(
        code,
        [Grant, Stake, Refund, Payout, Transfer, Adjustment, Wallet, SeedStake, SeedPayout],
    )
});
stored_as!(Game, usize, |&game| game as u8, |code| get_variant(code, Game::ALL));
stored_as!(FundingSource, usize, |&source| source as u8, |code| get_variant(
    code,
    [FundingSource::Cash, FundingSource::Wallet]
));
stored_as!(RoundStage, usize, |&stage| stage as u8, |code| {
    use RoundStage::*;
    get_variant(code, [Waiting, Flying, Closed, Void])
});
stored_as!(OperatorId, u32, |id| id.0, |id| Some(OperatorId(id)));
stored_as!(SessionEpoch, i64, |epoch| epoch.0, |epoch| Some(SessionEpoch(epoch)));
stored_as!(ClientSeed, String, |seed| seed.as_str(), |seed| seed.try_into().ok());
stored_as!(WalletCallId, u64, |id| id.0, |id| Some(WalletCallId(id)));

impl<const N: usize> ToSql for Hex<N> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(column)
    }
}

impl<const N: usize> FromSql for Hex<N> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        FromSql::column_result(value).map(Hex)
    }
}

/// A unit variant stored as its serde name.
pub struct Name<T>(pub T);

impl<T: Serialize> ToSql for Name<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        std::fmt::from_fn(|formatter| self.0.serialize(formatter)).to_string().to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Name<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let name =
            serde::de::value::StrDeserializer::<serde::de::value::Error>::new(value.as_str()?);
        T::deserialize(name).map(Name).map_err(FromSqlError::other)
    }
}

/// A value stored as plain JSON. Canonical JSON would round integers above 2^53.
pub struct ExactJson<T>(pub T);

impl<T: Serialize> ToSql for ExactJson<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        text.map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))?.to_sql(column)
    }
}

/// A value stored as its canonical JSON.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        canonical::to_string(&self.0).to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Json).map_err(FromSqlError::other)
    }
}

pub fn read_json<T: DeserializeOwned>(row: &rusqlite::Row, column: usize) -> rusqlite::Result<T> {
    row.get(column).map(|Json(value)| value)
}

pub fn read_optional_json<T: DeserializeOwned>(
    row: &rusqlite::Row,
    column: usize,
) -> rusqlite::Result<Option<T>> {
    Ok(row.get::<_, Option<Json<T>>>(column)?.map(|Json(value)| value))
}
