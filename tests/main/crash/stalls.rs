//! A request that reaches the machine while the server is suspended counts.

use std::ops::RangeInclusive;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::client::{Client, assert_members};
use crate::support::environment::TestEnvironment;
use crate::support::nats::NatsServer;
use crate::support::server::Server;
use crate::support::wait::wait_until;

const BETTING_MS: u64 = 5000;

struct Game {
    engine: Server,
    gateway: Option<Server>,
    _env: TestEnvironment,
}

impl Game {
    fn start(nats: Option<&NatsServer>, growth: f64, crash_point: RangeInclusive<u64>) -> Self {
        let settings = format!(
            "[round]\nbetting_ms = {BETTING_MS}\ngrowth_per_second = {growth}\nmax_multiplier = 100.0"
        );
        let env = TestEnvironment::with_crash_points(&settings, &[crash_point]);
        let engine = nats.map_or_else(|| env.start_server(), |nats| env.start_engine(&nats.url));
        Self { engine, gateway: nats.map(|nats| env.start_ready_gateway(&nats.url)), _env: env }
    }

    fn connect_players(&self, count: usize, target: Option<f64>) -> Vec<Client> {
        let server = self.gateway.as_ref().unwrap_or(&self.engine);
        let mut players: Vec<_> = (0..count).map(|_| server.connect_guest()).collect();
        players.iter_mut().for_each(|player| drop(player.place_bet(1, 0, 100, target)));
        players
    }

    /// Suspends the engine while `send_requests` runs, and for `extra_ms` after it.
    fn stall(&self, extra_ms: u64, send_requests: impl FnOnce()) {
        self.engine.send_signal("STOP");
        sleep(Duration::from_millis(50));
        send_requests();
        sleep(Duration::from_millis(extra_ms));
        self.engine.send_signal("CONT");
    }
}

fn build_request(kind: &str) -> Value {
    json!({ "type": kind, "id": "during-stall", "round": 1, "slot": 0 })
}

/// A gateway that has lost its engine responds with `retry`, and the repeat gets the real response.
fn wait_for_response(player: &mut Client, kind: &str) -> Value {
    let mut response = player.wait_for_message(|message| message["id"] == "during-stall");
    wait_until("a final response", || {
        if response["code"] == "retry" {
            response = player.request(build_request(kind));
        }
        (response["code"] != "retry").then(|| response.take())
    })
}

fn assert_cash_outs_count(game: &Game, target: Option<f64>, at_multiplier: f64) {
    let mut players = game.connect_players(12, target);
    players[0].wait_for_multiplier(1, at_multiplier);
    game.stall(1200, || players.iter_mut().for_each(|it| it.send(&build_request("cashout"))));
    let record = game.engine.wait_for_record(1);
    for player in &mut players {
        let response = wait_for_response(player, "cashout");
        assert_members(&response, json!({ "type": "cashedOut", "by": "player" }));
        let multiplier = response["multiplier"].as_f64().unwrap();
        assert!((at_multiplier..record["result"].as_f64().unwrap()).contains(&multiplier));
    }
}

fn check_stall_across_the_crash(nats: Option<&NatsServer>) {
    // 1.25x is at 1.1 s, and the crash at 2.0 to 2.2 s.
    assert_cash_outs_count(&Game::start(nats, 0.2, 150..=155), None, 1.25);
}

fn check_stall_with_an_unreached_target(nats: Option<&NatsServer>) {
    // 1.20x is at 0.1 s, and the crash at 1.3 s.
    assert_cash_outs_count(&Game::start(nats, 1.6, 720..=760), Some(10.0), 1.2);
}

fn check_stall_across_the_take_off(nats: Option<&NatsServer>) {
    let game = Game::start(nats, 1.0, 150..=300);
    let mut players = game.connect_players(3, None);
    // A gateway is connected for the first cancel, paused for the second and unlinked for the third.
    game.stall(0, || {
        for player in &mut players {
            player.send(&build_request("cancel"));
            sleep(Duration::from_millis(BETTING_MS * 2 / 5));
        }
    });
    game.engine.wait_for_record(1);
    for player in &mut players {
        assert_eq!(wait_for_response(player, "cancel")["type"], "betCancelled");
        assert_eq!(game.engine.get_balance(&player.token), 1_000_000);
    }
}

#[test]
fn a_cash_out_counts_in_a_stall_across_the_crash() {
    check_stall_across_the_crash(None);
}

#[test]
fn a_cash_out_counts_in_a_stall_if_the_bet_has_a_target() {
    check_stall_with_an_unreached_target(None);
}

#[test]
fn a_cancel_counts_in_a_stall_across_the_take_off() {
    check_stall_across_the_take_off(None);
}

#[test]
#[ignore = "needs nats-server"]
fn through_a_gateway_a_cash_out_counts_in_a_stall_across_the_crash() {
    check_stall_across_the_crash(Some(&NatsServer::start_standalone()));
}

#[test]
#[ignore = "needs nats-server"]
fn through_a_gateway_a_cash_out_counts_in_a_stall_if_the_bet_has_a_target() {
    check_stall_with_an_unreached_target(Some(&NatsServer::start_standalone()));
}

#[test]
#[ignore = "needs nats-server"]
fn through_a_gateway_a_cancel_counts_in_a_stall_across_the_take_off() {
    check_stall_across_the_take_off(Some(&NatsServer::start_standalone()));
}
