//! Nothing shows a roll before its high-water mark is in the secret file. Otherwise a kill and an
//! older ledger would let that nonce roll again, with a known result.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::admin::ADMIN_TOKEN;
use crate::support::dice::build_even_bet;
use crate::support::environment::TestEnvironment;
use crate::support::seamless::{LONG_TIMEOUT_MS, start_seamless_game};
use crate::support::server::Server;
use crate::support::settings::NO_TAKE_OFF;
use crate::support::wallet::WalletFault;

/// Enough for the server to commit and respond, if nothing made it wait.
const OBSERVATION_TIME: Duration = Duration::from_millis(400);

/// The body of a successful response, or `None` if the server fails or delays the request.
fn try_get(server: &Server, url: &str, token: &str) -> Option<Value> {
    let request = server.http.get(url).bearer_auth(token).timeout(OBSERVATION_TIME);
    request.send().ok()?.error_for_status().ok()?.json().ok()
}

#[test]
fn no_balance_shows_a_roll_before_its_mark_is_written() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let server = env.start_server();
    let mut ann = server.connect_funded_player("ann", 1000);
    let mut other_tab = server.sign_in(&ann.token);
    ann.rotate_seed("seed");
    let secrets = env.open_database("secrets.sqlite");
    secrets.execute_batch("BEGIN IMMEDIATE").unwrap();
    ann.send(&build_even_bet("dice"));
    other_tab.send(&json!({ "type": "bet", "id": "crash", "round": 1, "slot": 0, "stake": 10 }));
    std::thread::sleep(OBSERVATION_TIME);

    let mut observed = Vec::new();
    observed.extend(try_get(&server, &format!("{}/api/me", server.url), &ann.token));
    observed.extend(try_get(
        &server,
        &server.build_admin_url("/api/players/ann/balances/EUR"),
        ADMIN_TOKEN,
    ));
    let history = try_get(
        &server,
        &server.build_admin_url("/api/history?playerId=ann&currency=EUR"),
        ADMIN_TOKEN,
    );
    observed.extend(history.map(|page| page["movements"][0].clone()));
    for client in [&mut ann, &mut other_tab] {
        client.request(json!({ "type": "ping" }));
        observed
            .extend(client.received.iter().filter(|message| message["balance"].is_u64()).cloned());
    }
    for message in observed {
        assert!(message["balance"] == 1000 || message["balance"] == 990, "{message}");
    }

    secrets.execute_batch("ROLLBACK").unwrap();
    let payout = ann.wait_for_type("diceRolled")["payout"].as_u64().unwrap();
    other_tab.wait_for_type("betAccepted");
    assert_eq!(server.get_balance(&ann.token), 890 + payout);
}

#[test]
fn no_credit_shows_a_roll_before_its_mark_is_written() {
    let (wallet, env, _server, mut ann) = start_seamless_game(LONG_TIMEOUT_MS, NO_TAKE_OFF);
    ann.rotate_seed("seed");
    wallet.set_fault("debit", WalletFault::Hang);
    ann.send(&build_even_bet("dice"));
    wallet.wait_for_calls("debit", 1);
    let secrets = env.open_database("secrets.sqlite");
    secrets.execute_batch("BEGIN IMMEDIATE").unwrap();
    wallet.set_fault("", WalletFault::None);
    std::thread::sleep(2 * OBSERVATION_TIME);
    assert_eq!(wallet.get_call_log(), ["debit 100"]);

    secrets.execute_batch("ROLLBACK").unwrap();
    ann.wait_for_type("diceRolled");
    wallet.wait_for_calls("credit", 1);
}
