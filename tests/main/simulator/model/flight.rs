//! What the rules say must become of each bet, given what reached the server and when.

use std::collections::BTreeSet;

use super::arithmetic::{Rules, calculate_payout, find_lowest};
use super::ledger::{AUTO, Bet, CAP, DISCONNECT, INTERRUPTION, PLAYER, Settlement};

#[derive(Debug, Clone)]
pub enum PlayerInput {
    CashOut { slot: u8, id: String },
    Disconnect,
    Connect,
}

/// A flight as it was seen from outside the engine.
#[derive(Debug, Clone, Default)]
pub struct Trace {
    pub started_at: u64,
    pub connected_at_start: BTreeSet<u64>,
    /// The time in flight, the account and its input.
    pub inputs: Vec<(u64, u64, PlayerInput)>,
    pub recorded_ms: u64,
    /// Whether the recorded progress was over a second behind, before the end.
    pub has_lagged: bool,
}

struct BetState<'a> {
    bet: &'a Bet,
    exit: (u64, u8),
    is_disconnected: bool,
    settlement: Option<Settlement>,
}

struct Replay<'a> {
    rules: &'a Rules,
    states: Vec<BetState<'a>>,
    used_ids: BTreeSet<(u64, &'a str)>,
}

/// The settlements of `bets`, which took off, after the first `inputs` of the trace.
pub fn calculate_settlements(
    (rules, end_multiplier): (&Rules, u64),
    bets: &[&Bet],
    used_ids: BTreeSet<(u64, &str)>,
    (trace, inputs): (&Trace, usize),
    interrupted_ms: Option<u64>,
) -> Vec<Option<Settlement>> {
    let states = bets.iter().map(|&bet| {
        let cap = rules.get_bet_cap(&bet.currency, bet.stake);
        let exit = bet.target.filter(|&target| target <= cap).map_or((cap, CAP), |at| (at, AUTO));
        let is_disconnected =
            bet.target.is_none() && !trace.connected_at_start.contains(&bet.account);
        BetState { bet, exit, is_disconnected, settlement: None }
    });
    let mut replay = Replay { rules, states: states.collect(), used_ids };
    for (ms, account, input) in &trace.inputs[..inputs] {
        replay.pay_exits(rules.get_multiplier(*ms));
        replay.apply_input(*ms, *account, input);
    }
    if let Some(ms) = interrupted_ms {
        replay.pay_exits(rules.get_multiplier(ms));
        for state in replay.list_open_bets().filter(|state| state.bet.target.is_none()) {
            state.cash_out(INTERRUPTION, ms, rules.get_multiplier(ms));
        }
    }
    replay.pay_exits(end_multiplier);
    replay.states.into_iter().map(|state| state.settlement).collect()
}

impl BetState<'_> {
    fn cash_out(&mut self, by: u8, ms: u64, multiplier: u64) {
        let payout = calculate_payout(self.bet.stake, multiplier).try_into().unwrap();
        self.settlement = Some(Settlement { by, cash_out: Some((ms, multiplier)), payout });
    }

    fn get_exit(&self) -> (u64, u8) {
        if self.is_disconnected { self.exit.min((101, DISCONNECT)) } else { self.exit }
    }
}

impl<'a> Replay<'a> {
    fn list_open_bets(&mut self) -> impl Iterator<Item = &mut BetState<'a>> {
        self.states.iter_mut().filter(|state| state.settlement.is_none())
    }

    fn apply_input(&mut self, ms: u64, account: u64, input: &'a PlayerInput) {
        let multiplier = self.rules.get_multiplier(ms);
        let own =
            |state: &&mut BetState| state.settlement.is_none() && state.bet.account == account;
        for state in self.states.iter_mut().filter(own) {
            match input {
                PlayerInput::CashOut { slot, id } => {
                    let counts = *slot == state.bet.slot && multiplier > 100;
                    if counts && self.used_ids.insert((account, id)) {
                        state.cash_out(PLAYER, ms, multiplier);
                    }
                }
                PlayerInput::Disconnect if state.bet.target.is_some() => {}
                PlayerInput::Disconnect if multiplier > 100 => {
                    state.cash_out(DISCONNECT, ms, multiplier)
                }
                PlayerInput::Disconnect => state.is_disconnected = true,
                PlayerInput::Connect => state.is_disconnected = false,
            }
        }
    }

    /// Pays, lowest first, all that falls due up to `multiplier`.
    fn pay_exits(&mut self, multiplier: u64) {
        let rules = self.rules;
        for currency in rules.currencies.keys() {
            let has_currency = |state: &&mut BetState| state.bet.currency == *currency;
            loop {
                let round_cap = self.get_round_cap(currency);
                let Some(next) =
                    self.list_open_bets().filter(has_currency).min_by_key(|state| state.get_exit())
                else {
                    break;
                };
                let (exit, by) = next.get_exit();
                if exit.min(round_cap) > multiplier {
                    break;
                } else if exit <= round_cap {
                    next.cash_out(by, rules.find_time_reaching(exit), exit);
                } else {
                    let ms = rules.find_time_reaching(round_cap);
                    self.list_open_bets()
                        .filter(has_currency)
                        .for_each(|state| state.cash_out(CAP, ms, round_cap));
                }
            }
        }
    }

    fn get_round_cap(&self, currency: &str) -> u64 {
        let Some(max_loss) = self.rules.currencies[currency].max_round_loss else {
            return u64::MAX;
        };
        let (mut staked, mut open, mut paid) = (0, 0, 0);
        for state in self.states.iter().filter(|state| state.bet.currency == currency) {
            staked += u128::from(state.bet.stake);
            match state.settlement {
                Some(settlement) => paid += u128::from(settlement.payout),
                None => open += state.bet.stake,
            }
        }
        let loses_more = |at| paid + calculate_payout(open, at) > staked + u128::from(max_loss);
        find_lowest(|above| above > self.rules.get_max_multiplier() + 1 || loses_more(above)) - 1
    }
}
