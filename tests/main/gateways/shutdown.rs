//! Graceful shutdown of a gateway with requests in flight.

use serde_json::json;

use super::helpers::{ENDLESS_BETTING, LONG_BETTING, build_bet, count_messages, drop_response};
use crate::support::client::assert_members;
use crate::support::environment::TestEnvironment;
use crate::support::fault_proxy::FaultProxy;
use crate::support::nats::NatsServer;
use crate::support::server::Server;
use crate::support::wait::wait_until;

fn request_shutdown(gateway: &Server) {
    gateway.send_signal("TERM");
    wait_until("the gateway to handle the signal", || {
        let readiness = gateway.request("GET", "/readyz", None, None).1;
        (readiness["reason"] == "The gateway is stopping.").then_some(())
    });
}

#[test]
#[ignore = "needs nats-server"]
fn forwarded_requests_get_responses_and_later_ones_are_rejected() {
    let (nats, env) = (NatsServer::start_standalone(), TestEnvironment::new(ENDLESS_BETTING));
    let (_engine, proxy) = (env.start_engine(&nats.url), FaultProxy::start(&nats));
    let mut gateway = env.start_ready_gateway(&proxy.url);
    let (mut player, mut late_player) = (gateway.connect_guest(), gateway.connect_guest());
    request_shutdown(&gateway);
    drop_response(&proxy, &mut player, &build_bet("mine"), "betAccepted");
    gateway.send_signal("TERM");
    // Not a handshake, which would wait behind the dropped response.
    let address = gateway.url.trim_start_matches("http://");
    wait_until("the listener to close", || std::net::TcpStream::connect(address).err());
    assert_members(&late_player.request(build_bet("late")), json!({ "code": "retry" }));
    proxy.clear_faults();
    assert_members(
        &player.wait_for_message(|message| message["id"] == "mine"),
        json!({ "type": "betAccepted" }),
    );
    while player.receive().is_some() {}
    drop((player, late_player));
    assert!(gateway.wait_for_exit().success());
    assert!(!proxy.get_message_log().iter().any(|message| message.contains(r#""late""#)));
}

#[test]
#[ignore = "needs nats-server"]
fn a_short_pause_is_not_the_end_of_the_round() {
    let (nats, env) = (
        NatsServer::start_standalone(),
        TestEnvironment::with_crash_points(LONG_BETTING, &[300..=400]),
    );
    let (_engine, proxy) = (env.start_engine(&nats.url), FaultProxy::start(&nats));
    let mut gateway = env.start_ready_gateway(&proxy.url);
    let mut player = gateway.connect_guest();
    player.place_bet(1, 0, 100, None);
    request_shutdown(&gateway);
    proxy.drop_messages(|message| message.starts_with("MSG"));
    player.wait_for_type("paused");
    proxy.clear_faults();
    player.wait_for_multiplier(1, 1.1);
    assert_members(&player.cash_out(1, 0), json!({ "by": "player" }));
    while player.receive().is_some() {}
    assert_eq!(count_messages(&player, |message| message["type"] == "closed"), 1);
    assert!(gateway.wait_for_exit().success());
}

#[test]
#[ignore = "needs nats-server"]
fn shutdown_times_out_without_an_engine() {
    let (nats, env) = (NatsServer::start_standalone(), TestEnvironment::new(ENDLESS_BETTING));
    let engine = env.start_engine(&nats.url);
    let mut gateway = env.start_ready_gateway(&nats.url);
    let mut player = gateway.connect_guest();
    request_shutdown(&gateway);
    drop(engine);
    assert_members(&player.request(build_bet("mine")), json!({ "code": "retry" }));
    while player.receive().is_some() {}
    assert!(gateway.wait_for_exit().success());
}
