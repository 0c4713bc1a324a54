//! Commit, bet, rotate, reveal.

use crash_server::fair::hash::sha256;
use serde_json::{Value, json};

use crate::support::client::assert_members;
use crate::support::dice::{
    build_dice_bet, build_even_bet, build_rotation, compute_roll, get_seed_list, reveal_and_verify,
    to_u64, verify_seed_list,
};
use crate::support::environment::TestEnvironment;
use crate::support::settings::{NO_TAKE_OFF, STARTING_BALANCE};

#[test]
fn a_seed_is_committed_played_revealed_and_verified() {
    let env = TestEnvironment::new("");
    let server = env.start_server();
    let mut player = server.connect_guest();
    assert_eq!(player.received[0]["dice"], true);
    let fresh = player.get_dice_seeds();
    assert_members(&fresh, json!({ "commitment": null, "clientSeed": null, "nonce": 0 }));
    assert_eq!(player.request(build_even_bet("early"))["code"], "no_seed");
    let first = player.rotate_seed("lucky 🎲");
    assert_eq!(first["commitment"], fresh["nextCommitment"]);
    assert_eq!(first["publishedAt"], fresh["nextPublishedAt"]);
    assert_eq!(first.get("revealedSeed"), None);

    let calls = [(5000, true, 19_801), (219, false, 452_099), (9800, true, 495_049)];
    let play = |(nonce, &(target, over, _)): (usize, &(u64, bool, u64))| {
        player.request(build_dice_bet(&nonce.to_string(), 25, target as f64 / 100.0, over))
    };
    let responses: Vec<_> = calls.iter().cycle().take(60).enumerate().map(play).collect();
    assert_members(
        &player.get_dice_seeds(),
        json!({ "nonce": 60, "commitment": first["commitment"] }),
    );
    let live = get_seed_list(&server, &player.token, &first);
    assert_members(&live, json!({ "status": "live", "betCount": 60, "serverSeed": null }));
    assert_eq!(verify_seed_list(&env, &live).0, 3);

    let second = player.rotate_seed("lucky 🎲");
    assert_members(&second, json!({ "commitment": first["nextCommitment"], "nonce": 0 }));
    let seed = &second["revealedSeed"];
    assert_eq!(first["commitment"], json!(sha256(seed.as_str().unwrap().as_bytes())));
    let (key, mut balance) = (&server.get("/api/notices")["notices"][0]["key"], STARTING_BALANCE);
    for ((response, &(target, over, parts)), nonce) in
        responses.iter().zip(calls.iter().cycle()).zip(0..)
    {
        let roll = compute_roll(seed, "lucky 🎲", nonce);
        let won = if over { roll > target } else { roll < target };
        let payout = if won { 25 * parts / 10_000 } else { 0 };
        balance = balance - 25 + payout;
        assert_members(
            response,
            json!({ "payout": payout, "balance": balance, "multiplier": parts as f64 / 1e4 }),
        );
        assert_members(
            &response["record"],
            json!({ "nonce": nonce, "result": roll as f64 / 100.0, "signer": key }),
        );
    }
    assert_eq!(server.get_balance(&player.token), balance);

    let list = get_seed_list(&server, &player.token, &first);
    assert_members(&list, json!({ "status": "revealed", "serverSeed": seed, "currency": "PLAY" }));
    assert_eq!(list["bets"], live["bets"]);
    assert_eq!(list["bets"][7]["record"], responses[7]["record"]);
    let (code, report) = verify_seed_list(&env, &list);
    let states = report["checks"].as_array().unwrap().iter();
    let passed: Vec<_> =
        states.filter(|it| it["state"] == "matches").map(|it| &it["name"]).collect();
    assert_eq!(code, 0);
    assert_eq!(
        passed,
        ["Commitment", "Cursor", "Signature", "Outcome", "Payout", "Receipt", "Nonces"]
    );
    assert_eq!(server.request("POST", "/api/verify", None, Some(&list)).1["status"], "matches");
    assert_eq!(env.run_check()["diceBets"], 60);

    let tamperings: [fn(&mut Value); 7] = [
        |list| list["bets"][3]["payout"] = 1.into(),
        |list| list["bets"][3]["multiplier"] = 1.98.into(),
        |list| list["bets"][3]["record"]["result"] = 101.into(),
        |list| list["bets"][3]["record"]["at"] = 0.into(),
        |list| list["bets"][3] = list["bets"][4].clone(),
        |list| drop(list["bets"].as_array_mut().unwrap().pop()),
        |list| list["serverSeed"] = list["commitment"].clone(),
    ];
    for (index, tamper) in tamperings.into_iter().enumerate() {
        let mut tampered = list.clone();
        tamper(&mut tampered);
        assert_eq!(verify_seed_list(&env, &tampered).0, 1, "tampering {index}");
    }
}

#[test]
fn pipelined_requests_get_their_responses_in_order() {
    let env = TestEnvironment::new("");
    let server = env.start_server();
    let mut player = server.connect_viewer();
    let requests = [
        build_rotation("0", "one"),
        build_even_bet("1"),
        build_dice_bet("2", STARTING_BALANCE * 2, 50.0, true),
        build_even_bet("3"),
        build_rotation("4", "two"),
        build_even_bet("5"),
    ];
    player.send(&json!({ "type": "auth", "token": server.create_guest() }));
    requests.iter().for_each(|request| player.send(request));
    let responses = requests.map(|_| player.wait_for_message(|message| message["id"].is_string()));
    assert_eq!(
        responses.each_ref().map(|response| &response["id"]),
        ["0", "1", "2", "3", "4", "5"]
    );
    assert_eq!(responses[2]["code"], "insufficient_funds");
    for (index, client_seed, nonce) in [(1, "one", 0), (3, "one", 1), (5, "two", 0)] {
        assert_members(
            &responses[index]["record"],
            json!({ "clientSeed": client_seed, "nonce": nonce }),
        );
    }
}

#[test]
fn a_rejected_bet_names_its_cause_and_uses_no_nonce() {
    let env = TestEnvironment::with_real_money("autoplay = false", &[]);
    let server = env.start_server();
    assert_eq!(server.connect_viewer().request(build_even_bet("a"))["code"], "unauthenticated");
    let mut ann = server.connect_funded_player("ann", 50_000);
    ann.rotate_seed("seed");
    let mut automatic = build_even_bet("a");
    automatic["autoplay"] = true.into();
    for (request, code) in [
        (build_dice_bet("a", 100, 1.99, true), "bad_request"),
        (build_dice_bet("a", 100, 98.01, false), "bad_request"),
        (build_dice_bet("a", 100, 50.005, true), "bad_request"),
        (build_dice_bet("a", 1 << 53, 50.0, true), "bad_request"),
        (build_rotation("a", ""), "bad_request"),
        (build_rotation("a", "a:b"), "bad_request"),
        (build_rotation("a", &"🎲".repeat(33)), "bad_request"),
        (build_dice_bet("a", 9, 50.0, true), "stake_too_low"),
        (build_dice_bet("a", 100_001, 50.0, true), "stake_too_high"),
        (build_dice_bet("a", 20_201, 98.0, true), "payout_too_high"),
        (build_dice_bet("a", 10, 98.0, false), "no_profit"),
        (build_dice_bet("a", 50_001, 50.0, true), "insufficient_funds"),
        (automatic, "autoplay_off"),
    ] {
        assert_eq!(ann.request(request.clone())["code"], code, "{request}");
    }
    assert_eq!(ann.request(build_dice_bet("a", 20_200, 98.0, true))["record"]["nonce"], 0);
    env.run_check();
}

#[test]
fn pagination_spans_seeds_and_is_scoped_to_the_account() {
    let env = TestEnvironment::new(NO_TAKE_OFF);
    let server = env.start_server();
    let (mut player, mut other) = (server.connect_guest(), server.connect_guest());
    other.rotate_seed("other");
    let (mut seeds, mut bets) = (Vec::new(), Vec::new());
    for (index, count) in [3, 0, 2, 2].into_iter().enumerate() {
        seeds.insert(0, player.rotate_seed("seed")["commitment"].take());
        for nonce in 0..count {
            other.roll_dice(&format!("{index}-{nonce}"));
            bets.insert(0, player.roll_dice(&format!("{index}-{nonce}"))["betId"].take());
        }
    }
    let all = |route: &str, member: &str| {
        let (mut found, mut before) = (Vec::new(), String::new());
        loop {
            let page =
                server.get_as(&player.token, &format!("/api/me/dice/{route}?limit=2{before}"));
            found.extend(page[route].as_array().unwrap().iter().map(|item| item[member].clone()));
            let Some(next) = page["next"].as_u64() else { return found };
            before = format!("&before={next}");
        }
    };
    assert_eq!(all("bets", "betId"), bets);
    assert_eq!(all("seeds", "commitment"), seeds);
    assert_eq!(all("seeds", "betCount"), [2, 2, 0, 3]);
    assert_eq!(all("seeds", "status"), ["live", "revealed", "revealed", "revealed"]);
    assert_eq!(
        get_seed_list(&server, &player.token, &json!({ "commitment": seeds[2] }))["bets"],
        json!([])
    );

    let other_page = server.get_as(&other.token, &format!("/api/me/dice/bets?before={}", bets[0]));
    assert_eq!(other_page, json!({ "bets": [], "next": null }));
    let list = format!("/api/me/dice/seeds/{}", seeds[0].as_str().unwrap());
    assert_eq!(server.request("GET", &list, Some(&other.token), None).0, 404);
    assert_eq!(server.request("GET", &list, None, None).0, 401);
    assert_eq!(server.request("GET", "/api/me/dice/seeds/xyz", Some(&other.token), None).0, 400);
}

#[test]
fn a_spent_seed_must_be_rotated() {
    let env = TestEnvironment::new("");
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.rotate_seed("seed");
    let sql = "UPDATE seeds SET bet_count = 99999 WHERE client_seed NOT NULL";
    env.open_database("ledger.sqlite").execute(sql, []).unwrap();
    assert_eq!(player.roll_dice("last")["record"]["nonce"], 99_999);
    assert_eq!(player.request(build_even_bet("over"))["code"], "seed_spent");
    player.rotate_seed("seed");
    assert_eq!(player.roll_dice("over")["record"]["nonce"], 0);
}

#[test]
fn the_last_balance_sent_is_current_when_both_games_respond() {
    let env = TestEnvironment::new(NO_TAKE_OFF);
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.rotate_seed("seed");
    // A Dice response waits for the secret file's write lock.
    let secrets = env.open_database("secrets.sqlite");
    secrets.execute_batch("BEGIN IMMEDIATE").unwrap();
    player.send(&build_even_bet("dice"));
    player.send(&json!({ "type": "bet", "id": "crash", "round": 1, "slot": 0, "stake": 7 }));
    player.request(json!({ "type": "ping" }));
    secrets.execute_batch("ROLLBACK").unwrap();
    let payout = to_u64(&player.wait_for_type("diceRolled")["payout"]);
    player.wait_for_type("betAccepted");
    // This response is sent after every message about the two bets.
    player.cancel_bet(1, 1);
    let newest = STARTING_BALANCE - 107 + payout;
    let last = player.received.iter().rfind(|message| message["balance"].is_u64()).unwrap();
    assert_eq!(last["balance"], newest, "{last}");
    assert_eq!(server.get_balance(&player.token), newest);
}

#[test]
fn seeds_with_no_bets_have_a_daily_quota_and_one_with_bets_is_always_revealed() {
    let env = TestEnvironment::new(NO_TAKE_OFF);
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.rotate_seed("first");
    player.rotate_seed("idle");
    let change = |to: &str| {
        let sql = format!("UPDATE daily_counters SET {to}");
        assert_eq!(env.open_database("ledger.sqlite").execute(&sql, []), Ok(1));
    };
    change("count = 499");
    let last = player.request(build_rotation("last", "idle"));
    assert_eq!(player.request(build_rotation("over", "idle"))["code"], "too_many_rotations");
    assert_eq!(player.request(build_rotation("last", "idle")), last);
    assert_eq!(player.roll_dice("bet")["record"]["commitment"], last["commitment"]);
    assert_eq!(reveal_and_verify(&env, &server, &mut player, &last).len(), 1);
    assert_eq!(player.request(build_rotation("over", "idle"))["code"], "too_many_rotations");
    change("day = day - 1");
    assert_eq!(player.request(build_rotation("over", "idle"))["type"], "diceSeeds");
}

#[test]
fn a_client_seed_sent_before_any_commitment_plays_and_verify_notes_it() {
    let env = TestEnvironment::new(NO_TAKE_OFF);
    let server = env.start_server();
    for shown_first in [false, true] {
        let mut player = server.connect_guest();
        let error = player.request(build_even_bet("early"));
        assert!(error["message"].as_str().unwrap().contains("diceShow"), "{error}");
        if shown_first {
            player.get_dice_seeds();
        }
        let seeds = ["first", "second"].map(|id| (player.rotate_seed(id), player.roll_dice(id)).0);
        player.rotate_seed("third");
        let has_note = seeds.map(|seeds| {
            let (code, report) =
                verify_seed_list(&env, &get_seed_list(&server, &player.token, &seeds));
            assert_eq!(code, 0, "{report}");
            report["checks"][0]["detail"].as_str().unwrap().contains("not published before")
        });
        assert_eq!(has_note, [!shown_first, false]);
    }
}
