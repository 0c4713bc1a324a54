//! The hold: a real-money server takes no bets until the operator says whether its data is current.

use serde_json::{Value, json};

use super::client::{Client, assert_members};
use super::dice::{build_even_bet, build_rotation};
use super::server::Server;
use super::wait::wait_until;

const REASON_PREFIX: &str = "The game is on hold";

impl Server {
    /// The `hold` member of the admin status, which is `null` without a hold.
    pub fn get_hold(&self) -> Value {
        self.admin_get("/api/status")["hold"].take()
    }

    #[track_caller]
    pub fn release_hold(&self, data_is_current: bool) {
        let body = json!({ "dataIsCurrent": data_is_current });
        let (status, response) = self.admin_request("POST", "/api/hold/release", Some(&body));
        assert_eq!((status, response.get("hold")), (200, Some(&Value::Null)), "{response}");
    }

    /// Waits for a hold, and asserts that every interface reports it and that `player` cannot bet.
    #[track_caller]
    pub fn assert_on_hold(&self, cause: &str, player: &mut Client) {
        // A request for a past round would be `wrong_round`, with or without a hold.
        let round = self.admin_get("/api/status")["round"].as_u64().unwrap_or(1_000_000);
        let crash_bet = json!({ "type": "bet", "round": round, "slot": 1, "stake": 100 });
        for request in [build_even_bet("held-bet"), build_rotation("held-seed", "seed"), crash_bet]
        {
            assert_members(&player.request(request), json!({ "type": "error", "code": "paused" }));
        }
        let hold = wait_until("the hold", || Some(self.get_hold()).filter(Value::is_object));
        assert!(hold["cause"] == cause && hold["since"].is_u64(), "expected {cause}: {hold}");
        assert_hold_reason(&hold);
        let (status, readiness) = self.request("GET", "/readyz", None, None);
        assert_eq!(status, 503, "{readiness}");
        assert_hold_reason(&readiness);
        assert_eq!(self.get_metric("crash_hold"), 1.0);
    }
}

/// Asserts that the `reason` member of `message` announces a hold.
#[track_caller]
pub fn assert_hold_reason(message: &Value) {
    let reason = message["reason"].as_str().unwrap_or_default();
    assert!(reason.starts_with(REASON_PREFIX), "expected {REASON_PREFIX:?} in {message}");
}
