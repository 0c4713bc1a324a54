//! Commits whatever has queued up, and then routes the output.

use std::sync::{Arc, mpsc};

use tokio::sync::mpsc::UnboundedSender;

use super::message_sink::{Message, MessageSink};
use super::monitor::Monitor;
use super::past_requests::PastRequestFinder;
use super::queues::{Queues, WriterJob};
use crate::clock;
use crate::engine::effect::Effect;
use crate::engine::input::Input;
use crate::protocol::message::Broadcast;
use crate::service::command::QueuedCommand;
use crate::service::output::{Outbound, WalletTask};
use crate::service::writer::Writer;

pub struct WriterThread {
    pub writer: Writer,
    pub queues: Arc<Queues>,
    pub monitor: Arc<Monitor>,
    pub sink: Arc<dyn MessageSink>,
    pub past_requests: PastRequestFinder,
    pub wallet_tasks: UnboundedSender<WalletTask>,
}

impl WriterThread {
    pub fn run(mut self, jobs: &mpsc::Receiver<WriterJob>) {
        let mut should_exit = false;
        while !should_exit && let Ok(first) = jobs.recv() {
            let (mut effects, mut commands, mut flushes) = (Vec::new(), Vec::new(), Vec::new());
            for job in [first].into_iter().chain(jobs.try_iter()) {
                match job {
                    WriterJob::Effects(more) if effects.is_empty() => effects = more,
                    WriterJob::Effects(mut more) => effects.append(&mut more),
                    WriterJob::Command(command) => commands.push(command),
                    WriterJob::Flush(sender) => flushes.push(sender),
                    WriterJob::Exit => should_exit = true,
                }
            }
            if !effects.is_empty() || !commands.is_empty() {
                self.commit_batch(&effects, commands);
            }
            for flush in flushes {
                let _ = flush.send(());
            }
            self.writer.maintain_wal();
        }
    }

    fn commit_batch(&mut self, effects: &[Effect], commands: Vec<QueuedCommand>) {
        let item_count = effects.len() + commands.len();
        self.monitor.record_commit_start();
        let output = self.writer.commit_batch(effects, commands, clock::unix_ms());
        self.monitor.record_commit_end(item_count, &output);
        self.sink.deliver_messages(
            &mut output.outbound.into_iter().filter_map(|item| self.route_outbound(item)),
        );
        self.queues.submit_inputs(output.events.into_iter().map(Input::Storage));
        self.queues.reduce_backlog(item_count);
        output.callbacks.into_iter().for_each(|callback| callback());
    }

    /// Returns the item if it is a message for sockets.
    fn route_outbound(&self, item: Outbound) -> Option<Message> {
        match item {
            Outbound::Response(addresses, response) => {
                let response = self.queues.complete_call(&addresses, response)?;
                return Some(Message::Response(
                    addresses,
                    response.adapt_to_wallet(self.writer.options().policy.wallet),
                ));
            }
            Outbound::Broadcast(message) => {
                log_broadcast(&message);
                return Some(Message::Broadcast(message));
            }
            Outbound::PastRequest(sender, request) => {
                self.past_requests.start_search(sender, request)
            }
            Outbound::Cosigner(task) => drop(self.queues.cosigner_task.send_replace(task)),
            Outbound::Wallet(task) => drop(self.wallet_tasks.send(task)),
        }
        None
    }
}

/// The log shows only what players are shown.
fn log_broadcast(message: &Broadcast) {
    match message {
        Broadcast::Closed { record } => tracing::info!(
            round = record.round,
            result = record.result,
            status = ?record.status,
            bets = record.bet_count,
            "round closed"
        ),
        Broadcast::Paused { reason } => tracing::warn!("{reason}"),
        Broadcast::Waiting(waiting) => tracing::debug!(round = waiting.round, "bets open"),
        Broadcast::Delayed { round, .. } => tracing::warn!(round, "the co-signature is late"),
        Broadcast::Started(started) => {
            tracing::debug!(round = started.round, bets = started.bet_count, "take-off")
        }
        Broadcast::Tick(_) | Broadcast::Table(_) => {}
    }
}
