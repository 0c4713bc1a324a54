//! The model's state, and how inputs, effects and commits change it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crash_server::domain::crash::player_bet::CrashAction;
use crash_server::engine::effect::{Effect, RoundEffect};
use crash_server::engine::input::{PlayerCommand, Sender, StorageEvent};
use rusqlite::Connection;
use serde_json::Value;

use super::access::Access;
use super::arithmetic::Rules;
use super::chains::{Chains, check_record};
use super::counts::Counts;
use super::dice::RevealedRolls;
use super::flight::{PlayerInput, Trace};
use super::ledger::{Bet, Change, Ledger};
use super::requests::Requests;
use super::round::{CLOSED, Round, WAITING};
use super::transfers::Transfers;

/// Everything that is rolled back with the ledger.
#[derive(Clone)]
pub struct Model {
    /// The rules that the server was last started with.
    pub rules: Rc<Rules>,
    pub is_seamless: bool,
    pub ledger: Ledger,
    pub requests: Requests,
    pub transfers: Transfers,
    pub access: Access,
    pub counts: Counts,
    pub is_waiting_for_salt: bool,
    pub(super) rounds: BTreeMap<u64, Round>,
    /// Every socket so far, by address.
    pub(super) senders: BTreeMap<u64, Sender>,
    pub(super) revoked_sign_ins: BTreeSet<u64>,
    pub(super) is_pause_announced: bool,
    /// The round that the engine was last given.
    current_round: u64,
    /// The account of each signed-in socket.
    sockets: BTreeMap<u64, u64>,
    /// When each account last closed its last socket.
    disconnected_at: BTreeMap<u64, u64>,
    has_failed_commit: bool,
}

impl Model {
    pub fn new(rules: Rc<Rules>, is_seamless: bool) -> Self {
        Self {
            rules,
            is_seamless,
            ledger: Ledger::default(),
            requests: Requests::default(),
            transfers: Transfers::default(),
            access: Access::default(),
            counts: Counts::default(),
            is_waiting_for_salt: false,
            rounds: BTreeMap::new(),
            senders: BTreeMap::new(),
            revoked_sign_ins: BTreeSet::new(),
            is_pause_announced: false,
            current_round: 0,
            sockets: BTreeMap::new(),
            disconnected_at: BTreeMap::new(),
            has_failed_commit: false,
        }
    }

    pub fn get_round(&self) -> Option<(u64, &Round)> {
        Some((self.current_round, self.rounds.get(&self.current_round)?))
    }

    fn update_round(&mut self, update: impl FnOnce(&mut Round)) {
        if let Some(round) = self.rounds.get_mut(&self.current_round) {
            update(round);
        }
    }

    /// A player's command enters the engine's inbox.
    pub fn handle_command(&mut self, now: u64, sender: Sender, command: &PlayerCommand) {
        let (socket, account, is_revoked) =
            (sender.address.0, sender.account.0, self.access.is_revoked(sender));
        self.senders.insert(socket, sender);
        self.requests.record_command(now, sender, command, is_revoked);
        let input = match command {
            PlayerCommand::Disconnect => {
                self.sockets.remove(&socket);
                if self.sockets.values().any(|&other| other == account) {
                    return;
                }
                self.require_cancellation(now, |bet| bet.account == account);
                self.disconnected_at.insert(account, now);
                PlayerInput::Disconnect
            }
            PlayerCommand::Connect { .. } if is_revoked => {
                self.revoked_sign_ins.insert(socket);
                return self.counts.increment("sign-ins after a revocation");
            }
            _ if is_revoked => return self.counts.increment("requests after a revocation"),
            PlayerCommand::Connect { .. } => {
                self.sockets.insert(socket, account);
                PlayerInput::Connect
            }
            PlayerCommand::Crash(request)
                if request.action == CrashAction::CashOut
                    && request.round == self.current_round =>
            {
                PlayerInput::CashOut { slot: request.slot.get(), id: request.id.as_str().into() }
            }
            _ => return,
        };
        if let Some(Round { trace: Some(trace), .. }) = self.rounds.get_mut(&self.current_round) {
            trace.inputs.push((now - trace.started_at, account, input));
        }
    }

    /// Before the take-off, the matching bets must be cancelled unless they have a target.
    fn require_cancellation(&mut self, now: u64, predicate: impl Fn(&Bet) -> bool) {
        let round = self.rounds.get_mut(&self.current_round);
        if let Some(round) = round.filter(|round| now < round.bets_close_at) {
            let bets =
                self.ledger.list_round_bets(self.current_round).filter(|bet| bet.target.is_none());
            round.disconnected_bets.extend(bets.filter(|bet| predicate(bet)).map(|bet| bet.id));
        }
    }

    /// A storage event enters the engine's inbox. The model uses its time, not its data.
    pub fn handle_event(&mut self, now: u64, event: &StorageEvent) {
        match event {
            StorageEvent::RoundOpened(opened) => self.start_betting(now, opened.round),
            StorageEvent::RoundNotOpened(reason) if reason.contains("salt") => {
                self.is_waiting_for_salt = true;
                self.counts.increment("waits for a salt");
            }
            StorageEvent::Recovered(state) => {
                let is_silent =
                    std::mem::take(&mut self.has_failed_commit) && !self.is_pause_announced;
                assert!(!is_silent, "a failed commit paused the game without a broadcast");
                self.access.bind_stored_state();
                self.access.reset_usage(&self.ledger);
                self.access.set_hold(state.hold.is_some());
                state.round.iter().for_each(|round| self.start_betting(now, round.opened.round));
            }
            StorageEvent::ProtectionChanged(..) => self.access.bind_stored_state(),
            StorageEvent::SessionsEnded(_) => {
                self.access.bind_stored_state();
                self.counts.increment("revocations");
            }
            StorageEvent::HoldChanged(hold) => {
                self.access.set_hold(hold.is_some());
                self.counts.add("holds", hold.is_some().into());
                self.update_round(|round| {
                    round.had_hold = true;
                    if hold.is_none() && round.stage == WAITING && !round.is_taking_off {
                        round.bets_close_at = now + round.rules.betting_ms;
                    }
                });
            }
            StorageEvent::TookOff => {
                let connected_at_start = self.sockets.values().copied().collect();
                self.update_round(|round| {
                    round.trace =
                        Some(Trace { started_at: now, connected_at_start, ..Trace::default() })
                });
            }
            &StorageEvent::ProgressRecorded { round, elapsed_ms } => {
                self.rounds.get_mut(&round).unwrap().record_progress(now, elapsed_ms)
            }
            StorageEvent::CommitFailed(_) => {
                self.has_failed_commit = true;
                self.counts.increment("failed commits");
                self.record_failure();
            }
            _ => {}
        }
    }

    /// The engine has finished an iteration.
    pub fn check_effects(&mut self, effects: &[Effect], unix_ms: u64) {
        for effect in effects {
            match effect {
                Effect::AppendEntry(entry) => self.access.check_entry(entry, unix_ms),
                Effect::ClockGap { .. } => self.update_round(|round| round.had_hold = true),
                Effect::Round(RoundEffect::TakeOff { .. }) => {
                    self.update_round(|round| round.is_taking_off = true)
                }
                _ => {}
            }
        }
        self.access.finish_iteration();
    }

    fn start_betting(&mut self, now: u64, number: u64) {
        self.current_round = number;
        let round = self.rounds.get_mut(&number).expect("a round opened before its commit");
        if round.stage == WAITING {
            (round.bets_close_at, round.is_taking_off) = (now + round.rules.betting_ms, false);
            self.require_cancellation(now, |_| true);
        }
    }

    pub fn record_failure(&mut self) {
        self.rounds.values_mut().next_back().into_iter().for_each(|round| round.had_failure = true);
    }

    pub fn handle_kill(&mut self) {
        self.record_failure();
        self.sockets.clear();
        self.requests.clear_pending();
        self.transfers.handle_kill();
        self.has_failed_commit = false;
    }

    /// Reads what the last commit added to the database.
    pub fn read_commit(
        &mut self,
        now: u64,
        db: &Connection,
        chains: &Chains,
        rolls: &RevealedRolls,
    ) {
        self.requests.commit_count += 1;
        for change in self.ledger.read_new_entries(db) {
            match change {
                Change::BetPlaced(id) | Change::BetSettled(id) => {
                    let bet = &self.ledger.bets[&id].bet;
                    assert!(
                        self.rounds[&bet.round].stage < CLOSED,
                        "changed after the close: {bet:?}"
                    );
                    match change {
                        Change::BetPlaced(_) => self.requests.record_placement(bet),
                        _ => self.requests.record_settlement(bet),
                    }
                }
                Change::DiceBet(id) => {
                    rolls.check_unknown(&self.ledger.dice_bets[&id]);
                    self.requests.record_dice_bet(&self.ledger.dice_bets[&id]);
                    self.counts.increment("dice bets");
                }
                Change::Transfer { id, content, balance } => {
                    self.transfers.record_entry(id, content, balance)
                }
            }
        }
        self.read_rounds(now, db, chains);
    }

    fn read_rounds(&mut self, now: u64, db: &Connection, chains: &Chains) {
        let first = self
            .rounds
            .last_key_value()
            .map_or(0, |(number, round)| number + u64::from(round.stage >= CLOSED));
        let sql = "SELECT round, lower(hex(chain)), game, stage, progress_ms, record FROM rounds
                   WHERE round >= ? ORDER BY round";
        let mut query = db.prepare_cached(sql).unwrap();
        for row in query.query_map([first], |row| row.try_into()).unwrap() {
            let (number, chain, game, stage, progress_ms, record): (
                _,
                String,
                _,
                _,
                _,
                Option<Value>,
            ) = row.unwrap();
            let round = self
                .rounds
                .entry(number)
                .or_insert_with(|| Round::new(self.rules.clone(), chains.get_game(&chain, game)));
            assert!(
                stage >= round.stage && progress_ms >= round.progress_ms,
                "round {number} went backwards"
            );
            assert_eq!(record.is_some(), stage == CLOSED, "only a closed round has a record");
            (round.stage, round.progress_ms) = (stage, progress_ms);
            if stage >= CLOSED {
                self.check_ended_round(now, number, record);
            }
        }
    }

    fn check_ended_round(&mut self, now: u64, number: u64, record: Option<Value>) {
        const REASONS: [&str; 5] =
            ["by player", "by auto", "by cap", "by disconnect", "by interruption"];
        let (round, bets) =
            (&self.rounds[&number], Vec::from_iter(self.ledger.list_round_bets(number)));
        for bet in &bets {
            round.check_bet(
                bet,
                self.requests.get_first_request_time(bet),
                self.disconnected_at.get(&bet.account).copied(),
            );
            self.counts.increment(match bet.settlement {
                None => "bets lost",
                Some(_) if bet.is_cancelled() => "bets cancelled",
                Some(settlement) if settlement.cash_out.unwrap().1 == round.crash_point => "ties",
                Some(settlement) => REASONS[usize::from(settlement.by)],
            });
        }
        let Some(record) = record else { return self.counts.increment("rounds void") };
        round.check_close(now, &record, &bets);
        let has_crashed = record["status"] == "crashed";
        self.counts.increment("rounds");
        self.counts.increment(if has_crashed { "rounds crashed" } else { "rounds interrupted" });
        self.counts.add("rounds crashed with bets", (has_crashed && !bets.is_empty()).into());
    }

    pub fn has_all_responses(&self) -> bool {
        self.requests.is_empty() && self.transfers.pending.is_empty()
    }

    pub fn check_final_state(&self, db: &Connection) {
        self.ledger.check_tables(db);
        check_record(db);
    }
}
