//! Without faults, clients cannot distinguish a gateway from the engine's own port.

use serde_json::json;

use super::helpers::{LONG_BETTING, count_messages, find_message_index};
use crate::support::admin::ADMIN_TOKEN;
use crate::support::client::assert_members;
use crate::support::command::run_cli;
use crate::support::environment::TestEnvironment;
use crate::support::fault_proxy::FaultProxy;
use crate::support::nats::NatsServer;
use crate::support::server::Server;
use crate::support::wait::wait_until;

#[test]
#[ignore = "needs nats-server"]
fn a_round_is_the_same_through_a_gateway_and_its_result_is_not_sent_early() {
    let (nats, env) = (
        NatsServer::start_standalone(),
        TestEnvironment::with_crash_points(LONG_BETTING, &[451..=499]),
    );
    let proxy = FaultProxy::start(&nats);
    let engine = env.start_engine(&proxy.url);
    let gateways = [(); 2].map(|()| env.start_ready_gateway(&nats.url));
    let (mut direct, mut player) = (engine.connect_viewer(), gateways[0].connect_guest());
    let mut second_tab = gateways[1].sign_in(&player.token);
    let without_times = |mut hello: serde_json::Value| {
        (hello["serverTime"], hello["startsInMs"]) = (json!(0), json!(0));
        hello
    };
    assert_eq!(
        without_times(player.received[0].clone()),
        without_times(direct.received[0].clone())
    );

    assert_members(
        &gateways[0].connect_viewer().cash_out(1, 0),
        json!({ "code": "unauthenticated" }),
    );
    let mut unknown_player = gateways[0].connect_viewer();
    unknown_player.send(&json!({ "type": "auth", "token": "made-up" }));
    assert_members(&unknown_player.wait_for_type("error"), json!({ "code": "bad_token" }));
    let bet = json!({ "type": "bet", "id": "one", "round": 1, "slot": 0, "stake": 100 });
    assert_eq!(player.request(bet.clone()), second_tab.request(bet));
    player.place_bet(1, 1, 200, Some(4.5));
    player.wait_for_multiplier(1, 1.1);
    assert_members(&player.cash_out(1, 0), json!({ "type": "cashedOut", "by": "player" }));
    let record = player.wait_for_round_close(1);
    assert_eq!(record, direct.wait_for_round_close(1));
    assert_eq!(player.wait_for_type("started"), direct.wait_for_type("started"));
    assert!(
        find_message_index(&player, |message| message["by"] == "auto")
            < find_message_index(&player, |message| message["type"] == "closed")
    );
    assert_members(
        &second_tab.wait_for_message(|message| message["by"] == "auto"),
        json!({ "payout": 900 }),
    );
    assert_eq!(count_messages(&player, |message| message["type"] == "hello"), 1);
    assert_eq!(gateways[1].get_balance(&player.token), engine.get_balance(&player.token));
    gateways[0].run_audit();

    let messages = proxy.get_message_log();
    let is_close = |message: &&String| message.contains(r#""type":"closed""#);
    assert_eq!(messages.iter().filter(is_close).count(), 1, "published once for two gateways");
    let hash = record["gameHash"].as_str().unwrap();
    for message in messages.iter().take_while(|message| !is_close(message)) {
        let contains_secret = |secret| message.contains(secret);
        assert!(![hash, "result", "flightMs"].into_iter().any(contains_secret), "{message}");
    }
    assert_eq!(std::fs::read_dir(env.path("gateway")).unwrap().count(), 0);
    assert!(engine.admin_get_text("/metrics").contains("\ncrash_gateways 2\n"));
}

/// Returns the status, the sorted headers without `date`, and the body.
fn fetch(server: &Server, method: &str, path: &str, body: &[u8]) -> (u16, Vec<String>, Vec<u8>) {
    let request = server.http.request(method.parse().unwrap(), format!("{}{path}", server.url));
    let request = request.header("origin", "https://site.example").bearer_auth(ADMIN_TOKEN);
    let response = request.body(body.to_vec()).send().unwrap();
    // A gateway responds to a preflight itself.
    let is_compared = |name: &_| name != "date" && (name != "allow" || method != "OPTIONS");
    let headers = response.headers().iter().filter(|(name, _)| is_compared(name.as_str()));
    let mut headers: Vec<_> = headers.map(|header| format!("{header:?}")).collect();
    headers.sort();
    (response.status().as_u16(), headers, response.bytes().unwrap().into())
}

#[test]
#[ignore = "needs nats-server"]
fn a_gateway_serves_the_public_routes_and_caches_closed_rounds() {
    let fastest_rounds =
        "[round]\nbetting_ms = 1\ncooldown_ms = 0\ngrowth_per_second = 10.0\nmax_multiplier = 1.01";
    let (nats, env) = (NatsServer::start_standalone(), TestEnvironment::new(fastest_rounds));
    let engine = env.start_engine(&nats.url);
    let gateway = env.start_ready_gateway(&nats.url);
    let record = engine.wait_for_record(1).to_string();
    engine.wait_for_record(401);
    let large_page = "/api/rounds?limit=400";
    assert!(fetch(&gateway, "GET", large_page, b"").2.len() > 256 * 1024, "it takes three parts");
    let requests: [(_, _, &[u8]); 25] = [
        ("GET", "/", b""),
        ("GET", "/verify", b""),
        ("GET", "/healthz", b""),
        ("GET", "/readyz", b""),
        ("GET", "/api/rules", b""),
        ("GET", "/api/openapi.json", b""),
        ("GET", "/api/rounds/1", b""),
        ("HEAD", "/api/rounds/1", b""),
        ("GET", large_page, b""),
        ("GET", "/api/rounds/99999999", b""),
        ("GET", "/api/rounds?limit=0", b""),
        ("GET", "/api/me", b""),
        ("DELETE", "/api/me", b""),
        ("OPTIONS", "/api/me", b""),
        ("POST", "/api/verify", record.as_bytes()),
        ("POST", "/api/verify", &[b' '; 65_537]),
        ("GET", "/api/nothing", b""),
        ("GET", "/api", b""),
        ("GET", "/api/", b""),
        ("GET", "/api?limit=1", b""),
        ("GET", "/api//rounds", b""),
        ("GET", "/api//rules", b""),
        ("POST", "/api/rules", b""),
        ("GET", "/api/socket-schema.json?v=1", b""),
        ("GET", "/admin/index.html", b""),
    ];
    for (method, path, body) in requests {
        let (from_gateway, from_engine) =
            (fetch(&gateway, method, path, body), fetch(&engine, method, path, body));
        assert_eq!(
            (from_gateway.0, from_gateway.1),
            (from_engine.0, from_engine.1),
            "{method} {path}"
        );
        assert!(from_gateway.2 == from_engine.2, "{method} {path}");
    }
    for (method, path) in [("POST", "/api/transfers"), ("GET", "/api/events"), ("GET", "/metrics")]
    {
        assert_eq!(fetch(&gateway, method, path, b"{}").0, 404, "{path}");
    }

    let mut viewer = gateway.connect_viewer();
    drop(engine);
    viewer.wait_for_type("paused");
    assert_eq!(gateway.get("/api/rounds/1").to_string(), record);
    assert_members(
        &gateway.request("GET", "/api/rounds/2", None, None).1,
        json!({ "code": "retry" }),
    );
    assert_eq!(
        ["/readyz", "/healthz", "/"].map(|path| fetch(&gateway, "GET", path, b"").0),
        [503, 200, 200]
    );
}

#[test]
#[ignore = "needs nats-server"]
fn limits_hold_across_gateways() {
    let limits = "[server]\nmax_connections_per_ip = 6\n[guests]\nper_ip_per_hour = 2";
    let (nats, env) = (NatsServer::start_standalone(), TestEnvironment::new(limits));
    let engine = env.start_engine(&nats.url);
    let gateways = [(); 2].map(|()| env.start_ready_gateway(&nats.url));
    gateways.iter().for_each(|gateway| drop(gateway.create_guest()));
    assert_eq!(gateways[0].request("POST", "/api/guests", None, None).0, 429);
    let mut viewers: Vec<_> = (0..6).map(|n| gateways[n % 2].connect_viewer()).collect();
    assert_eq!(gateways[1].try_handshake(), Err(429));
    viewers.swap_remove(0);
    wait_until("a free connection slot", || gateways[1].try_handshake().ok());

    // A gateway adopts the engine's limit of 0. An account has at most 32 sockets.
    drop((engine, viewers));
    env.configure("");
    let _engine = env.start_engine(&nats.url);
    let gateways = [(); 2].map(|()| env.start_ready_gateway(&nats.url));
    let _viewers: Vec<_> = (0..70).map(|_| gateways[0].connect_viewer()).collect();
    let token = gateways[0].create_guest();
    let mut tabs: Vec<_> = (0..33).map(|n| gateways[n % 2].sign_in(&token)).collect();
    assert_members(&tabs[0].wait_for_type("error"), json!({ "code": "too_many_sockets" }));
}

#[test]
#[ignore = "needs nats-server"]
fn local_responses_are_rate_limited_and_not_forwarded() {
    let (nats, env) = (
        NatsServer::start_standalone(),
        TestEnvironment::new("[server]\nmax_connections_per_ip = 2"),
    );
    let (engine, proxy) = (env.start_engine(&nats.url), FaultProxy::start(&nats));
    engine.wait_for_record(1);
    let status = |server: &Server, path: &str| fetch(server, "GET", path, b"").0;
    let is_limited = |server: &Server, path| (0..20_000).any(|_| status(server, path) == 429);
    let count_forwarded = || {
        let is_request =
            |message: &&String| message.starts_with("PUB") && message.contains(".http.");
        proxy.get_message_log().iter().filter(is_request).count()
    };
    for path in ["/api/rounds/1", "/api/openapi.json", "/api/socket-schema.json", "/api/rules"] {
        let gateway = env.start_ready_gateway(&proxy.url);
        assert_eq!([status(&gateway, "/readyz"), status(&gateway, path)], [200, 200]);
        assert!(is_limited(&gateway, path), "{path}");
        assert_eq!(count_forwarded(), 1, "only the round, once");
    }
    let gateway = env.start_ready_gateway(&nats.url);
    assert!(is_limited(&gateway, "/api/nothing"));
    assert_eq!(status(&gateway, "/api/me"), 401, "players do not pay for what their address reads");
    assert!(is_limited(&engine, "/api/openapi.json"));

    let pause = json!({ "reason": "a test" });
    assert_eq!(engine.admin_request("POST", "/api/pause", Some(&pause)).0, 200);
    wait_until("the pause to show", || (status(&gateway, "/readyz") == 503).then_some(()));
}

#[test]
#[ignore = "needs nats-server"]
fn two_games_share_a_nats_and_each_has_one_engine() {
    let nats = NatsServer::start_standalone();
    let options = ["red", "blue"].map(|game| format!("{} --game {game}", nats.url));
    let envs = [TestEnvironment::new(""), TestEnvironment::new("")];
    let early = envs[0].start_gateway(&options[0]);
    assert_eq!(early.try_handshake(), Err(503));
    let engines = [0, 1].map(|n| envs[n].start_engine(&options[n]));
    wait_until("the early gateway to find its engine", || early.try_handshake().ok());
    let gateways = [early, envs[1].start_ready_gateway(&options[1])];
    for (gateway, engine) in gateways.iter().zip(&engines) {
        let record = gateway.connect_viewer().wait_for_type("closed")["record"].take();
        assert_members(&record, engine.wait_for_record(record["round"].as_u64().unwrap()));
    }
    assert_eq!(
        gateways[1].request("GET", "/api/me", Some(&gateways[0].create_guest()), None).0,
        401
    );
    let second_engine = format!("serve --listen 127.0.0.1:0 --nats {}", options[0]);
    TestEnvironment::new("").run_command(&second_engine).assert_rejected("another engine");
}

#[test]
#[ignore = "needs nats-server"]
fn a_stopping_gateway_or_engine_lets_the_round_finish() {
    let (nats, env) = (
        NatsServer::start_standalone(),
        TestEnvironment::with_crash_points(LONG_BETTING, &[300..=400]),
    );
    let mut engine = env.start_engine(&nats.url);
    let [mut stopping, running] = [(); 2].map(|()| env.start_ready_gateway(&nats.url));
    let mut players = [stopping.connect_guest(), running.connect_guest()];
    players.iter_mut().for_each(|player| drop(player.place_bet(1, 0, 100, Some(3.0))));
    stopping.send_signal("TERM");
    engine.send_signal("TERM");
    for player in &mut players {
        player.wait_for_round_close(1);
        assert_eq!(count_messages(player, |message| message["payout"] == 300), 1);
    }
    while players[0].receive().is_some() {}
    assert!(stopping.wait_for_exit().success() && engine.wait_for_exit().success());
    players[1].wait_for_type("paused");
}

#[test]
fn bad_options_are_named() {
    let gateway = |options: &str| run_cli(&format!("gateway --listen 127.0.0.1:0 {options}"), "");
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = closed.local_addr().unwrap();
    std::thread::spawn(move || closed.incoming().for_each(drop));
    gateway("").assert_rejected("--nats");
    gateway(&format!("--nats http://{address}")).assert_rejected("nats://host:4222");
    gateway(&format!("--nats nats://me:word@{address}")).assert_rejected("nats.password_file");
    gateway(&format!("--nats {address} --game a.b")).assert_rejected("letters, digits");
    gateway(&format!("--nats {address}")).assert_rejected("cannot connect to NATS");
}
