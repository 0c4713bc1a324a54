//! Faults that close no connection: one-way partitions and suspended processes.

use serde_json::json;

use super::helpers::{ENDLESS_BETTING, SLOW_FLIGHT, build_bet, build_cash_out, count_messages};
use crate::support::client::assert_members;
use crate::support::environment::TestEnvironment;
use crate::support::fault_proxy::FaultProxy;
use crate::support::nats::NatsServer;
use crate::support::wait::wait_until;

#[test]
#[ignore = "needs nats-server"]
fn a_one_way_partition_forwards_cash_outs_and_then_counts_as_a_disconnect() {
    let (nats, env) = (
        NatsServer::start_standalone(),
        TestEnvironment::with_crash_points(SLOW_FLIGHT, &[500..=9999]),
    );
    let (engine, proxy) = (env.start_engine(&nats.url), FaultProxy::start(&nats));
    let gateway = env.start_ready_gateway(&proxy.url);
    let [mut active, mut idle] = [(); 2].map(|()| gateway.connect_guest());
    active.place_bet(1, 0, 1000, None);
    idle.place_bet(1, 0, 1000, None);
    active.wait_for_multiplier(1, 1.02);
    proxy.drop_messages(|message| message.starts_with("MSG"));
    active.wait_for_type("paused");
    assert_members(&active.request(build_cash_out("mine")), json!({ "code": "retry" }));
    let by = |token: &str| engine.get_as(token, "/api/me")["bets"][0]["by"].take();
    assert_eq!(by(&active.token), "player");
    wait_until("the disconnect rule", || (by(&idle.token) == "disconnect").then_some(()));

    proxy.clear_faults();
    assert_members(&active.wait_for_type("account")["bets"][0], json!({ "by": "player" }));
    assert_eq!(count_messages(&active, |message| message["id"] == "mine"), 1);
}

#[test]
#[ignore = "needs nats-server"]
fn a_request_that_timed_out_gets_no_second_response() {
    let settings = format!("{ENDLESS_BETTING}[server]\nmax_connections_per_ip = 4");
    let (nats, env) = (NatsServer::start_standalone(), TestEnvironment::new(&settings));
    let engine = env.start_engine(&nats.url);
    let gateway = env.start_ready_gateway(&nats.url);
    // The old link and the new one together would be over the address's limit.
    let mut players = [(); 3].map(|()| gateway.connect_guest());
    engine.send_signal("STOP");
    assert_members(&players[0].request(build_bet("late")), json!({ "code": "retry" }));
    engine.send_signal("CONT");
    players.iter_mut().for_each(|player| drop(player.wait_for_type("account")));
    players[0].place_bet(1, 1, 100, None);
    assert_eq!(count_messages(&players[0], |message| message["id"] == "late"), 1);
    assert_members(&players[0].request(build_bet("late")), json!({ "type": "betAccepted" }));
    assert_eq!(gateway.get_as(&players[0].token, "/api/me")["bets"].as_array().unwrap().len(), 2);
}

#[test]
#[ignore = "needs nats-server"]
fn the_younger_of_two_engines_stops() {
    let nats = NatsServer::start_standalone();
    let envs = [(); 2].map(|()| TestEnvironment::new(ENDLESS_BETTING));
    let (older, proxy) = (envs[0].start_engine(&nats.url), FaultProxy::start(&nats));
    let gateway = envs[0].start_ready_gateway(&proxy.url);
    let mut viewer = gateway.connect_viewer();
    let mut wait_for_chain = |chain: &serde_json::Value| {
        viewer.wait_for_type("paused");
        viewer.wait_for_message(|message| message["chainId"] == *chain);
    };
    let first_chain = older.connect_viewer().received[0]["chainId"].take();
    older.send_signal("STOP");
    let mut younger = envs[1].start_engine(&nats.url);
    wait_for_chain(&younger.connect_viewer().received[0]["chainId"]);
    older.send_signal("CONT");
    assert_eq!(younger.wait_for_exit().code(), Some(2));
    assert!(envs[1].read_log().contains("an older engine"));
    wait_for_chain(&first_chain);
    wait_until("the older engine's log entry", || {
        envs[0].read_log().contains("a younger engine").then_some(())
    });
    let token = older.create_guest();
    wait_until("the older engine to serve", || {
        (gateway.request("GET", "/api/me", Some(&token), None).0 == 200).then_some(())
    });
    let links = envs[0].read_log().matches("connected to the engine").count();
    assert!(links <= 5, "{links} links");
}

#[test]
#[ignore = "needs nats-server"]
fn failover_from_a_suspended_nats_server_keeps_bets_open() {
    let mut cluster = Vec::new();
    (0..2).for_each(|_| cluster.push(NatsServer::start_clustered(&cluster)));
    let env = TestEnvironment::with_crash_points(SLOW_FLIGHT, &[500..=9999]);
    // Both nodes discover the second server through the first.
    let _engine = env.start_engine(&cluster[0].url);
    let gateway = env.start_ready_gateway(&cluster[0].url);
    let mut player = gateway.connect_guest();
    player.place_bet(1, 0, 1000, None);
    player.wait_for_multiplier(1, 1.02);
    cluster[0].suspend();
    player.wait_for_multiplier(1, 1.3);
    assert_members(&player.cash_out(1, 0), json!({ "type": "cashedOut", "by": "player" }));
    assert_eq!(env.read_log().matches("a gateway has linked").count(), 1);
}

#[test]
#[ignore = "needs nats-server"]
fn the_disconnect_rule_applies_within_a_second_of_a_gateways_death() {
    let nats = NatsServer::start_standalone();
    let env = TestEnvironment::with_crash_points(SLOW_FLIGHT, &[500..=9999]);
    let engine = env.start_engine(&nats.url);
    let gateways = [(); 2].map(|()| env.start_ready_gateway(&nats.url));
    let mut players = gateways.each_ref().map(|gateway| gateway.connect_guest());
    players.iter_mut().for_each(|player| drop(player.place_bet(1, 0, 1000, None)));
    players[0].wait_for_multiplier(1, 1.01);
    gateways[0].send_signal("KILL");
    gateways[1].send_signal("STOP");
    let died_at_ms = engine.connect_viewer().received[0]["elapsedMs"].as_f64().unwrap();
    for player in &players {
        let bet = wait_until("the disconnect rule", || {
            Some(engine.get_as(&player.token, "/api/me")["bets"][0].take())
                .filter(|bet| bet["by"] == "disconnect")
        });
        // On the flight's own clock. The multiplier is rounded down, by up to 200 ms.
        let delay_ms = bet["multiplier"].as_f64().unwrap().ln() / 0.05 * 1000.0 - died_at_ms;
        assert!(delay_ms < 1500.0, "cashed out {delay_ms} ms after the gateway died");
    }
}
