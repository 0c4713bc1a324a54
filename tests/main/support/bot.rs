//! A client that sends random requests and tolerates connection loss.

use std::collections::{HashMap, HashSet};
use std::net::TcpStream;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message};

use super::client::assert_members;
use super::server::Server;
use super::settings::STARTING_BALANCE;
use super::wait::TIMEOUT;

/// Rounds of about a third of a second.
pub const FAST_ROUNDS: &str =
    "[round]\nbetting_ms = 150\ncooldown_ms = 10\ngrowth_per_second = 4.0\n";

pub struct Bot {
    pub token: String,
    /// Every request that was sent.
    pub sent_requests: Vec<Value>,
    /// Every message that reports a committed change.
    pub durable_messages: Vec<Value>,
    rng: fastrand::Rng,
}

impl Bot {
    pub fn new(token: String, seed: u64) -> Self {
        Self {
            token,
            sent_requests: Vec::new(),
            durable_messages: Vec::new(),
            rng: fastrand::Rng::with_seed(seed),
        }
    }

    /// Plays on one socket until it fails or `message_count` messages have arrived. Sends no close frame.
    pub fn run_session(&mut self, url: &str, message_count: usize) -> Option<()> {
        let address = url.trim_start_matches("http://");
        let stream = TcpStream::connect(address).ok()?;
        stream.set_nodelay(true).ok()?;
        stream.set_read_timeout(Some(TIMEOUT)).ok()?;
        let (mut socket, _) = tungstenite::client(format!("ws://{address}/ws"), stream).ok()?;
        let last_closed = self.durable_messages.iter().rfind(|message| message["type"] == "closed");
        let last_hash = last_closed.map(|closed| &closed["record"]["gameHash"]);
        let auth = json!({ "type": "auth", "token": self.token, "lastHash": last_hash });
        // The last requests are repeated, whether or not they had a response.
        for message in [&auth].into_iter().chain(self.sent_requests.iter().rev().take(3)) {
            socket.send(Message::text(message.to_string())).ok()?;
        }
        for _ in 0..message_count {
            let Message::Text(text) = socket.read().ok()? else { continue };
            for mut request in self.handle_message(serde_json::from_str(&text).unwrap()) {
                request["id"] = self.rng.u64(..).to_string().into();
                self.sent_requests.push(request.clone());
                socket.send(Message::text(request.to_string())).ok()?;
            }
        }
        Some(())
    }

    fn handle_message(&mut self, message: Value) -> Vec<Value> {
        let (round, rng) = (&message["round"], &mut self.rng);
        let build_request =
            |kind: &str, slot: u8| json!({ "type": kind, "round": round, "slot": slot });
        match message["type"].as_str().unwrap() {
            kind if kind == "waiting" || message["phase"] == "waiting" => {
                let mut requests = vec![build_request("bet", 0), build_request("bet", 1)];
                for bet in &mut requests {
                    bet["stake"] = rng.u64(100..200).into();
                    bet["autoCashout"] =
                        json!(rng.bool().then(|| f64::from(rng.u32(101..300)) / 100.0));
                }
                requests.extend((rng.u8(..5) == 0).then(|| build_request("cancel", 0)));
                requests
            }
            "tick" if rng.u8(..6) == 0 => vec![build_request("cashout", rng.u8(..2))],
            "betAccepted" | "betCancelled" | "cashedOut" | "started" | "closed" => {
                self.durable_messages.push(message);
                Vec::new()
            }
            _ => Vec::new(),
        }
    }
}

/// The value of the environment variable `variable`, or `default`.
pub fn read_env_u64(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect(variable))
}

/// Compares the bot's messages and balance with the public record. Returns the message count.
pub fn verify_bot_history(
    server: &Server,
    bot: &Bot,
    lists: &mut HashMap<u64, (Value, Vec<Value>)>,
) -> usize {
    let expected = STARTING_BALANCE.cast_signed() + sum_crash_results(server, &bot.token);
    assert_eq!(server.get_balance(&bot.token).cast_signed(), expected);
    verify_bot_messages(server, bot, lists)
}

/// Compares the bot's messages with the public record, which `lists` caches. Returns their count.
pub fn verify_bot_messages(
    server: &Server,
    bot: &Bot,
    lists: &mut HashMap<u64, (Value, Vec<Value>)>,
) -> usize {
    let mut first_responses = HashMap::new();
    for message in &bot.durable_messages {
        let round = message["round"].as_u64().or(message["record"]["round"].as_u64()).unwrap();
        let (record, bets) = lists.entry(round).or_insert_with(|| {
            let page = server.get(&format!("/api/rounds/{round}/bets"));
            (server.wait_for_record(round), page["bets"].as_array().unwrap().clone())
        });
        let bet =
            || bets.iter().find(|bet| bet["betId"] == message["betId"]).expect("the bet is listed");
        let pick_members =
            |names: &[&str]| names.iter().map(|&name| (name, message[name].clone())).collect();
        match message["type"].as_str().unwrap() {
            "closed" => assert_members(record, message["record"].clone()),
            "started" => {
                assert_members(record, pick_members(&["previousHash", "betCount", "acceptedRoot"]))
            }
            "betAccepted" => assert_members(bet(), pick_members(&["stake", "autoCashout"])),
            "cashedOut" => assert_members(bet(), pick_members(&["by", "multiplier", "payout"])),
            _ => assert_members(bet(), json!({ "cancelled": true, "by": message["by"] })),
        }
        if let Some(id) = message["id"].as_str() {
            assert_eq!(
                *first_responses.entry(id).or_insert(message),
                message,
                "a repeated request got a different response"
            );
        }
    }
    bot.durable_messages.len()
}

/// The player's payouts minus stakes. No bet may be open.
pub fn sum_crash_results(server: &Server, token: &str) -> i64 {
    let (mut net_result, mut bet_ids, mut cursor) = (0, HashSet::new(), String::new());
    loop {
        let page = server.get_as(token, &format!("/api/me/bets?limit=1000{cursor}"));
        for bet in page["bets"].as_array().unwrap() {
            assert!(bet["open"] == false && bet_ids.insert(bet["betId"].to_string()), "{bet}");
            net_result += bet["payout"].as_i64().unwrap() - bet["stake"].as_i64().unwrap();
        }
        let Some(next) = page["next"].as_u64() else { break };
        cursor = format!("&before={next}");
    }
    net_result
}
