//! Where the pipeline sends the messages for clients.

use std::sync::Arc;

use crate::domain::crash::round::Tick;
use crate::engine::input::ReplyAddresses;
use crate::protocol::message::{Broadcast, Response};
use crate::replication::lease::Lease;

pub enum Message {
    Response(ReplyAddresses, Response),
    Broadcast(Broadcast),
}

/// Its methods must not block.
pub trait MessageSink: Send + Sync + 'static {
    fn publish_tick(&self, tick: Tick);

    /// Each client gets its messages in this order.
    fn deliver_messages(&self, messages: &mut dyn Iterator<Item = Message>);
}

/// Drops the ticks of a leader that may have been replaced. All else has been through the log.
pub struct FencedSink {
    pub sink: Arc<dyn MessageSink>,
    pub lease: Arc<Lease>,
}

impl MessageSink for FencedSink {
    fn publish_tick(&self, tick: Tick) {
        if self.lease.is_valid() {
            self.sink.publish_tick(tick);
        }
    }

    fn deliver_messages(&self, messages: &mut dyn Iterator<Item = Message>) {
        self.sink.deliver_messages(messages);
    }
}
