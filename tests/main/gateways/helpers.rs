//! Helpers shared by the gateway tests.

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::fault_proxy::FaultProxy;
use crate::support::wait::wait_until;

/// A flight longer than every link timeout: 5x takes 32 s.
pub const SLOW_FLIGHT: &str =
    "[round]\nbetting_ms = 4000\ntick_ms = 50\ngrowth_per_second = 0.05\n";
/// Time to start gateways and bet in the first round.
pub const LONG_BETTING: &str = "[round]\nbetting_ms = 4000\n";

/// No round takes off.
pub const ENDLESS_BETTING: &str = "[round]\nbetting_ms = 600000\n";

pub fn build_cash_out(id: &str) -> Value {
    json!({ "type": "cashout", "id": id, "round": 1, "slot": 0 })
}

pub fn build_bet(id: &str) -> Value {
    json!({ "type": "bet", "id": id, "round": 1, "slot": 0, "stake": 100, "autoCashout": 2.0 })
}

/// Sends `request`, and waits until the proxy drops a message containing `kind`. The filter stays
/// active.
pub fn drop_response(proxy: &FaultProxy, player: &mut Client, request: &Value, kind: &'static str) {
    proxy.drop_messages(move |message| message.contains(kind));
    player.send(request);
    wait_until("the response to be dropped", || {
        proxy.get_message_log().into_iter().find(|message| message.contains(kind))
    });
}

/// The index in `client.received` of the first message that matches.
#[track_caller]
pub fn find_message_index(client: &Client, predicate: impl Fn(&Value) -> bool) -> usize {
    client.received.iter().position(predicate).expect("the client has received it")
}

pub fn count_messages(client: &Client, predicate: impl Fn(&Value) -> bool) -> usize {
    client.received.iter().filter(|message| predicate(message)).count()
}
