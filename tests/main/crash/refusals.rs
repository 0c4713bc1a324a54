//! A refused cash-out or cancel is stored, with a signed receipt, as evidence for disputes.

use crash_server::clock::unix_ms;
use serde_json::{Value, json};

use crate::support::client::{Client, assert_members};
use crate::support::command::run_cli;
use crate::support::environment::TestEnvironment;
use crate::support::settings::{NO_TAKE_OFF, STARTING_BALANCE};

fn build_request(action: &str, id: &str) -> Value {
    json!({ "type": action, "id": id, "round": 1, "slot": 0 })
}

/// Sends a request about bet 1 that must be refused with `code` and a valid receipt.
/// Returns the item that the admin API must list for it.
#[track_caller]
fn request_refused(player: &mut Client, action: &str, id: &str, code: &str) -> Value {
    let sent_at = unix_ms();
    let error = player.request(build_request(action, id));
    assert_members(&error, json!({ "type": "error", "code": code }));
    let receipt = &error["receipt"];
    let entry = receipt["entry"].as_str().unwrap_or_else(|| panic!("no receipt in {error}"));
    let (fields, at) = entry.split_once(" at=").unwrap();
    assert_eq!(fields, format!("round=1 bet=1 refused={action} code={code}"));
    let at: u64 = at.parse().unwrap();
    assert!((sent_at..=unix_ms()).contains(&at), "at is {at}, sent at {sent_at}");
    json!({ "action": action, "code": code, "request": id, "at": at, "receipt": receipt })
}

#[test]
fn each_first_refusal_is_signed_listed_and_durable() {
    let env = TestEnvironment::with_crash_points(
        "[round]\nbetting_ms = 1500\ncooldown_ms = 2000",
        &[200..=250],
    );
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 100, None);
    player.place_bet(1, 1, 100, None);
    let mut expected = vec![request_refused(&mut player, "cashout", "early", "too_early")];
    player.wait_for_type("started");
    expected.push(request_refused(&mut player, "cancel", "cancel", "betting_closed"));
    let record = player.wait_for_round_close(1);
    expected.push(request_refused(&mut player, "cashout", "late", "too_late"));
    drop(server);

    // Round 2 is open for the repeat below.
    env.configure("[round]\nbetting_ms = 2000\ngrowth_per_second = 200.0");
    let server = env.start_server();
    assert_members(
        &server.admin_get("/api/bets/1"),
        json!({ "outcome": "lost", "refusals": expected }),
    );
    assert_eq!(server.admin_get("/api/bets/2")["refusals"], json!([]));
    let repeated = server.sign_in(&player.token).request(build_request("cashout", "late"));
    assert_members(&repeated, json!({ "code": "too_late", "receipt": expected[2]["receipt"] }));
    assert_eq!(server.get_balance(&player.token), STARTING_BALANCE - 200);

    for receipt in expected.iter().map(|refusal| &refusal["receipt"]) {
        assert_eq!(receipt["seal"]["signer"], record["seal"]["signer"]);
        assert_eq!(run_cli("verify -", receipt.to_string()).code, 0, "{receipt}");
        assert_eq!(run_cli("verify -", receipt.to_string().replace(" at=1", " at=2")).code, 1);
    }
    let messages: String = player.received.iter().map(|message| format!("{message}\n")).collect();
    server.wait_for_record(2);
    let output = run_cli(
        &format!("audit {} --receipts {}", server.url, env.write_file("receipts", messages)),
        "",
    );
    assert_eq!(output.code, 0, "{output:?}");
    env.run_check();
}

#[test]
fn a_cash_out_that_arrives_in_the_next_round_is_stored() {
    let env = TestEnvironment::with_crash_points("[round]\nbetting_ms = 1500", &[100..=110]);
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 100, None);
    player.wait_for_round_close(1);
    assert_eq!(player.wait_for_open_round(), 2);
    let expected = request_refused(&mut player, "cashout", "late", "wrong_round");
    assert_eq!(server.admin_get("/api/bets/1")["refusals"], json!([expected]));
}

#[test]
fn further_refusals_and_requests_without_a_bet_are_not_stored() {
    let env = TestEnvironment::new(NO_TAKE_OFF);
    let server = env.start_server();
    let (mut player, mut other) = (server.connect_guest(), server.connect_guest());
    player.place_bet(1, 0, 100, None);
    let expected = request_refused(&mut player, "cashout", "first", "too_early");
    for _ in 0..20 {
        assert_eq!(player.cash_out(1, 0)["code"], "too_early");
    }
    assert_members(&other.cash_out(1, 0), json!({ "code": "no_bet", "receipt": null }));
    assert_eq!(server.admin_get("/api/bets/1")["refusals"], json!([expected]));
}
