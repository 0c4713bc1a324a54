//! Limits on malformed, flooding and slow clients.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use serde_json::json;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

use crate::support::client::assert_members;
use crate::support::environment::TestEnvironment;
use crate::support::server::Server;
use crate::support::wait::{TIMEOUT, wait_until};

fn connect(server: &Server) -> TcpStream {
    let stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    stream
}

/// Reads until the server closes the connection. Panics if it does not within `TIMEOUT`.
#[track_caller]
fn read_until_closed(mut stream: TcpStream) -> String {
    let (mut bytes, mut chunk, start) = (Vec::new(), [0; 4096], Instant::now());
    while let Ok(count @ 1..) = stream.read(&mut chunk) {
        bytes.extend(&chunk[..count]);
        assert!(start.elapsed() < TIMEOUT, "the server keeps sending");
    }
    assert!(start.elapsed() < TIMEOUT, "the server keeps the connection open");
    String::from_utf8_lossy(&bytes).into()
}

/// Returns the socket, or the status of the rejected handshake.
fn open_socket_as(server: &Server, forwarded_for: &str) -> Result<WebSocket<TcpStream>, u16> {
    let mut request =
        format!("{}/ws", server.url.replace("http", "ws")).into_client_request().unwrap();
    request.headers_mut().insert("x-forwarded-for", forwarded_for.parse().unwrap());
    match tungstenite::client(request, connect(server)) {
        Ok((socket, _)) => Ok(socket),
        Err(tungstenite::HandshakeError::Failure(tungstenite::Error::Http(response))) => {
            Err(response.status().as_u16())
        }
        Err(other) => panic!("{other}"),
    }
}

fn create_guest_as(server: &Server, forwarded_for: &str) -> u16 {
    let request = server.http.post(format!("{}/api/guests", server.url));
    request.header("x-forwarded-for", forwarded_for).send().unwrap().status().as_u16()
}

#[test]
fn large_and_deep_input_is_rejected() {
    let env = TestEnvironment::new("");
    let server = env.start_server();
    let mut client = server.connect_viewer();
    let build_nested = |levels| {
        format!(r#"{{"x":{}{},"type":"ping","id":"deep"}}"#, "[".repeat(levels), "]".repeat(levels))
    };
    client.socket.send(Message::text(build_nested(2000))).unwrap();
    assert_eq!(client.wait_for_type("error")["code"], "bad_request");
    client
        .socket
        .send(Message::text(format!("{:4096}", r#"{"type":"ping","id":"full"}"#)))
        .unwrap();
    assert_eq!(client.wait_for_type("pong")["id"], "full");
    client.socket.send(Message::text(" ".repeat(4097))).unwrap();
    assert_eq!(client.wait_for_type("error")["code"], "too_large");
    read_until_closed(client.socket.into_inner());

    // The head of a frame that claims a terabyte.
    let mut client = server.connect_viewer();
    client.socket.get_mut().write_all(&[0x81, 0xff, 0, 0, 1, 0, 0, 0, 0, 0, 1, 2, 3, 4]).unwrap();
    assert_eq!(client.wait_for_type("error")["code"], "too_large");

    let post = |body: String| {
        server.http.post(format!("{}/api/verify", server.url)).body(body).send().unwrap().status()
    };
    assert_eq!(post(build_nested(30_000)), 400);
    assert_eq!(post(" ".repeat(65_537)), 413);
    let mut stream = connect(&server);
    // One write, since the server may close the connection before a second one.
    let request = format!("GET /healthz HTTP/1.1\r\nx: {}\r\n\r\n", "a".repeat(17_000));
    stream.write_all(request.as_bytes()).unwrap();
    assert!(read_until_closed(stream).starts_with("HTTP/1.1 431"));
    server.wait_for_record(1);
}

#[test]
fn a_flood_is_rate_limited_but_its_cash_out_is_served() {
    let env = TestEnvironment::with_crash_points(
        "[round]\nbetting_ms = 1500\ngrowth_per_second = 0.1",
        &[400..=450],
    );
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 100, None);
    player.wait_for_multiplier(1, 1.01);
    let ping = json!({ "type": "ping", "id": "flood" });
    (0..600).for_each(|_| player.send(&ping));
    assert_eq!(player.cash_out(1, 0)["type"], "cashedOut");
    assert_members(
        &player.wait_for_type("error"),
        json!({ "id": "flood", "code": "rate_limited" }),
    );
    let is_disconnected =
        (0..1_000_000).any(|_| player.socket.send(Message::text(ping.to_string())).is_err());
    assert!(
        is_disconnected || read_until_closed(player.socket.into_inner()).contains("rate_limited")
    );
}

#[test]
fn connections_are_limited_in_total_and_per_address() {
    for (settings, status) in [("max_connections = 3", 503), ("max_connections_per_ip = 3", 429)] {
        let env = TestEnvironment::new(&format!("[server]\n{settings}"));
        let server = env.start_server();
        // No proxy is trusted, so the header is ignored.
        let mut sockets: Vec<_> =
            (1..=3).map(|n| open_socket_as(&server, &format!("192.0.2.{n}")).unwrap()).collect();
        assert_eq!(open_socket_as(&server, "192.0.2.4").err(), Some(status));
        sockets.pop();
        wait_until("a free connection slot", || open_socket_as(&server, "192.0.2.4").ok());
    }
}

#[test]
fn guests_and_requests_are_limited_per_address() {
    let env =
        TestEnvironment::new("[guests]\nper_ip_per_hour = 2\n[server]\nmax_connections_per_ip = 2");
    let server = env.start_server();
    assert_eq!(
        ["192.0.2.1", "192.0.2.2", "192.0.2.3"]
            .map(|forwarded_for| create_guest_as(&server, forwarded_for)),
        [200, 200, 429]
    );
    let rejection = (0..5000)
        .map(|_| server.request("GET", "/api/me", None, None))
        .find(|response| response.0 != 401);
    assert_eq!(rejection.unwrap().1["code"], "rate_limited");
}

#[test]
fn a_trusted_proxy_sets_the_client_address() {
    let env = TestEnvironment::new(
        "[guests]\nper_ip_per_hour = 1\n[server]\nmax_connections_per_ip = 1\ntrusted_proxies = ['127.0.0.0/8']",
    );
    let server = env.start_server();
    for (first, same) in [
        ("192.0.2.1", "198.51.100.7, 192.0.2.1"),
        ("192.0.2.2, 127.0.0.9", "::ffff:192.0.2.2"),
        ("192.0.2.3:50000", "192.0.2.3:50001"),
        ("2001:db8::1", "[2001:db8::2]:443"),
    ] {
        assert_eq!(
            [first, same].map(|forwarded_for| create_guest_as(&server, forwarded_for)),
            [200, 429],
            "{first}"
        );
        let _socket = open_socket_as(&server, first).unwrap();
        assert_eq!(open_socket_as(&server, same).err(), Some(429), "{first}");
    }
}

#[test]
fn stalled_clients_are_dropped_without_affecting_others() {
    let env = TestEnvironment::new("");
    let server = env.start_server();
    let mut viewer = server.connect_viewer();
    std::thread::scope(|scope| {
        let mut stalled = Vec::new();
        for start in [
            "",
            "GET /ws HTTP/1.1\r\nupgrade: web",
            "POST /api/verify HTTP/1.1\r\ncontent-length: 9\r\n\r\n{",
        ] {
            let mut stream = connect(&server);
            stream.write_all(start.as_bytes()).unwrap();
            stalled.push(scope.spawn(|| drop(read_until_closed(stream))));
        }
        // This client reads, and sends no pong.
        stalled.push(
            scope.spawn(|| drop(read_until_closed(server.connect_viewer().socket.into_inner()))),
        );
        // This client sends within its rate limit, and never reads.
        stalled.push(scope.spawn(|| {
            let mut non_reader = server.connect_viewer();
            let request = json!({ "type": "x".repeat(4000) }).to_string();
            wait_until("the client to be dropped", || {
                std::thread::sleep(Duration::from_millis(5));
                non_reader.socket.send(Message::text(&request)).err()
            });
        }));
        while !stalled.iter().all(|client| client.is_finished()) {
            viewer.receive().expect("a client that reads stays");
        }
    });
    let closed: Vec<_> =
        viewer.received.iter().filter(|message| message["type"] == "closed").collect();
    assert!(!closed.is_empty());
    for (message, round) in closed.iter().zip(1..) {
        assert_members(&message["record"], json!({ "round": round, "status": "crashed" }));
    }
}

#[test]
fn under_overload_cash_outs_are_served_first() {
    let settings = "[round]\nbetting_ms = 1500\ntick_ms = 100\ngrowth_per_second = 0.1\n[server]\nmax_backlog = 20";
    let env = TestEnvironment::with_crash_points(settings, &[400..=450]);
    let server = env.start_server();
    let (mut player, ledger) = (server.connect_guest(), env.open_database("ledger.sqlite"));
    player.place_bet(1, 0, 100, None);
    player.wait_for_multiplier(1, 1.01);
    ledger.execute_batch("BEGIN IMMEDIATE").unwrap();
    (0..50).for_each(|_| {
        player.send(&json!({ "type": "cancel", "id": "more", "round": 1, "slot": 1 }))
    });
    player.send(&json!({ "type": "cashout", "id": "out", "round": 1, "slot": 0 }));
    assert_eq!(player.cancel_bet(1, 1)["code"], "overloaded");
    ledger.execute_batch("ROLLBACK").unwrap();
    assert_members(
        &player.wait_for_message(|message| message["id"] == "out"),
        json!({ "type": "cashedOut", "by": "player" }),
    );
}

#[test]
#[cfg(target_os = "linux")]
fn running_out_of_descriptors_does_not_stop_the_round() {
    // The chain runs out too, so that a new one is made meanwhile.
    let env = TestEnvironment::new("[round]\nbetting_ms = 1500");
    env.init_chain(2, crate::support::chain::find_secret(2, &[150..=160, 150..=160]));
    let server = env.start_server();
    let token = server.create_guest();
    let mut player = server.connect_viewer();
    server.set_resource_limit(rlimit::Resource::NOFILE, 3);
    let _queued: Vec<_> = (0..20).map(|_| connect(&server)).collect();
    player.sign_in(&token);
    for round in 1..=2 {
        assert_eq!(player.wait_for_open_round(), round);
        player.place_bet(round, 0, 100, Some(1.5));
        assert_eq!(player.wait_for_type("cashedOut")["payout"], 150);
        assert_eq!(player.wait_for_round_close(round)["status"], "crashed");
    }
    assert!(env.read_log().contains("cannot accept"));
    server.set_resource_limit(rlimit::Resource::NOFILE, 256);
    server.run_audit();
}

fn build_bet_list(bets: u64) -> serde_json::Value {
    let bet = |nonce| json!({ "spec": "GFS/1.0", "profile": "single-player", "game": "dice", "nonce": nonce });
    json!({ "serverSeed": "a".repeat(64), "clientSeed": "c", "bets": Vec::from_iter((0..bets).map(bet)) })
}

#[test]
fn a_list_to_verify_is_limited() {
    let env = TestEnvironment::new("");
    let server = env.start_server();
    for (path, max_bets) in [("/api/verify", 250), ("/api/verify?explain=true", 25)] {
        let verify = |bets| server.request("POST", path, None, Some(&build_bet_list(bets)));
        assert_eq!(verify(max_bets).1["bets"].as_array().map(Vec::len), Some(max_bets as usize));
        let (status, error) = verify(max_bets + 1);
        assert!(status == 413 && error["message"].to_string().contains("at most 250"), "{error}");
    }
}

#[test]
fn reads_are_limited_by_cost_separately_from_player_requests() {
    let env = TestEnvironment::new(
        "[server]\nmax_connections_per_ip = 1\ntrusted_proxies = ['127.0.0.1']",
    );
    let server = env.start_server();
    let token = server.create_guest();
    server.wait_for_record(1);
    let public =
        ["chains", "notices", "top-wins", "rounds", "rounds/1", "rounds/1/bets", "rounds/1/bets/1"];
    for (path, host) in public.into_iter().zip(1..) {
        let status = |request: reqwest::blocking::RequestBuilder| {
            request.header("x-forwarded-for", format!("192.0.2.{host}")).send().unwrap().status()
        };
        let url = |path| format!("{}/api/{path}", server.url);
        // This costs over 6 s of the read budget, whose burst is 5 s.
        let send_costly_request =
            || status(server.http.post(url("verify?explain=true")).json(&build_bet_list(25)));
        wait_until("a rate limit error", || {
            (send_costly_request() == 429 && status(server.http.get(url(path))) == 429)
                .then_some(())
        });
        assert_eq!(status(server.http.get(url("me")).bearer_auth(&token)), 200);
    }
    server.run_audit();
}

#[test]
fn an_accounts_requests_for_old_rounds_are_limited() {
    let env = TestEnvironment::with_crash_points("", &[100..=110, 100..=110, 100..=110]);
    let server = env.start_server();
    server.wait_for_record(3);
    let (mut other, token) = (server.connect_guest(), server.create_guest());
    let old = json!({ "type": "cashout", "id": "old", "round": 1, "slot": 0 });
    wait_until("a rate limit error", || {
        let mut socket = server.sign_in(&token);
        (0..1000).for_each(|_| socket.send(&old));
        let codes: Vec<_> =
            (0..1000).map(|_| socket.wait_for_type("error")["code"].take()).collect();
        codes.contains(&json!("rate_limited")).then_some(())
    });
    assert_eq!(other.request(old)["code"], "wrong_round");
}
