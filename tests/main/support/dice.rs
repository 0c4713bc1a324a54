//! Dice requests, and an independent calculation of rolls.

use crash_server::fair::hash::hmac_sha256;
use serde_json::{Value, json};

use super::client::Client;
use super::command::run_cli;
use super::environment::TestEnvironment;
use super::server::Server;

pub fn build_dice_bet(id: &str, stake: u64, target: f64, over: bool) -> Value {
    json!({ "type": "diceBet", "id": id, "stake": stake, "target": target, "over": over })
}

pub fn build_even_bet(id: &str) -> Value {
    build_dice_bet(id, 100, 50.0, true)
}

pub fn build_rotation(id: &str, client_seed: &str) -> Value {
    json!({ "type": "diceRotate", "id": id, "clientSeed": client_seed })
}

pub fn to_u64(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is not an unsigned integer"))
}

/// The roll in hundredths, by the documented formula.
pub fn compute_roll(server_seed: &Value, client_seed: &str, nonce: u64) -> u64 {
    let message = format!("{client_seed}:{nonce}:0");
    let digest = hmac_sha256(server_seed.as_str().unwrap().as_bytes(), message.as_bytes());
    (u64::from(u32::from_be_bytes(digest.0[..4].try_into().unwrap())) * 10_001) >> 32
}

impl Client {
    pub fn get_dice_seeds(&mut self) -> Value {
        self.request(json!({ "type": "diceShow" }))
    }

    #[track_caller]
    pub fn rotate_seed(&mut self, client_seed: &str) -> Value {
        let seeds = self.request(json!({ "type": "diceRotate", "clientSeed": client_seed }));
        assert_eq!(seeds["type"], "diceSeeds", "{seeds}");
        seeds
    }

    #[track_caller]
    pub fn roll_dice(&mut self, id: &str) -> Value {
        let rolled = self.request(build_even_bet(id));
        assert_eq!(rolled["type"], "diceRolled", "{rolled}");
        rolled
    }
}

pub fn get_seed_list(server: &Server, token: &str, seeds: &Value) -> Value {
    server.get_as(token, &format!("/api/me/dice/seeds/{}", seeds["commitment"].as_str().unwrap()))
}

/// The exit code and the report of `verify`.
pub fn verify_seed_list(env: &TestEnvironment, list: &Value) -> (i32, Value) {
    let output =
        run_cli(&format!("verify {} --json", env.write_file("list.json", list.to_string())), "");
    (output.code, output.json_lines().remove(0))
}

/// Reveals the seed. Its list must pass `verify`, and the data directory `check`. Returns the bets.
#[track_caller]
pub fn reveal_and_verify(
    env: &TestEnvironment,
    server: &Server,
    player: &mut Client,
    seeds: &Value,
) -> Vec<Value> {
    player.rotate_seed("after");
    let list = get_seed_list(server, &player.token, seeds);
    let (code, report) = verify_seed_list(env, &list);
    assert_eq!(code, 0, "{}", report["checks"]);
    let bets = list["bets"].as_array().unwrap().clone();
    env.run_check();
    bets
}

pub fn compute_balance(start: u64, bets: &[Value]) -> u64 {
    bets.iter().fold(start, |left, bet| left - to_u64(&bet["stake"]) + to_u64(&bet["payout"]))
}
