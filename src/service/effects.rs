//! Turns the engine's effects into mutations and responses.

use super::context::TransactionContext;
use super::error::Result;
use super::options::WriterOptions;
use super::output::Outbound;
use super::receipts::ReceiptSigner;
use super::round_lifecycle::RoundState;
use super::seed_requests::{self, SeedBetConditions, SeedBetRules};
use super::{accounts, hold, notices, statistics, transfers, wallet_calls};
use crate::domain::rejection::RejectionReason;
use crate::domain::rules::Rules;
use crate::engine::effect::{Effect, RoundEffect};
use crate::engine::input::{ReplyAddress, StorageEvent};
use crate::protocol::error::RequestError;
use crate::protocol::message::{Broadcast, Response};
use crate::storage::mutation::{AccountMutation, StateMutation};

pub fn apply_effects(
    context: &mut TransactionContext,
    rounds: &mut RoundState,
    options: &WriterOptions,
    effects: &[Effect],
) -> Result<()> {
    let mut handler = EffectHandler { rounds, options, signer: None, seed_conditions: None };
    effects.iter().try_for_each(|effect| handler.apply_effect(context, effect))?;
    handler.finish_receipts(context)
}

struct EffectHandler<'a> {
    rounds: &'a mut RoundState,
    options: &'a WriterOptions,
    signer: Option<ReceiptSigner>,
    /// Kept only from one seed-pair request to the next, because any other effect may change them.
    seed_conditions: Option<SeedBetConditions>,
}

impl EffectHandler<'_> {
    fn apply_effect(&mut self, context: &mut TransactionContext, effect: &Effect) -> Result<()> {
        let seed_conditions = self.seed_conditions.take();
        match *effect {
            Effect::Recover => {}
            Effect::LoadAccount(id) => {
                let account = accounts::load_account(context, id)?;
                context.notify_engine(StorageEvent::AccountLoaded(id, account));
            }
            Effect::Heartbeat { at } => context.apply(StateMutation::SetHeartbeat { at })?,
            Effect::ClockGap { from, to } => hold::handle_clock_gap(context, from, to)?,
            Effect::Round(ref effect) => {
                // The next round may have another key.
                if matches!(effect, RoundEffect::Open) {
                    self.finish_receipts(context)?;
                }
                self.rounds.apply_effect(context, self.options, effect)?;
            }
            Effect::AppendEntry(entry) => {
                context.apply(AccountMutation::AppendEntry { entry, at: context.now })?
            }
            Effect::Wallet(operation) => wallet_calls::apply_operation(context, operation)?,
            Effect::Renamed(account, ref name) => {
                context.apply(AccountMutation::Rename { account, name: name.clone() })?
            }
            Effect::Refilled { account, at } => {
                context.apply(AccountMutation::SetRefillTime { account, at })?
            }
            Effect::ResolveTransfer(ref request) => {
                transfers::resolve_transfer(context, self.options, request)?
            }
            Effect::Transferred { account, ref request, balance } => {
                transfers::store_transfer(context, account, request, balance)?
            }
            Effect::BetChanged { ref to, ref bet } => {
                self.get_signer(context)?.store_crash_bet(context, to, bet)?
            }
            Effect::RepeatResponse { to, ref request, ref bet, is_round_open } => {
                self.get_signer(context)?.repeat_response(
                    context,
                    to,
                    request,
                    bet,
                    is_round_open,
                )?;
            }
            Effect::LookUpPastRequest(sender, ref request) => {
                context.output.outbound.push(Outbound::PastRequest(sender, request.clone()));
            }
            Effect::RejectBetRequest { to, round, bet, ref rejected } => {
                self.get_signer(context)?.store_rejection(context, to, (round, bet), rejected)?;
            }
            Effect::ResolveSeedRequest(sequence, ref queued) => {
                // A repeat reads the receipt of a bet that may be in the open group.
                if let Some(signer) = &mut self.signer
                    && signer.has_seed_bet(queued)
                {
                    signer.sign_group(context)?;
                }
                let conditions = match seed_conditions {
                    Some(conditions) => conditions,
                    None => SeedBetConditions::read_current(context, self.options.policy.dice)?,
                };
                let settings = SeedBetRules { rules: self.get_rules(), conditions: &conditions };
                seed_requests::resolve_request(context, &settings, sequence, queued)?;
                self.seed_conditions = Some(conditions);
            }
            Effect::SeedBetPlayed { to, ref bet } => {
                self.get_signer(context)?.store_seed_bet(context, to, bet)?;
                statistics::log_large_seed_win(context, self.get_rules(), bet)?;
            }
            Effect::Reject { to, ref id, reason } => {
                context.respond(to, Response::error(id.clone(), reason))
            }
            Effect::Overloaded { to, ref id } => {
                context.respond(to, Response::error(Some(id.clone()), RequestError::Overloaded))
            }
            Effect::SendSnapshot { to, ref snapshot, ref token } => {
                let response = match token.clone() {
                    Some(token) => Response::Welcome { account: snapshot.clone(), token },
                    None => Response::Account(snapshot.clone()),
                };
                context.respond(to, response);
            }
        }
        Ok(())
    }

    /// Of the open round, or else of the next.
    fn get_rules(&self) -> &Rules {
        self.rounds.get_open_round().map_or(&self.options.rules, |round| &round.rules)
    }

    fn get_signer(&mut self, context: &TransactionContext) -> Result<&mut ReceiptSigner> {
        match &mut self.signer {
            Some(signer) => Ok(signer),
            empty => {
                let key = self.rounds.get_open_round().map(|round| round.key.clone());
                let key = key.map_or_else(|| notices::get_newest_key(context), Ok)?;
                Ok(empty.insert(ReceiptSigner::new(context, key)?))
            }
        }
    }

    fn finish_receipts(&mut self, context: &mut TransactionContext) -> Result<()> {
        self.signer.take().map_or(Ok(()), |mut signer| signer.sign_group(context))
    }
}

/// What is sent for effects that were not committed: each request gets `retry`.
pub fn reject_effects(effects: &[Effect]) -> Vec<Outbound> {
    let reject = |to: ReplyAddress, id, reason| {
        Some(Outbound::Response([to].into(), Response::error(id, reason)))
    };
    let ask_retry = |to, id: Option<&_>| reject(to, id.cloned(), RejectionReason::Retry);
    let outbound = effects.iter().filter_map(|effect| match effect {
        Effect::BetChanged { to, bet } => {
            ask_retry(*to.first()?, Some(bet.get_latest_response().request.as_ref()?))
        }
        Effect::RepeatResponse { to, request: id, .. } | Effect::Overloaded { to, id } => {
            ask_retry(*to, Some(id))
        }
        Effect::LookUpPastRequest(sender, request) => ask_retry(sender.address, Some(&request.id)),
        Effect::RejectBetRequest { to, rejected, .. } => ask_retry(*to, Some(&rejected.request)),
        Effect::SeedBetPlayed { to, bet } => ask_retry(*to, Some(&bet.request)),
        Effect::Transferred { request, .. } => ask_retry(request.address, None),
        Effect::Reject { to, id, reason } if reason.closes_socket() => {
            reject(*to, id.clone(), *reason)
        }
        Effect::Reject { to, id, .. } => ask_retry(*to, id.as_ref()),
        Effect::SendSnapshot { to, .. } => ask_retry(*to, None),
        Effect::Round(RoundEffect::Pause(reason)) => {
            Some(Outbound::Broadcast(Broadcast::Paused { reason: reason.clone() }))
        }
        // The engine still has the requests that it asked to resolve, and rejects them itself.
        _ => None,
    });
    outbound.collect()
}
