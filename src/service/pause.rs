//! An administrator's pause, and the log entries for starts, stops and changes of leader.

use serde_json::json;

use super::command::Command;
use super::context::TransactionContext;
use super::error::Result;
use crate::domain::event::Actor;
use crate::domain::policy::Pause;
use crate::storage::mutation::StateMutation;
use crate::storage::tables::state;

/// A repeat changes nothing, and another reason replaces the first.
pub struct PauseGame {
    pub reason: String,
}

impl Command for PauseGame {
    type Output = ();

    fn execute(self, context: &mut TransactionContext) -> Result<()> {
        let current = state::get_pause(context.ledger())?;
        if current.as_ref().is_some_and(|pause| pause.reason == self.reason) {
            return Ok(());
        }
        context.log_event(Actor::Admin, "pauseOrdered", json!({ "reason": self.reason }))?;
        let since = current.map_or(context.now, |pause| pause.since);
        context.apply(StateMutation::SetPause(Some(Pause { reason: self.reason, since })))
    }
}

pub struct ResumeGame {
    pub reason: Option<String>,
}

impl Command for ResumeGame {
    type Output = ();

    fn execute(self, context: &mut TransactionContext) -> Result<()> {
        if state::get_pause(context.ledger())?.is_none() {
            return Ok(());
        }
        context.log_event(Actor::Admin, "pauseLifted", json!({ "reason": self.reason }))?;
        context.apply(StateMutation::SetPause(None))
    }
}

pub enum LogLifecycleEvent {
    Started,
    Stopped,
    LeaderElected { node: String, epoch: u64 },
    SwitchoverOrdered,
}

impl Command for LogLifecycleEvent {
    type Output = ();

    fn execute(self, context: &mut TransactionContext) -> Result<()> {
        let version = json!({ "version": env!("CARGO_PKG_VERSION") });
        let (actor, kind, detail) = match self {
            Self::Started => (Actor::Server, "started", version),
            Self::Stopped => (Actor::Server, "stopped", version),
            Self::LeaderElected { node, epoch } => {
                (Actor::Server, "leaderElected", json!({ "node": node, "epoch": epoch }))
            }
            Self::SwitchoverOrdered => (Actor::Admin, "switchoverOrdered", json!({})),
        };
        context.log_event(actor, kind, detail)
    }
}
