//! The admin port.

use serde_json::{Value, json};

use crate::support::admin::ADMIN_TOKEN;
use crate::support::client::assert_members;
use crate::support::environment::TestEnvironment;
use crate::support::wait::wait_until;

#[test]
fn the_admin_api_requires_the_admin_token() {
    let env = TestEnvironment::new("");
    let server = env.start_server();
    let url = server.build_admin_url("/api/events");
    for token in [None, Some("wrong"), Some(&ADMIN_TOKEN[1..]), Some(&server.create_guest())] {
        assert_eq!(server.request_url("GET", &url, token, None).0, 401, "{token:?}");
    }
    assert!(server.get_events("unheardOf").is_empty());
    assert_eq!(server.request("GET", "/api/events", Some(ADMIN_TOKEN), None).0, 404);
}

#[test]
fn a_weak_or_missing_admin_key_fails_startup() {
    let env = TestEnvironment::new("");
    for (key, cause) in [("secret\n", "has 6 characters"), (&"0".repeat(64), "repeats")] {
        env.write_file("admin.key", key);
        env.run_command("serve --listen 127.0.0.1:0").assert_rejected(cause);
    }
    env.configure("[admin]\ntoken_file = 'absent.key'");
    env.run_command("serve --listen 127.0.0.1:0").assert_rejected("admin.token_file: cannot read");
}

#[test]
fn the_metrics_token_authorizes_only_metrics() {
    let (env, metrics_token) =
        (TestEnvironment::new(""), "a-token-for-the-scraper-0123456789abcdef");
    env.write_file("metrics.key", format!("\u{feff}{metrics_token}\r\n"));
    env.configure("[admin]\nmetrics_token_file = 'metrics.key'");
    let server = env.start_server();
    let status = |path, token| {
        server.http.get(server.build_admin_url(path)).bearer_auth(token).send().unwrap().status()
    };
    assert_eq!(status("/metrics", metrics_token), 200);
    assert_eq!(status("/metrics", "wrong"), 401);
    assert_eq!(status("/api/status", metrics_token), 401);
    for path in ["/metrics", "/admin/index.html", "/admin/index", "//admin/console.js"] {
        assert_eq!(server.request("GET", path, Some(ADMIN_TOKEN), None).0, 404, "{path} is public");
    }
}

#[test]
fn a_pause_lets_the_round_finish_and_persists_across_a_kill() {
    let env = TestEnvironment::with_crash_points("[round]\nbetting_ms = 1500", &[200..=300]);
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 100, Some(1.5));
    for rejected in [json!({}), json!({ "reason": "a\nb" }), json!({ "reason": "x".repeat(201) })] {
        assert_eq!(
            server.admin_request("POST", "/api/pause", Some(&rejected)).0,
            400,
            "{rejected}"
        );
    }
    let body = json!({ "reason": "maintenance" });
    for _ in 0..2 {
        assert_members(
            &server.admin_request("POST", "/api/pause", Some(&body)).1["pause"],
            body.clone(),
        );
    }
    assert_eq!(player.wait_for_type("cashedOut")["payout"], 150);
    assert!(player.wait_for_type("paused")["reason"].as_str().unwrap().ends_with("maintenance"));

    drop(server);
    let server = env.start_server();
    let mut viewer = server.connect_viewer();
    assert_eq!(viewer.received[0]["phase"], "paused");
    assert_eq!(server.request("GET", "/readyz", None, None).0, 503);
    assert_eq!(server.admin_request("POST", "/api/resume", None).1["pause"], Value::Null);
    assert_eq!(viewer.wait_for_open_round(), 2);
    assert_eq!(server.get("/readyz")["ready"], true);
    assert_eq!(server.get_events("pauseOrdered"), [body]);
    assert_eq!(server.get_events("resumed"), [json!({ "round": 2 })]);
    assert_eq!(server.admin_get("/api/events?actor=admin")["events"][0]["kind"], "pauseLifted");
}

#[test]
fn significant_events_are_logged_and_cannot_be_changed() {
    let limits =
        "[currencies.PLAY]\ndecimals = 2\nmin_stake = 1\nmax_stake = 1000\nmax_payout = 5000";
    let env = TestEnvironment::with_crash_points(limits, &[450..=499]);
    let server = env.start_server();
    let mut player = server.connect_guest();
    let large = player.place_bet(1, 0, 1000, Some(1.5))["betId"].clone();
    player.place_bet(1, 1, 1000, Some(1.49));
    player.wait_for_multiplier(1, 1.1);
    drop(server);
    let mut server = env.start_server();
    let wins = wait_until("the large win", || server.get_events("largeWins").pop());
    assert_eq!((&wins["count"], &wins["bets"][0]["betId"]), (&json!(1), &large));
    server.send_signal("TERM");
    server.wait_for_exit();

    let server = env.start_server();
    for (kind, count) in [
        ("started", 3),
        ("stopped", 1),
        ("roundInterrupted", 1),
        ("chainCommitted", 1),
        ("notice", 1),
    ] {
        assert_eq!(server.get_events(kind).len(), count, "{kind}");
    }
    let first = server.admin_get("/api/events?limit=3");
    let rest = server.admin_get(&format!("/api/events?before={}", first["next"]));
    assert_eq!(
        server.admin_get_text("/api/events.csv").lines().count(),
        4 + rest["events"].as_array().unwrap().len()
    );
    let db = env.open_database("ledger.sqlite");
    for sql in ["DELETE FROM events", "UPDATE events SET kind = ''"] {
        assert!(db.execute(sql, []).unwrap_err().to_string().contains("append-only"));
    }
}

#[test]
fn no_admin_view_of_a_flight_depends_on_its_crash_point() {
    let settings = "[round]\nbetting_ms = 1200\ngrowth_per_second = 0.01\nmax_multiplier = 100.0";
    let views = [200..=300, 5000..=9000].map(|crash_points| {
        let env = TestEnvironment::with_crash_points(settings, std::slice::from_ref(&crash_points));
        let server = env.start_server();
        let mut player = server.connect_guest();
        player.place_bet(1, 0, 100, Some(4.0));
        player.place_bet(1, 1, 10, None);
        player.wait_for_type("started");

        let mut live = server.admin_get("/api/live");
        let exposure =
            json!({ "bets": 2, "staked": 110, "paid": 0, "openStakes": 110, "worstLoss": 1290 });
        assert_members(
            &live,
            json!({ "round": 1, "players": 1, "exposure": { "PLAY": exposure } }),
        );
        assert_members(
            &server.admin_get("/api/bets/1"),
            json!({ "outcome": "open", "record": null }),
        );
        assert_members(
            &server.admin_get("/api/status"),
            json!({ "phase": "flying", "sockets": 1, "linksLeft": 30 }),
        );
        assert_eq!(server.get_metric("crash_answers_total{type=\"betAccepted\"}"), 2.0);
        assert_eq!(server.get_metric("crash_links_left"), 30.0);
        assert!(server.get_metric("crash_commit_seconds_count") > 2.0);

        let paths =
            ["/api/status", "/api/live", "/api/bets/1", "/api/chains", "/api/events", "/metrics"];
        let responses = paths.map(|path| server.admin_get_text(path)).concat() + &env.read_log();
        let hash = crash_server::fair::chain::walk_back(
            crate::support::chain::find_secret(30, &[crash_points]),
            29,
        );
        assert!(!responses.contains(&hash.to_string()));
        for bet in live["largest"].as_array_mut().unwrap() {
            for volatile_member in ["playerId", "placedAt", "placedRequest"] {
                bet[volatile_member].take();
            }
        }
        drop(player);
        wait_until("the socket to go", || {
            (server.get_metric("crash_sockets") == 0.0).then_some(())
        });
        (live, server.admin_get("/api/report")["lines"].take())
    });
    assert_eq!(views[0], views[1]);
}
