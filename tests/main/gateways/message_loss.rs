//! One failure at a time: a message, a link, a gateway, the engine.

use std::time::Duration;

use serde_json::{Value, json};

use super::helpers::{
    ENDLESS_BETTING, LONG_BETTING, SLOW_FLIGHT, build_bet, build_cash_out, count_messages,
    drop_response, find_message_index,
};
use crate::support::client::assert_members;
use crate::support::environment::TestEnvironment;
use crate::support::fault_proxy::FaultProxy;
use crate::support::nats::NatsServer;
use crate::support::platform::create_launch_token;
use crate::support::wait::wait_until;

/// Matches the first message with each of these verbs and texts.
fn match_first_of(mut texts: Vec<(&'static str, &'static str)>) -> impl FnMut(&str) -> bool {
    move |message| {
        let predicate =
            |(verb, text): &(&str, &str)| message.starts_with(verb) && message.contains(text);
        texts.iter().position(predicate).map(|index| texts.remove(index)).is_some()
    }
}

#[test]
#[ignore = "needs nats-server"]
fn dropped_messages_are_recovered_once_and_in_order() {
    let (nats, env) = (
        NatsServer::start_standalone(),
        TestEnvironment::with_crash_points(LONG_BETTING, &[400..=400]),
    );
    let (engine, proxy) = (env.start_engine(&nats.url), FaultProxy::start(&nats));
    let gateway = env.start_ready_gateway(&proxy.url);
    let (mut player, mut other_player) = (gateway.connect_guest(), gateway.connect_guest());
    proxy.drop_messages(match_first_of(vec![
        ("PUB", r#""type":"bet""#),
        ("MSG", r#""type":"betAccepted""#),
        ("MSG", r#""type":"started""#),
        ("MSG", r#""by":"auto""#),
        ("MSG", r#""type":"closed""#),
        ("MSG", r#""type":"waiting""#),
    ]));
    let accepted = player.place_bet(1, 0, 100, Some(4.0));
    let snapshot = player
        .wait_for_message(|message| message["type"] == "hello" && message["phase"] == "flying");
    assert_members(&snapshot["started"], json!({ "round": 1, "betCount": 1 }));
    assert_members(&player.wait_for_round_close(1), engine.wait_for_record(1));
    assert!(
        find_message_index(&player, |message| message["payout"] == 400)
            < find_message_index(&player, |message| message["type"] == "closed")
    );
    let waiting = other_player.wait_for_type("waiting");
    assert_members(
        &waiting,
        json!({ "round": 2, "index": engine.wait_for_record(1)["index"].as_u64().unwrap() + 1 }),
    );
    player.place_bet(2, 0, 100, None);
    assert_eq!(count_messages(&player, |message| message["id"] == accepted["id"]), 1);
    for kind in ["cashedOut", "closed", "waiting"] {
        assert_eq!(count_messages(&player, |message| message["type"] == kind), 1, "{kind}");
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_partition_in_flight_pauses_clients_and_counts_as_a_disconnect() {
    let (nats, env) = (
        NatsServer::start_standalone(),
        TestEnvironment::with_crash_points(SLOW_FLIGHT, &[500..=9999]),
    );
    let (_engine, proxy) = (env.start_engine(&nats.url), FaultProxy::start(&nats));
    let (gateway, other) =
        (env.start_ready_gateway(&proxy.url), env.start_ready_gateway(&nats.url));
    let [mut active, mut idle, mut two_tabs] = [(); 3].map(|()| gateway.connect_guest());
    let mut other_tab = other.sign_in(&two_tabs.token);
    for player in [&mut active, &mut idle, &mut two_tabs] {
        player.place_bet(1, 0, 1000, None);
    }
    let before = active.wait_for_multiplier(1, 1.02)["elapsedMs"].as_u64().unwrap();

    // A short outage only delays. The cash-out is stamped when it reaches the engine.
    proxy.disconnect();
    active.send(&build_cash_out("active"));
    std::thread::sleep(Duration::from_millis(600));
    proxy.clear_faults();
    let paid = active.wait_for_message(|message| message["id"] == "active");
    assert_members(&paid, json!({ "by": "player" }));
    let mut fields = paid["receipt"]["entry"].as_str().unwrap().split(' ');
    let stamp: u64 = fields.find_map(|field| field.strip_prefix("ms=")?.parse().ok()).unwrap();
    assert!(stamp >= before + 600, "{paid}");

    proxy.disconnect();
    idle.send(&build_cash_out("undelivered"));
    assert_members(
        &idle.wait_for_message(|message| message["id"] == "undelivered"),
        json!({ "code": "retry" }),
    );
    assert_members(&idle.cash_out(1, 0), json!({ "code": "retry" }));
    // A table that was waiting for a tick goes out with the pause, as on the single process.
    let last_broadcast = idle
        .received
        .iter()
        .rfind(|message| message["type"] != "error" && message["type"] != "table")
        .unwrap();
    assert_members(last_broadcast, json!({ "type": "paused" }));
    assert_members(&gateway.connect_viewer().received[0], json!({ "phase": "paused" }));
    let get_bet = |token: &str| other.get_as(token, "/api/me")["bets"][0].take();
    wait_until("the disconnect rule", || {
        (get_bet(&idle.token)["by"] == "disconnect").then_some(())
    });
    assert_eq!(get_bet(&two_tabs.token)["by"], Value::Null);

    proxy.clear_faults();
    assert_members(&idle.wait_for_type("account")["bets"][0], json!({ "by": "disconnect" }));
    let hello = idle.wait_for_message(|message| {
        message["type"] == "hello" && message["elapsedMs"].as_u64() > Some(5000)
    });
    idle.wait_for_message(|tick| {
        tick["type"] == "tick" && tick["elapsedMs"].as_u64() > hello["elapsedMs"].as_u64()
    });
    assert_members(&two_tabs.cash_out(1, 0), json!({ "by": "player" }));
    other_tab.wait_for_message(|message| {
        message["type"] == "account" && message["bets"][0]["by"] == "player"
    });
    assert_eq!(count_messages(&active, |message| message["id"] == "active"), 1);
}

#[test]
#[ignore = "needs nats-server"]
fn players_of_a_dead_gateway_resume_on_another_or_are_cashed_out() {
    let (nats, env) = (
        NatsServer::start_standalone(),
        TestEnvironment::with_crash_points(SLOW_FLIGHT, &[500..=9999]),
    );
    let _engine = env.start_engine(&nats.url);
    let [dying, other] = [(); 2].map(|()| env.start_ready_gateway(&nats.url));
    let [mut resumed, mut abandoned] = [(); 2].map(|()| dying.connect_guest());
    resumed.place_bet(1, 0, 1000, None);
    abandoned.place_bet(1, 0, 1000, None);
    abandoned.place_bet(1, 1, 1000, Some(4.0));
    resumed.wait_for_multiplier(1, 1.01);
    drop(dying);
    let mut resumed = other.sign_in(&resumed.token);
    let bets = wait_until("the disconnect rule", || {
        Some(other.get_as(&abandoned.token, "/api/me")["bets"].take())
            .filter(|bets| bets[0]["by"] == "disconnect")
    });
    assert_eq!(bets[1]["by"], Value::Null, "a bet with a target stays in");
    assert_members(&resumed.cash_out(1, 0), json!({ "type": "cashedOut", "by": "player" }));
}

#[test]
#[ignore = "needs nats-server"]
fn a_response_lost_in_an_engine_restart_arrives_before_the_close() {
    let (nats, env) = (
        NatsServer::start_standalone(),
        TestEnvironment::with_crash_points(SLOW_FLIGHT, &[500..=9999]),
    );
    let (engine, proxy) = (env.start_engine(&nats.url), FaultProxy::start(&nats));
    let gateway = env.start_ready_gateway(&proxy.url);
    let mut player = gateway.connect_guest();
    player.place_bet(1, 0, 1000, None);
    player.place_bet(1, 1, 1000, None);
    player.wait_for_multiplier(1, 1.01);
    drop_response(&proxy, &mut player, &build_cash_out("mine"), r#""type":"cashedOut""#);
    drop(engine);
    player.wait_for_type("paused");
    proxy.clear_faults();
    let engine = env.start_engine(&nats.url);

    assert_members(&player.wait_for_round_close(1), json!({ "status": "interrupted" }));
    let response = find_message_index(&player, |message| message["id"] == "mine");
    assert_members(&player.received[response], json!({ "type": "cashedOut", "by": "player" }));
    let account = player.received.iter().rfind(|message| message["type"] == "account").unwrap();
    assert_eq!(account["balance"], engine.get_balance(&player.token));
    let round = player.wait_for_open_round();
    player.place_bet(round, 0, 100, None);
    assert_eq!(count_messages(&player, |message| message["id"] == "mine"), 1);
    assert_eq!(count_messages(&player, |message| message["type"] == "welcome"), 1);
    env.run_check();
}

#[test]
#[ignore = "needs nats-server"]
fn a_real_money_session_and_a_dice_bet_survive_an_engine_restart() {
    let settings = "frame_origins = ['https://casino.example']\n[round]\nbetting_ms = 600000";
    let (nats, env) =
        (NatsServer::start_standalone(), TestEnvironment::with_real_money(settings, &[]));
    let (engine, proxy) = (env.start_engine(&nats.url), FaultProxy::start(&nats));
    let gateway = env.start_ready_gateway(&proxy.url);
    let policy = |url: &str| {
        gateway.http.get(url).send().unwrap().headers()["content-security-policy"].clone()
    };
    assert_eq!(policy(&gateway.url), policy(&engine.url));
    assert_eq!(engine.post_transfer("first", "ada", 1000).0, 200);
    let mut player = gateway.sign_in(&create_launch_token("ada"));
    player.request(json!({ "type": "diceShow" }));
    assert_members(
        &player.request(json!({ "type": "diceRotate", "clientSeed": "mine" })),
        json!({ "nonce": 0 }),
    );

    let bet =
        json!({ "type": "diceBet", "id": "roll", "stake": 100, "target": 49.99, "over": true });
    drop_response(&proxy, &mut player, &bet, "diceRolled");
    drop(engine);
    player.wait_for_type("paused");
    proxy.clear_faults();
    let engine = env.start_engine(&nats.url);
    let rolled = player.wait_for_message(|message| message["id"] == "roll");
    assert_eq!(rolled, engine.sign_in(&player.token).request(bet));
    assert_eq!(gateway.get_balance(&player.token), 900 + rolled["payout"].as_u64().unwrap());
    assert_members(&player.wait_for_type("waiting"), json!({ "round": 1 }));

    // A token that is revoked during the outage is rejected on the new link.
    proxy.disconnect();
    player.wait_for_type("paused");
    assert_eq!(engine.admin_request("POST", "/api/players/ada/revoke-tokens", None).0, 200);
    let is_unlinked = || engine.admin_get_text("/metrics").contains("\ncrash_gateways 0\n");
    wait_until("the engine to drop the link", || is_unlinked().then_some(()));
    proxy.clear_faults();
    assert_members(&player.wait_for_type("error"), json!({ "code": "bad_token" }));
    while player.receive().is_some() {}
    env.run_check();
}

#[test]
#[ignore = "needs nats-server"]
fn every_socket_resumes_on_an_overloaded_engine() {
    let (nats, env) = (NatsServer::start_standalone(), TestEnvironment::new(ENDLESS_BETTING));
    let (engine, proxy) = (env.start_engine(&nats.url), FaultProxy::start(&nats));
    let gateway = env.start_ready_gateway(&proxy.url);
    let mut players: Vec<_> = (0..100).map(|_| gateway.connect_guest()).collect();
    drop_response(&proxy, &mut players[0], &build_bet("mine"), "betAccepted");
    drop(engine);
    proxy.clear_faults();
    env.configure(&format!("{ENDLESS_BETTING}[server]\nmax_backlog = 10"));
    let _engine = env.start_engine(&nats.url);
    for player in &mut players {
        player.wait_for_type("account");
        assert_eq!(
            count_messages(player, |message| message["type"] == "error" && message["id"].is_null()),
            0
        );
    }
    assert!(proxy.get_message_log().iter().any(|message| message.contains("overloaded")));
    // The resent request may be rejected like any other, but never as `unauthenticated`.
    let response = players[0].wait_for_message(|message| message["id"] == "mine");
    let code = response["code"].as_str();
    assert!(matches!(code, None | Some("overloaded" | "retry")), "{response}");
    players[1..].iter_mut().for_each(|player| drop(player.place_bet(1, 0, 100, None)));
}

#[test]
#[ignore = "needs nats-server"]
fn a_request_is_not_repeated_to_another_ledger() {
    let (nats, env) = (NatsServer::start_standalone(), TestEnvironment::new(ENDLESS_BETTING));
    let token = env.start_server().create_guest();
    let copy = env.copy_environment();
    let (engine, proxy) = (env.start_engine(&nats.url), FaultProxy::start(&nats));
    let gateway = env.start_ready_gateway(&proxy.url);
    let mut player = gateway.sign_in(&token);
    drop_response(&proxy, &mut player, &build_bet("mine"), "betAccepted");
    drop(engine);
    let _engine = copy.start_engine(&nats.url);
    assert_members(
        &player.wait_for_message(|message| message["id"] == "mine"),
        json!({ "code": "retry" }),
    );
    assert_members(&player.wait_for_type("account"), json!({ "bets": [] }));
    let is_bet = |message: &&String| message.contains(r#""type":"bet""#);
    assert_eq!(proxy.get_message_log().iter().filter(is_bet).count(), 1);
    assert!(env.read_log().contains("another ledger"));
}
