//! No link is played twice, and no round is missing. This state survives a rollback.

use std::collections::{BTreeMap, HashSet};

use rusqlite::Connection;
use serde_json::Value;

use super::arithmetic;

struct Chain {
    hashes: Vec<String>,
    salt: String,
    edge: f64,
}

#[derive(Default)]
pub struct Chains {
    chains: BTreeMap<String, Chain>,
    played_links: HashSet<String>,
    /// The last round that players saw open, and its hash.
    pub announced: (u64, String),
}

impl Chains {
    pub fn add_chain(&mut self, (secret, length): ([u8; 32], u32), edge: f64, salt: &str) {
        let hashes = arithmetic::compute_chain(secret, length);
        self.chains.insert(hashes[0][..16].into(), Chain { hashes, salt: salt.into(), edge });
    }

    pub fn get_salt(&self, chain: &str) -> &str {
        &self.chains[chain].salt
    }

    /// A game's hash and its crash point.
    pub fn get_game(&self, chain: &str, game: usize) -> (String, u64) {
        let Chain { hashes, salt, edge } = &self.chains[chain];
        (hashes[game].clone(), arithmetic::calculate_crash_point(&hashes[game], salt, *edge))
    }

    pub fn record_opening(&mut self, round: u64, hash: &str) {
        assert!(
            !self.played_links.contains(hash),
            "round {round} takes bets on a link that was played"
        );
        let reopened = self.announced.0 == round && self.announced.1 == hash;
        assert!(reopened || round > self.announced.0, "round number {round} was used before");
        self.announced = (round, hash.into());
    }

    pub fn record_take_off(&mut self, hash: &str) {
        assert!(self.played_links.insert(hash.into()), "a link took off twice");
    }

    pub fn record_reveal(&mut self, hash: &str) {
        self.played_links.insert(hash.into());
    }
}

/// Each chain is played in order, and each round number has a record or a published reason.
pub fn check_record(db: &Connection) {
    let mut query = db.prepare("SELECT retirement FROM chains WHERE retirement NOT NULL").unwrap();
    let lost =
        query.query_map([], |row| row.get::<_, Value>(0)).unwrap().filter_map(|retirement| {
            let range = &retirement.unwrap()["lostRounds"];
            range["from"].as_u64().zip(range["to"].as_u64())
        });
    let lost: BTreeMap<u64, u64> = lost.collect();
    let sql = "SELECT round, hex(chain), game FROM rounds WHERE record NOT NULL ORDER BY round";
    let (mut expected, mut played) = (1, BTreeMap::<String, u64>::new());
    for row in db.prepare(sql).unwrap().query_map([], |row| row.try_into()).unwrap() {
        let (round, chain, game): (u64, _, _) = row.unwrap();
        while let Some(to) = lost.get(&expected) {
            expected = to + 1;
        }
        assert_eq!(round, expected, "a round is missing with no reason");
        assert_eq!(played.insert(chain, game).unwrap_or(0) + 1, game, "a link was skipped");
        expected += 1;
    }
}
