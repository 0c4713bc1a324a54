//! An operator's platform: it signs launch tokens by hand, and moves money over the admin API.

use std::ops::RangeInclusive;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use crash_server::clock::unix_ms;
use crash_server::fair::hash::hmac_sha256;
use serde_json::{Value, json};

use super::client::Client;
use super::environment::TestEnvironment;
use super::server::Server;

pub const LAUNCH_SECRET: &str = "launch-secret-for-tests-0123456789abcdef";

const REAL_MONEY: &str = "
    [currencies.EUR]
    decimals = 2
    min_stake = 10
    max_stake = 100000
    max_payout = 1000000
    [currencies.JPY]
    decimals = 0
    min_stake = 1
    max_stake = 500
    max_payout = 10000
    [operator]
    token_secret_file = 'token.key'
";

impl TestEnvironment {
    /// Plays for EUR and JPY. Keys at the start of `settings` belong to `[operator]`.
    pub fn with_real_money(settings: &str, crash_points: &[RangeInclusive<u64>]) -> Self {
        let env = Self::new(&format!("{REAL_MONEY}{settings}"));
        env.write_file("token.key", format!("{LAUNCH_SECRET}\n"));
        env.init_chain(200, super::chain::find_secret(200, crash_points));
        env
    }

    pub fn configure_real_money(&self, settings: &str) {
        self.configure(&format!("{REAL_MONEY}{settings}"));
    }
}

pub fn unix_seconds_from_now(seconds: i64) -> i64 {
    (unix_ms() / 1000).cast_signed() + seconds
}

pub fn encode_jwt(algorithm: &str, claims: &Value, sign: impl FnOnce(&[u8]) -> Vec<u8>) -> String {
    let encode = |part: &Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
    let signed = format!("{}.{}", encode(&json!({ "alg": algorithm })), encode(claims));
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(sign(signed.as_bytes())))
}

pub fn sign_hs256(secret: &str, claims: &Value) -> String {
    encode_jwt("HS256", claims, |signed| hmac_sha256(secret.as_bytes(), signed).0.into())
}

/// `jti` makes each token distinct, also within one second.
pub fn build_claims(player: &str) -> Value {
    json!({ "sub": player, "currency": "EUR", "exp": unix_seconds_from_now(600), "jti": fastrand::u64(..).to_string() })
}

pub fn create_launch_token(player: &str) -> String {
    sign_hs256(LAUNCH_SECRET, &build_claims(player))
}

impl Server {
    pub fn post_transfer(&self, id: &str, player: &str, amount: i64) -> (u16, Value) {
        let body = json!({ "id": id, "playerId": player, "currency": "EUR", "amount": amount });
        self.admin_request("POST", "/api/transfers", Some(&body))
    }

    /// A player with this many cents, signed in.
    pub fn connect_funded_player(&self, player: &str, amount: i64) -> Client {
        assert_eq!(self.post_transfer(&format!("first-{player}"), player, amount).0, 200);
        self.sign_in(&create_launch_token(player))
    }
}

impl Client {
    /// Returns the response to a bet, retrying if the round took off before it arrived.
    pub fn try_place_bet(&mut self, slot: u8, stake: u64, target: Option<f64>) -> Value {
        loop {
            let round = self.wait_for_open_round();
            let bet = json!({ "type": "bet", "round": round, "slot": slot, "stake": stake, "autoCashout": target });
            let response = self.request(bet);
            if response["code"] != "betting_closed" && response["code"] != "wrong_round" {
                return response;
            }
        }
    }
}
