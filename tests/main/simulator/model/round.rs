//! A round as it is stored, checked against the rules when it ends.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::Value;

use super::arithmetic::{Rules, calculate_payout};
use super::flight::{self, Trace};
use super::ledger::{Bet, DISCONNECT, INTERRUPTION, PLAYER};

pub const WAITING: u8 = 0;
pub const FLYING: u8 = 1;
pub const CLOSED: u8 = 2;
pub const VOID: u8 = 3;
const MAX_LAG_MS: u64 = 1000;

#[derive(Clone)]
pub struct Round {
    pub rules: Rc<Rules>,
    pub hash: String,
    pub crash_point: u64,
    /// The highest multiplier that pays, and the time in flight at which the curve passes it.
    pub end_multiplier: u64,
    pub end_ms: u64,
    pub stage: u8,
    pub progress_ms: u64,
    pub bets_close_at: u64,
    pub trace: Option<Trace>,
    /// Whether the server died, failed or was stopped at once during the round.
    pub had_failure: bool,
    /// Whether a hold was in force during the round.
    pub had_hold: bool,
    /// Whether the engine has emitted the take-off since the last recovery.
    pub is_taking_off: bool,
    /// The bets that must not take off.
    pub disconnected_bets: BTreeSet<u64>,
}

impl Round {
    pub fn new(rules: Rc<Rules>, (hash, crash_point): (String, u64)) -> Self {
        let end_multiplier = crash_point.min(rules.get_max_multiplier());
        Self {
            end_ms: rules.find_time_reaching(end_multiplier + 1),
            rules,
            hash,
            crash_point,
            end_multiplier,
            stage: WAITING,
            progress_ms: 0,
            bets_close_at: 0,
            trace: None,
            had_failure: false,
            had_hold: false,
            is_taking_off: false,
            disconnected_bets: BTreeSet::new(),
        }
    }

    /// The engine learns at `now` that `recorded_ms` of the flight is on disk.
    pub fn record_progress(&mut self, now: u64, recorded_ms: u64) {
        let Some(trace) = &mut self.trace else { return };
        let elapsed_ms = now - trace.started_at;
        trace.has_lagged |= elapsed_ms.min(self.end_ms) > trace.recorded_ms + MAX_LAG_MS;
        if elapsed_ms < self.end_ms {
            trace.recorded_ms = recorded_ms;
        }
    }

    pub fn check_bet(&self, bet: &Bet, requested_at: u64, disconnected_at: Option<u64>) {
        let limits = &self.rules.currencies[&bet.currency];
        let exit =
            self.rules.get_bet_cap(&bet.currency, bet.stake).min(bet.target.unwrap_or(u64::MAX));
        assert!((limits.min_stake..=limits.max_stake).contains(&bet.stake), "limits: {bet:?}");
        assert!(calculate_payout(bet.stake, exit) > bet.stake.into(), "cannot win: {bet:?}");
        assert!(requested_at < self.bets_close_at, "taken after the close: {bet:?}");
        let Some(settlement) = bet.settlement.filter(|_| bet.is_cancelled()) else {
            assert!(self.stage != VOID, "kept in a void round: {bet:?}");
            return assert!(!self.disconnected_bets.contains(&bet.id), "not cancelled: {bet:?}");
        };
        let allowed = match settlement.by {
            PLAYER => bet.settled_request.is_some(),
            DISCONNECT => bet.target.is_none() && disconnected_at >= Some(requested_at),
            INTERRUPTION => {
                self.stage == VOID || (bet.target.is_none() && (self.had_failure || self.had_hold))
            }
            _ => false,
        };
        assert!(allowed, "cancelled for no reason: {bet:?}");
    }

    pub fn check_close(&self, now: u64, record: &Value, bets: &[&Bet]) {
        assert_eq!(record["gameHash"], *self.hash);
        assert_eq!(record["result"].as_f64(), Some(self.crash_point as f64 / 100.0));
        assert_eq!(record["betCount"], bets.len());
        let trace = self.trace.clone().unwrap_or(Trace { started_at: now, ..Trace::default() });
        let (flight_ms, elapsed_ms) =
            (record["flightMs"].as_u64().unwrap(), now - trace.started_at);
        assert!(flight_ms <= elapsed_ms, "the round closed before its time: {record}");
        let lags_at = |ms| trace.has_lagged || ms > trace.recorded_ms + MAX_LAG_MS;
        let interrupted = record["status"] == "interrupted";
        if interrupted {
            assert!(self.had_failure || lags_at(elapsed_ms), "interrupted for no reason: {record}");
            assert!((self.progress_ms..self.end_ms).contains(&flight_ms), "progress: {record}");
        } else {
            assert_eq!(flight_ms, self.end_ms, "the flight ended at the wrong time");
            assert!(!lags_at(flight_ms), "a stall did not interrupt: {record}");
        }

        let cancels = bets.iter().filter(|bet| bet.is_cancelled());
        let cancels =
            cancels.filter_map(|bet| Some((bet.account, bet.settled_request.as_deref()?)));
        let placings = bets.iter().map(|bet| (bet.account, bet.placed_request.as_str()));
        let used_ids: BTreeSet<_> = placings.chain(cancels).collect();
        let flown: Vec<_> = bets.iter().copied().filter(|bet| !bet.is_cancelled()).collect();
        let slots: BTreeSet<_> = flown.iter().map(|bet| (bet.account, bet.slot)).collect();
        assert_eq!(slots.len(), flown.len(), "a slot holds two bets: {flown:#?}");
        let expected = |inputs| {
            let (rules, cut) =
                ((&*self.rules, self.end_multiplier), interrupted.then_some(flight_ms));
            flight::calculate_settlements(rules, &flown, used_ids.clone(), (&trace, inputs), cut)
        };
        // An interruption may fall between the inputs of its own millisecond.
        let before = |ms| trace.inputs.partition_point(|input| input.0 < ms);
        let (certain, possible) = (before(flight_ms), before(flight_ms + u64::from(interrupted)));
        let found: Vec<_> = flown.iter().map(|bet| bet.settlement).collect();
        assert!(
            (certain..=possible).any(|inputs| expected(inputs) == found),
            "wrong settlement\nfound {flown:?}\nexpected {:?}\n{trace:?}\n{record}",
            expected(certain),
        );
    }
}
