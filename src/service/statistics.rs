//! Adds closed rounds to the report sums, and logs large wins. A round is added in the transaction
//! that marks it as added, so it counts once however the process ends.

use std::cmp::Reverse;

use serde_json::json;

use super::context::TransactionContext;
use super::error::Result;
use crate::domain::crash::bet::Bet;
use crate::domain::event::Actor;
use crate::domain::ledger::Game;
use crate::domain::money::{Amount, Currency, Multiplier};
use crate::domain::record::Record;
use crate::domain::rules::Rules;
use crate::domain::seed_pair::bet::SeedBet;
use crate::domain::statistics::ReturnStatistics;
use crate::storage::mutation::StateMutation;
use crate::storage::tables::{accounts, bets, notices, rounds, statistics};

/// A win is large if it exceeds its stake by this fraction of the maximum payout.
const LARGE_WIN_DIVISOR: u64 = 10;
const MAX_LISTED_WINS: usize = 20;

pub fn add_closed_rounds(context: &mut TransactionContext) -> Result<()> {
    let mut last_round = statistics::get_last_included_round(context.ledger())?;
    while let Some((record, first_bet)) =
        rounds::find_closed_round_after(context.ledger(), last_round)?
    {
        if record.bet_count > 0 {
            add_round(context, &record, first_bet)?;
        }
        last_round = record.round;
        context.apply(StateMutation::SetStatisticsRound(last_round))?;
    }
    Ok(())
}

fn add_round(context: &mut TransactionContext, record: &Record, first_bet: u64) -> Result<()> {
    let mut bets = bets::list_bets(context.ledger(), first_bet..first_bet + record.bet_count)?;
    let rules = notices::get_notice(context.ledger(), record.round)?.rules;
    let end_multiplier = Multiplier::try_from(record.result)
        .map_or(rules.max_multiplier, |result| result.min(rules.max_multiplier));
    for (currency, sums) in ReturnStatistics::from_round(&bets, end_multiplier, record.house_edge) {
        context.apply(StateMutation::AddStatistics {
            game: Game::Crash,
            currency,
            at: record.closed_at,
            statistics: Box::new(sums),
        })?;
    }
    bets.retain(|bet| is_large_win(&rules, bet.currency, bet.stake, bet.get_payout()));
    if bets.is_empty() {
        return Ok(());
    }
    bets.sort_by_key(|bet: &Bet| Reverse(bet.get_payout()));
    let detail = json!({ "round": record.round, "count": bets.len(), "bets": &bets[..bets.len().min(MAX_LISTED_WINS)] });
    context.log_event_at(record.closed_at, Actor::Server, "largeWins", detail)
}

pub fn log_large_seed_win(
    context: &mut TransactionContext,
    rules: &Rules,
    bet: &SeedBet,
) -> Result<()> {
    let SeedBet { id, currency, stake, payout, .. } = *bet;
    if !is_large_win(rules, currency, stake, payout) {
        return Ok(());
    }
    let player_id = accounts::get_account(context.ledger(), bet.account)?.player.id;
    let detail = json!({ "betId": id, "playerId": player_id, "currency": currency, "stake": stake, "payout": payout });
    context.log_event_at(bet.draw.at, Actor::Server, "largeDiceWin", detail)
}

fn is_large_win(rules: &Rules, currency: Currency, stake: Amount, payout: Amount) -> bool {
    let gain = payout.get().saturating_sub(stake.get());
    rules
        .currencies
        .get(&currency)
        .is_some_and(|limits| gain >= limits.max_payout.get().div_ceil(LARGE_WIN_DIVISOR))
}
