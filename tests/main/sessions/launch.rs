//! Launch tokens, their keys, and session tokens.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crash_server::fair::signing::SigningKey;
use serde_json::{Value, json};

use crate::support::client::assert_members;
use crate::support::environment::TestEnvironment;
use crate::support::platform::{
    LAUNCH_SECRET, build_claims, create_launch_token, encode_jwt, sign_hs256, unix_seconds_from_now,
};
use crate::support::server::Server;
use crate::support::wait::wait_until;

const SEED: [u8; 32] = [7; 32];

fn encode_pem(label: &str, header: &str, key: [u8; 32]) -> String {
    let body = BASE64_STANDARD.encode([&hex::decode(header).unwrap()[..], &key].concat());
    format!("-----BEGIN {label} KEY-----\r\n{body}\r\n-----END {label} KEY-----\r\n")
}

fn encode_public_pem(key: [u8; 32]) -> String {
    encode_pem("PUBLIC", "302a300506032b6570032100", key)
}

fn get_account(server: &Server, token: &str) -> (u16, Value) {
    server.request("GET", "/api/me", Some(token), None)
}

#[track_caller]
fn assert_bad_token(server: &Server, token: &str, cause: &str) {
    let (status, error) = get_account(server, token);
    assert_eq!((status, &error["code"]), (401, &json!("bad_token")), "{error}");
    assert!(error["message"].as_str().unwrap().contains(cause), "expected {cause:?} in {error}");
}

fn sign_with_claim(name: &str, value: Value) -> String {
    let mut claims = build_claims("ann");
    claims[name] = value;
    claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    sign_hs256(LAUNCH_SECRET, &claims)
}

#[test]
fn a_launch_token_signs_a_player_in_and_visitors_only_watch() {
    let env = TestEnvironment::with_real_money("", &[]);
    let server = env.start_server();
    let token = create_launch_token("ann");
    assert_members(
        &get_account(&server, &token).1,
        json!({ "playerId": "ann", "currency": "EUR", "balance": 0 }),
    );
    let welcome = server.connect_viewer().sign_in(&token);
    assert_ne!(welcome["token"], token);
    assert_eq!(get_account(&server, welcome["token"].as_str().unwrap()).1["playerId"], "ann");
    assert_eq!(
        get_account(&server, &sign_with_claim("exp", json!(unix_seconds_from_now(86_400)))).0,
        200
    );
    assert_eq!(
        get_account(&server, &sign_with_claim("currency", json!("JPY"))).1["currency"],
        "JPY"
    );
    let named = sign_with_claim("name", json!("Ann with a name that is too long"));
    assert_eq!(get_account(&server, &named).1["name"], "Ann with a name that");
    let minted = env.run_json("mint-token --player bob --currency JPY --name Bob");
    assert_members(
        &get_account(&server, minted["token"].as_str().unwrap()).1,
        json!({ "playerId": "bob", "name": "Bob" }),
    );
    env.run_command("mint-token --player bob")
        .assert_rejected("--currency must be one of [EUR, JPY]");

    assert_eq!(server.request("POST", "/api/guests", None, None).0, 403);
    assert_eq!(server.connect_viewer().try_place_bet(0, 100, None)["code"], "unauthenticated");
}

#[test]
fn a_bad_launch_token_is_rejected_with_its_cause() {
    let env = TestEnvironment::with_real_money("", &[]);
    let server = env.start_server();
    let key = SigningKey::from_seed(&SEED);
    for (token, cause) in [
        (sign_with_claim("exp", json!(unix_seconds_from_now(-1))), "expired"),
        (sign_with_claim("exp", json!(unix_seconds_from_now(90_000))), "at most a day"),
        (sign_with_claim("exp", Value::Null), "missing field `exp`"),
        (sign_with_claim("nbf", json!(unix_seconds_from_now(300))), "not valid yet"),
        (sign_with_claim("sub", json!("")), "1 to 128 bytes"),
        (sign_with_claim("aud", json!("another-game")), "aud"),
        (sign_with_claim("currency", json!("USD")), "does not take USD"),
        (sign_hs256("another secret", &build_claims("ann")), "wrong signature"),
        (encode_jwt("none", &build_claims("ann"), |_| Vec::new()), "malformed"),
        (encode_jwt("HS512", &build_claims("ann"), |_| vec![0; 64]), "no HS512"),
        (
            encode_jwt("EdDSA", &build_claims("ann"), |text| key.sign(text).signature.0.into()),
            "no EdDSA",
        ),
        ("a.b".into(), "malformed"),
        ("0".repeat(64), "unknown"),
    ] {
        assert_bad_token(&server, &token, cause);
    }
}

#[test]
fn eddsa_tokens_are_checked_with_the_public_key_alone() {
    let env = TestEnvironment::with_real_money("", &[]);
    let key = SigningKey::from_seed(&SEED);
    env.write_file("launch.pub", encode_public_pem(key.public_key().0));
    let settings = std::fs::read_to_string(env.path("settings.toml")).unwrap();
    let settings = settings.replace("token_secret_file", "token_public_key_file");
    env.write_file("settings.toml", settings.replace("token.key", "launch.pub"));
    let server = env.start_server();
    let signed = |key: &SigningKey| {
        encode_jwt("EdDSA", &build_claims("ann"), |text| key.sign(text).signature.0.into())
    };
    assert_eq!(get_account(&server, &signed(&key)).1["playerId"], "ann");
    assert_bad_token(&server, &signed(&SigningKey::from_seed(&[8; 32])), "wrong signature");
    assert_bad_token(
        &server,
        &sign_hs256(&encode_public_pem(key.public_key().0), &build_claims("ann")),
        "no HS256",
    );

    let private = env
        .write_file("launch.pem", encode_pem("PRIVATE", "302e020100300506032b657004220420", SEED));
    let minted =
        env.run_json(&format!("mint-token --player bob --currency EUR --private-key {private}"));
    assert_eq!(get_account(&server, minted["token"].as_str().unwrap()).1["playerId"], "bob");
}

#[test]
fn weak_or_missing_keys_and_bad_settings_stop_the_start() {
    let env = TestEnvironment::with_real_money("", &[]);
    let assert_start_fails =
        |cause| env.run_command("serve --listen 127.0.0.1:0").assert_rejected(cause);
    let mut identity_point = [0; 32];
    identity_point[0] = 1;
    env.write_file("private.pem", encode_pem("PRIVATE", "302e020100300506032b657004220420", SEED));
    env.write_file("weak.pub", encode_public_pem(identity_point));
    for (settings, cause) in [
        ("token_public_key_file = 'weak.pub'", "sound Ed25519 public key"),
        ("token_public_key_file = 'private.pem'", "sound Ed25519 public key"),
        ("token_public_key_file = 'token.key'", "sound Ed25519 public key"),
        ("frame_origins = ['https://a.example/page']", "origin with no path"),
        ("frame_origins = ['https://a;b.example']", "origin with no path"),
        ("[wallet]\nurl = 'http://wallet.invalid'\nsecret_file = 'absent.key'", "must be https"),
        ("[wallet]\nurl = 'http://127.0.0.1:1'\nsecret_file = 'absent.key'", "wallet.secret_file"),
    ] {
        env.configure_real_money(settings);
        assert_start_fails(cause);
    }
    env.configure_real_money("");
    env.write_file("token.key", "short\n");
    assert_start_fails("is weak");
    std::fs::remove_file(env.path("token.key")).unwrap();
    assert_start_fails("operator.token_secret_file: cannot read");
    env.configure(
        "[operator]\n[currencies.EUR]\ndecimals = 2\nmin_stake = 1\nmax_stake = 1\nmax_payout = 9",
    );
    assert_start_fails("needs token_secret_file or token_public_key_file");
}

#[test]
fn only_the_listed_origins_may_frame_the_game() {
    let env = TestEnvironment::with_real_money(
        "frame_origins = ['https://Casino.example/', 'https://*.b.example:8443']",
        &[],
    );
    let server = env.start_server();
    let page = server.http.get(&server.url).send().unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    let ancestors = "frame-ancestors 'self' https://casino.example https://*.b.example:8443";
    assert!(policy.ends_with(ancestors), "{policy}");
}

#[test]
fn a_session_token_outlives_its_launch_token_renews_and_expires() {
    let env = TestEnvironment::with_real_money("session_seconds = 5", &[]);
    let server = env.start_server();
    let launch = sign_with_claim("exp", json!(unix_seconds_from_now(4)));
    let (idle, used) =
        (server.sign_in(&create_launch_token("ann")).token, server.sign_in(&launch).token);
    wait_until("the idle token to expire", || {
        server.sign_in(&used);
        std::thread::sleep(std::time::Duration::from_millis(100));
        (get_account(&server, &idle).0 == 401).then_some(())
    });
    assert_bad_token(&server, &launch, "expired");
    assert_eq!(get_account(&server, &used).0, 200);

    (0..80).for_each(|_| drop(server.sign_in(&create_launch_token("ann"))));
    let ledger = rusqlite::Connection::open(env.data_directory().join("ledger.sqlite")).unwrap();
    let token_count: u64 = ledger
        .query_row("SELECT count(*) FROM tokens WHERE NOT launch", [], |row| row.get(0))
        .unwrap();
    assert!(token_count <= 64, "{token_count} session tokens are kept");
}

#[test]
fn revoking_ends_every_token_and_socket_of_one_player() {
    let env = TestEnvironment::with_real_money("", &[]);
    let server = env.start_server();
    let (launch, unused) =
        (create_launch_token("ann"), sign_with_claim("iat", json!(unix_seconds_from_now(-5))));
    let (mut ann, bob) = (server.sign_in(&launch), server.sign_in(&create_launch_token("bob")));
    let revoke = || server.admin_request("POST", "/api/players/ann/revoke-tokens", None).1;
    assert_eq!([revoke(), revoke()], [json!({ "revoked": 2 }), json!({ "revoked": 0 })]);
    assert_eq!(ann.wait_for_type("error")["code"], "signed_out");
    while ann.receive().is_some() {}
    for token in [&launch, &unused, &ann.token] {
        assert_bad_token(&server, token, "");
    }
    assert_eq!(get_account(&server, &bob.token).0, 200);
    // An `iat` in the second of the revocation does not prove that the token is newer.
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!(
        get_account(&server, &sign_with_claim("iat", json!(unix_seconds_from_now(0)))).0,
        200
    );
    assert_eq!(server.get_events("tokensRevoked").len(), 2);
}
