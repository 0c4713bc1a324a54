//! Transfer mode: deposits, withdrawals and adjustments on the admin API.

use serde_json::json;

use crate::support::client::assert_members;
use crate::support::environment::TestEnvironment;
use crate::support::platform::create_launch_token;

#[test]
fn a_deposit_is_played_with_and_withdrawn() {
    let env = TestEnvironment::with_real_money(
        "[round]\nbetting_ms = 1500\ngrowth_per_second = 2.0",
        &[300..=500],
    );
    let server = env.start_server();
    let mut ann = server.connect_funded_player("ann", 1000);
    assert_eq!(ann.place_bet(1, 0, 400, Some(2.0))["balance"], 600);
    assert_eq!(server.post_transfer("too-much", "ann", -601).1["code"], "insufficient_funds");
    assert_members(&ann.wait_for_type("cashedOut"), json!({ "payout": 800, "balance": 1400 }));
    assert_eq!(server.post_transfer("out", "ann", -1400), (200, json!({ "balance": 0 })));
    assert_eq!(ann.wait_for_type("account")["balance"], 0);
    ann.wait_for_round_close(1);
    server.run_audit();
    env.run_check();
}

#[test]
fn a_transfer_is_idempotent_under_concurrency_and_across_a_kill() {
    let env = TestEnvironment::with_real_money("", &[]);
    let server = env.start_server();
    let first = (200, json!({ "balance": 500 }));
    std::thread::scope(|scope| {
        for _ in 0..30 {
            scope.spawn(|| assert_eq!(server.post_transfer("a", "ann", 500), first));
        }
    });
    assert_eq!(server.post_transfer("b", "ann", -200).1["balance"], 300);
    drop(server);
    let server = env.start_server();
    assert_eq!(server.post_transfer("a", "ann", 500), first);
    for (player, amount) in [("ann", 501), ("bob", 500)] {
        let (status, error) = server.post_transfer("a", player, amount);
        assert_eq!((status, &error["code"]), (409, &json!("id_reused")));
    }
    assert_eq!(server.get_balance(&create_launch_token("ann")), 300);
    assert_eq!(server.admin_get("/api/players/ann/balances/EUR")["balance"], 300);
    assert_eq!(server.admin_get("/api/players/ann/balances/JPY")["balance"], 0);
    assert_eq!(server.get_events("transfer").len(), 2);
    env.run_check();
}

#[test]
fn an_invalid_transfer_changes_nothing() {
    let env = TestEnvironment::with_real_money("", &[]);
    let server = env.start_server();
    server.post_transfer("first", "ann", 1);
    for (name, value, code) in [
        ("amount", json!(0), "bad_request"),
        ("amount", json!(1.5), "bad_request"),
        ("amount", json!(i64::MIN), "bad_request"),
        ("amount", json!((1u64 << 53) - 1), "balance_limit"),
        ("amount", json!(-2), "insufficient_funds"),
        ("currency", json!("USD"), "unknown_currency"),
        ("playerId", json!(""), "bad_request"),
        ("id", json!(null), "bad_request"),
    ] {
        let mut body = json!({ "id": "x", "playerId": "ann", "currency": "EUR", "amount": 5 });
        body[name] = value;
        assert_eq!(
            server.admin_request("POST", "/api/transfers", Some(&body)).1["code"],
            code,
            "{body}"
        );
    }
    assert_eq!(server.post_transfer("x", "nobody", -1).1["code"], "insufficient_funds");
    assert_eq!(server.post_transfer("x", "ann", 5).1["balance"], 6);
}

#[test]
fn an_adjustment_needs_a_reason_and_is_logged_once() {
    let env = TestEnvironment::with_real_money("", &[]);
    let server = env.start_server();
    server.post_transfer("1", "ann", 100);
    let mut body = json!({ "id": "1", "playerId": "ann", "currency": "EUR", "amount": -30 });
    assert_eq!(server.admin_request("POST", "/api/adjustments", Some(&body)).0, 400);
    body["reason"] = json!("deposited twice");
    for _ in 0..2 {
        assert_eq!(server.admin_request("POST", "/api/adjustments", Some(&body)).1["balance"], 70);
    }
    let [logged] = &server.get_events("adjustment")[..] else { panic!("expected one event") };
    assert_members(logged, body);
    env.run_check();

    drop(server);
    let ledger = env.open_database("ledger.sqlite");
    ledger.execute("DELETE FROM transfers WHERE kind = 5", []).unwrap();
    assert_eq!(env.run_command("check").code, 1);
}

#[test]
fn the_wallet_mode_is_fixed_once_money_has_moved() {
    let env = TestEnvironment::with_real_money("", &[]);
    env.start_server().post_transfer("1", "ann", 100);
    env.configure_real_money("[wallet]\nurl = 'http://127.0.0.1:1'\nsecret_file = 'token.key'");
    env.run_command("serve --listen 127.0.0.1:0").assert_rejected("moved money in transfer mode");
}

#[test]
fn decimals_are_fixed_once_a_currency_has_moved() {
    let env = TestEnvironment::with_real_money("", &[]);
    drop(env.start_server().connect_funded_player("ann", 500));
    let settings = std::fs::read_to_string(env.path("settings.toml")).unwrap();
    env.write_file("settings.toml", settings.replace("decimals = 0", "decimals = 1"));
    drop(env.start_server());
    // Removing the currency from the settings does not reset its decimals.
    env.write_file("settings.toml", settings.replace("EUR", "USD"));
    drop(env.start_server());
    env.write_file("settings.toml", settings.replace("decimals = 2", "decimals = 0"));
    env.run_command("serve --listen 127.0.0.1:0")
        .assert_rejected("currencies.EUR.decimals must stay 2");
}
