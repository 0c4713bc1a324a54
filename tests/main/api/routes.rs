//! The HTTP routes, on the real binary.

use crash_server::domain::crash::bet::BetProof;
use crash_server::fair::merkle;
use serde_json::{Value, json};

use crate::support::client::assert_members;
use crate::support::command::run_cli;
use crate::support::environment::TestEnvironment;

const RAPID_ROUNDS: &str = "[round]\nbetting_ms = 10\ncooldown_ms = 0\ngrowth_per_second = 200.0";

fn collect_numbers(list: &Value, name: &str) -> Vec<u64> {
    list.as_array().unwrap().iter().map(|item| item[name].as_u64().unwrap()).collect()
}

#[test]
fn closed_rounds_are_paged_cacheable_and_open_to_other_origins() {
    let env = TestEnvironment::new(RAPID_ROUNDS);
    let server = env.start_server();
    server.wait_for_record(6);
    let page = server.get("/api/rounds?after=2&limit=3");
    assert_eq!(
        (collect_numbers(&page["rounds"], "round"), &page["next"]),
        (vec![3, 4, 5], &json!(5))
    );
    assert_eq!(
        server.get("/api/rounds?after=18446744073709551615"),
        json!({ "rounds": [], "next": null })
    );
    let newest = collect_numbers(&server.get("/api/rounds?last=2")["rounds"], "round");
    assert!(newest[0] >= 5 && newest[1] == newest[0] + 1);

    for (path, cache) in [
        ("rounds?limit=2", "public, no-cache"),
        ("rounds/1", "public, no-cache"),
        ("rounds/999999", "no-store"),
        ("rounds?after=999999", "no-cache"),
    ] {
        let response = server
            .http
            .get(format!("{}/api/{path}", server.url))
            .header("origin", "https://example.org")
            .send()
            .unwrap();
        assert!(response.headers()["cache-control"].to_str().unwrap().contains(cache), "{path}");
        assert_eq!(response.headers()["access-control-allow-origin"], "*");
    }
    let report = server.request("POST", "/api/verify", None, Some(&server.wait_for_record(1)));
    assert_eq!((report.0, &report.1["status"]), (200, &json!("matches")));
}

#[test]
fn a_cached_round_is_revalidated_and_does_not_outlive_its_data_directory() {
    let envs = [(); 2].map(|()| TestEnvironment::new(RAPID_ROUNDS));
    let [original, replacement] = envs.each_ref().map(TestEnvironment::start_server);
    original.wait_for_record(3);
    replacement.wait_for_record(3);
    for path in ["/api/rounds/1", "/api/rounds?limit=2"] {
        let get = |url: &str, etag: &str| {
            original.http.get(format!("{url}{path}")).header("if-none-match", etag).send().unwrap()
        };
        let headers = get(&original.url, "").headers().clone();
        assert_eq!(headers["cache-control"], "public, no-cache");
        let etag = headers["etag"].to_str().unwrap();
        assert_eq!(get(&original.url, etag).status(), 304);
        assert_eq!(get(&replacement.url, etag).status(), 200);
    }
}

#[test]
fn bad_requests_get_a_code() {
    let env = TestEnvironment::new("[round]\nbetting_ms = 60000");
    let server = env.start_server();
    let (token, oversized_body) = (server.create_guest(), json!("x".repeat(70_000)));
    for (method, path, token, body, status, code) in [
        ("GET", "/api/rounds/1", None, None, 404, "not_found"),
        ("GET", "/api/rounds/1/bets", None, None, 404, "not_found"),
        ("GET", "/api/rounds/1/bets/1", None, None, 404, "not_found"),
        ("GET", "/api/rounds/one", None, None, 400, "bad_request"),
        ("GET", "/api/rounds?limit=0", None, None, 400, "bad_request"),
        ("GET", "/api/rounds?after=-1", None, None, 400, "bad_request"),
        ("GET", "/api/nothing", None, None, 404, "not_found"),
        ("GET", "/api/guests", None, None, 405, "bad_request"),
        ("GET", "/ws", None, None, 400, "bad_request"),
        ("GET", "/api/me", None, None, 401, "unauthenticated"),
        ("GET", "/api/me", Some("nonsense"), None, 401, "bad_token"),
        (
            "PUT",
            "/api/me/name",
            Some(&token),
            Some(&json!({ "name": "a\u{202e}b" })),
            400,
            "bad_request",
        ),
        ("PUT", "/api/me/name", Some(&token), Some(&json!({ "Name": "a" })), 400, "bad_request"),
        ("POST", "/api/me/refill", Some(&token), None, 409, "refill_refused"),
        ("POST", "/api/verify", None, Some(&oversized_body), 413, "too_large"),
    ] {
        let (actual, error) = server.request(method, path, token, body);
        assert_eq!((actual, &error["code"]), (status, &json!(code)), "{method} {path}");
    }
}

#[test]
fn a_player_sees_their_own_history_and_the_public_sees_no_player() {
    let env = TestEnvironment::with_crash_points("", &[150..=190, 100..=110]);
    let server = env.start_server();
    let (mut player, mut other) = (server.connect_guest(), server.connect_guest());
    player.place_bet(1, 0, 100, Some(1.5));
    other.place_bet(1, 0, 999, Some(2.0));
    player.place_bet(1, 1, 200, Some(2.0));
    let record = player.wait_for_round_close(1);
    let round = player.wait_for_open_round();
    player.place_bet(round, 0, 300, Some(2.0));

    let first = server.get_as(&player.token, "/api/me/bets?limit=2");
    assert_eq!(collect_numbers(&first["bets"], "stake"), [300, 200]);
    assert_members(&first["bets"][1], json!({ "round": 1, "slot": 1, "open": false, "payout": 0 }));
    let older = format!("/api/me/bets?before={}", first["next"]);
    let rest = server.get_as(&player.token, &older);
    assert_eq!(
        (collect_numbers(&rest["bets"], "payout"), &rest["next"]),
        (vec![150], &json!(null))
    );
    assert_eq!(server.get_as(&other.token, &older)["bets"], json!([]));

    let page = server.get("/api/rounds/1/bets?limit=2");
    assert_eq!(
        (collect_numbers(&page["bets"], "stake"), &page["next"]),
        (vec![100, 999], &json!(2))
    );
    assert_eq!(collect_numbers(&server.get("/api/rounds/1/bets?after=2")["bets"], "stake"), [200]);
    assert!(!page.to_string().contains("guest"));
    let BetProof { bet, index, count, path } =
        serde_json::from_value(server.get("/api/rounds/1/bets/3")).unwrap();
    assert_eq!(
        json!(merkle::compute_root(bet.hash_entry(1), index, count, &path)),
        record["betsRoot"]
    );
    assert_members(&server.get("/api/top-wins")["wins"][0], json!({ "round": 1, "payout": 150 }));
}

#[test]
fn a_guest_who_runs_out_gets_one_refill() {
    let env = TestEnvironment::with_crash_points(
        "[guests]\nstarting_balance = 500",
        &[100..=150, 100..=150],
    );
    let server = env.start_server();
    let mut player = server.connect_guest();
    let token = player.token.clone();
    let refill = || server.request("POST", "/api/me/refill", Some(&token), None).0;
    for (round, status) in [(1, 200), (2, 409)] {
        assert_eq!(player.wait_for_open_round(), round);
        player.place_bet(round, 0, 500, Some(4.0));
        assert_eq!(refill(), 409, "a bet is still open");
        player.wait_for_round_close(round);
        assert_eq!(refill(), status);
    }
    assert_eq!(player.wait_for_type("account")["balance"], 500);
}

#[test]
fn tokens_are_stored_hashed() {
    let env = TestEnvironment::new("");
    let token = env.start_server().create_guest();
    for file in std::fs::read_dir(env.data_directory()).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        for needle in [token.clone().into_bytes(), hex::decode(&token).unwrap()] {
            assert!(memchr::memmem::find(&bytes, &needle).is_none());
        }
    }
    assert_eq!(env.start_server().get_balance(&token), 1_000_000);
}

#[test]
fn an_export_beside_a_running_server_passes_the_audit_until_a_digit_changes() {
    let env = TestEnvironment::with_crash_points("", &[150..=190]);
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 100, Some(1.5));
    let hash = player.wait_for_round_close(1)["gameHash"].as_str().unwrap().to_owned();
    let changed = format!("{}{}", if hash.starts_with('0') { '1' } else { '0' }, &hash[1..]);
    for command in ["export", "export --full"] {
        let export = env.run_command(command).stdout;
        let audit =
            |text: &str| run_cli(&format!("audit {} --json", env.write_file("export", text)), "");
        assert_eq!(audit(&export).code, 0, "{export}");
        let report = audit(&export.replacen(&hash, &changed, 1));
        assert_eq!((report.code, &report.json_lines()[0]["faults"][0]["round"]), (1, &json!(1)));
    }
}

#[test]
fn every_bet_of_a_large_round_has_its_path() {
    let env = TestEnvironment::new("[round]\nbetting_ms = 5000\nmax_multiplier = 1.1");
    let server = env.start_server();
    let mut players = [(); 3].map(|()| server.connect_guest());
    for player in &mut players {
        for index in 0..45 {
            player.send(&json!({ "type": "bet", "id": format!("b{index}"), "round": 1, "slot": 0, "stake": 100 }));
            player.send(
                &json!({ "type": "cancel", "id": format!("c{index}"), "round": 1, "slot": 0 }),
            );
        }
    }
    let record = server.wait_for_record(1);
    assert_eq!(record["betCount"], 135);
    for id in 1..=135 {
        let proof = server.get(&format!("/api/rounds/1/bets/{id}"));
        let BetProof { bet, index, count, path } = serde_json::from_value(proof).unwrap();
        let root = merkle::compute_root(bet.hash_entry(1), index, count, &path);
        assert_eq!((bet.id, &json!(root)), (id, &record["betsRoot"]));
    }
    for id in [0, 136, u64::MAX >> 1, u64::MAX] {
        assert_eq!(server.request("GET", &format!("/api/rounds/1/bets/{id}"), None, None).0, 404);
    }
}
