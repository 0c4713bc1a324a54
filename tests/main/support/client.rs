//! A WebSocket client that uses only the documented JSON protocol.

use std::io::Write;
use std::net::TcpStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

use super::wait::TIMEOUT;

/// An empty pong, with a mask of zeros.
const PONG_FRAME: [u8; 6] = [0x8a, 0x80, 0, 0, 0, 0];
/// The server closes a socket that has been silent for 10 s.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(4);

pub struct Client {
    pub socket: WebSocket<TcpStream>,
    /// Every message so far.
    pub received: Vec<Value>,
    /// The messages that no `wait_for_*` call has returned.
    unmatched: Vec<Value>,
    pub token: String,
    request_count: u64,
    keep_alive_stream: Option<Arc<TcpStream>>,
}

impl Client {
    /// `query` is empty or starts with `?`. The `hello` is `received[0]`.
    pub fn connect(url: &str, query: &str) -> Self {
        let address = url.trim_start_matches("http://");
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        let (socket, _) = tungstenite::client(format!("ws://{address}/ws{query}"), stream).unwrap();
        let mut client = Self {
            socket,
            received: Vec::new(),
            unmatched: Vec::new(),
            token: String::new(),
            request_count: 0,
            keep_alive_stream: None,
        };
        assert_eq!(client.receive().unwrap()["type"], "hello");
        client
    }

    pub fn send(&mut self, message: &Value) {
        self.socket.send(Message::text(message.to_string())).unwrap();
    }

    /// The next message from the socket. `None` once it is closed.
    pub fn receive(&mut self) -> Option<Value> {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            // Pings keep the socket's own read timeout from expiring.
            assert!(Instant::now() < deadline, "no text message within {TIMEOUT:?}");
            if let Message::Text(text) = self.socket.read().ok()? {
                self.received.push(serde_json::from_str(&text).unwrap());
                return self.received.last().cloned();
            }
        }
    }

    /// Forgets the messages so far, which a long-lived client would otherwise search again.
    pub fn discard_messages(&mut self) {
        self.received.clear();
        self.unmatched.clear();
    }

    /// The oldest message that satisfies `predicate` and has not been returned before.
    #[track_caller]
    pub fn wait_for_message(&mut self, predicate: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.unmatched.iter().position(&predicate) {
            return self.unmatched.remove(index);
        }
        let deadline = Instant::now() + TIMEOUT;
        loop {
            let Some(message) = self.receive().filter(|_| Instant::now() < deadline) else {
                let received: Vec<_> = self
                    .received
                    .iter()
                    .rev()
                    .filter(|received| received["type"] != "tick")
                    .take(8)
                    .collect();
                panic!(
                    "no matching message before the timeout or close; the last ones, newest first: {received:#?}"
                );
            };
            if predicate(&message) {
                return message;
            }
            self.unmatched.push(message);
        }
    }

    #[track_caller]
    pub fn wait_for_type(&mut self, kind: &str) -> Value {
        self.wait_for_message(|message| message["type"] == kind)
    }

    /// Waits for a tick of `round` that shows at least `multiplier`.
    #[track_caller]
    pub fn wait_for_multiplier(&mut self, round: u64, multiplier: f64) -> Value {
        self.wait_for_message(|tick| {
            tick["type"] == "tick"
                && tick["round"] == round
                && tick["multiplier"].as_f64() >= Some(multiplier)
        })
    }

    /// The record of `round`, when it closes.
    #[track_caller]
    pub fn wait_for_round_close(&mut self, round: u64) -> Value {
        self.wait_for_message(|message| {
            message["type"] == "closed" && message["record"]["round"] == round
        })["record"]
            .take()
    }

    /// The round that is taking bets, or else the next one.
    #[track_caller]
    pub fn wait_for_open_round(&mut self) -> u64 {
        let is_phase = |message: &&Value| {
            ["hello", "waiting", "started", "closed", "paused"]
                .contains(&message["type"].as_str().unwrap())
        };
        loop {
            let last = self.received.iter().rfind(is_phase).unwrap();
            if last["type"] == "waiting" || last["phase"] == "waiting" {
                return last["round"].as_u64().unwrap();
            }
            let message = self.receive().expect("the socket closed");
            self.unmatched.push(message);
        }
    }

    /// Returns the `welcome`.
    #[track_caller]
    pub fn sign_in(&mut self, token: &str) -> Value {
        self.send(&json!({ "type": "auth", "token": token }));
        let welcome = self
            .wait_for_message(|message| message["type"] == "welcome" || message["type"] == "error");
        self.token = welcome["token"].as_str().unwrap_or_else(|| panic!("{welcome}")).into();
        self.start_keep_alive();
        welcome
    }

    /// A browser answers pings at any time, but this client only while the test waits on it.
    fn start_keep_alive(&mut self) {
        let stream = Arc::new(self.socket.get_ref().try_clone().unwrap());
        let stream = Arc::downgrade(self.keep_alive_stream.insert(stream));
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(KEEP_ALIVE_INTERVAL);
                if stream.upgrade().is_none_or(|stream| (&*stream).write_all(&PONG_FRAME).is_err())
                {
                    return;
                }
            }
        });
    }

    /// Sends a request, with a fresh id unless it has one, and returns its response.
    #[track_caller]
    pub fn request(&mut self, mut request: Value) -> Value {
        if request["id"].is_null() {
            self.request_count += 1;
            request["id"] = format!(
                "{}-{}",
                self.socket.get_ref().local_addr().unwrap().port(),
                self.request_count
            )
            .into();
        }
        self.send(&request);
        self.wait_for_message(|message| message["id"] == request["id"])
    }

    /// Places a bet that must be accepted.
    #[track_caller]
    pub fn place_bet(&mut self, round: u64, slot: u8, stake: u64, target: Option<f64>) -> Value {
        let response = self.request(json!({ "type": "bet", "round": round, "slot": slot, "stake": stake, "autoCashout": target }));
        assert_eq!(response["type"], "betAccepted", "{response}");
        response
    }

    #[track_caller]
    pub fn cancel_bet(&mut self, round: u64, slot: u8) -> Value {
        self.request(json!({ "type": "cancel", "round": round, "slot": slot }))
    }

    #[track_caller]
    pub fn cash_out(&mut self, round: u64, slot: u8) -> Value {
        self.request(json!({ "type": "cashout", "round": round, "slot": slot }))
    }
}

/// Asserts that `actual` has the members of `expected`.
#[track_caller]
pub fn assert_members(actual: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        let same_number = value.as_f64().is_some() && value.as_f64() == actual[name].as_f64();
        assert!(same_number || actual[name] == *value, "{name} is not {value} in {actual}");
    }
}
