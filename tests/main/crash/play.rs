//! Betting, cashing out, repeats and disconnects.

use serde_json::{Value, json};

use crate::support::client::{Client, assert_members};
use crate::support::environment::TestEnvironment;
use crate::support::settings::STARTING_BALANCE;
use crate::support::wait::wait_until;

#[test]
fn a_round_pays_manual_and_automatic_cash_outs_and_keeps_a_loss() {
    let env = TestEnvironment::with_crash_points(
        "[round]\nbetting_ms = 1500\ncooldown_ms = 5000",
        &[400..=450],
    );
    let server = env.start_server();
    let (mut winner, mut loser) = (server.connect_guest(), server.connect_guest());
    assert_members(
        &winner.place_bet(1, 0, 1000, None),
        json!({ "betId": 1, "balance": STARTING_BALANCE - 1000 }),
    );
    winner.place_bet(1, 1, 100, Some(1.15));
    loser.place_bet(1, 0, 500, Some(4.99));

    assert_members(
        &winner.wait_for_type("cashedOut"),
        json!({ "slot": 1, "multiplier": 1.15, "payout": 115, "by": "auto", "id": null }),
    );
    let manual = winner.cash_out(1, 0);
    let hundredths = (manual["multiplier"].as_f64().unwrap() * 100.0).round() as u64;
    assert!(hundredths >= 115);
    assert_members(&manual, json!({ "by": "player", "payout": hundredths * 10 }));

    let record = loser.wait_for_round_close(1);
    assert_members(&record, json!({ "status": "crashed", "betCount": 3 }));
    assert_eq!(loser.cash_out(1, 0)["code"], "too_late");
    assert_eq!(winner.cash_out(1, 0)["code"], "already_settled");
    let ticks = loser.received.iter().filter(|message| message["type"] == "tick");
    assert!(
        ticks
            .map(|tick| tick["multiplier"].as_f64())
            .all(|shown| shown <= record["result"].as_f64())
    );
    assert_eq!(server.get_balance(&winner.token), STARTING_BALANCE - 1100 + 115 + hundredths * 10);
    assert_eq!(server.get_balance(&loser.token), STARTING_BALANCE - 500);
    assert_eq!(server.wait_for_record(1)["seal"], record["seal"]);
    server.run_audit();
}

#[test]
fn a_tie_wins_and_a_cap_cashes_out() {
    let limits =
        "[currencies.PLAY]\ndecimals = 2\nmin_stake = 1\nmax_stake = 1000\nmax_payout = 1500";
    let env = TestEnvironment::with_crash_points(limits, &[200..=200]);
    let server = env.start_server();
    let (mut tie, mut capped) = (server.connect_guest(), server.connect_guest());
    tie.place_bet(1, 0, 100, Some(2.0));
    tie.place_bet(1, 1, 100, Some(2.01));
    capped.place_bet(1, 0, 1000, Some(3.0));
    capped.place_bet(1, 1, 750, None);
    tie.wait_for_round_close(1);
    assert_eq!(server.get_balance(&tie.token), STARTING_BALANCE);
    assert_members(
        &capped.wait_for_type("cashedOut"),
        json!({ "by": "cap", "multiplier": 1.5, "payout": 1500 }),
    );
    assert_members(
        &capped.wait_for_type("cashedOut"),
        json!({ "by": "cap", "multiplier": 2, "payout": 1500 }),
    );
    let kinds: Vec<_> =
        tie.received.iter().map(|message| message["type"].as_str().unwrap()).collect();
    assert!(
        kinds.iter().position(|&kind| kind == "cashedOut")
            < kinds.iter().position(|&kind| kind == "closed")
    );
    server.run_audit();
}

#[test]
fn the_round_cap_cashes_out_all_open_bets() {
    let limits = "[currencies.PLAY]\ndecimals = 2\nmin_stake = 1\nmax_stake = 100000\nmax_payout = 500000\nmax_round_loss = 900";
    let env = TestEnvironment::with_crash_points(limits, &[300..=400]);
    let server = env.start_server();
    let (mut early, mut late) = (server.connect_guest(), server.connect_guest());
    early.place_bet(1, 0, 1000, Some(1.1));
    late.place_bet(1, 0, 1000, None);
    assert_eq!(
        late.request(json!({ "type": "bet", "round": 1, "slot": 1, "stake": 100_000 }))["code"],
        "table_full"
    );
    assert_members(
        &late.wait_for_type("cashedOut"),
        json!({ "by": "cap", "multiplier": 1.8, "payout": 1800 }),
    );
    late.wait_for_round_close(1);
    server.run_audit();
}

#[test]
fn invalid_requests_get_their_error_code_and_change_nothing() {
    let env = TestEnvironment::with_crash_points("[round]\nbetting_ms = 60000", &[]);
    let server = env.start_server();
    let bet = |changes: Value| {
        crate::support::vectors::merge_members(
            &json!({ "type": "bet", "round": 1, "slot": 1, "stake": 100 }),
            changes,
        )
    };
    assert_eq!(server.connect_viewer().request(bet(json!({})))["code"], "unauthenticated");
    let mut player = server.connect_guest();
    player.request(bet(json!({ "id": "first", "slot": 0 })));
    for (request, code) in [
        (bet(json!({ "slot": 0 })), "slot_taken"),
        (bet(json!({ "id": "first" })), "id_reused"),
        (json!({ "type": "cancel", "id": "first", "round": 1, "slot": 0 }), "id_reused"),
        (bet(json!({ "round": 2 })), "wrong_round"),
        (bet(json!({ "round": 0 })), "wrong_round"),
        (bet(json!({ "round": u64::MAX })), "wrong_round"),
        (bet(json!({ "stake": 0 })), "stake_too_low"),
        (bet(json!({ "stake": 10_000_001 })), "stake_too_high"),
        (bet(json!({ "stake": STARTING_BALANCE })), "insufficient_funds"),
        (bet(json!({ "autoCashout": 1 })), "target_too_low"),
        (bet(json!({ "stake": 99, "autoCashout": 1.01 })), "no_profit"),
        (bet(json!({ "stake": -1 })), "bad_request"),
        (bet(json!({ "stake": 1.5 })), "bad_request"),
        (bet(json!({ "stake": "100" })), "bad_request"),
        (bet(json!({ "stake": 1u64 << 53 })), "bad_request"),
        (bet(json!({ "slot": 2 })), "bad_request"),
        (bet(json!({ "autoCashout": 1.234 })), "bad_request"),
        (json!({ "type": "dance" }), "bad_request"),
        (json!({ "type": "cancel", "round": 1, "slot": 1 }), "no_bet"),
        (json!({ "type": "cashout", "round": 1, "slot": 0 }), "too_early"),
    ] {
        assert_eq!(player.request(request.clone())["code"], code, "{request}");
    }
    for (message, code) in [
        (json!(["ping", "x"]), "bad_request"),
        (json!({ "type": "auth", "token": "nonsense" }), "bad_token"),
        (json!({ "type": "auth", "token": server.create_guest() }), "already_signed_in"),
    ] {
        player.send(&message);
        assert_eq!(player.wait_for_type("error")["code"], code, "{message}");
    }
    assert_eq!(server.get_balance(&player.token), STARTING_BALANCE - 100);
    assert_members(
        &player.cancel_bet(1, 0),
        json!({ "type": "betCancelled", "balance": STARTING_BALANCE }),
    );
    player.place_bet(1, 0, 100, Some(1.01));
}

#[test]
fn a_repeated_request_gets_the_first_response_on_any_socket_at_any_time() {
    let env = TestEnvironment::with_crash_points(
        "[round]\nbetting_ms = 1000",
        &[400..=499, 100..=110, 100..=110],
    );
    let server = env.start_server();
    let mut player = server.connect_guest();
    let mut requests = vec![
        json!({ "type": "bet", "id": "a", "round": 1, "slot": 0, "stake": 300 }),
        json!({ "type": "cancel", "id": "b", "round": 1, "slot": 0 }),
        json!({ "type": "bet", "id": "c", "round": 1, "slot": 0, "stake": 700 }),
    ];
    let mut responses: Vec<_> =
        requests.iter().map(|request| player.request(request.clone())).collect();
    player.wait_for_multiplier(1, 1.01);
    requests.push(json!({ "type": "cashout", "id": "d", "round": 1, "slot": 0 }));
    responses.push(player.request(requests[3].clone()));
    assert_eq!(responses[3]["type"], "cashedOut");

    let repeat_all = |client: &mut Client| {
        requests.iter().map(|request| client.request(request.clone())).collect::<Vec<_>>()
    };
    assert_eq!(repeat_all(&mut server.sign_in(&player.token)), responses);
    player.wait_for_round_close(3);
    assert_eq!(repeat_all(&mut player), responses);
    drop(server);
    let server = env.start_server();
    assert_eq!(repeat_all(&mut server.sign_in(&player.token)), responses);
    assert_eq!(server.get_balance(&player.token), responses[3]["balance"]);
}

#[test]
fn the_last_disconnect_cancels_or_cashes_out_bets_with_no_target() {
    let env = TestEnvironment::with_crash_points("[round]\nbetting_ms = 1500", &[450..=499]);
    let server = env.start_server();
    let (mut early, mut late) = (server.connect_guest(), server.connect_guest());
    for player in [&mut early, &mut late] {
        player.place_bet(1, 0, 100, None);
        player.place_bet(1, 1, 100, Some(4.0));
    }
    let mut second_tab = server.sign_in(&late.token);
    drop((early, late));
    second_tab.wait_for_multiplier(1, 1.1);
    drop(second_tab);

    server.wait_for_record(1);
    let bets = server.get("/api/rounds/1/bets")["bets"].take();
    assert_members(&bets[0], json!({ "cancelled": true, "by": "disconnect", "payout": 100 }));
    assert_members(&bets[2], json!({ "cancelled": false, "by": "disconnect" }));
    assert!(bets[2]["payout"].as_u64() >= Some(110));
    for index in [1, 3] {
        assert_members(&bets[index], json!({ "by": "auto", "payout": 400 }));
    }
    server.run_audit();
}

#[test]
fn a_player_who_joins_in_flight_gets_the_whole_state() {
    let env = TestEnvironment::with_crash_points("[round]\ngrowth_per_second = 0.3", &[450..=499]);
    let server = env.start_server();
    let mut first = server.connect_guest();
    server.request(
        "PUT",
        "/api/me/name",
        Some(&first.token),
        Some(&json!({ "name": " <b>Ada</b> " })),
    );
    first.place_bet(1, 1, 250, Some(4.0));
    // By the second of these ticks, the first has reached every shard.
    (0..2).for_each(|_| drop(first.wait_for_multiplier(1, 1.1)));

    let mut second = server.connect_viewer();
    let hello = second.received[0].clone();
    assert_members(&hello, json!({ "phase": "flying", "round": 1, "mode": "play", "protocol": 1 }));
    assert!(hello["multiplier"].as_f64() >= Some(1.1) && hello["elapsedMs"].as_u64() > Some(0));
    assert_eq!(hello["started"], first.wait_for_type("started"));
    assert_members(&hello["table"]["top"][0], json!({ "name": "<b>Ada</b>", "stake": 250 }));
    let welcome = second.sign_in(&first.token);
    assert_members(
        &welcome["bets"][0],
        json!({ "round": 1, "slot": 1, "stake": 250, "autoCashout": 4, "by": null }),
    );

    let balance = first.cash_out(1, 1)["balance"].take();
    assert_members(&second.wait_for_type("account"), json!({ "balance": balance }));
}

#[test]
fn a_longer_tick_interval_gets_fewer_ticks() {
    let env = TestEnvironment::with_crash_points("", &[450..=499]);
    let server = env.start_server();
    let mut slow = Client::connect(&server.url, "?tickMs=250");
    let flight_ms = slow.wait_for_round_close(1)["flightMs"].as_u64().unwrap();
    let ticks = slow.received.iter().filter(|message| message["type"] == "tick").count() as u64;
    assert!((1..=flight_ms / 250 + 2).contains(&ticks), "{ticks} ticks in {flight_ms} ms");
}

#[test]
fn a_refill_whose_grant_fails_does_not_use_up_the_hourly_refill() {
    let env = TestEnvironment::with_crash_points("[guests]\nstarting_balance = 500", &[100..=110]);
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 500, Some(4.0));
    player.wait_for_round_close(1);
    let request_refill = || server.request("POST", "/api/me/refill", Some(&player.token), None);

    let ledger = env.open_database("ledger.sqlite");
    ledger.execute_batch("CREATE TRIGGER fail BEFORE INSERT ON ledger BEGIN SELECT raise(FAIL, 'bad sector'); END").unwrap();
    assert_eq!(request_refill().0, 503);
    ledger.execute_batch("DROP TRIGGER fail").unwrap();
    let (status, account) =
        wait_until("the recovery", || Some(request_refill()).filter(|response| response.0 != 503));
    assert_eq!((status, &account["balance"]), (200, &json!(500)), "{account}");
}
