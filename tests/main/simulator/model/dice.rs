//! Dice: each payout follows from its roll, and each roll from its seeds and a nonce that is used once.

use std::collections::{HashMap, HashSet};

use crash_server::protocol::seed_pair::SeedRecord;
use hmac::{Hmac, KeyInit, Mac};
use rusqlite::Connection;
use sha2::{Digest, Sha256};

use super::arithmetic::find_lowest;

const WORD_COUNT: u64 = 1 << 32;

/// A stored bet. The target and the roll are in hundredths.
#[derive(Debug, Clone)]
pub struct DiceBet {
    pub id: u64,
    pub account: u64,
    pub request: String,
    pub commitment: String,
    pub nonce: u64,
    pub stake: u64,
    pub target: u64,
    pub is_over: bool,
    pub roll: u64,
    pub payout: u64,
    pub balance: u64,
}

fn calculate_roll(word: u64) -> u64 {
    word * 10_001 / WORD_COUNT
}

impl DiceBet {
    pub fn read_by_id(db: &Connection, id: u64) -> Self {
        let sql = "SELECT account, request, lower(hex(commitment)), nonce, stake,
                          CAST(round(100 * (selection ->> '$.dice.target')) AS INTEGER), selection ->> '$.dice.over',
                          CAST(round(100 * outcome) AS INTEGER), payout, balance
                   FROM seed_bets JOIN seeds ON seeds.id = seed WHERE seed_bets.id = ?";
        let (account, request, commitment, nonce, stake, target, is_over, roll, payout, balance) =
            db.prepare_cached(sql).unwrap().query_row([id], |row| row.try_into()).unwrap();
        Self {
            id,
            account,
            request,
            commitment,
            nonce,
            stake,
            target,
            is_over,
            roll,
            payout,
            balance,
        }
    }

    pub fn calculate_payout(&self) -> u64 {
        let (is_win, winning_words) = if self.is_over {
            (
                self.roll > self.target,
                WORD_COUNT - find_lowest(|word| calculate_roll(word) > self.target),
            )
        } else {
            (self.roll < self.target, find_lowest(|word| calculate_roll(word) >= self.target))
        };
        let payout =
            u128::from(self.stake) * u128::from(9900 * WORD_COUNT / winning_words) / 10_000;
        if is_win { payout.try_into().unwrap() } else { 0 }
    }
}

/// What players have been sent, by commitment. This state survives a rollback.
#[derive(Default)]
pub struct RevealedRolls {
    /// The client seed, nonce and roll of each bet.
    rolls: HashMap<String, Vec<(String, u64, u64)>>,
    revealed_seeds: HashSet<String>,
}

impl RevealedRolls {
    /// Called when a bet is stored: nobody may know its roll yet.
    pub fn check_unknown(&self, bet: &DiceBet) {
        assert!(
            !self.revealed_seeds.contains(&bet.commitment),
            "a revealed seed was played: {bet:?}"
        );
        let mut known = self.rolls.get(&bet.commitment).into_iter().flatten();
        assert!(
            known.all(|(_, nonce, _)| *nonce != bet.nonce),
            "a known roll was played again: {bet:?}"
        );
    }

    pub fn record_roll(&mut self, bet: &DiceBet, record: &SeedRecord) {
        let roll = (record.client_seed.as_str().to_owned(), bet.nonce, bet.roll);
        self.rolls.entry(bet.commitment.clone()).or_default().push(roll);
    }

    /// Recomputes the rolls of `server_seed`, and returns their number.
    pub fn verify_seed(&mut self, server_seed: &str) -> u64 {
        let commitment = hex::encode(Sha256::digest(server_seed));
        let rolls = self.rolls.remove(&commitment).unwrap_or_default();
        for (client_seed, nonce, roll) in &rolls {
            let mac = Hmac::<Sha256>::new_from_slice(server_seed.as_bytes()).unwrap();
            let digest =
                mac.chain_update(format!("{client_seed}:{nonce}:0")).finalize().into_bytes();
            let word = u32::from_be_bytes(digest[..4].try_into().unwrap());
            assert_eq!(*roll, calculate_roll(word.into()), "roll at nonce {nonce} of {commitment}");
        }
        self.revealed_seeds.insert(commitment);
        rolls.len() as u64
    }
}
