//! The revenue report, and the latest round's exposure.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::admin::{BetDetail, find_bet_detail};
use crate::domain::ledger::Game;
use crate::domain::money::Currency;
use crate::domain::statistics::ReturnStatistics;
use crate::service::error::{Result, ServiceError};
use crate::storage::tables::statistics::{self, DateRange, PeriodLength, StatisticsRow};
use crate::storage::tables::{bets, notices, rounds};
use crate::storage::{Ledger, take_snapshot};

/// By the normal approximation, chance alone exceeds this in one period of a thousand.
const OUTLIER_DEVIATIONS: f64 = 3.29;
/// The approximation needs at least this many outcomes.
const OUTLIER_MIN_ROUNDS: u64 = 100;
const MAX_LISTED_BETS: usize = 15;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportQuery {
    /// The first day, as YYYY-MM-DD in UTC. By default 29 days before the last.
    from: Option<String>,
    /// The last day. By default today.
    to: Option<String>,
    #[serde(default)]
    by: PeriodLength,
    currency: Option<Currency>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReportLine {
    /// A day, an hour, or `FROM/TO` for a total.
    pub period: String,
    pub currency: Currency,
    pub game: Game,
    pub rounds: u64,
    pub bets: u64,
    /// The stakes of the bets that were not cancelled.
    pub turnover: u128,
    pub paid: u128,
    pub gross_revenue: i128,
    pub actual_return: f64,
    /// Allows for payouts being rounded down.
    pub theoretical_return: f64,
    /// By chance alone the actual return stays within this distance, 999 times in 1000.
    pub margin: f64,
    pub outlier: bool,
}

impl From<StatisticsRow> for ReportLine {
    fn from(StatisticsRow { period, currency, game, statistics: sums }: StatisticsRow) -> Self {
        let (actual_return, theoretical_return) =
            (sums.get_actual_return(), sums.get_theoretical_return());
        let margin = OUTLIER_DEVIATIONS * sums.get_deviation();
        Self {
            period,
            currency,
            game,
            rounds: sums.rounds,
            bets: sums.bets,
            turnover: sums.staked,
            paid: sums.paid,
            gross_revenue: sums.staked.cast_signed() - sums.paid.cast_signed(),
            actual_return,
            theoretical_return,
            margin,
            outlier: sums.rounds >= OUTLIER_MIN_ROUNDS
                && (actual_return - theoretical_return).abs() > margin,
        }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RevenueReport {
    pub from: String,
    pub to: String,
    pub by: PeriodLength,
    pub through_round: u64,
    /// Oldest first. A period without bets has no line.
    pub lines: Vec<ReportLine>,
    pub totals: Vec<ReportLine>,
}

pub fn create_revenue_report(db: &Ledger, query: ReportQuery, now: u64) -> Result<RevenueReport> {
    let ReportQuery { from, to, by, currency } = query;
    let db = &take_snapshot(db)?;
    let range = statistics::parse_date_range(db, from.as_deref(), to.as_deref(), now)?;
    let range = range
        .ok_or_else(|| ServiceError::reject("from and to must be dates, written as YYYY-MM-DD"))?;
    let max_days = if by == PeriodLength::Day { 3660 } else { 92 };
    if range.day_count < 1 {
        return Err(ServiceError::reject("from is after to"));
    }
    if range.day_count > max_days {
        return Err(ServiceError::reject(format!("this report covers at most {max_days} days")));
    }
    let rows = statistics::list_statistics(db, &range, by, currency)?;
    let mut sums = BTreeMap::<_, ReturnStatistics>::new();
    rows.iter()
        .for_each(|row| *sums.entry((row.currency, row.game)).or_default() += row.statistics);
    let DateRange { from, to, .. } = range;
    let to_total = |((currency, game), statistics)| {
        StatisticsRow { period: format!("{from}/{to}"), currency, game, statistics }.into()
    };
    let (totals, lines) =
        (sums.into_iter().map(to_total).collect(), rows.into_iter().map(Into::into).collect());
    Ok(RevenueReport {
        from,
        to,
        by,
        through_round: statistics::get_last_included_round(db)?,
        lines,
        totals,
    })
}

#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CurrencyExposure {
    pub bets: u64,
    pub staked: u128,
    pub paid: u128,
    /// The stakes that can still win.
    pub open_stakes: u128,
    /// The house's loss on the round if every open bet reaches its exit, within the round cap.
    pub worst_loss: i128,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct LiveRound {
    pub round: Option<u64>,
    pub players: usize,
    pub exposure: BTreeMap<Currency, CurrencyExposure>,
    /// The bets with the largest stakes in each currency, grouped by currency.
    pub largest: Vec<BetDetail>,
}

/// It follows from the bets and the rules alone, so it does not depend on the crash point.
pub fn get_live_round(db: &Ledger) -> Result<LiveRound> {
    let db = &take_snapshot(db)?;
    let Some(last) = rounds::find_last_round(db)? else { return Ok(LiveRound::default()) };
    let rules = notices::get_notice(db, last.round)?.rules;
    let mut active = bets::list_player_bets(db, last.first_bet..u64::MAX)?;
    active.retain(|own| !own.bet.is_cancelled());
    active.sort_unstable_by_key(|own| (own.bet.currency, Reverse(own.bet.stake), own.bet.id));
    let players = active.iter().map(|own| own.account).collect::<rustc_hash::FxHashSet<_>>().len();
    let mut live = LiveRound { round: Some(last.round), players, ..LiveRound::default() };
    for group in active.chunk_by(|left, right| left.bet.currency == right.bet.currency) {
        let (currency, mut sums) = (group[0].bet.currency, CurrencyExposure::default());
        let limits = rules.currencies.get(&currency);
        for bet in group.iter().map(|own| own.bet) {
            let mut max_payout = bet.get_payout();
            if let Some(limits) =
                limits.filter(|_| bet.settlement.is_none() && last.stage.is_open())
            {
                let (exit, _) = bet.get_exit(rules.get_bet_cap(limits, bet.stake));
                max_payout = bet.stake.checked_mul(exit).unwrap_or(limits.max_payout);
                sums.open_stakes += u128::from(bet.stake.get());
            }
            sums.bets += 1;
            sums.staked += u128::from(bet.stake.get());
            sums.paid += u128::from(bet.get_payout().get());
            sums.worst_loss += i128::from(max_payout.signed() - bet.stake.signed());
        }
        if let Some(max_loss) = limits.and_then(|limits| limits.max_round_loss) {
            sums.worst_loss = sums.worst_loss.min(max_loss.get().into());
        }
        live.exposure.insert(currency, sums);
        for own in group.iter().take(MAX_LISTED_BETS) {
            live.largest.extend(find_bet_detail(db, own.bet.id)?);
        }
    }
    Ok(live)
}
