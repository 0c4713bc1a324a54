//! Histories of the real server pass `audit`, including those with failures.

use std::fs;

use crash_server::fair::hash::sha256;
use serde_json::{Value, json};

use crate::support::chain::find_secret;
use crate::support::client::Client;
use crate::support::environment::TestEnvironment;
use crate::support::history::{
    assert_fault, assert_incomplete, assert_matches, assert_report_contains, audit_with_evidence,
    run_audit, to_json_lines,
};
use crate::support::server::Server;

const FAST_ROUND_SETTINGS: &str =
    "[round]\nbetting_ms = 10\ncooldown_ms = 0\ngrowth_per_second = 200.0\n";

/// Audits the server and its full export with the messages that clients `received`. Returns the bets.
#[track_caller]
fn assert_evidence_confirmed(
    env: &TestEnvironment,
    server: &Server,
    received: &[Value],
) -> Vec<Value> {
    let last = received.iter().filter_map(|message| message["round"].as_u64()).max().unwrap();
    server.wait_for_record(last);
    let receipts = env.write_file("received.jsonl", to_json_lines(received));
    let exported = env.run_command("export --full").json_lines();
    let served = run_audit(&format!("{} --receipts {receipts}", server.url), "");
    for report in [served, audit_with_evidence(&exported, received)] {
        assert_matches(&report, "full");
        assert_report_contains(&report, "proved", "The lists of bets confirm");
    }
    exported.iter().filter_map(|line| line["bets"].as_array()).flatten().cloned().collect()
}

#[test]
fn history_with_every_end_reason_passes_and_one_changed_digit_does_not() {
    let env = TestEnvironment::new("[round]\nbetting_ms = 2000\ngrowth_per_second = 0.4");
    env.init_chain(2, find_secret(2, &[300..=400, 400..=500]));
    env.init_chain(9, find_secret(9, &[100..=120]));
    let server = env.start_server();
    let [mut connected, mut disconnects_early, mut disconnects_in_flight] =
        [(); 3].map(|()| server.connect_guest());
    connected.place_bet(1, 0, 100, None);
    connected.cancel_bet(1, 0);
    connected.place_bet(1, 0, 333, None);
    connected.place_bet(1, 1, 101, Some(1.5));
    disconnects_early.place_bet(1, 0, 100, None);
    disconnects_early.place_bet(1, 1, 100, Some(4.5));
    let mut received = disconnects_early.received.clone();
    drop(disconnects_early);
    disconnects_in_flight.place_bet(1, 0, 100, None);
    disconnects_in_flight.wait_for_multiplier(1, 1.02);
    received.append(&mut disconnects_in_flight.received);
    drop(disconnects_in_flight);
    connected.wait_for_multiplier(1, 1.02);
    connected.cash_out(1, 0);
    connected.wait_for_round_close(1);
    let round = connected.wait_for_open_round();
    connected.place_bet(round, 0, 100, None);
    connected.place_bet(round, 1, 100, Some(3.9));
    connected.wait_for_multiplier(round, 1.02);
    drop(server);
    received.append(&mut connected.received);

    let server = env.start_server();
    assert_eq!(server.wait_for_record(3)["index"], 1);
    let bets = assert_evidence_confirmed(&env, &server, &received);
    let endings: Vec<_> = bets.iter().map(|bet| json!([bet["cancelled"], bet["by"]])).collect();
    let expected = json!([
        [true, "player"],
        [false, "player"],
        [false, "auto"],
        [true, "disconnect"],
        [false, null],
        [false, "disconnect"],
        [false, "interruption"],
        [false, "auto"],
    ]);
    assert_eq!(json!(endings), expected);

    let plain = env.run_command("export").stdout;
    assert_matches(&run_audit("-", &plain), "seals");
    assert_fault(
        &run_audit("-", &plain.replacen(r#""betCount":2"#, r#""betCount":3"#, 1)),
        2,
        "bad seal",
    );
}

#[test]
fn random_play_under_tight_caps_replays() {
    let env = TestEnvironment::new(
        "[round]\nbetting_ms = 300\ngrowth_per_second = 4.0\n[currencies.PLAY]\ndecimals = 2\n\
         min_stake = 1\nmax_stake = 1000\nmax_payout = 1500\nmax_round_loss = 3000",
    );
    env.init_chain(99, find_secret(99, &[500..=u64::MAX, 300..=500, 200..=300]));
    let server = env.start_server();
    let run_player = |seed: u64, mut player: Client| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..8 {
            let round = player.wait_for_open_round();
            for slot in 0..2 {
                let target = random.bool().then(|| f64::from(random.u32(101..600)) / 100.0);
                let stake = random.u32(1..1_000);
                // Some are refused, as too late or as past the round cap.
                player.request(json!({ "type": "bet", "round": round, "slot": slot, "stake": stake, "autoCashout": target }));
            }
            let multiplier = 1.0 + random.f64();
            player.wait_for_message(|message| {
                let is_due =
                    message["round"] == round && message["multiplier"].as_f64() >= Some(multiplier);
                is_due || message["record"]["round"] == round
            });
            player.cash_out(round, 0);
            server.wait_for_record(round);
        }
        player.received
    };
    let received: Vec<_> = std::thread::scope(|scope| {
        let (server, run_player) = (&server, &run_player);
        let players: Vec<_> = (0..8)
            .map(|seed| scope.spawn(move || run_player(seed, server.connect_guest())))
            .collect();
        players.into_iter().flat_map(|player| player.join().unwrap()).collect()
    });
    let bets = assert_evidence_confirmed(&env, &server, &received);
    assert!(bets.iter().any(|bet| bet["by"] == "cap"), "{bets:?}");
}

#[test]
fn history_after_a_lost_secret_file_passes_with_the_new_key() {
    let env = TestEnvironment::new(FAST_ROUND_SETTINGS);
    env.init_chain(500, sha256(b"secret"));
    env.start_server().wait_for_record(3);
    for name in ["secrets.sqlite", "secrets.sqlite-wal", "secrets.sqlite-shm"] {
        let _ = fs::remove_file(env.data_directory().join(name));
    }
    let server = env.start_server();
    let mut viewer = server.connect_viewer();
    viewer.wait_for_message(|message| message["record"]["round"].as_u64() > Some(500));
    let new_key = server.get("/api/notices")["notices"][1]["key"].clone();
    assert_incomplete(
        &run_audit(&server.url, ""),
        &format!("--trust-key {}", new_key.as_str().unwrap()),
    );
    let report = server.run_audit_after_restore();
    assert_matches(&report, "full");
    for expected_text in ["No signed statement here connects it", "restored. Round numbers"] {
        assert_report_contains(&report, "trusted", expected_text);
    }
}

#[test]
fn a_fast_server_passes_while_it_plays_and_changes_chains() {
    let env = TestEnvironment::new(&format!("{FAST_ROUND_SETTINGS}[chain]\nlength = 3"));
    let server = env.start_server();
    let arguments = format!("{} --state {}", server.url, env.path("seen.json").display());
    for round in 1..=20 {
        server.wait_for_record(round);
        assert_matches(&run_audit(&arguments, ""), "full");
    }
}

#[test]
fn refusal_and_dice_receipts_of_the_server_match() {
    let env = TestEnvironment::new("[round]\nbetting_ms = 2000\ngrowth_per_second = 0.4");
    env.init_chain(9, find_secret(9, &[190..=200, 100..=1_000]));
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 100, None);
    player.request(json!({ "type": "diceRotate", "clientSeed": "audit" }));
    for over in [true, false] {
        player.request(json!({ "type": "diceBet", "stake": 25, "target": 50, "over": over }));
    }
    player.wait_for_multiplier(1, 1.02);
    assert_eq!(player.cancel_bet(1, 0)["code"], "betting_closed");
    player.wait_for_round_close(1);
    assert_eq!(player.cash_out(1, 0)["code"], "too_late");

    let mut receipts = player.received.clone();
    receipts.retain(|message| message["receipt"].is_object());
    let report = audit_with_evidence(&env.run_command("export --full").json_lines(), &receipts);
    assert_matches(&report, "full");
    for expected_text in ["confirm 1 receipt", "signed 2 refusal receipts", "terms of 2 Dice bets"]
    {
        assert_report_contains(&report, "proved", expected_text);
    }
}
