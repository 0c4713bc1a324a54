//! The fan-out as the pipeline's message sink.

use super::dispatcher::{DeliveryBatch, Fanout};
use crate::domain::crash::round::Tick;
use crate::runtime::message_sink::{Message, MessageSink};

impl MessageSink for Fanout {
    fn publish_tick(&self, tick: Tick) {
        self.publish_tick(tick);
    }

    fn deliver_messages(&self, messages: &mut dyn Iterator<Item = Message>) {
        let mut batch = DeliveryBatch::new(self);
        for message in messages {
            match message {
                Message::Response(addresses, response) => batch.add_response(&addresses, response),
                Message::Broadcast(message) => batch.add_broadcast(message),
            }
        }
        batch.send_to_shards();
    }
}
