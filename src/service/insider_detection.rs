//! Runs the insider test over stored bets, away from the writer.
//!
//! The evidence follows from closed rounds and settled seed-pair bets alone, so it stays in memory and
//! is stored rarely. A restart or another node scans again from the stored cursor, with the same result.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use serde_json::json;

use super::command::Command;
use super::context::TransactionContext;
use super::error::Result;
use crate::domain::event::Actor;
use crate::domain::ids::AccountId;
use crate::domain::insider_evidence::{
    EvidenceRow, FALSE_ALARM_RATE, InsiderEvidence, ScanCursor, Trial,
};
use crate::domain::ledger::Game;
use crate::domain::record::Record;
use crate::storage::Ledger;
use crate::storage::mutation::{AccountMutation, StateMutation};
use crate::storage::tables::{accounts, bets, insiders, rounds};

/// Reading a round's record takes about as long as reading this many bets.
const ROUND_COST: u64 = 10;

#[derive(Clone, Copy)]
pub struct ScanLimits {
    /// Bets per query. It keeps reads short, so that the WAL can be checkpointed.
    pub page_size: u64,
    /// Bounds what a restart scans again.
    pub max_unsaved_bets: u64,
    /// Bounds memory.
    pub max_cached_accounts: usize,
    /// Bounds the time that one command takes from the writer.
    pub rows_per_command: usize,
}

impl Default for ScanLimits {
    fn default() -> Self {
        Self {
            page_size: 4096,
            max_unsaved_bets: 1_000_000,
            max_cached_accounts: 100_000,
            rows_per_command: 128,
        }
    }
}

type EvidenceKey = (AccountId, Game);

/// Read-only. Drop it after an error, its own or that of one of its commands.
pub struct InsiderScanner {
    limits: ScanLimits,
    cursor: ScanCursor,
    unsaved_bet_count: u64,
    cache: FxHashMap<EvidenceKey, InsiderEvidence>,
    changed_flags: BTreeSet<EvidenceKey>,
}

impl InsiderScanner {
    pub fn load(db: &Ledger, limits: ScanLimits) -> Result<Self> {
        Ok(Self {
            limits,
            cursor: insiders::get_cursor(db)?,
            unsaved_bet_count: 0,
            cache: FxHashMap::default(),
            changed_flags: BTreeSet::new(),
        })
    }

    pub fn cursor(&self) -> ScanCursor {
        self.cursor
    }

    /// Scans about one page of each game's bets, in whole rounds. Returns whether more may be waiting.
    pub fn scan_page(&mut self, db: &Ledger) -> Result<bool> {
        let page_size = self.limits.page_size;
        let mut cost = 0;
        while cost < page_size
            && let Some((record, first_bet)) =
                rounds::find_closed_round_after(db, self.cursor.round)?
        {
            self.scan_round(db, &record, first_bet)?;
            self.cursor.round = record.round;
            cost += ROUND_COST + record.bet_count;
        }
        let seed_bets = insiders::list_seed_bet_results(db, self.cursor.seed_bet, page_size)?;
        for bet in &seed_bets {
            let trial = Trial::from_seed_bet(bet.stake, bet.payout);
            self.add_trial(db, (bet.account, bet.game), bet.id, &trial)?;
            self.cursor.seed_bet = bet.id;
        }
        let seed_bet_count = seed_bets.len() as u64;
        self.unsaved_bet_count += cost + seed_bet_count;
        Ok(cost.max(seed_bet_count) >= page_size)
    }

    fn scan_round(&mut self, db: &Ledger, record: &Record, first_bet: u64) -> Result<()> {
        let (end, page_size) = (first_bet + record.bet_count, self.limits.page_size);
        let mut trials = FxHashMap::<AccountId, Trial>::default();
        for start in (first_bet..end).step_by(page_size as usize) {
            let ids = start..end.min(start + page_size);
            let owners = insiders::list_bet_accounts(db, ids.clone())?;
            for (account, bet) in owners.into_iter().zip(bets::list_bets(db, ids)?) {
                trials.entry(account).or_default().add_crash_bet(&bet, record.result);
            }
        }
        trials.iter().try_for_each(|(&account, trial)| {
            self.add_trial(db, (account, Game::Crash), record.round, trial)
        })
    }

    fn add_trial(
        &mut self,
        db: &Ledger,
        key: EvidenceKey,
        index: u64,
        trial: &Trial,
    ) -> Result<()> {
        let evidence = match self.cache.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let stored = insiders::find_evidence(db, key.0, key.1)?;
                entry.insert(stored.map(|row| row.evidence).unwrap_or_default())
            }
        };
        let bet_count_before = evidence.bet_count;
        evidence.add_trial(index, trial);
        if evidence.is_flagged() && evidence.bet_count != bet_count_before {
            self.changed_flags.insert(key);
        }
        Ok(())
    }

    /// The commands that store the flagged accounts whose evidence has changed.
    pub fn take_flag_commands(&mut self) -> Vec<SaveEvidence> {
        let keys = std::mem::take(&mut self.changed_flags).into_iter();
        let rows: Vec<_> = keys.filter_map(|key| Some((key, *self.cache.get(&key)?))).collect();
        self.split_into_commands(&rows)
    }

    /// If a limit is reached, the commands that store all the evidence and then the cursor. Execute
    /// them in order, before the next scan.
    pub fn take_checkpoint_commands(&mut self) -> Vec<SaveEvidence> {
        if self.unsaved_bet_count < self.limits.max_unsaved_bets
            && self.cache.len() < self.limits.max_cached_accounts
        {
            return Vec::new();
        }
        self.unsaved_bet_count = 0;
        let mut rows = Vec::from_iter(std::mem::take(&mut self.cache));
        // In the table's order, each command touches few pages.
        rows.sort_unstable_by_key(|&(key, _)| key);
        let mut commands = self.split_into_commands(&rows);
        commands.push(SaveEvidence { rows: Vec::new(), cursor: Some(self.cursor) });
        commands
    }

    fn split_into_commands(&self, rows: &[(EvidenceKey, InsiderEvidence)]) -> Vec<SaveEvidence> {
        let chunks = rows.chunks(self.limits.rows_per_command);
        chunks.map(|chunk| SaveEvidence { rows: chunk.to_vec(), cursor: None }).collect()
    }
}

/// Stores evidence, and logs each account that it flags for the first time.
pub struct SaveEvidence {
    rows: Vec<(EvidenceKey, InsiderEvidence)>,
    cursor: Option<ScanCursor>,
}

impl Command for SaveEvidence {
    type Output = ();

    fn execute(self, context: &mut TransactionContext) -> Result<()> {
        for ((account, game), evidence) in self.rows {
            let mut row = EvidenceRow { account, game, flagged_at: None, evidence };
            if evidence.is_flagged() {
                let stored = insiders::find_evidence(context.ledger(), account, game)?;
                row.flagged_at = stored.and_then(|stored| stored.flagged_at);
                if row.flagged_at.is_none() {
                    row.flagged_at = Some(context.now);
                    log_flag(context, &row)?;
                }
            }
            context.apply(AccountMutation::SetInsiderEvidence(Box::new(row)))?;
        }
        self.cursor.map_or(Ok(()), |cursor| context.apply(StateMutation::SetInsiderCursor(cursor)))
    }
}

fn log_flag(context: &mut TransactionContext, row: &EvidenceRow) -> Result<()> {
    let account = accounts::get_account(context.ledger(), row.account)?;
    let detail = json!({
        "playerId": account.player.id,
        "currency": account.currency,
        "game": row.game,
        "signal": row.evidence.signal,
        "probability": row.evidence.get_p_value(),
        "falseAlarmRate": FALSE_ALARM_RATE,
        "bets": row.evidence.bet_count,
    });
    context.log_event(Actor::Server, "accountFlagged", detail)
}
