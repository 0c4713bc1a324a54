//! Seeds, and the bets of seed-pair games.

use rusqlite::params;

use crate::domain::seed_pair::bet::{Draw, SeedBet};
use crate::storage::columns::ExactJson;
use crate::storage::error::{Result, StorageError};
use crate::storage::mutation::SeedMutation;
use crate::storage::sql::{Ledger, Queries};
use crate::storage::tables::{seed_bets, seeds};
use crate::storage::write_buffer::WriteBuffer;

pub fn apply_mutation(
    db: &Ledger,
    buffer: &mut WriteBuffer,
    mutation: &SeedMutation,
) -> Result<()> {
    match mutation {
        SeedMutation::InsertEpoch { key_hash, first_mark } => {
            db.execute_cached("INSERT INTO seed_epochs VALUES (NULL, ?, ?)", (key_hash, first_mark))
        }
        SeedMutation::Commit { account, epoch, salt, commitment, at } => db.execute_cached(
            "INSERT INTO seeds (account, epoch, salt, commitment, published_at) VALUES (?, ?, ?, ?, ?)",
            (account, epoch, salt, commitment, at),
        ),
        SeedMutation::Start { seed, account, request, client_seed, at } => {
            buffer.flush_seed_position(db, *account)?;
            let digest = seed_bets::digest_request(request);
            db.execute_cached("INSERT INTO seed_requests VALUES (?, ?, NULL, ?)", (account, digest, seed))?;
            db.execute_cached("UPDATE seeds SET client_seed = ?, started_at = ? WHERE id = ?", (client_seed, at, seed))
        }
        SeedMutation::Reveal { seed, server_seed, at } => {
            db.execute_cached("UPDATE seeds SET server_seed = ?, revealed_at = ? WHERE id = ?", (server_seed, at, seed))
        }
        SeedMutation::InsertBet { bet, seal, receipt_group } => {
            let SeedBet { id, account, funding, request, stake, selection, payout, balance, draw, .. } = &**bet;
            let Draw { seed, nonce, outcome, at, .. } = draw;
            let position = match buffer.get_head(*account).seed {
                Some((buffered_seed, position)) if buffered_seed == *seed => position,
                _ => seeds::get_seed(db, *seed)?.get_position(),
            };
            if position.bet_count != *nonce {
                let expected = position.bet_count;
                return Err(StorageError::Inconsistent(format!("seed {seed}: nonce is {nonce}, expected {expected}")));
            }
            let (previous, selection, outcome) = (position.last_bet, ExactJson(selection), ExactJson(outcome));
            db.execute_cached(
                "INSERT INTO seed_bets VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    id, seed, nonce, previous, request, funding, stake, selection, outcome, payout,
                    balance, at, seal.signer, seal.signature, receipt_group
                ],
            )?;
            buffer.add_seed_bet(bet);
            return buffer.spill_requests(db, None);
        }
    }
    .map(drop)
}
