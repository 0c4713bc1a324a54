//! Each nonce is used once and none is skipped, and each request id is applied once.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::dice::{
    build_dice_bet, build_even_bet, build_rotation, compute_balance, reveal_and_verify,
};
use crate::support::environment::TestEnvironment;
use crate::support::settings::{NO_TAKE_OFF, STARTING_BALANCE};
use crate::support::wait::wait_until;

#[test]
fn concurrent_sockets_with_the_same_ids_place_each_bet_once() {
    let env = TestEnvironment::new("");
    let mut server = env.start_server();
    let token = server.create_guest();
    let seeds = server.sign_in(&token).rotate_seed("seed");
    let build_id = |tab: usize, iteration: usize| {
        if iteration.is_multiple_of(2) {
            format!("{iteration}")
        } else {
            format!("{tab}-{iteration}")
        }
    };
    let mut responses = BTreeMap::new();
    // Each batch fits in the account's burst of 200 messages, which a restart renews.
    for batch in (0..5).map(|index| index * 38..(index + 1) * 38) {
        let mut tabs = [(); 4].map(|()| server.sign_in(&token));
        for iteration in batch.clone() {
            for (index, tab) in tabs.iter_mut().enumerate() {
                tab.send(&build_even_bet(&build_id(index, iteration)));
            }
        }
        for (index, tab) in tabs.iter_mut().enumerate() {
            for id in batch.clone().map(|iteration| build_id(index, iteration)) {
                let response = tab.wait_for_type("diceRolled");
                assert_eq!(response["id"], id);
                assert_eq!(*responses.entry(id).or_insert(response.clone()), response);
            }
        }
        drop(server);
        server = env.start_server();
    }
    let mut player = server.sign_in(&token);
    (0..50).for_each(|iteration| drop(player.roll_dice(&format!("more-{iteration}"))));
    let bets = reveal_and_verify(&env, &server, &mut player, &seeds);
    assert_eq!(bets.len(), 95 + 4 * 95 + 50);
    assert_eq!(server.get_balance(&player.token), compute_balance(STARTING_BALANCE, &bets));
}

#[test]
fn an_id_gets_its_first_response_before_and_after_a_flush_and_a_restart() {
    let env = TestEnvironment::new(NO_TAKE_OFF);
    let mut server = env.start_server();
    let token = server.create_guest();
    let requests = [
        build_rotation("a", "one"),
        build_even_bet("b"),
        build_rotation("c", "two"),
        build_even_bet("d"),
    ];
    let mut player = server.sign_in(&token);
    let first = requests.clone().map(|request| player.request(request));
    player.rotate_seed("three");
    for stage in ["same run", "restarted", "flushed"] {
        if stage != "same run" {
            drop(server);
            if stage == "flushed" {
                // That ends the open round, and the next one opens with a flush of the balances.
                env.run_json("retire-chain");
            }
            server = env.start_server();
        }
        let mut player = server.sign_in(&token);
        assert_eq!(requests.clone().map(|request| player.request(request)), first, "{stage}");
        for conflicting in [
            build_rotation("a", "other"),
            build_rotation("b", "one"),
            build_even_bet("c"),
            build_dice_bet("d", 101, 50.0, true),
            build_dice_bet("d", 100, 50.01, true),
            build_dice_bet("d", 100, 50.0, false),
        ] {
            assert_eq!(player.request(conflicting)["code"], "id_reused", "{stage}");
        }
        assert_eq!(server.get_balance(&token), first[3]["balance"]);
        let indexed = "SELECT count(bet) FROM seed_requests";
        let indexed = env.open_database("ledger.sqlite").query_row(indexed, [], |row| row.get(0));
        assert_eq!(indexed, Ok(if stage == "flushed" { 2 } else { 0 }));
    }
}

#[test]
fn kills_under_load_lose_no_acknowledged_bet_and_skip_no_nonce() {
    let env = TestEnvironment::new("[round]\nbetting_ms = 100\nmax_multiplier = 1.1");
    let mut server = env.start_server();
    let mut players: Vec<_> = (0..4).map(|_| server.connect_guest()).collect();
    let seeds: Vec<_> = players.iter_mut().map(|player| player.rotate_seed("seed")).collect();
    let (mut responses_by_id, mut rng) = (BTreeMap::new(), fastrand::Rng::with_seed(8));
    let mut record_response = |index: usize, response: Value| {
        assert_eq!(response["type"], "diceRolled", "{response}");
        let key = (index, response["id"].to_string());
        assert_eq!(*responses_by_id.entry(key).or_insert(response.clone()), response);
    };
    for run_index in 0..6 {
        let requests: Vec<_> =
            (0..40).map(|iteration| build_even_bet(&format!("{run_index}-{iteration}"))).collect();
        for request in &requests {
            players.iter_mut().for_each(|player| player.send(request));
        }
        (0..rng.u8(..20)).for_each(|_| record_response(0, players[0].wait_for_type("diceRolled")));
        drop(server);
        server = env.start_server();
        for (index, player) in players.iter_mut().enumerate() {
            while let Some(message) = player.receive() {
                if message["type"] == "diceRolled" {
                    record_response(index, message);
                }
            }
            *player = server.sign_in(&player.token);
            requests
                .iter()
                .for_each(|request| record_response(index, player.request(request.clone())));
        }
    }
    for (player, seeds) in players.iter_mut().zip(&seeds) {
        let bets = reveal_and_verify(&env, &server, player, seeds);
        assert_eq!(bets.len(), 6 * 40);
        assert_eq!(server.get_balance(&player.token), compute_balance(STARTING_BALANCE, &bets));
    }
    assert!(server.get_events("diceSeedsLost").is_empty());
}

#[test]
fn a_failed_commit_shows_no_roll_and_the_repeat_takes_the_nonce() {
    let env = TestEnvironment::new("");
    let server = env.start_server();
    let mut player = server.connect_guest();
    let seeds = player.rotate_seed("seed");
    player.roll_dice("first");
    let ledger = env.open_database("ledger.sqlite");
    let trigger =
        "CREATE TRIGGER full BEFORE INSERT ON seed_bets BEGIN SELECT raise(ABORT, 'full'); END";
    ledger.execute_batch(trigger).unwrap();
    let requests = ["a", "b", "c"].map(build_even_bet);
    requests.iter().for_each(|request| player.send(request));
    for request in &requests {
        assert_eq!(
            player.wait_for_message(|message| message["id"] == request["id"])["code"],
            "retry"
        );
    }
    ledger.execute_batch("DROP TRIGGER full").unwrap();
    for (request, nonce) in requests.iter().zip(1..) {
        let rolled = wait_until("the recovery", || {
            Some(player.request(request.clone())).filter(|response| response["code"] != "retry")
        });
        assert_eq!(rolled["record"]["nonce"], nonce);
    }
    let bets = reveal_and_verify(&env, &server, &mut player, &seeds);
    assert_eq!(server.get_balance(&player.token), compute_balance(STARTING_BALANCE, &bets));
}

#[test]
fn a_shutdown_responds_to_every_received_request() {
    let env = TestEnvironment::new("");
    let mut server = env.start_server();
    let mut player = server.connect_guest();
    player.rotate_seed("seed");
    (0..150).for_each(|iteration| player.send(&build_even_bet(&iteration.to_string())));
    player.request(json!({ "type": "ping" }));
    server.send_signal("TERM");
    while player.receive().is_some() {}
    assert!(server.wait_for_exit().success());
    let count = |predicate: fn(&Value) -> bool| {
        player.received.iter().filter(|message| predicate(message)).count()
    };
    let rolled = count(|message| message["type"] == "diceRolled");
    assert_eq!(
        rolled + count(|message| message["code"] == "paused" || message["code"] == "retry"),
        150
    );
    assert_eq!(env.run_check()["diceBets"], rolled);
}
