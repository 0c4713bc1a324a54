//! Builds an honest history, which a test may change before it is signed.

use crash_server::domain::chain::{
    Chain, ChainCosigner, Commitment, Retirement, RetirementReason, RoundRange, SaltSource,
    derive_chain_id,
};
use crash_server::domain::record::{Notice, Record, RoundStatus, Started};
use crash_server::domain::rules::Rules;
use crash_server::domain::signed::{Document, Sealed};
use crash_server::fair::cosignature::{build_message, derive_round_salt};
use crash_server::fair::endpoint::HouseEdge;
use crash_server::fair::hash::{Hash, Hex, sha256};
use crash_server::fair::merkle::Tree;
use crash_server::fair::signing::SigningKey;
use crash_server::fair::{canonical, chain};
use crash_server::protocol::cosigner::LogEvent;
use serde_json::{Value, json};

use super::cosigner_log::{CosignerLog, create_cosigner_key};
use super::report::audit_history;
use super::round::{Round, to_multiplier};
use super::signed::SignedHistory;

/// A minute before drand's round 42.
const START_TIME: u64 = 1_692_803_430_000;

/// It is only published, and never requested.
pub const COSIGNER_URL: &str = "https://cosigner.example";

pub fn create_key(number: u8) -> SigningKey {
    SigningKey::from_seed(&[number; 32])
}

#[derive(Clone)]
pub struct History {
    /// The key and the rules for the next round.
    pub key: SigningKey,
    pub rules: Rules,
    /// For the next chain.
    pub cosigner: Option<ChainCosigner>,
    pub chains: Vec<Chain>,
    pub notices: Vec<Sealed<Notice>>,
    pub rounds: Vec<Round>,
    pub next_round: u64,
}

impl History {
    /// A history with one notice and no chain.
    pub fn new() -> Self {
        let limits =
            json!({ "decimals": 2, "minStake": 10, "maxStake": 10_000, "maxPayout": 50_000 });
        let rules = json!({
            "bettingMs": 6000, "cooldownMs": 2000, "tickMs": 100, "growthPerSecond": 0.06,
            "maxMultiplier": 10_000, "currencies": { "PLAY": limits },
        });
        let (cosigner, chains, notices, rounds) = Default::default();
        let rules = serde_json::from_value(rules).unwrap();
        let mut history =
            Self { key: create_key(1), rules, cosigner, chains, notices, rounds, next_round: 1 };
        history.announce_key(create_key(1));
        history
    }

    /// `round_count` rounds on a chain with 10 more games.
    pub fn honest(round_count: u32) -> Self {
        let mut history = Self::new();
        history.commit_chain(round_count + 10);
        history.play_rounds(0, round_count);
        history
    }

    /// As [`Self::honest`], on a chain that names the co-signer with key 1 at `url`.
    pub fn cosigned(round_count: u32, url: &str) -> Self {
        let mut history = Self::new();
        history.set_cosigner(1, url);
        history.commit_chain(round_count + 10);
        history.play_rounds(0, round_count);
        history
    }

    /// `key_number` is 1 or 2.
    pub fn set_cosigner(&mut self, key_number: u8, url: &str) {
        let public_key = create_cosigner_key(key_number).public_key();
        self.cosigner = Some(ChainCosigner { public_key, url: url.into() });
    }

    /// Announces `self.rules` and a key for the next round.
    pub fn announce_key(&mut self, next_key: SigningKey) {
        let notice = Notice {
            number: self.notices.len() as u64 + 1,
            from_round: self.next_round,
            announced_at: START_TIME,
            key: next_key.public_key(),
            rules: Document::new(self.rules.clone()),
        };
        self.notices.push(Sealed::new(notice, &std::mem::replace(&mut self.key, next_key)));
    }

    pub fn derive_secret(chain_index: usize) -> Hash {
        sha256(format!("secret {chain_index}").as_bytes())
    }

    pub fn commit_chain(&mut self, length: u32) {
        let source = SaltSource::OperatorChosen { salt: "salt".into(), drawn_by_server: false };
        self.commit_chain_with_salt(length, source, Some("salt"));
    }

    pub fn commit_chain_with_salt(
        &mut self,
        length: u32,
        salt_source: SaltSource,
        salt: Option<&str>,
    ) {
        let terminating_hash = chain::walk_back(Self::derive_secret(self.chains.len()), length);
        let commitment = Commitment {
            chain_id: derive_chain_id(&terminating_hash),
            terminating_hash,
            length,
            house_edge: HouseEdge::DEFAULT,
            salt_source,
            committed_at: START_TIME,
            cosigner: self.cosigner.clone(),
        };
        let Sealed { body: commitment, seal } = Sealed::new(commitment, &self.key);
        let (salt, played) = (salt.map(Into::into), 0);
        let (beacon_signature, first_round, retirement) = (None, None, None);
        self.chains.push(Chain {
            commitment,
            seal,
            salt,
            beacon_signature,
            played,
            first_round,
            retirement,
        });
    }

    /// Retires a chain, skipping `lost_count` round numbers.
    pub fn retire_chain(&mut self, chain_index: usize, reason: RetirementReason, lost_count: u64) {
        let (chain, from) = (&mut self.chains[chain_index], self.next_round);
        self.next_round += lost_count;
        let retirement = Retirement {
            chain_id: chain.commitment.chain_id,
            reason,
            retired_at: START_TIME,
            played: chain.played,
            lost_rounds: (lost_count > 0).then(|| RoundRange { from, to: from + lost_count - 1 }),
            secret: (reason == RetirementReason::Withdrawn)
                .then(|| Self::derive_secret(chain_index)),
            sealed_round: None,
        };
        chain.retirement = Some(Sealed::new(retirement, &self.key));
    }

    /// Retires a chain, and with it the next round, whose bets were sealed.
    pub fn void_sealed_round(&mut self, chain_index: usize, reason: RetirementReason) {
        let sealed_round = Some(self.next_round);
        self.retire_chain(chain_index, reason, 1);
        let sealed = self.chains[chain_index].retirement.as_mut().unwrap();
        *sealed = Sealed::new(Retirement { sealed_round, ..Retirement::clone(sealed) }, &self.key);
    }

    /// Acts as a restore does: a new key retires every chain, announces itself and commits to a new
    /// chain. The previous key is not needed.
    pub fn restore_with_key(&mut self, key: SigningKey, lost_count: u64) {
        self.key = key.clone();
        let mut lost_count = Some(lost_count);
        for chain_index in 0..self.chains.len() {
            if self.chains[chain_index].count_remaining_links() > 0 {
                let lost_count = lost_count.take().unwrap_or(0);
                self.retire_chain(chain_index, RetirementReason::Restored, lost_count);
            }
        }
        self.announce_key(key);
        self.commit_chain(20);
    }

    pub fn play_rounds(&mut self, chain_index: usize, round_count: u32) {
        let next = self.chains[chain_index + 1..].iter().find(|chain| chain.retirement.is_none());
        let next_chain = next.map(|chain| chain.commitment.terminating_hash);
        let chain = &mut self.chains[chain_index];
        let last = chain::walk_back(
            Self::derive_secret(chain_index),
            chain.commitment.length - chain.played - round_count,
        );
        let reversed_hashes =
            std::iter::successors(Some(last), |hash| Some(chain::compute_previous_hash(hash)));
        let hashes: Vec<_> = reversed_hashes.take(round_count as usize).collect();
        let cosigner_key = chain.commitment.cosigner.as_ref().and_then(|cosigner| {
            (1..=2).map(create_cosigner_key).find(|key| key.public_key() == cosigner.public_key)
        });
        let rules_hash = canonical::compute_hash(&self.rules);
        for game_hash in hashes.into_iter().rev() {
            let number = self.next_round;
            self.next_round += 1;
            chain.played += 1;
            chain.first_round.get_or_insert(number);
            let salt = chain.salt.clone().unwrap();
            let cosignature = cosigner_key.as_ref().map(|key| {
                key.sign_message(&build_message(
                    &chain.commitment.terminating_hash,
                    chain.played,
                    &salt,
                ))
            });
            let record = Record {
                round: number,
                chain_id: chain.commitment.chain_id,
                index: chain.played,
                status: RoundStatus::Crashed,
                game_hash,
                previous_hash: chain::compute_previous_hash(&game_hash),
                salt: cosignature.as_ref().map_or(salt, derive_round_salt),
                house_edge: chain.commitment.house_edge,
                result: 0.0,
                opened_at: START_TIME + number * 300_000,
                started_at: START_TIME + number * 300_000 + 6_000,
                closed_at: 0,
                flight_ms: 0,
                rules_hash,
                previous_record: None,
                next_chain,
                bet_count: 0,
                accepted_root: Hex([0; 32]),
                bets_root: Hex([0; 32]),
                cosignature,
            };
            let mut round = Round { record, bets: Vec::new(), key: self.key.clone() };
            round.simulate_flight(&self.rules);
            self.rounds.push(round);
        }
    }

    /// The first round after the second that reaches `hundredths`, with the rules.
    pub fn find_round_reaching(&mut self, hundredths: u64) -> (&mut Round, &Rules) {
        let found = self
            .rounds
            .iter_mut()
            .skip(2)
            .find(|round| round.compute_endpoint() >= to_multiplier(hundredths));
        (found.unwrap(), &self.rules)
    }

    /// Recomputes every root and hash, and signs the records.
    pub fn publish(&self) -> SignedHistory {
        let mut previous_record = None;
        let sign_round = |round: &Round| {
            let Started { bet_count, accepted_root, .. } = round.build_started();
            let leaves = round.bets.iter().map(|bet| bet.hash_entry(round.record.round));
            let bets_root = Tree::new(leaves.collect()).root();
            let record = round.record.clone();
            let record = Record { previous_record, bet_count, accepted_root, bets_root, ..record };
            let sealed = json!(Sealed::new(record, &round.key));
            previous_record = Some(canonical::compute_hash(&sealed));
            (sealed, round.bets.iter().map(|bet| json!(bet)).collect())
        };
        SignedHistory {
            rounds: self.rounds.iter().map(sign_round).collect(),
            chains: self.chains.iter().map(|chain| json!(chain)).collect(),
            notices: self.notices.iter().map(|notice| json!(notice)).collect(),
        }
    }

    /// What an honest co-signer has logged for these rounds.
    pub fn build_cosigner_log(&self) -> CosignerLog {
        let mut log = CosignerLog::default();
        for round in &self.rounds {
            let Record { chain_id, index, game_hash, cosignature, .. } = round.record;
            let Some(signature) = cosignature else { continue };
            if index == 1 {
                let chain = self.chains.iter().find(|chain| chain.commitment.chain_id == chain_id);
                let Chain { commitment: body, seal, salt, .. } = chain.unwrap().clone();
                log.add_entry(
                    round,
                    LogEvent::Chain { commitment: Sealed { body, seal }, salt: salt.unwrap() },
                );
            }
            log.add_entry(round, LogEvent::Release { started: round.sign_started() });
            log.add_entry(round, LogEvent::Reveal { game_hash, signature });
        }
        log
    }

    pub fn run_audit(&self) -> Value {
        audit_history(&self.publish().full_export(), "")
    }
}
