//! The public record.

use crate::domain::crash::round::RoundStage;
use crate::domain::money::Currency;
use crate::fair::canonical;
use crate::protocol::message::ActiveRules;
use crate::protocol::player::{TopWins, Win};
use crate::protocol::record::BetsPage;
use crate::service::error::Result;
use crate::service::options::WriterOptions;
use crate::storage::Ledger;
use crate::storage::tables::{bets, notices, rounds};

const TOP_WIN_ROUNDS: u64 = 10_000;
const TOP_WIN_COUNT: usize = 20;

/// The rules of the open round, or else of the next.
pub fn get_active_rules(db: &Ledger, options: &WriterOptions) -> Result<ActiveRules> {
    let rules = match rounds::find_open_round(db)? {
        Some(open) => notices::get_notice(db, open.round)?.rules,
        None => options.rules.clone(),
    };
    let (mode, policy) = (options.mode, options.policy);
    Ok(ActiveRules { mode, policy, rules_hash: canonical::compute_hash(&rules), rules })
}

/// A page of a round's bets with ids above `after`. `None` until the round is closed.
pub fn find_bets_page(
    db: &Ledger,
    round: u64,
    after: u64,
    limit: usize,
) -> Result<Option<BetsPage>> {
    let Some((RoundStage::Closed, ids)) = rounds::find_bet_ids(db, round)? else { return Ok(None) };
    let start = ids.start.max(after.saturating_add(1));
    let end = ids.end.min(start.saturating_add(limit as u64));
    let next = (start < end && end < ids.end).then(|| end - 1);
    Ok(Some(BetsPage { round, bets: bets::list_bets(db, start..end)?, next }))
}

/// Amounts are compared only within a currency; without one, wins are ranked by multiplier.
pub fn list_top_wins(db: &Ledger, currency: Option<Currency>) -> Result<TopWins> {
    let wins = rounds::list_top_wins(db, currency, TOP_WIN_ROUNDS, TOP_WIN_COUNT)?;
    Ok(TopWins { wins: wins.into_iter().map(|(round, row)| Win { round, row }).collect() })
}
