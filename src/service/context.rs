//! The open transaction, as the rules see it.

use serde_json::Value;

use super::error::{Result, generate_random_bytes};
use super::output::{CommitOutput, Outbound};
use crate::domain::event::{Actor, Event};
use crate::domain::ids::AccountId;
use crate::domain::seed_pair::seed::SeedEpoch;
use crate::engine::input::{ReplyAddress, StorageEvent};
use crate::fair::hash::Hash;
use crate::protocol::message::{Broadcast, Response};
use crate::storage::Ledger;
use crate::storage::database::Database;
use crate::storage::mutation::{HighWaterMark, Mutation, StateMutation};
use crate::storage::secret_store::SecretStore;
use crate::storage::tables::seeds;
use crate::storage::write_buffer::AccountHead;

/// Generates the key and the salts from which seed-pair outcomes are derived.
pub type SeedSource = fn() -> Result<Hash>;

pub struct TransactionContext<'a> {
    pub(super) database: &'a mut Database,
    /// Unix milliseconds.
    pub(super) now: u64,
    pub(super) output: CommitOutput,
    /// Once it is read, it stays the same for the whole transaction.
    pub(super) seed_epoch: Option<SeedEpoch>,
    pub(super) needs_seed_mark: bool,
    pub(super) seed_source: SeedSource,
}

/// Runs `body` in a transaction and commits it. After an error the database must be reopened.
pub fn run_transaction<T>(
    database: &mut Database,
    now: u64,
    body: impl FnOnce(&mut TransactionContext) -> Result<T>,
) -> Result<(T, CommitOutput)> {
    let output = CommitOutput::default();
    let mut context = TransactionContext {
        database,
        now,
        output,
        seed_epoch: None,
        needs_seed_mark: false,
        seed_source: generate_random_bytes,
    };
    match context.run_and_commit(body) {
        Ok(value) => Ok((value, context.output)),
        Err(error) => {
            context.database.roll_back_transaction();
            Err(error)
        }
    }
}

impl TransactionContext<'_> {
    fn run_and_commit<T>(&mut self, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.database.begin_transaction()?;
        let value = body(self)?;
        if self.needs_seed_mark {
            let mark = seeds::get_seed_mark(self.ledger())?;
            if mark > 0 {
                self.apply(HighWaterMark::Seeds(mark))?;
            }
        }
        self.output.batch = self.database.commit_transaction()?;
        Ok(value)
    }

    pub(super) fn ledger(&self) -> &Ledger {
        self.database.ledger()
    }

    pub(super) fn secrets(&self) -> &SecretStore {
        self.database.secrets()
    }

    pub(super) fn get_head(&self, account: AccountId) -> AccountHead {
        self.database.buffer().get_head(account)
    }

    pub(super) fn apply(&mut self, mutation: impl Into<Mutation>) -> Result<()> {
        let mutation = mutation.into();
        self.needs_seed_mark |= matches!(mutation, Mutation::Seed(_));
        Ok(self.database.apply_mutation(mutation)?)
    }

    /// Applies a mutation that inserts one row, and returns the row's id.
    pub(super) fn insert_row(&mut self, mutation: impl Into<Mutation>) -> Result<u64> {
        self.apply(mutation).map(|()| self.database.get_last_insert_id())
    }

    /// An action and its event share the transaction, so neither exists without the other.
    pub(super) fn log_event(&mut self, actor: Actor, kind: &str, detail: Value) -> Result<()> {
        self.log_event_at(self.now, actor, kind, detail)
    }

    pub(super) fn log_event_at(
        &mut self,
        at: u64,
        actor: Actor,
        kind: &str,
        detail: Value,
    ) -> Result<()> {
        self.apply(StateMutation::AppendEvent(Box::new(Event {
            at,
            actor,
            kind: kind.into(),
            detail,
        })))
    }

    pub(super) fn respond(&mut self, to: ReplyAddress, response: Response) {
        self.output.outbound.push(Outbound::Response([to].into(), response));
    }

    pub(super) fn broadcast(&mut self, message: Broadcast) {
        self.output.outbound.push(Outbound::Broadcast(message));
    }

    pub(super) fn notify_engine(&mut self, event: StorageEvent) {
        self.output.events.push(event);
    }
}
