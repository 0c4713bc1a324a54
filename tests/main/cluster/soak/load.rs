//! Clients that play Crash and Dice through the gateways, transfer money, and record every response.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::deployment::Deployment;
use crate::support::admin::ADMIN_TOKEN;
use crate::support::bot::Bot;
use crate::support::client::Client;
use crate::support::dice::{build_dice_bet, build_rotation, to_u64};
use crate::support::platform::create_launch_token;
use crate::support::wait::wait_until;
use crate::support::wallet::OPENING_BALANCE;

const BETS_PER_SEED: usize = 40;
/// The errors after which a request is sent again. Any other fails the test.
const TRANSIENT_ERRORS: [&str; 6] =
    ["rate_limited", "retry", "paused", "overloaded", "wallet_unavailable", "too_many_bets"];

pub struct PlayerHistory {
    pub player_id: &'static str,
    pub bot: Bot,
    /// Each Dice request, with its first response that was no error.
    pub dice_exchanges: Vec<(Value, Value)>,
}

pub struct History {
    pub players: Vec<PlayerHistory>,
    /// Each transfer's body, with its response.
    pub transfers: Vec<(Value, Value)>,
    /// All that one viewer's socket received, from the first fault to the last.
    pub broadcasts: Vec<Value>,
}

#[derive(Default)]
pub struct Progress {
    newest_round: AtomicU64,
    newest_round_with_bets: AtomicU64,
    dice_response_count: AtomicU64,
    is_finished: AtomicBool,
}

impl Progress {
    /// Waits until Dice has been played, and a round with bets has both opened and closed.
    pub fn wait_for_play(&self) {
        let (round, dice_count) =
            (self.newest_round.load(Relaxed), self.dice_response_count.load(Relaxed));
        wait_until("a new round with bets", || {
            (self.newest_round_with_bets.load(Relaxed) > round).then_some(())
        });
        wait_until("a Dice response", || {
            (self.dice_response_count.load(Relaxed) > dice_count).then_some(())
        });
    }

    fn is_running(&self) -> bool {
        !self.is_finished.load(Relaxed)
    }
}

pub struct Load {
    gateway_urls: [String; 2],
    admin_urls: Arc<Mutex<[String; 2]>>,
    http: reqwest::blocking::Client,
    player_ids: &'static [&'static str],
    uses_transfers: bool,
    progress: Progress,
}

impl Load {
    pub fn new(deployment: &Deployment, player_ids: &'static [&str], uses_transfers: bool) -> Self {
        Self {
            gateway_urls: deployment.gateways.each_ref().map(|gateway| gateway.url.clone()),
            admin_urls: deployment.admin_urls.clone(),
            http: deployment.gateways[0].http.clone(),
            player_ids,
            uses_transfers,
            progress: Progress::default(),
        }
    }

    /// Plays while `inject_faults` runs, and then until every request has its response.
    pub fn run_while(
        &self,
        mut rng: fastrand::Rng,
        inject_faults: impl FnOnce(&Progress),
    ) -> History {
        let funded_players = self.player_ids.iter().filter(|_| self.uses_transfers);
        let mut transfers: Vec<_> =
            funded_players.map(|&id| self.send_transfer(id, id, OPENING_BALANCE)).collect();
        std::thread::scope(|scope| {
            let viewer = scope.spawn(|| self.watch_rounds());
            let mut transfer_rng = rng.fork();
            let platform = scope.spawn(move || self.send_transfers(&mut transfer_rng));
            let players = Vec::from_iter(self.player_ids.iter().enumerate().map(|(index, &id)| {
                let rng = rng.fork();
                scope.spawn(move || self.play_games(index, id, rng))
            }));
            let inject_faults = std::panic::AssertUnwindSafe(|| inject_faults(&self.progress));
            let outcome = std::panic::catch_unwind(inject_faults);
            self.progress.is_finished.store(true, Relaxed);
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            transfers.extend(platform.join().unwrap());
            let players = players.into_iter().map(|thread| thread.join().unwrap()).collect();
            History { players, transfers, broadcasts: viewer.join().unwrap() }
        })
    }

    fn watch_rounds(&self) -> Vec<Value> {
        let mut viewer = Client::connect(&self.gateway_urls[0], "");
        while self.progress.is_running() {
            let message = viewer.receive().expect("a gateway keeps its sockets open");
            self.progress.newest_round.fetch_max(message["round"].as_u64().unwrap_or(0), Relaxed);
            if message["record"]["betCount"].as_u64() > Some(0) {
                let round = to_u64(&message["record"]["round"]);
                self.progress.newest_round_with_bets.fetch_max(round, Relaxed);
            }
        }
        viewer.received
    }

    fn play_games(
        &self,
        index: usize,
        player_id: &'static str,
        mut rng: fastrand::Rng,
    ) -> PlayerHistory {
        let mut dice_socket = self.sign_in(index, &create_launch_token(player_id));
        let mut bot = Bot::new(dice_socket.token.clone(), rng.u64(..));
        let mut dice_exchanges = Vec::new();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for session_index in (index..).take_while(|_| self.progress.is_running()) {
                    bot.run_session(&self.gateway_urls[session_index % 2], 100 + 20 * index);
                    std::thread::sleep(Duration::from_millis(20));
                }
            });
            while self.progress.is_running() {
                let id = format!("dice-{}", dice_exchanges.len());
                let request = match dice_exchanges.len() % BETS_PER_SEED {
                    0 => build_rotation(&id, &id),
                    _ => build_dice_bet(&id, rng.u64(100..200), 50.0, rng.bool()),
                };
                let response = repeat_until_accepted(&mut dice_socket, &request);
                dice_exchanges.push((request, response));
                self.progress.dice_response_count.fetch_add(1, Relaxed);
                std::thread::sleep(Duration::from_millis(rng.u64(..200)));
            }
        });
        PlayerHistory { player_id, bot, dice_exchanges }
    }

    fn sign_in(&self, index: usize, token: &str) -> Client {
        let mut client = Client::connect(&self.gateway_urls[index % 2], "");
        client.token = wait_until("a sign-in", || {
            client.send(&json!({ "type": "auth", "token": token }));
            let response =
                client.wait_for_message(|it| it["type"] == "welcome" || it["type"] == "error");
            response["token"].as_str().map(Into::into)
        });
        client
    }

    fn send_transfers(&self, rng: &mut fastrand::Rng) -> Vec<(Value, Value)> {
        let send_transfer = |number: u64| {
            std::thread::sleep(Duration::from_millis(rng.u64(..100)));
            let amount = rng.i64(1..100) * if rng.bool() { 1 } else { -1 };
            self.send_transfer(&number.to_string(), rng.choice(self.player_ids).unwrap(), amount)
        };
        (0..)
            .take_while(|_| self.uses_transfers && self.progress.is_running())
            .map(send_transfer)
            .collect()
    }

    /// Tries the nodes in turn. An attempt that timed out may still reach a frozen or deposed leader.
    fn send_transfer(&self, id: &str, player_id: &str, amount: i64) -> (Value, Value) {
        let body = json!({ "id": id, "playerId": player_id, "currency": "EUR", "amount": amount });
        let post_transfer = |admin_url: String| {
            let request =
                self.http.post(format!("{admin_url}/api/transfers")).bearer_auth(ADMIN_TOKEN);
            let response = request.json(&body).timeout(Duration::from_secs(2)).send().ok()?;
            let (status, response): (_, Value) = (response.status(), response.json().ok()?);
            assert!(!status.is_client_error(), "{body} got {response}");
            status.is_success().then_some(response)
        };
        let response = wait_until("a transfer's response", || {
            let admin_urls = self.admin_urls.lock().clone();
            admin_urls.into_iter().find_map(post_transfer)
        });
        (body, response)
    }
}

/// The socket must stay open and signed in, and each attempt must get a response.
pub fn repeat_until_accepted(socket: &mut Client, request: &Value) -> Value {
    let mut last_error = Value::Null;
    wait_until("a Dice request to be accepted", || {
        socket.discard_messages();
        let response = socket.request(request.clone());
        let Some(code) = response["code"].as_str() else { return Some(response) };
        assert!(TRANSIENT_ERRORS.contains(&code), "{request} got {response}");
        if response != last_error && ["wallet_unavailable", "too_many_bets"].contains(&code) {
            println!("  {response}");
        }
        last_error = response;
        std::thread::sleep(Duration::from_millis(100));
        None
    })
}
