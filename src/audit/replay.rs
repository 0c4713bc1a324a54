//! Checks every bet of a round against the rules.

use std::collections::BTreeMap;

use super::curve::MultiplierCurve;
use super::entry::get_reason_name;
use super::findings::{Findings, require};
use super::payout::{Exit, MIN_CASH_OUT, RoundTotals, compute_exit, compute_payout, to_units};
use super::signed_statements::AnnouncedRules;
use crate::domain::crash::bet::{Bet, CashOut, EndReason, Settlement};
use crate::domain::money::{Amount, Currency, Multiplier};
use crate::domain::record::{Record, RoundStatus};
use crate::domain::rules::{CurrencyLimits, Rules};

pub struct RoundReplay<'a> {
    record: &'a Record,
    rules: &'a Rules,
    curve: MultiplierCurve,
    /// The lower of the endpoint and `maxMultiplier`.
    pub final_multiplier: Multiplier,
}

/// The variants are in the order in which cash-outs at one multiplier are applied.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CashOutKind {
    /// At the bet's exit, or at 1.01x after an earlier disconnect.
    Scheduled,
    RoundCap,
    /// Caused by a request, a disconnect or an interruption at that time.
    Immediate,
}

impl<'a> RoundReplay<'a> {
    pub fn new(record: &'a Record, announced: &'a AnnouncedRules, endpoint: Multiplier) -> Self {
        let rules: &Rules = &announced.notice.rules;
        let final_multiplier = endpoint.min(rules.max_multiplier);
        Self { record, rules, curve: announced.curve, final_multiplier }
    }

    /// Adds a fault for each bet that violates a rule.
    pub fn check_bets(&self, bets: &[Bet], findings: &mut Findings) {
        let mut add_fault = |bet: &Bet, cause: String| {
            findings.add_fault(self.record.round, format!("bet {}: {cause}", bet.id));
        };
        let mut bets_under_round_cap: BTreeMap<Currency, Vec<&Bet>> = BTreeMap::new();
        for bet in bets {
            let Some(limits) = self.rules.currencies.get(&bet.currency) else {
                add_fault(bet, format!("currency {} is not in the rules", bet.currency));
                continue;
            };
            if let Err(cause) = self.check_bet(bet, limits) {
                add_fault(bet, cause);
            }
            if limits.max_round_loss.is_some() && !bet.is_cancelled() {
                bets_under_round_cap.entry(bet.currency).or_default().push(bet);
            }
        }
        for (currency, limits) in &self.rules.currencies {
            if let Some(bets) = bets_under_round_cap.get(currency)
                && let Some(max_round_loss) = limits.max_round_loss
                && let Err((bet, cause)) = self.check_round_cap(bets, limits, max_round_loss)
            {
                add_fault(bet, cause);
            }
        }
    }

    fn get_exit(&self, bet: &Bet, limits: &CurrencyLimits) -> Exit {
        compute_exit(bet, limits.max_payout, self.rules.max_multiplier)
    }

    fn is_interrupted(&self) -> bool {
        self.record.status == RoundStatus::Interrupted
    }

    fn check_bet(&self, bet: &Bet, limits: &CurrencyLimits) -> Result<(), String> {
        let (stake, exit) = (bet.stake, self.get_exit(bet, limits).multiplier);
        let CurrencyLimits { min_stake, max_stake, .. } = *limits;
        require!(
            (min_stake..=max_stake).contains(&stake),
            "stake {stake} is outside the limits of {min_stake} to {max_stake}"
        );
        require!(
            compute_payout(stake, exit) > to_units(stake),
            "stake {stake} would pay no more than itself at its exit of {exit}"
        );
        match bet.settlement {
            None => {
                require!(
                    exit > self.final_multiplier,
                    "it was not paid, though the flight reached its exit of {exit}"
                );
                require!(
                    !self.is_interrupted() || bet.target.is_some(),
                    "it lost in an interrupted round, which must cash out bets with no target"
                );
            }
            Some(Settlement::Cancelled(EndReason::Player)) => {}
            Some(Settlement::Cancelled(reason)) => require!(
                matches!(reason, EndReason::Disconnect | EndReason::Interruption)
                    && bet.target.is_none(),
                "the server cancelled it by {}, which the rules do not allow for this bet",
                get_reason_name(reason)
            ),
            Some(Settlement::CashedOut(cash_out)) => {
                let CashOut { multiplier, payout, .. } = cash_out;
                require!(
                    multiplier <= self.final_multiplier,
                    "it was cashed out at {multiplier}, after the crash at {}",
                    self.final_multiplier
                );
                require!(
                    multiplier <= exit,
                    "it was cashed out at {multiplier}, above its exit of {exit}"
                );
                let expected = compute_payout(stake, multiplier);
                require!(
                    expected == to_units(payout),
                    "wrong payout: {stake} at {multiplier} pays {expected}, not {payout}"
                );
                self.check_cash_out_time(bet, limits, cash_out)?;
            }
        }
        Ok(())
    }

    fn classify_cash_out(
        &self,
        bet: &Bet,
        limits: &CurrencyLimits,
        cash_out: CashOut,
    ) -> CashOutKind {
        let CashOut { by: reason, multiplier, elapsed_ms, .. } = cash_out;
        let is_deferred_disconnect = reason == EndReason::Disconnect
            && multiplier == MIN_CASH_OUT
            && self.curve.is_first_time_at(elapsed_ms, multiplier);
        if is_deferred_disconnect || self.get_exit(bet, limits) == (Exit { multiplier, reason }) {
            CashOutKind::Scheduled
        } else if reason == EndReason::Cap {
            CashOutKind::RoundCap
        } else {
            CashOutKind::Immediate
        }
    }

    /// Checks that the multiplier, the time and the reason of a cash-out are consistent.
    fn check_cash_out_time(
        &self,
        bet: &Bet,
        limits: &CurrencyLimits,
        cash_out: CashOut,
    ) -> Result<(), String> {
        let CashOut { by: reason, multiplier, elapsed_ms, .. } = cash_out;
        let (flight_ms, exit) = (self.record.flight_ms, self.get_exit(bet, limits).multiplier);
        let require_time = |is_consistent: bool| {
            require!(
                is_consistent,
                "multiplier {multiplier} does not match cashoutMs {elapsed_ms}"
            );
            Ok(())
        };
        require!(
            !matches!(reason, EndReason::Disconnect | EndReason::Interruption)
                || bet.target.is_none(),
            "it has a target, but the server cashed it out by {}",
            get_reason_name(reason)
        );
        match (self.classify_cash_out(bet, limits, cash_out), reason) {
            (CashOutKind::Scheduled, _) => {
                require_time(self.curve.is_first_time_at(elapsed_ms, multiplier))
            }
            (CashOutKind::RoundCap, _) => {
                require!(
                    limits.max_round_loss.is_some() && multiplier < exit,
                    "it was capped at {multiplier}, where no cap applies"
                );
                require_time(self.curve.is_first_time_at(elapsed_ms, multiplier))
            }
            (_, EndReason::Auto) => {
                Err(format!("it was cashed out automatically at {multiplier}, not at its target"))
            }
            (_, EndReason::Interruption) => {
                require!(
                    self.is_interrupted(),
                    "it was cashed out by interruption, but its round was not interrupted"
                );
                let expected = (flight_ms, self.curve.get_multiplier(flight_ms));
                require_time((elapsed_ms, multiplier) == expected)
            }
            _ => {
                require_time(multiplier == self.curve.get_multiplier(elapsed_ms))?;
                require!(multiplier >= MIN_CASH_OUT, "it was cashed out under {MIN_CASH_OUT}");
                require!(multiplier < exit, "its exit of {exit} was due before this cash-out");
                require!(
                    elapsed_ms <= flight_ms,
                    "cashoutMs {elapsed_ms} is after flightMs {flight_ms}"
                );
                Ok(())
            }
        }
    }

    /// `bets` are one currency's, excluding cancelled bets. Returns the first violation.
    fn check_round_cap<'b>(
        &self,
        bets: &[&'b Bet],
        limits: &CurrencyLimits,
        max_round_loss: Amount,
    ) -> Result<(), (&'b Bet, String)> {
        let classify = |&bet: &&'b Bet| {
            let cash_out = bet.get_cash_out()?;
            Some((cash_out, self.classify_cash_out(bet, limits, cash_out), bet))
        };
        let mut cash_outs: Vec<_> = bets.iter().filter_map(classify).collect();
        cash_outs.sort_by_key(|&(cash_out, kind, _)| (cash_out.multiplier, kind));
        let mut totals = RoundTotals::new(bets);
        // A round cap that was reached applies to all open bets, whatever rounding leaves over.
        let mut reached_cap = None;
        for (CashOut { multiplier, payout, .. }, kind, bet) in cash_outs {
            let cap =
                reached_cap.or(totals.compute_round_cap(max_round_loss)).unwrap_or(multiplier);
            if multiplier > cap || (multiplier == cap && kind == CashOutKind::Immediate) {
                return Err((bet, format!("it stayed open past the round cap of {cap}")));
            }
            if kind == CashOutKind::RoundCap {
                if multiplier < cap {
                    let cause =
                        format!("it was capped at {multiplier}, below the round cap of {cap}");
                    return Err((bet, cause));
                }
                reached_cap = Some(cap);
            }
            totals.add_cash_out(bet.stake, payout);
        }
        if let Some(lost_bet) = bets.iter().find(|bet| bet.settlement.is_none())
            && let Some(cap) = reached_cap.or(totals.compute_round_cap(max_round_loss))
            && cap <= self.final_multiplier
        {
            let cause =
                format!("it was not paid, though the flight reached the round cap of {cap}");
            return Err((lost_bet, cause));
        }
        Ok(())
    }
}
