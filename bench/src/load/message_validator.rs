//! Validates and records the messages that the clients receive. Any message that contradicts the rules is an error.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::balance_model::BalanceModel;
use super::message::{Message, Record, Rules};
use super::requests::{Action, Request};
use crate::chain::to_hundredths;

#[derive(Default)]
pub struct Player {
    pub balance_model: BalanceModel,
    pub token: Option<String>,
    /// `hello` was received, and `auth` is not yet sent.
    pub needs_auth: bool,
    last_tick: Option<Instant>,
}

#[derive(Default)]
pub struct Round {
    pub betting_closes_at: Option<Instant>,
    /// The earliest arrival of a tick minus its `elapsedMs`. It is late by the lowest latency.
    pub take_off: Option<Instant>,
    pub started: Option<Instant>,
    pub record: Option<Record>,
    /// When each socket got `closed`.
    pub closed: Vec<Instant>,
    /// When each automatic cash-out arrived, and the flight time at which it was due.
    pub automatic: Vec<(Instant, u64)>,
}

#[derive(Default)]
pub struct MessageValidator {
    pub rules: Rules,
    pub rounds: BTreeMap<u64, Round>,
    /// When each socket became ready: signed in or, for a viewer, after `hello`.
    pub ready: Vec<Instant>,
    pub ticks: u64,
    /// The longest that any socket waited between two ticks of a flight.
    pub longest_tick_gap: Duration,
    /// How many bets ended in each way, by `by`, with cancellations under `cancelled`.
    pub endings: BTreeMap<&'static str, u64>,
    pub(super) requests: Vec<Request>,
    /// The id of the first of `requests`.
    pub(super) first_id: usize,
    pub(super) response_count: usize,
}

impl MessageValidator {
    pub(super) fn handle_text(
        &mut self,
        player: &mut Player,
        text: &[u8],
        now: Instant,
    ) -> Result<()> {
        // `table` is the longest message, and the generator does not use it.
        if text.starts_with(br#"{"type":"table""#) {
            return Ok(());
        }
        let parsed = serde_json::from_slice(text).map_err(Into::into);
        parsed
            .and_then(|message| self.handle_message(player, &message, now))
            .with_context(|| format!("on {}", String::from_utf8_lossy(text)))
    }

    fn handle_message(
        &mut self,
        player: &mut Player,
        message: &Message,
        now: Instant,
    ) -> Result<()> {
        let number = message.round.unwrap_or_default();
        let request = message.id.map(|id| self.record_response(id, message, now)).transpose()?;
        match message.kind {
            "tick" => {
                self.ticks += 1;
                let gap = player.last_tick.replace(now).map(|last| now - last);
                self.longest_tick_gap = self.longest_tick_gap.max(gap.unwrap_or_default());
                let estimate = now
                    - Duration::from_millis(message.elapsed_ms.context("`tick` has no elapsedMs")?);
                let take_off = self.get_round_mut(number).take_off.get_or_insert(estimate);
                *take_off = estimate.min(*take_off);
            }
            "hello" | "waiting" => {
                self.rules = message.rules.unwrap_or(self.rules);
                if let Some(ms) = message.starts_in_ms {
                    self.get_round_mut(number)
                        .betting_closes_at
                        .get_or_insert(now + Duration::from_millis(ms));
                }
                if message.kind == "hello" {
                    (player.needs_auth, player.balance_model.is_seamless) =
                        (true, message.wallet == "seamless");
                    self.ready.extend(player.token.is_none().then_some(now));
                }
            }
            "started" => drop(self.get_round_mut(number).started.get_or_insert(now)),
            "closed" => {
                let record = message.record.context("`closed` has no record")?;
                player.last_tick = None;
                player.balance_model.on_round_closed(to_hundredths(record.result))?;
                let round = self.get_round_mut(record.round);
                round.record = Some(record);
                round.closed.push(now);
            }
            "welcome" => {
                player.balance_model.verify_balance(message.balance)?;
                self.ready.push(now);
            }
            "account" => player.balance_model.verify_balance(message.balance)?,
            "betAccepted" => {
                let Some((slot, Action::Bet { stake, target })) = request else {
                    bail!("`betAccepted` responds to no bet request");
                };
                let exit = target.unwrap_or(u64::MAX).min(self.rules.get_cap());
                player.balance_model.on_bet_accepted(slot, stake, exit, message.balance)?;
            }
            "betCancelled" => {
                player.balance_model.on_bet_cancelled(message)?;
                *self.endings.entry("cancelled").or_default() += 1;
            }
            "cashedOut" => {
                player.balance_model.on_cashed_out(message, &self.rules)?;
                let known = ["player", "auto", "cap", "disconnect", "interruption"];
                let by = known.into_iter().find(|&by| by == message.by).context("unknown `by`")?;
                *self.endings.entry(by).or_default() += 1;
                if by == "auto" {
                    let due_ms =
                        message.receipt.get_timestamp_ms().context("the receipt has no `ms`")?;
                    self.get_round_mut(number).automatic.push((now, due_ms));
                }
            }
            "diceSeeds" => player.balance_model.nonce = 0,
            "diceRolled" => {
                let Some((_, Action::Roll { stake, over })) = request else {
                    bail!("`diceRolled` responds to no Dice request");
                };
                player.balance_model.on_dice_rolled(stake, over, message)?;
            }
            "error" => ensure!(request.is_some(), "the server sent an error with no request id"),
            "paused" => bail!("the game paused"),
            _ => {}
        }
        Ok(())
    }

    /// Records the response to request `id`, and returns its slot and action.
    fn record_response(
        &mut self,
        id: &str,
        message: &Message,
        now: Instant,
    ) -> Result<(usize, Action)> {
        let index = id.parse::<usize>()?.checked_sub(self.first_id);
        let request = index.and_then(|index| self.requests.get_mut(index));
        let request = request.with_context(|| format!("request {id} is not pending"))?;
        ensure!(request.responded_at.replace(now).is_none(), "a second response to request {id}");
        match message.kind {
            "error" => request.error_code = Some(message.code.into()),
            "cashedOut" => request.timestamp_ms = message.receipt.get_timestamp_ms(),
            _ => {}
        }
        self.response_count += 1;
        Ok((request.slot, request.action))
    }

    fn get_round_mut(&mut self, number: u64) -> &mut Round {
        self.rounds.entry(number).or_default()
    }
}
