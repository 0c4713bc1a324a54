//! WebSocket frame encoding. Server frames are not masked, so all sockets share one encoding.

use bytes::Bytes;
use serde::Serialize;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{CloseCode, Data, OpCode};

use crate::protocol::message::Broadcast;

/// A broadcast and its encoded frame.
pub struct EncodedBroadcast {
    pub message: Broadcast,
    pub(super) frame: Bytes,
}

fn append_frame(frame: Frame, bytes: &mut Vec<u8>) {
    frame.format(bytes).expect("writing to a Vec cannot fail");
}

pub fn append_text(message: &impl Serialize, bytes: &mut Vec<u8>) {
    let mut json = Vec::with_capacity(1024);
    serde_json::to_writer(&mut json, message).expect("messages serialize to JSON");
    append_frame(Frame::message(json, OpCode::Data(Data::Text), true), bytes);
}

pub fn append_ping(bytes: &mut Vec<u8>) {
    append_frame(Frame::ping(&[][..]), bytes);
}

pub fn append_close(code: CloseCode, bytes: &mut Vec<u8>) {
    append_frame(Frame::close(Some(CloseFrame { code, reason: "".into() })), bytes);
}
