//! The accounts that the insider test has flagged.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::domain::insider_evidence::{EvidenceRow, FALSE_ALARM_RATE, InsiderSignal};
use crate::domain::ledger::Game;
use crate::domain::money::Currency;
use crate::service::error::Result;
use crate::storage::tables::{accounts, insiders};
use crate::storage::{Ledger, take_snapshot};

const MAX_LISTED_ACCOUNTS: usize = 1000;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FlaggedAccount {
    player_id: Arc<str>,
    currency: Currency,
    game: Game,
    flagged_at: u64,
    signal: InsiderSignal,
    /// An upper bound on the probability that an honest account ever has evidence this strong.
    probability: f64,
    /// These three cover all of the account's play in the game.
    bets: u64,
    staked: u128,
    paid: u128,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlaggedAccountList {
    /// The highest probability that an honest account is ever flagged in one game.
    false_alarm_rate: f64,
    count: u64,
    /// The newest 1,000, newest first.
    accounts: Vec<FlaggedAccount>,
}

pub fn list_flagged_accounts(db: &Ledger) -> Result<FlaggedAccountList> {
    let db = take_snapshot(db)?;
    let describe_row = |EvidenceRow { account, game, flagged_at, evidence }| {
        let account = accounts::get_account(&db, account)?;
        Ok(FlaggedAccount {
            player_id: account.player.id,
            currency: account.currency,
            game,
            flagged_at: flagged_at.unwrap_or_default(),
            signal: evidence.signal,
            probability: evidence.get_p_value(),
            bets: evidence.bet_count,
            staked: evidence.staked,
            paid: evidence.paid,
        })
    };
    let rows = insiders::list_flagged(&db, MAX_LISTED_ACCOUNTS)?;
    Ok(FlaggedAccountList {
        false_alarm_rate: FALSE_ALARM_RATE,
        count: insiders::count_flagged(&db)?,
        accounts: rows.into_iter().map(describe_row).collect::<Result<_>>()?,
    })
}
