//! A client that reconnects learns the current state of its bets.

use serde_json::{Value, json};

use crate::support::client::{Client, assert_members};
use crate::support::environment::TestEnvironment;
use crate::support::server::Server;
use crate::support::settings::{NO_TAKE_OFF, STARTING_BALANCE};
use crate::support::wait::wait_until;

fn build_bet(slot: u8, target: Option<f64>) -> Value {
    json!({ "type": "bet", "id": format!("bet-{slot}"), "round": 1, "slot": slot, "stake": 100, "autoCashout": target })
}

/// Sends `request` on a new socket. Returns the messages about the player that follow the `welcome`.
fn repeat_request(server: &Server, token: &str, request: &Value) -> Vec<Value> {
    let mut client = server.sign_in(token);
    client.request(request.clone());
    // This response is sent after everything that the repeat causes.
    client.request(json!({ "type": "cancel", "round": 1_000_000, "slot": 0 }));
    let kinds = ["betAccepted", "betCancelled", "cashedOut", "betLost", "account"];
    client.received.retain(|message| kinds.iter().any(|kind| message["type"] == *kind));
    client.received
}

/// Asserts that `messages` are the first response, the bet's end and the account.
#[track_caller]
fn assert_ending_follows(messages: &[Value], accepted: &Value, ending: &Value, balance: u64) {
    let [first, second, third] = messages else { panic!("expected 3 messages: {messages:#?}") };
    assert_eq!(first, accepted);
    assert_members(second, ending.clone());
    assert_members(
        second,
        json!({ "id": null, "betId": accepted["betId"], "round": 1, "slot": accepted["slot"] }),
    );
    assert_eq!(second["receipt"].is_object(), second["type"] != "betLost", "{second}");
    assert_members(third, json!({ "type": "account", "balance": balance }));
}

#[test]
fn a_repeated_bet_that_the_disconnect_cancelled_is_followed_by_the_cancellation() {
    let env = TestEnvironment::new(NO_TAKE_OFF);
    let server = env.start_server();
    let mut player = server.connect_guest();
    let requests = [build_bet(0, None), build_bet(1, Some(2.0))];
    let accepted = requests.clone().map(|request| player.request(request));
    let token = player.token.clone();
    drop(player);
    let balance = STARTING_BALANCE - 100;
    wait_until("the cancellation", || (server.get_balance(&token) == balance).then_some(()));

    let assert_repeats = |server: Server| {
        let ending = json!({ "type": "betCancelled", "by": "disconnect" });
        assert_ending_follows(
            &repeat_request(&server, &token, &requests[0]),
            &accepted[0],
            &ending,
            balance,
        );
        assert_eq!(
            repeat_request(&server, &token, &requests[1]),
            accepted[1..],
            "this bet is open"
        );
    };
    assert_repeats(server);
    assert_repeats(env.start_server());
}

#[test]
fn a_repeated_bet_is_followed_by_its_cash_out_or_its_loss() {
    let env = TestEnvironment::with_crash_points(
        "[round]\nbetting_ms = 1200",
        &[150..=180, 100..=110, 100..=110],
    );
    let server = env.start_server();
    let mut player = server.connect_guest();
    let requests = [build_bet(0, Some(1.2)), build_bet(1, Some(3.0))];
    let accepted = requests.clone().map(|request| player.request(request));
    let endings = [player.wait_for_type("cashedOut"), json!({ "type": "betLost" })];
    let assert_repeats = |server: &Server, player: &Client| {
        for slot in 0..2 {
            let messages = repeat_request(server, &player.token, &requests[slot]);
            assert_ending_follows(
                &messages,
                &accepted[slot],
                &endings[slot],
                STARTING_BALANCE - 80,
            );
        }
    };
    // The last round is in the engine's memory, and older ones are read from storage.
    for round in [1, 3] {
        player.wait_for_round_close(round);
        assert_repeats(&server, &player);
    }
    drop(server);
    assert_repeats(&env.start_server(), &player);
}

#[test]
fn welcome_and_account_say_which_bets_are_open() {
    let settings = "[round]\nbetting_ms = 1000\ncooldown_ms = 60000\ngrowth_per_second = 0.7";
    let env = TestEnvironment::with_crash_points(settings, &[400..=450]);
    let server = env.start_server();
    let mut player = server.connect_guest();
    let mut other_tab = server.sign_in(&player.token);
    let list_open = |message: Value| -> Value {
        message["bets"].as_array().unwrap().iter().map(|bet| bet["open"].clone()).collect()
    };
    let token = player.token.clone();
    let sign_in = || server.connect_viewer().sign_in(&token);

    player.place_bet(1, 0, 100, Some(1.01));
    player.place_bet(1, 1, 100, Some(4.9));
    assert_eq!(
        list_open(other_tab.wait_for_message(|message| message["bets"][1].is_object())),
        json!([true, true])
    );
    player.wait_for_type("cashedOut");
    assert_eq!(list_open(sign_in()), json!([false, true]));
    player.wait_for_round_close(1);
    assert_eq!(list_open(sign_in()), json!([false, false]));
}
