//! Top wins and the table never compare amounts across currencies.

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::environment::TestEnvironment;
use crate::support::platform::{LAUNCH_SECRET, build_claims, sign_hs256};
use crate::support::server::Server;
use crate::support::settings::NO_TAKE_OFF;

fn connect_named_player(server: &Server, name: &str, currency: &str) -> Client {
    let deposit = json!({ "id": name, "playerId": name, "currency": currency, "amount": 100_000 });
    assert_eq!(server.admin_request("POST", "/api/transfers", Some(&deposit)).0, 200);
    let mut claims = build_claims(name);
    (claims["currency"], claims["name"]) = (currency.into(), name.into());
    server.sign_in(&sign_hs256(LAUNCH_SECRET, &claims))
}

fn list_top_wins(server: &Server, query: &str) -> Value {
    let page = server.get(&format!("/api/top-wins{query}"));
    page["wins"].as_array().unwrap().iter().map(|win| json!([win["name"], win["payout"]])).collect()
}

#[test]
fn top_wins_rank_one_currency_by_payout_and_all_by_multiplier() {
    let settings = "[round]\nbetting_ms = 1200\ngrowth_per_second = 4.0";
    let env = TestEnvironment::with_real_money(settings, &[400..=500, 400..=500]);
    let server = env.start_server();
    let mut ann = connect_named_player(&server, "ann", "EUR");
    let mut yui = connect_named_player(&server, "yui", "JPY");
    ann.place_bet(1, 0, 5000, Some(1.5));
    yui.place_bet(1, 0, 10, Some(4.0));
    ann.wait_for_round_close(1);
    assert_eq!(ann.wait_for_open_round(), 2);
    ann.place_bet(2, 0, 100, Some(3.0));
    yui.place_bet(2, 0, 400, Some(2.0));
    ann.wait_for_round_close(2);

    assert_eq!(list_top_wins(&server, "?currency=EUR"), json!([["ann", 7500], ["ann", 300]]));
    assert_eq!(list_top_wins(&server, "?currency=JPY"), json!([["yui", 800], ["yui", 40]]));
    let wins = server.get("/api/top-wins")["wins"].take();
    let multipliers: Vec<_> =
        wins.as_array().unwrap().iter().map(|win| win["multiplier"].as_f64().unwrap()).collect();
    assert!(
        multipliers.starts_with(&[4.0, 3.0]) && multipliers.is_sorted_by(|a, b| a >= b),
        "{wins}"
    );

    for name in [json!("Anna"), Value::Null] {
        assert_eq!(
            server
                .request("PUT", "/api/me/name", Some(&ann.token), Some(&json!({ "name": name })))
                .0,
            200
        );
        assert_eq!(list_top_wins(&server, "?currency=EUR"), json!([[name, 7500], [name, 300]]));
    }
}

#[test]
fn the_table_lists_the_ten_largest_stakes_of_each_currency() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let server = env.start_server();
    let mut players = Vec::new();
    for (currency, stake) in
        (1000..1012).map(|stake| ("EUR", stake)).chain([("JPY", 5), ("JPY", 6)])
    {
        players
            .push_mut(connect_named_player(&server, &format!("player-{stake}"), currency))
            .place_bet(1, 0, stake, None);
    }
    let table =
        players[0].wait_for_message(|message| message["type"] == "table" && message["bets"] == 14);
    let list_stakes = |currency: &str| -> Vec<u64> {
        let rows =
            table["top"].as_array().unwrap().iter().filter(|row| row["currency"] == currency);
        rows.map(|row| row["stake"].as_u64().unwrap()).collect()
    };
    assert_eq!(list_stakes("EUR"), Vec::from_iter((1002..1012).rev()));
    assert_eq!(list_stakes("JPY"), [6, 5]);
}
