//! Chains, salts, keys and rules, through the commands and a running server.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use crash_server::domain::chain::SaltSource;
use crash_server::domain::policy::Mode;
use crash_server::fair::endpoint::{self, HouseEdge};
use crash_server::fair::hash::sha256;
use crash_server::fair::{beacon, chain};
use crash_server::service::chains::{ComputedChain, CreateChain};
use crash_server::service::control::execute_directly;
use crash_server::storage::data_directory::DataDirectory;
use crash_server::storage::database::Database;
use serde_json::json;

use crate::support::chain::SALT;
use crate::support::client::assert_members;
use crate::support::command::{create_command, run_cli};
use crate::support::environment::TestEnvironment;
use crate::support::settings::INSTANT_ROUNDS;
use crate::support::wait::wait_until;

const SIGNATURE_42: &str = "95a9f9f5b231b7714de1553105d8ffdf3dcda24cfdb1e689319bccf79a9c8ce430a91b811fbfaf763900bc998b5d686a";
const SIGNATURE_123: &str = "b75c69d0b72a5d906e854e808ba7e2accb1542ac355ae486d591aa9d43765482e26cd02df835d3546d23c4b13e0dfc92";
const RANDOMNESS_42: &str = "8ada64bae5c6c0f5540a6a13af56e663240edfbd2c76ac6a8f27671eb7259ce3";

#[test]
fn init_chain_prints_the_commitment_and_keeps_the_secret_private() {
    let (env, secret) = (TestEnvironment::new(""), sha256(b"secret"));
    let file = env.write_file("secret", format!("\u{feff}{secret}\r\n"));
    let output = env
        .run_command(&format!("init-chain --length 2500 --house-edge 0.03 --secret-file {file}"));
    assert!(
        output.stdout.contains(&chain::walk_back(secret, 2500).to_string())
            && output.stdout.contains("serve"),
        "{output:?}"
    );
    assert!(!format!("{output:?}").contains(&secret.to_string()));

    let server = env.start_server();
    assert_members(
        &server.get("/api/chains")["chains"][0],
        json!({ "length": 2500, "houseEdge": 0.03, "played": 0 }),
    );
    for entry in std::fs::read_dir(env.data_directory()).unwrap().map(Result::unwrap) {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0, "{entry:?}");
    }
    env.run_command("serve --listen 127.0.0.1:0").assert_rejected("already serving");
}

#[test]
fn init_chain_rejects_invalid_options_and_any_secret_that_shares_a_link() {
    let (env, secret) = (TestEnvironment::new(""), chain::walk_back(sha256(b"secret"), 5));
    let upper = env.write_file("upper", secret.to_string().to_uppercase());
    for (args, cause) in [
        ("--length 0", "1..=10000000"),
        ("--length 10000001", "1..=10000000"),
        ("--house-edge 1", "fraction"),
        ("--house-edge NaN", "fraction"),
        ("--salt=", "1 to 1024"),
        ("--beacon-round 42", "in the past"),
        ("--salt x --beacon", "cannot be used with"),
        (&format!("--secret-file {upper}"), "upper-case"),
    ] {
        env.run_command(&format!("init-chain {args}")).assert_rejected(cause);
    }
    assert!(!env.data_directory().exists());

    env.init_chain(100, secret);
    for (length, reused) in [
        (100, secret),
        (3, secret),
        (500, secret),
        (10, chain::walk_back(secret, 40)),
        (10, sha256(b"secret")),
    ] {
        let file = env.write_file("again", reused.to_string());
        env.run_command(&format!("init-chain --length {length} --secret-file {file}"))
            .assert_rejected("used before");
    }
}

#[test]
fn a_queued_chain_plays_next_and_then_play_money_generates_one() {
    let env = TestEnvironment::new("[round]\nbetting_ms = 400\ngrowth_per_second = 200.0");
    env.init_chain(4, sha256(b"first"));
    let server = env.start_server();
    let second = env.init_chain(1, sha256(b"second"));
    assert_eq!(server.wait_for_record(4)["nextChain"], second["terminatingHash"]);
    assert_members(
        &server.wait_for_record(5),
        json!({ "chainId": second["chainId"], "index": 1, "salt": SALT, "gameHash": sha256(b"second") }),
    );
    assert_eq!(server.wait_for_record(6)["previousHash"], server.wait_for_record(5)["nextChain"]);
    assert_members(
        &server.get("/api/chains")["chains"][2]["saltSource"],
        json!({ "kind": "operator-chosen", "drawnByServer": true }),
    );
    server.run_audit();
}

#[test]
fn links_are_found_on_both_sides_of_a_checkpoint() {
    let env = TestEnvironment::new(INSTANT_ROUNDS);
    env.init_chain(1026, sha256(b"secret"));
    let server = env.start_server();
    assert_eq!(
        server.wait_for_record(4)["gameHash"],
        json!(chain::walk_back(sha256(b"secret"), 1022))
    );
    server.run_audit();
}

/// Real beacons are all in the past, so the chain is committed to as of a time before one.
fn commit_to_round_42(env: &TestEnvironment) {
    let command = CreateChain {
        cosigner: None,
        chain: ComputedChain::compute(sha256(b"secret"), 5000, |_| ()),
        house_edge: HouseEdge::DEFAULT,
        salt_source: SaltSource::Drand { round: 42 },
        committed_at: beacon::get_publication_time(1),
        mode: Mode::Play,
    };
    let mut database = Database::open(&DataDirectory::new(env.data_directory()), false).unwrap();
    execute_directly(&mut database, command, beacon::get_publication_time(1)).unwrap();
}

/// Responds to a bounded number of requests for round 42 with one signature.
fn start_relay(signature: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().take(20).map(Result::unwrap) {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            assert_eq!(head[0], format!("GET /{}/public/42 HTTP/1.1", beacon::CHAIN_HASH));
            let body =
                json!({ "round": 42, "randomness": "00", "signature": signature }).to_string();
            write!(
                stream,
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            )
            .unwrap();
        }
    });
    url
}

#[test]
fn the_salt_comes_from_the_first_relay_whose_signature_verifies() {
    let env = TestEnvironment::new(&format!(
        "{INSTANT_ROUNDS}[beacon]\nrelays = {:?}",
        [start_relay(SIGNATURE_123), start_relay(SIGNATURE_42)]
    ));
    commit_to_round_42(&env);
    let server = env.start_server();
    assert_eq!(server.wait_for_record(1)["salt"], RANDOMNESS_42);
    assert_eq!(server.get("/api/chains")["chains"][0]["beaconSignature"], SIGNATURE_42);
    server.run_audit();
}

#[test]
fn without_relays_the_game_pauses_with_a_reason_until_set_salt() {
    let env = TestEnvironment::new(INSTANT_ROUNDS);
    commit_to_round_42(&env);
    let server = env.start_server();
    let hello = &server.connect_viewer().received[0];
    assert!(
        hello["phase"] == "paused" && hello["reason"].as_str().unwrap().contains("round 42"),
        "{hello}"
    );
    env.run_command(&format!("set-salt --signature {SIGNATURE_123}"))
        .assert_rejected("not quicknet's signature");
    env.run_command("set-salt --value mine").assert_rejected("--signature");
    env.run_json(&format!("set-salt --signature {SIGNATURE_42}"));
    assert_eq!(server.wait_for_record(1)["salt"], RANDOMNESS_42);
    env.run_command("set-salt --value other").assert_rejected("never changes");
}

#[test]
fn set_salt_completes_an_announced_source_and_a_beacon_round_is_in_the_future() {
    let env = TestEnvironment::new(INSTANT_ROUNDS);
    env.run_json("init-chain --salt-source bitcoin-block-950000");
    let queued = env.run_json("init-chain --beacon");
    let due_in = beacon::get_publication_time(queued["saltSource"]["round"].as_u64().unwrap())
        - queued["committedAt"].as_u64().unwrap();
    assert!(queued["salt"].is_null() && (600_000..=603_001).contains(&due_in), "{queued}");
    let server = env.start_server();
    env.run_command("set-salt --value 0xABC").assert_rejected("--chain");
    env.run_json(&format!(
        "set-salt --value 0xABC --chain {}",
        server.get("/api/chains")["chains"][0]["chainId"].as_str().unwrap()
    ));
    assert_eq!(server.wait_for_record(1)["salt"], "0xABC");
}

#[test]
fn a_new_key_and_new_limits_are_announced_for_a_later_round() {
    let env = TestEnvironment::new("");
    env.init_chain(500, sha256(b"secret"));
    let old = env.start_server().connect_viewer().received[0].clone();
    env.configure(&format!("{INSTANT_ROUNDS}max_multiplier = 3.0"));
    let server = env.start_server();
    assert_eq!(
        server.wait_for_record(1)["rulesHash"],
        old["rulesHash"],
        "an open round keeps its rules"
    );
    assert_ne!(server.wait_for_record(2)["rulesHash"], old["rulesHash"]);
    assert_eq!(server.get("/api/rules")["rules"]["maxMultiplier"], 3.0);

    let key = env.run_json("rotate-key")["key"].take();
    let notice = wait_until("the notice", || server.get("/api/notices")["notices"].get(2).cloned());
    let from = notice["fromRound"].as_u64().unwrap();
    assert_eq!(server.wait_for_record(from - 1)["seal"]["signer"], notice["seal"]["signer"]);
    assert_eq!((&notice["key"], &server.wait_for_record(from)["seal"]["signer"]), (&key, &key));
    server.run_audit();
}

#[test]
fn invalid_settings_are_rejected_with_their_key() {
    for (settings, cause) in [
        ("[round]\nbeting_ms = 5", "beting_ms"),
        ("[round]\ntick_ms = 0", "round.tick_ms"),
        ("[round]\ngrowth_per_second = -1", "growth_per_second"),
        ("[server]\ntrusted_proxies = ['nginx']", "trusted_proxies"),
        (
            "[currencies.EUR]\ndecimals = 2\nmin_stake = 1\nmax_stake = 5\nmax_payout = 9",
            "[operator]",
        ),
        (
            "[currencies.PLAY]\ndecimals = 2\nmin_stake = 9\nmax_stake = 5\nmax_payout = 9",
            "min_stake",
        ),
    ] {
        TestEnvironment::new(settings)
            .run_command("serve --listen 127.0.0.1:0")
            .assert_rejected(cause);
    }
}

#[test]
fn a_generated_chain_inherits_nothing_from_an_unplayed_withdrawn_chain() {
    let env = TestEnvironment::new(INSTANT_ROUNDS);
    let first = env.run_command("init-chain --length 3 --house-edge 0.1");
    assert!(first.stdout.contains("0.1 (a return of 90% ") && first.stderr.is_empty(), "{first:?}");
    let high_edge = env.run_command("init-chain --house-edge 0.5 --beacon --json");
    assert!(
        high_edge.code == 0 && high_edge.stderr.contains("warning: the house keeps 50%"),
        "{high_edge:?}"
    );
    env.run_json(&format!(
        "retire-chain --chain {}",
        high_edge.json_lines()[0]["chainId"].as_str().unwrap()
    ));
    assert_members(&env.start_server().wait_for_record(4), json!({ "index": 1, "houseEdge": 0.1 }));
}

#[test]
fn a_salt_with_invisible_characters_is_rejected_but_still_verifies() {
    let env = TestEnvironment::new("");
    env.run_json("init-chain --salt-source block");
    let command = || create_command();
    for (salt, cause) in [
        ("abc \r", "U+000D"),
        ("a\tb", "U+0009"),
        ("\u{feff}abc", "U+FEFF"),
        (" x ", "white space"),
        ("x\u{a0}", "white space"),
    ] {
        for option in
            [["set-salt", "--value"], ["init-chain", "--salt"], ["init-chain", "--salt-source"]]
        {
            let output = command()
                .args(option)
                .args([salt, "--data"])
                .arg(env.data_directory())
                .output()
                .unwrap();
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.code() == Some(2) && message.contains(cause), "{output:?}");
        }
        let hash = sha256(b"game");
        let hundredths = endpoint::compute_crash_point(&hash, salt, HouseEdge::DEFAULT);
        let result = endpoint::to_multiplier(hundredths);
        let record = json!({ "gameHash": hash, "previousHash": chain::compute_previous_hash(&hash), "salt": salt, "result": result });
        assert_eq!(run_cli("verify -", record.to_string()).code, 0);
        let args = format!(
            "verify-chain --scheme gfs --game 1 --hash {hash} --anchor {}",
            chain::compute_previous_hash(&hash)
        );
        let output = command().args(args.split(' ')).args(["--salt", salt]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}

#[test]
fn init_chain_reports_a_real_money_chain_that_would_never_play() {
    let (served, initialized) = (TestEnvironment::new(""), TestEnvironment::new(""));
    served.run_json("init-chain --salt x");
    drop(served.start_server());
    initialized.run_json("init-chain");
    for (env, cause) in [(served, "holds play money"), (initialized, "the server drew itself")] {
        env.configure_real_money("");
        env.run_command("init-chain").assert_rejected(cause);
        assert_eq!(env.run_check()["chains"], 1);
    }

    let env = TestEnvironment::with_real_money("", &[]);
    env.configure("");
    let drawn = env.run_json("init-chain");
    env.configure_real_money("");
    let advice = format!("retire-chain --chain {}", drawn["chainId"].as_str().unwrap());
    assert!(env.run_command("init-chain").stdout.contains(&advice));
}
