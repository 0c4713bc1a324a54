//! A shard without sockets, from which the relay takes the messages for gateways.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio::sync::mpsc::UnboundedReceiver;

use super::feed::Feed;
use super::frame::EncodedBroadcast;
use super::shard::ShardCommand;
use crate::engine::input::ReplyAddress;
use crate::protocol::message::{Hello, Response};

const IDLE_QUEUE_CAPACITY: usize = 128;

#[expect(clippy::large_enum_variant, reason = "most items are responses, and none is stored")]
pub enum RelayItem {
    Response(ReplyAddress, Response),
    Broadcast(Arc<EncodedBroadcast>),
    /// The server is stopping, and nothing follows.
    End,
}

pub struct RelaySubscriber {
    feed: Feed,
    inbox: UnboundedReceiver<Vec<ShardCommand>>,
    commands: VecDeque<ShardCommand>,
}

impl RelaySubscriber {
    pub(super) fn new(feed: Feed, inbox: UnboundedReceiver<Vec<ShardCommand>>) -> Self {
        Self { feed, inbox, commands: VecDeque::new() }
    }

    /// Waits until `take` has an item.
    pub async fn wait_for_item(&mut self) {
        if self.commands.is_empty() {
            self.commands.shrink_to(IDLE_QUEUE_CAPACITY);
            let commands = self.inbox.recv().await;
            self.enqueue_commands(commands.unwrap_or_else(|| vec![ShardCommand::CloseAll]));
        }
    }

    fn enqueue_commands(&mut self, commands: Vec<ShardCommand>) {
        match &commands[..] {
            [ShardCommand::Broadcast(broadcast)] if self.feed.has_priority(broadcast) => {
                let has_priority = |command: &&ShardCommand| matches!(command, ShardCommand::Broadcast(broadcast) if self.feed.has_priority(broadcast));
                let index = self.commands.iter().take_while(has_priority).count();
                self.commands.insert(index, ShardCommand::Broadcast(broadcast.clone()));
            }
            _ => self.commands.extend(commands),
        }
    }

    pub fn take_item(&mut self) -> Option<RelayItem> {
        while let Ok(commands) = self.inbox.try_recv() {
            self.enqueue_commands(commands);
        }
        match self.commands.pop_front()? {
            ShardCommand::Respond(socket, response) => Some(RelayItem::Response(socket, response)),
            ShardCommand::Broadcast(broadcast) => {
                self.feed.add_broadcast(&broadcast);
                self.feed.drop_events_before(None);
                Some(RelayItem::Broadcast(broadcast))
            }
            ShardCommand::CloseAll => Some(RelayItem::End),
            _ => None,
        }
    }

    /// The state accumulated from the broadcasts taken so far.
    pub fn build_hello(&self) -> Hello {
        self.feed.build_hello().0
    }
}
