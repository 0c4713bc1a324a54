//! Changes to a player's blocks, breaks, limits and reality checks.

use serde_json::{Value, json};

use super::command::Command;
use super::context::TransactionContext;
use super::error::{Result, ServiceError};
use super::queries::player::get_protection_state;
use super::quota::consume_quota;
use crate::domain::event::Actor;
use crate::domain::money::Currency;
use crate::domain::player::PlayerKey;
use crate::domain::protection::state::{Protection, ProtectionStatus};
use crate::engine::input::StorageEvent;
use crate::protocol::error::RequestError;
use crate::protocol::protection::ProtectionChange;
use crate::storage::mutation::AccountMutation;
use crate::storage::tables::{accounts, protection};

/// Each change is logged permanently. Every measure has one quota for tightening and one for other
/// changes, so that other changes can never prevent a tightening.
const CHANGES_PER_DAY: u32 = 20;

/// The engine applies the change before the sender gets the new status.
pub struct ChangeProtection {
    pub player: PlayerKey,
    pub currency: Option<Currency>,
    pub action: ProtectionAction,
    /// `operator.reality_check_minutes` of the settings.
    pub server_minutes: Option<u32>,
}

pub enum ProtectionAction {
    Update { actor: Actor, change: ProtectionChange },
    SetBlocked { is_blocked: bool, reason: String },
    ConfirmRealityCheck,
}

impl Command for ChangeProtection {
    type Output = ProtectionStatus;

    fn execute(self, context: &mut TransactionContext) -> Result<ProtectionStatus> {
        let Self { ref player, currency, ref action, server_minutes } = self;
        let now = context.now;
        let mut state = get_protection_state(context.ledger(), player, currency, |account| {
            context.get_head(account)
        })?;
        let before = state.protection.clone();
        let (actor, kind, detail) = match action {
            &ProtectionAction::Update { actor, ref change } => {
                change.validate(currency, now).map_err(ServiceError::reject)?;
                apply_change(&mut state.protection, actor, change, now);
                if actor == Actor::Player {
                    self.consume_change_quota(context, &before, &state.protection)?;
                }
                (actor, "protectionChanged", json!(change))
            }
            &ProtectionAction::SetBlocked { is_blocked, ref reason } => {
                state.protection.restrictions.blocked = is_blocked;
                let kind = if is_blocked { "playerBlocked" } else { "playerUnblocked" };
                (Actor::Admin, kind, json!({ "reason": reason }))
            }
            ProtectionAction::ConfirmRealityCheck => {
                let status = state.get_status(server_minutes, now);
                // Only a check that is due can be confirmed, so none can be postponed.
                if status.reality_check_at.is_some_and(|due| due <= now) {
                    state.protection.restrictions.reality_checked_at = now;
                }
                (Actor::Player, "realityCheckConfirmed", json!({ "sitting": status.sitting }))
            }
        };
        if state.protection != before {
            self.store_protection(context, &before, &state.protection)?;
            self.log_change(context, actor, kind, detail)?;
        }
        Ok(state.get_status(server_minutes, now))
    }
}

fn apply_change(protection: &mut Protection, actor: Actor, change: &ProtectionChange, now: u64) {
    let Protection { restrictions, limits } = protection;
    for (&kind, &amount) in &change.limits {
        let limit = limits.entry(kind).or_default();
        match actor {
            Actor::Player => limit.set_own(amount, now),
            Actor::Admin | Actor::Server => limit.operator = amount,
        }
    }
    // Nobody can shorten a break.
    restrictions.time_out_until =
        restrictions.time_out_until.max(change.time_out_until.unwrap_or(0));
    restrictions.excluded_until =
        restrictions.excluded_until.max(change.excluded_until.unwrap_or(0));
    if let Some(minutes) = change.reality_check_minutes {
        let interval = match actor {
            Actor::Player => &mut restrictions.reality_check_minutes,
            Actor::Admin | Actor::Server => &mut restrictions.operator_reality_check_minutes,
        };
        *interval = (minutes > 0).then_some(minutes);
    }
}

impl ChangeProtection {
    /// Succeeds if any part of the change is within its quota.
    fn consume_change_quota(
        &self,
        context: &mut TransactionContext,
        before: &Protection,
        after: &Protection,
    ) -> Result<()> {
        let mut is_allowed = before == after;
        for (measure, is_tighter) in self.list_changed_measures(before, after, context.now) {
            let counter = format!("{}:{measure}", if is_tighter { "tighten" } else { "change" });
            is_allowed |= consume_quota(context, &self.player, counter, CHANGES_PER_DAY)?;
        }
        let message = || {
            format!(
                "you have changed this {CHANGES_PER_DAY} times today; try again tomorrow, or ask the operator"
            )
        };
        is_allowed
            .then_some(())
            .ok_or_else(|| RequestError::RateLimited.with_message(message()).into())
    }

    /// Each with whether it has become stricter.
    fn list_changed_measures(
        &self,
        before: &Protection,
        after: &Protection,
        now: u64,
    ) -> Vec<(String, bool)> {
        let (old, new) = (before.restrictions, after.restrictions);
        let (old_minutes, new_minutes) = (old.reality_check_minutes, new.reality_check_minutes);
        let restrictions = [
            ("timeOut", old.time_out_until != new.time_out_until, true),
            ("exclusion", old.excluded_until != new.excluded_until, true),
            ("realityCheck", old_minutes != new_minutes, is_stricter(new_minutes, old_minutes)),
        ];
        let restrictions = restrictions.into_iter().filter(|&(_, is_changed, _)| is_changed);
        let limits =
            after.limits.iter().filter(|&(kind, new)| before.limits.get(kind) != Some(new));
        let limits = limits.map(|(kind, new)| {
            let old = before.limits.get(kind).and_then(|old| old.apply_pending(now).own);
            (json!([self.currency, kind]).to_string(), is_stricter(new.own, old))
        });
        restrictions.map(|(name, _, is_tighter)| (name.into(), is_tighter)).chain(limits).collect()
    }

    fn store_protection(
        &self,
        context: &mut TransactionContext,
        before: &Protection,
        after: &Protection,
    ) -> Result<()> {
        let player = &self.player;
        context.apply(AccountMutation::SetRestrictions {
            player: player.clone(),
            restrictions: after.restrictions,
        })?;
        if let Some(currency) = self.currency.filter(|_| after.limits != before.limits) {
            context.apply(AccountMutation::SetLimits {
                player: player.clone(),
                currency,
                limits: after.limits.clone(),
            })?;
        }
        for account in accounts::list_player_accounts(context.ledger(), player)? {
            let protection =
                protection::get_protection(context.ledger(), player, Some(account.currency))?;
            context
                .notify_engine(StorageEvent::ProtectionChanged(account.id, Box::new(protection)));
        }
        Ok(())
    }

    fn log_change(
        &self,
        context: &mut TransactionContext,
        actor: Actor,
        kind: &str,
        mut detail: Value,
    ) -> Result<()> {
        (detail["playerId"], detail["currency"]) = (json!(self.player.id), json!(self.currency));
        context.log_event(actor, kind, detail)
    }
}

fn is_stricter<T: Ord>(new: Option<T>, old: Option<T>) -> bool {
    new.is_some_and(|new| old.is_none_or(|old| new < old))
}
