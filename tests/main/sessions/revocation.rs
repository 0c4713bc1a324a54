//! `revoke-tokens` leaves no way in, and a launch token is exchanged for one session only.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::environment::TestEnvironment;
use crate::support::platform::{
    LAUNCH_SECRET, build_claims, create_launch_token, sign_hs256, unix_seconds_from_now,
};
use crate::support::server::Server;
use crate::support::settings::NO_TAKE_OFF;
use crate::support::wait::wait_until;

fn revoke_tokens(server: &Server, player: &str) {
    assert_eq!(
        server.admin_request("POST", &format!("/api/players/{player}/revoke-tokens"), None).0,
        200
    );
}

/// The `welcome` or the `error` that a new socket gets for `token`.
fn try_sign_in(server: &Server, token: &str) -> Value {
    let mut client = server.connect_viewer();
    client.send(&json!({ "type": "auth", "token": token }));
    client.wait_for_message(|message| message["type"] == "welcome" || message["type"] == "error")
}

fn create_token_issued_at(iat: Value) -> String {
    let mut claims = build_claims("ann");
    claims["iat"] = iat;
    sign_hs256(LAUNCH_SECRET, &claims)
}

#[test]
fn a_sign_in_that_races_a_revocation_cannot_bet() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let server = env.start_server();
    for attempt in 0..60 {
        let player = format!("player-{attempt}");
        let session_token = server.connect_funded_player(&player, 1000).token;
        let token = if attempt % 2 == 0 { session_token } else { create_launch_token(&player) };
        let mut client = server.connect_viewer();
        std::thread::scope(|scope| {
            scope.spawn(|| revoke_tokens(&server, &player));
            // The delays sweep across the revocation's commit.
            std::thread::sleep(Duration::from_micros(attempt * 50));
            client.send(&json!({ "type": "auth", "token": token }));
        });
        let bet = json!({ "type": "bet", "id": "bet", "round": 1, "slot": 0, "stake": 100 });
        // The server may have closed the socket already.
        let _ = client.socket.send(bet.to_string().into());
        while let Some(message) = client.receive() {
            assert_ne!(message["type"], "betAccepted", "attempt {attempt}");
            if let Some(token) = message["token"].as_str() {
                assert_eq!(
                    server.request("GET", "/api/me", Some(token), None).0,
                    401,
                    "attempt {attempt}"
                );
            }
            if message["id"] == "bet" {
                break;
            }
        }
    }
    assert_eq!(env.run_check()["bets"], 0);
}

#[test]
fn an_unused_launch_token_works_only_if_its_iat_is_after_the_revocation() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let server = env.start_server();
    let now = unix_seconds_from_now(0);
    let tokens = [
        ("missing", create_launch_token("ann")),
        ("earlier", create_token_issued_at(json!(now - 5))),
        ("same second", create_token_issued_at(json!(now))),
        ("ahead", create_token_issued_at(json!(now + 45))),
        ("far ahead", create_token_issued_at(json!(now + 500))),
        ("milliseconds", create_token_issued_at(json!(now * 1000))),
    ];
    revoke_tokens(&server, "ann");
    let revoked_at = unix_seconds_from_now(0);
    drop(server);

    let server = env.start_server();
    let accepted = tokens.iter().filter(|(_, token)| {
        try_sign_in(&server, token)["code"] != "bad_token"
            || server.request("GET", "/api/me", Some(token), None).0 != 401
    });
    assert_eq!(Vec::from_iter(accepted.map(|(iat, _)| *iat)), [""; 0]);
    let later = wait_until("the next second", || {
        Some(unix_seconds_from_now(0)).filter(|&now| now > revoked_at)
    });
    assert_eq!(try_sign_in(&server, &create_token_issued_at(json!(later)))["playerId"], "ann");
    assert_eq!(try_sign_in(&server, &create_launch_token("bob"))["playerId"], "bob");
}

#[test]
fn a_launch_token_always_gives_the_same_session_and_evicts_no_other() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let server = env.start_server();
    let other_session = server.sign_in(&create_launch_token("ann")).token;
    let launch_token = create_launch_token("ann");
    let sessions: Vec<_> = (0..70).map(|_| server.sign_in(&launch_token).token).collect();
    assert_eq!(server.request("GET", "/api/me", Some(&other_session), None).0, 200);
    assert!(sessions.iter().all(|session| *session == sessions[0] && *session != other_session));
    drop(server);
    assert_eq!(env.start_server().sign_in(&launch_token).token, sessions[0]);
}

#[test]
#[ignore = "needs faketime"]
fn a_launch_token_is_exchanged_only_within_a_minute_of_its_first_use() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let server = env.start_server_with_clock_offset(0);
    let (used, unused) = (create_launch_token("ann"), create_launch_token("ann"));
    let session_token = server.sign_in(&used).token;
    env.set_clock_offset(50);
    assert_eq!(try_sign_in(&server, &used)["type"], "welcome");
    env.set_clock_offset(61);
    assert_eq!(try_sign_in(&server, &used)["code"], "bad_token");
    for token in [session_token, unused] {
        assert_eq!(try_sign_in(&server, &token)["playerId"], "ann");
    }
}
