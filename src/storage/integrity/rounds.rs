//! Walks the rounds, one in memory at a time, against their records, chains and bets.

use rusqlite::Connection;
use rustc_hash::FxHashMap;

use super::bets::{BetEntries, check_bets, check_closed_bets};
use super::report::IntegrityReport;
use crate::domain::chain::{Chain, ChainId, RoundRange};
use crate::domain::crash::player_bet::PlayerBet;
use crate::domain::crash::round::{RoundStage, StoredRound};
use crate::domain::money::Multiplier;
use crate::domain::record::{Notice, Record};
use crate::domain::signed::Sealed;
use crate::fair::hash::{Hash, sha256};
use crate::fair::{canonical, chain, cosignature, endpoint};
use crate::storage::error::{Result, StorageError};
use crate::storage::sql::Queries;
use crate::storage::tables::{bets, chains, cosigning, notices, rounds};

/// A chain, as far as the rounds have taken it.
struct ReplayedChain {
    chain: Chain,
    played: u32,
    last_hash: Hash,
}

struct Replay {
    chains: FxHashMap<ChainId, ReplayedChain>,
    notices: Vec<Sealed<Notice>>,
    previous_record: Option<Hash>,
}

pub(super) fn check_rounds(db: &Connection, report: &mut IntegrityReport) -> Result<()> {
    let mut replay = Replay::new(db, report)?;
    let mut statement = BetEntries::prepare_statement(db)?;
    let mut entries = BetEntries::new(&mut statement)?;
    let mut first_unused = 1;
    let mut next = rounds::find_round_after(db, 0)?;
    while let Some(round) = next {
        next = rounds::find_round_after(db, round.round)?;
        let end = next.as_ref().map_or(u64::MAX, |next| next.first_bet);
        let player_bets = bets::list_player_bets(db, round.first_bet..end)?;
        check_bets(&player_bets, round.round, round.first_bet, report);
        entries.check_entries(&player_bets, end, report)?;
        let text = rounds::find_record(db, round.round)?;
        let all_ended = player_bets.iter().all(|player_bet| player_bet.bet.settlement.is_some());
        let needs_request = round.stage == RoundStage::Flying && replay.is_cosigned(round.chain);
        let has_request =
            !needs_request || cosigning::find_sealed_round(db, round.round)?.is_some();
        report.check_conditions(
            "round",
            round.round,
            [
                (has_request, "its request to the co-signer is missing"),
                (
                    replay.is_gap_explained(first_unused, round.round),
                    "rounds before it are missing with no published reason",
                ),
                (!round.stage.is_open() || next.is_none(), "it never ended"),
                (
                    (round.stage == RoundStage::Closed) == text.is_some(),
                    "its stage and its record disagree",
                ),
                (round.stage != RoundStage::Void || all_ended, "it is void and has kept a stake"),
            ],
        );
        first_unused = round.round + 1;
        if let Some(text) = text {
            match serde_json::from_str(text.json.get()) {
                Ok(record) => replay.check_record(&round, &record, &player_bets, report)?,
                Err(cause) => report.add_violation(
                    format_args!("round {}", round.round),
                    format_args!("its record cannot be read: {cause}"),
                ),
            }
            replay.previous_record = Some(sha256(text.json.get().as_bytes()));
            report.rounds += 1;
        }
    }
    entries.check_entries(&[], u64::MAX, report)?;
    let all_placed = db.query_value::<u64>("SELECT count(*) FROM bets", [])? == report.bets;
    report.check_conditions("table", "bets", [(all_placed, "some bets belong to no round")]);
    report.check_query(db, "bet", "it has a settlement that does not match its stake", "SELECT bet FROM settlements LEFT JOIN bets ON id = bet WHERE sequence != 0 OR settlements.stake IS NOT bets.stake", &[])?;
    let next_round = db.query_value("SELECT next_round FROM state", [])?;
    let complete = replay.is_gap_explained(first_unused, next_round);
    report.check_conditions(
        "table",
        "rounds",
        [(complete, "the next round does not follow the last")],
    );
    for (id, ReplayedChain { chain, played, last_hash }) in replay.chains {
        let agrees = chain.played == played && chains::get_last_hash(db, id)? == last_hash;
        report.check_conditions(
            "chain",
            id,
            [(agrees, "its position is not where its rounds end")],
        );
    }
    Ok(())
}

impl Replay {
    fn new(db: &Connection, report: &mut IntegrityReport) -> Result<Self> {
        let notices = notices::list_notices(db)?;
        for notice in &notices {
            report.check_conditions(
                "notice",
                notice.number,
                [(notice.is_signed(), "its seal is not valid")],
            );
        }
        let mut replayed = FxHashMap::default();
        for chain in chains::list_chains(db)? {
            let commitment = Sealed { body: chain.commitment.clone(), seal: chain.seal };
            let sealed = commitment.is_signed() && chain.retirement.iter().all(Sealed::is_signed);
            let (id, last_hash) = (commitment.chain_id, commitment.terminating_hash);
            report.check_conditions("chain", id, [(sealed, "its seal is not valid")]);
            replayed.insert(id, ReplayedChain { chain, played: 0, last_hash });
        }
        Ok(Self { chains: replayed, notices, previous_record: None })
    }

    fn is_cosigned(&self, chain: ChainId) -> bool {
        self.chains.get(&chain).is_some_and(|replayed| replayed.chain.commitment.cosigner.is_some())
    }

    /// Whether retirements account for all round numbers from `first_unused` to just before `next`.
    fn is_gap_explained(&self, mut first_unused: u64, next: u64) -> bool {
        while first_unused < next {
            let mut lost = self
                .chains
                .values()
                .filter_map(|replayed| replayed.chain.retirement.as_ref()?.lost_rounds);
            match lost.find(|range| (range.from..=range.to).contains(&first_unused)) {
                Some(RoundRange { to, .. }) => first_unused = to.saturating_add(1),
                None => return false,
            }
        }
        first_unused == next
    }

    fn check_record(
        &mut self,
        round: &StoredRound,
        record: &Sealed<Record>,
        player_bets: &[PlayerBet],
        report: &mut IntegrityReport,
    ) -> Result<()> {
        let replayed = self.chains.get_mut(&round.chain).ok_or_else(|| {
            StorageError::missing(format_args!("chain {} of round {}", round.chain, round.round))
        })?;
        let notice = self.notices.iter().rfind(|notice| notice.from_round <= round.round);
        let rules = &notice
            .ok_or_else(|| {
                StorageError::missing(format_args!("the notice for round {}", round.round))
            })?
            .rules;
        let Chain { commitment, salt, .. } = &replayed.chain;
        let hundredths =
            endpoint::compute_crash_point(&record.game_hash, &record.salt, record.house_edge);
        let is_its_own = (record.round, record.chain_id, record.index)
            == (round.round, round.chain, round.index);
        let follows = record.index.checked_sub(1) == Some(replayed.played)
            && record.previous_hash == replayed.last_hash
            && chain::compute_previous_hash(&record.game_hash) == replayed.last_hash;
        // The seal covers the co-signature, which was verified before the flight.
        let round_salt = match &commitment.cosigner {
            Some(_) => record.cosignature.as_ref().map(cosignature::derive_round_salt),
            None => salt.clone().filter(|_| record.cosignature.is_none()),
        };
        let on_terms =
            round_salt.as_ref() == Some(&record.salt) && record.house_edge == commitment.house_edge;
        report.check_conditions(
            "round",
            round.round,
            [
                (record.is_signed(), "its seal is not valid"),
                (is_its_own, "its record is another round's"),
                (follows, "its hash is not the next link of its chain"),
                (
                    on_terms && record.result == endpoint::to_multiplier(hundredths),
                    "its result does not follow from its hash and its chain's terms",
                ),
                (
                    record.rules_hash == canonical::compute_hash(rules),
                    "its rules are not those that were announced",
                ),
                (
                    record.previous_record == self.previous_record,
                    "it does not follow the record before",
                ),
            ],
        );
        (replayed.played, replayed.last_hash) = (record.index, record.game_hash);
        check_closed_bets(
            player_bets,
            record,
            (rules, Multiplier::from_hundredths(hundredths)),
            report,
        );
        Ok(())
    }
}
