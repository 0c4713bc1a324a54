//! Checks each message against the database: it follows its commit, and leaks nothing.

use crash_server::domain::crash::round::Tick;
use crash_server::domain::rejection::RejectionReason;
use crash_server::protocol::error::ErrorCode;
use crash_server::protocol::message::{BetResponse, Broadcast, Response};
use crash_server::protocol::seed_pair::SeedBetResponse;
use rusqlite::Connection;
use serde::Serialize;
use serde_json::json;

use super::chains::Chains;
use super::dice::RevealedRolls;
use super::ledger::BetWithBalances;
use super::round::{CLOSED, FLYING, WAITING};
use super::state::Model;

impl Model {
    pub fn check_tick(&self, now: u64, tick: Tick) {
        let round = &self.rounds[&tick.round];
        let trace = round.trace.as_ref().expect("a tick preceded the take-off's commit");
        assert!(tick.elapsed_ms <= now - trace.started_at, "a tick is ahead of the clock");
        assert_eq!(tick.multiplier.hundredths(), round.rules.get_multiplier(tick.elapsed_ms));
        assert!(
            tick.multiplier.hundredths() <= round.end_multiplier,
            "a tick is above the crash point"
        );
    }

    pub fn check_broadcast(
        &mut self,
        message: &Broadcast,
        secrets: &Connection,
        chains: &mut Chains,
    ) {
        self.check_secrecy(message);
        let get_durable_hash = |number: u64, stage: u8| {
            let mut query = secrets.prepare_cached("SELECT round, stage FROM state").unwrap();
            let mark: (u64, u8) = query.query_row([], |row| row.try_into()).unwrap();
            let round = &self.rounds[&number];
            assert!(round.stage >= stage, "round {number} was announced before its commit");
            assert!(mark >= (number, stage), "round {number} was announced before its mark");
            &round.hash
        };
        match message {
            Broadcast::Waiting(waiting) => {
                chains.record_opening(waiting.round, get_durable_hash(waiting.round, WAITING))
            }
            Broadcast::Started(started) => {
                chains.record_take_off(get_durable_hash(started.round, FLYING));
                assert_eq!(
                    started.bet_count,
                    self.ledger.list_round_bets(started.round).count() as u64
                );
            }
            Broadcast::Closed { record } => {
                chains.record_reveal(get_durable_hash(record.round, CLOSED))
            }
            Broadcast::Paused { .. } => {}
            _ => return,
        }
        self.is_pause_announced = matches!(message, Broadcast::Paused { .. });
    }

    pub fn check_response(&mut self, address: u64, response: &Response, rolls: &mut RevealedRolls) {
        let Some(&sender) = self.senders.get(&address) else {
            return self.transfers.check_response(address, response, &mut self.counts);
        };
        self.check_secrecy(response);
        let account = sender.account.0;
        let (id, bet) = match response {
            Response::Welcome { account: snapshot, .. } | Response::Account(snapshot) => {
                // The simulated wallet reports no balances, and the ledger's must not replace them.
                let is_valid = snapshot.balance.map_or(self.is_seamless, |balance| {
                    !self.is_seamless && self.ledger.had_balance(account, balance.get())
                });
                assert!(is_valid, "the ledger never had the balance of {snapshot:?}");
                let is_welcome = matches!(response, Response::Welcome { .. });
                return assert!(
                    !(is_welcome && self.revoked_sign_ins.contains(&address)),
                    "a revoked session signed in"
                );
            }
            Response::Error { id: Some(id), error, .. } => {
                if error.code == ErrorCode::Rejection(RejectionReason::SignedOut) {
                    let is_stale =
                        sender.session_epoch.unwrap().0 < self.access.get_stored_epoch(account);
                    assert!(is_stale, "a valid session was signed out: {sender:?}");
                }
                self.count_rejection(error.code);
                return self.requests.check_rejection(
                    address,
                    id.as_str(),
                    error.code,
                    self.is_seamless,
                );
            }
            Response::BetAccepted { bet, .. }
            | Response::BetCancelled { bet, .. }
            | Response::CashedOut { bet, .. } => {
                self.check_crash_response(account, bet, response);
                (bet.id.as_ref(), Some(bet.bet_id))
            }
            Response::BetLost { bet_id, .. } => {
                let bet = &self.ledger.bets[bet_id].bet;
                return assert!(
                    bet.settlement.is_none() && self.rounds[&bet.round].stage == CLOSED,
                    "betLost was sent for {bet:?}"
                );
            }
            Response::SeedBetPlayed(rolled) => {
                self.check_dice_response(account, rolled, rolls);
                (Some(&rolled.id), Some(rolled.bet.bet_id))
            }
            Response::DiceSeeds(seeds) => {
                let roll_count =
                    seeds.revealed_seed.map_or(0, |seed| rolls.verify_seed(&seed.to_string()));
                self.counts.add("dice rolls verified", roll_count);
                (Some(&seeds.id), None)
            }
            _ => return,
        };
        if id.is_some_and(|id| self.requests.check_success(address, id.as_str(), bet, response)) {
            self.counts.increment("repeats");
        }
    }

    fn count_rejection(&mut self, code: ErrorCode) {
        self.counts.increment(match code {
            ErrorCode::Rejection(RejectionReason::Blocked) => "blocked",
            ErrorCode::Rejection(RejectionReason::Excluded) => "excluded",
            ErrorCode::Rejection(RejectionReason::TimedOut) => "timed out",
            ErrorCode::Rejection(RejectionReason::StakeLimit) => "stake limit",
            ErrorCode::Rejection(RejectionReason::LossLimit) => "loss limit",
            _ => "other rejections",
        });
    }

    fn check_dice_response(
        &self,
        account: u64,
        rolled: &SeedBetResponse,
        rolls: &mut RevealedRolls,
    ) {
        let (sent, record) = (&rolled.bet, &rolled.bet.record);
        let bet = self
            .ledger
            .dice_bets
            .get(&sent.bet_id)
            .unwrap_or_else(|| panic!("sent before its commit: {rolled:?}"));
        assert_eq!(
            (account, sent.stake.get(), sent.payout.get(), rolled.balance.unwrap().get()),
            (bet.account, bet.stake, bet.payout, bet.balance)
        );
        assert_eq!(
            (record.commitment.to_string(), record.nonce, json!(record.result).as_f64()),
            (bet.commitment.clone(), bet.nonce, Some(bet.roll as f64 / 100.0))
        );
        rolls.record_roll(bet, record);
    }

    fn check_crash_response(&self, account: u64, sent: &BetResponse, response: &Response) {
        let Some(BetWithBalances { bet, after_stake, after_settlement }) =
            self.ledger.bets.get(&sent.bet_id)
        else {
            panic!("sent before its commit: {response:?}")
        };
        let settlement = bet.settlement.map(|stored| {
            (stored.by, stored.cash_out.map(|(_, multiplier)| multiplier), stored.payout)
        });
        let (is_equal, balance) = match *response {
            Response::BetAccepted { stake, auto_cashout, .. } => (
                (stake.get(), auto_cashout.map(|target| target.hundredths()))
                    == (bet.stake, bet.target),
                Some(*after_stake),
            ),
            Response::BetCancelled { by, .. } => {
                (settlement == Some((by as u8, None, bet.stake)), *after_settlement)
            }
            Response::CashedOut { by, multiplier, payout, .. } => (
                settlement == Some((by as u8, Some(multiplier.hundredths()), payout.get())),
                *after_settlement,
            ),
            _ => unreachable!("{response:?} has no BetResponse"),
        };
        let actual = (account, sent.round, sent.slot.get(), Some(sent.balance.unwrap().get()));
        assert!(
            is_equal && actual == (bet.account, bet.round, bet.slot, balance),
            "sent {response:?}\nbut stored {bet:?}"
        );
    }

    fn check_secrecy(&self, message: &impl Serialize) {
        if let Some(round) = self.rounds.values().next_back().filter(|round| round.stage < CLOSED) {
            let text = serde_json::to_string(message).unwrap();
            assert!(!text.contains(&round.hash), "the round's hash is in {text}");
        }
    }
}
