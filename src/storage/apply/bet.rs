//! Crash bets, and the receipt groups of all games.

use crate::domain::crash::bet::BetFields;
use crate::domain::crash::player_bet::PlayerBet;
use crate::domain::crash::rejected_request::RejectedRequest;
use crate::storage::columns::Name;
use crate::storage::error::{Result, StorageError};
use crate::storage::mutation::BetMutation;
use crate::storage::sql::{Ledger, Queries};

pub fn apply_mutation(db: &Ledger, mutation: &BetMutation) -> Result<()> {
    match mutation {
        BetMutation::Place { bet: PlayerBet { bet, round, account, slot, funding, placed, .. }, at, receipt_group } => {
            db.execute_cached(
                "INSERT INTO bets VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (bet.id, bet.currency, bet.stake, bet.target, funding, round, account, slot, at, &placed.request, placed.balance, receipt_group),
            )
        }
        BetMutation::Settle { bet, at, receipt_group } => {
            let (fields, response) = (BetFields::from(bet.bet), bet.get_latest_response());
            let BetFields { bet_id, stake, by, cashout_ms, multiplier, payout, .. } = fields;
            let row_count = db.execute_cached(
                "INSERT INTO settlements VALUES (?, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                (bet_id, stake, by, cashout_ms, multiplier, payout, at, &response.request, response.balance, receipt_group),
            )?;
            let create_error = || StorageError::Inconsistent(format!("bet {bet_id} is already settled"));
            (row_count == 1).then_some(row_count).ok_or_else(create_error)
        }
        BetMutation::SetSettlementReceipt { bet, receipt_group } => {
 db.execute_cached("UPDATE settlements SET receipt_group = ? WHERE bet = ? AND sequence = 0", (receipt_group, bet))
 }
        BetMutation::InsertRejection { bet, rejected: RejectedRequest { action, code, request, at }, receipt_group } => {
            db.execute_cached(
                "INSERT INTO rejected_requests VALUES (?, ?, ?, ?, ?, ?)",
                (bet, Name(action), Name(code), request, at, receipt_group),
            )
        }
        BetMutation::InsertReceiptGroup { id, seal, leaves } => {
            let bytes: Vec<u8> = leaves.iter().flat_map(|leaf| leaf.0).collect();
            db.execute_cached("INSERT INTO receipt_groups VALUES (?, ?, ?, ?)", (id, seal.signer, seal.signature, bytes))
        }
    }
    .map(drop)
}
