//! What support staff look up: wallet calls, balances, accounts and events.

use serde_json::{Value, json};

use crate::support::environment::TestEnvironment;
use crate::support::platform::create_launch_token;
use crate::support::seamless::{LONG_TIMEOUT_MS, start_seamless_game};
use crate::support::settings::NO_TAKE_OFF;
use crate::support::wait::wait_until;
use crate::support::wallet::WalletFault;

/// The members `names` of each item in `list`.
#[track_caller]
fn pick_members(list: &Value, names: &[&str]) -> Value {
    let items = list.as_array().unwrap_or_else(|| panic!("expected an array, got {list}"));
    items.iter().map(|item| Value::from_iter(names.iter().map(|name| item[name].clone()))).collect()
}

#[test]
fn bets_and_histories_show_the_state_of_their_wallet_calls() {
    let (wallet, _env, server, mut ann) = start_seamless_game(LONG_TIMEOUT_MS, NO_TAKE_OFF);
    let list_calls = |bet: &Value| pick_members(&bet["walletCalls"], &["kind", "state", "amount"]);
    wallet.state().fault = Box::new(|name, call| match (name, call["playerId"].as_str()) {
        ("credit", Some("ann")) => WalletFault::Reject("not_found"),
        ("credit", _) => WalletFault::Hang,
        _ => WalletFault::None,
    });
    ann.place_bet(1, 0, 50, None);
    assert_eq!(list_calls(&server.admin_get("/api/bets/1")), json!([["debit", "done", 50]]));
    ann.cancel_bet(1, 0);
    let mut bob = server.sign_in(&create_launch_token("bob"));
    let [ann_payout, bob_payout] = [&mut ann, &mut bob].map(|player| {
        player.rotate_seed("seed");
        player.roll_dice("bet")["payout"].take()
    });
    wait_until("the rejected credit", || {
        (pick_members(&json!(server.get_outbox()), &["state"]) == json!([["review"], ["queued"]]))
            .then_some(())
    });

    let cancelled = json!([["debit", "done", 50], ["rollback", "done", 50]]);
    let rejected = json!([["debit", "done", 100], ["credit", "review", ann_payout]]);
    assert_eq!(list_calls(&server.admin_get("/api/bets/1")), cancelled);
    assert_eq!(list_calls(&server.admin_get("/api/dice/bets/1")), rejected);
    assert_eq!(
        list_calls(&server.admin_get("/api/dice/bets/2"))[1],
        json!(["credit", "queued", bob_payout])
    );
    let history = server.admin_get("/api/history?playerId=ann&currency=EUR");
    for (member, expected) in [("bet", cancelled), ("diceBet", rejected)] {
        let movements = history["movements"].as_array().unwrap().iter();
        let bets: Vec<_> =
            movements.map(|movement| &movement[member]).filter(|bet| bet.is_object()).collect();
        assert!(
            !bets.is_empty() && bets.iter().all(|bet| list_calls(bet) == expected),
            "{history}"
        );
    }

    for (query, expected) in [
        ("playerId=bob", json!([["bob"]])),
        ("playerId=ann&currency=EUR", json!([["ann"]])),
        ("playerId=ann&currency=JPY", json!([])),
        ("playerId=nobody", json!([])),
    ] {
        assert_eq!(
            pick_members(
                &server.admin_get(&format!("/api/outbox?{query}"))["calls"],
                &["playerId"]
            ),
            expected,
            "{query}"
        );
    }
}

#[test]
fn a_seamless_balance_comes_from_the_wallet() {
    let (wallet, _env, server, _ann) = start_seamless_game(LONG_TIMEOUT_MS, NO_TAKE_OFF);
    assert_eq!(server.admin_get("/api/status")["wallet"], "seamless");
    assert_eq!(server.admin_request("GET", "/api/players/ann/balances/EUR", None).0, 403);
    wallet.state().balances.insert("ann".into(), 1234);
    let path = "/api/players/ann/wallet-balances/EUR";
    assert_eq!(server.admin_get(path), json!({ "balance": 1234 }));
    wallet.set_fault("balance", WalletFault::ErrorBeforeApply);
    assert_eq!(server.admin_get(path), json!({ "balance": null }));
}

#[test]
fn the_account_search_ignores_case_and_matches_names() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let server = env.start_server();
    for (player, name) in [("Ann-1", "Zoe"), ("bob", "annika"), ("cy", "Joanna"), ("a_n", "a_n")] {
        let token = server.connect_funded_player(player, 100).token;
        assert_eq!(
            server.request("PUT", "/api/me/name", Some(&token), Some(&json!({ "name": name }))).0,
            200
        );
    }
    for (search, expected) in [
        ("ANN", &["Ann-1", "bob"][..]),
        ("zO", &["Ann-1"]),
        ("a_", &["a_n"]),
        ("%25", &[]),
        ("nna", &[]),
    ] {
        let page = server.admin_get(&format!("/api/accounts?search={search}"));
        let mut found: Vec<_> = page["accounts"]
            .as_array()
            .unwrap()
            .iter()
            .map(|account| account["playerId"].as_str().unwrap())
            .collect();
        found.sort_unstable();
        assert_eq!(found, expected, "{search}");
    }
    assert_eq!(server.admin_get("/api/status")["wallet"], "transfer");
}

#[test]
fn events_are_filtered_by_player_actor_and_kind_together() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let server = env.start_server();
    let ann = server.connect_funded_player("ann", 100);
    server.post_transfer("deposit", "anna", 100);
    let change = json!({ "limits": { "stakePerBet": 50 } });
    server.request("PUT", "/api/me/protection", Some(&ann.token), Some(&change));
    server.admin_request("PUT", "/api/players/ann/protection?currency=EUR", Some(&change));

    let [imposed, own, transfer] =
        [["admin", "protectionChanged"], ["player", "protectionChanged"], ["admin", "transfer"]];
    for (query, expected) in [
        ("playerId=ann", json!([imposed, own, transfer])),
        ("playerId=ann&actor=admin", json!([imposed, transfer])),
        ("playerId=ann&kind=transfer", json!([transfer])),
        ("actor=player&kind=protectionChanged", json!([own])),
        ("playerId=anna&actor=admin&kind=protectionChanged", json!([])),
    ] {
        assert_eq!(
            pick_members(
                &server.admin_get(&format!("/api/events?{query}"))["events"],
                &["actor", "kind"]
            ),
            expected,
            "{query}"
        );
    }
}

#[test]
fn an_account_in_a_withdrawn_currency_can_be_opened_and_limited() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    env.start_server().post_transfer("deposit", "ann", 500);
    let settings = std::fs::read_to_string(env.path("settings.toml")).unwrap();
    env.write_file("settings.toml", settings.replace("EUR", "USD"));
    let server = env.start_server();

    let path = "/api/players/ann/protection?currency=EUR";
    let (status, response) =
        server.admin_request("PUT", path, Some(&json!({ "limits": { "stakePerBet": 50 } })));
    assert_eq!(status, 200, "{response}");
    assert_eq!(server.admin_get(path)["limits"]["stakePerBet"]["operator"], 50);
    assert_eq!(server.admin_get("/api/players/ann/balances/EUR")["balance"], 500);
}
