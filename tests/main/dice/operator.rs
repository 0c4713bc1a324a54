//! Dice administration: `dice.enabled`, pauses, limits, reports, lookups and `check`.

use serde_json::json;

use crate::support::client::assert_members;
use crate::support::dice::{
    build_dice_bet, build_even_bet, compute_roll, reveal_and_verify, to_u64,
};
use crate::support::environment::TestEnvironment;
use crate::support::settings::NO_TAKE_OFF;
use crate::support::wait::wait_until;

#[test]
fn with_dice_off_a_player_can_still_repeat_reveal_and_download() {
    let env = TestEnvironment::new("");
    let server = env.start_server();
    let mut player = server.connect_guest();
    let (seeds, first) = (player.rotate_seed("seed"), player.roll_dice("first"));
    drop(server);
    env.configure("[dice]\nenabled = false");
    let server = env.start_server();
    let mut player = server.sign_in(&player.token);
    assert_eq!([&player.received[0]["dice"], &server.get("/api/rules")["dice"]], [false; 2]);
    assert_eq!(player.request(build_even_bet("second"))["code"], "dice_off");
    assert_eq!(player.roll_dice("first"), first);
    assert_eq!(reveal_and_verify(&env, &server, &mut player, &seeds).len(), 1);
    assert_eq!(player.try_place_bet(0, 100, None)["type"], "betAccepted");
}

#[test]
fn pauses_blocks_and_limits_apply_to_dice_and_count_both_games() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let server = env.start_server();
    let mut ann = server.connect_funded_player("ann", 10_000);
    ann.rotate_seed("seed");
    let reason = json!({ "reason": "test" });
    for (action, undo, code) in
        [("pause", "resume", "paused"), ("players/ann/block", "players/ann/unblock", "blocked")]
    {
        assert_eq!(server.admin_request("POST", &format!("/api/{action}"), Some(&reason)).0, 200);
        assert_eq!(ann.request(build_even_bet("a"))["code"], code);
        assert_eq!(server.admin_request("POST", &format!("/api/{undo}"), Some(&reason)).0, 200);
    }
    let limit = json!({ "limits": { "stakePerDay": 2050 } });
    assert_eq!(server.request("PUT", "/api/me/protection", Some(&ann.token), Some(&limit)).0, 200);
    ann.place_bet(1, 0, 100, Some(2.0));
    // Nearly all of these win, and a win does not reduce the stakes used.
    for nonce in 0..19 {
        assert_eq!(
            ann.request(build_dice_bet(&nonce.to_string(), 100, 5.0, true))["record"]["nonce"],
            nonce
        );
    }
    assert_eq!(ann.request(build_even_bet("a"))["code"], "stake_limit");
    drop(server);
    let server = env.start_server();
    let mut ann = server.sign_in(&ann.token);
    assert_eq!(ann.try_place_bet(1, 51, None)["code"], "stake_limit");
    assert_eq!(ann.request(build_dice_bet("a", 50, 50.0, true))["record"]["nonce"], 19);
}

#[test]
fn reports_and_lookups_distinguish_the_games() {
    let limits =
        "[currencies.PLAY]\ndecimals = 2\nmin_stake = 1\nmax_stake = 100\nmax_payout = 900";
    let env = TestEnvironment::new(limits);
    let server = env.start_server();
    let mut player = server.connect_guest();
    let seeds = player.rotate_seed("seed");
    assert_eq!(player.try_place_bet(0, 7, Some(1.5))["betId"], 1);
    let rolls: Vec<_> = (0..40).map(|iteration| player.roll_dice(&iteration.to_string())).collect();
    let paid: u64 = rolls.iter().map(|bet| to_u64(&bet["payout"])).sum();
    drop(server);
    let server = env.start_server();
    let totals = wait_until("both games in the report", || {
        let totals = server.admin_get("/api/report")["totals"].take();
        (totals[1]["bets"] == 40).then_some(totals)
    });
    assert_members(&totals[0], json!({ "game": "crash", "bets": 1, "turnover": 7 }));
    assert_members(&totals[1], json!({ "game": "dice", "turnover": 4000, "paid": paid }));
    // A win pays 198 where 198.01 is due, and its chance is 49.995%.
    assert!((totals[1]["theoreticalReturn"].as_f64().unwrap() - 0.989_901).abs() < 1e-6);
    assert!((totals[1]["margin"].as_f64().unwrap() - 3.29 * 0.99 / 40f64.sqrt()).abs() < 1e-6);
    assert_eq!(server.get_events("largeDiceWin").len() as u64, paid / 198);

    let id = server.get_as(&player.token, "/api/me")["playerId"].take();
    assert_eq!(server.admin_get("/api/bets/1")["stake"], 7);
    let expected = json!({ "playerId": id, "request": "0", "record": rolls[0]["record"] });
    assert_members(&server.admin_get("/api/dice/bets/1"), expected);
    assert_members(
        &server.admin_get("/api/dice/bets/1"),
        json!({ "seedStatus": "live", "serverSeed": null }),
    );
    assert_eq!(server.admin_request("GET", "/api/dice/bets/41", None).0, 404);
    reveal_and_verify(&env, &server, &mut server.sign_in(&player.token), &seeds);
    let revealed = server.admin_get("/api/dice/bets/1")["serverSeed"].take();
    assert_eq!(rolls[0]["record"]["result"], compute_roll(&revealed, "seed", 0) as f64 / 100.0);

    let query = format!("?playerId={}&currency=PLAY", id.as_str().unwrap());
    let movements = server.admin_get(&format!("/api/history{query}"))["movements"].take();
    let of_kind = |kind| movements.as_array().unwrap().iter().filter(move |it| it["kind"] == kind);
    assert_eq!(of_kind("dicePayout").map(|it| to_u64(&it["diceBet"]["payout"])).sum::<u64>(), paid);
    assert_eq!(of_kind("diceStake").filter(|it| it["bet"].is_null()).count(), 40);
    assert_eq!(
        server.admin_get_text(&format!("/api/history.csv{query}")).matches("diceStake").count(),
        40
    );
    assert_eq!(server.get_as(&player.token, "/api/me/bets")["bets"].as_array().unwrap().len(), 1);
}

#[test]
fn check_finds_each_kind_of_corruption() {
    let env = TestEnvironment::new("");
    let server = env.start_server();
    let mut player = server.connect_guest();
    for seed in ["revealed", "live"] {
        player.rotate_seed(seed);
        (0..4).for_each(|nonce| drop(player.roll_dice(&format!("{seed}-{nonce}"))));
    }
    wait_until("a flush", || {
        (server.admin_get("/api/report")["totals"][0]["bets"] == 8).then_some(())
    });
    drop(server);
    env.run_check();
    for (corruption, reason) in [
        ("UPDATE seed_bets SET payout = payout + 1 WHERE id = 2", "its payout is not"),
        ("UPDATE seed_bets SET balance = balance + 1 WHERE id = 2", "its entries are not"),
        (
            "UPDATE seed_bets SET outcome = iif(outcome + 0 = 1.5, '2.5', '1.5') WHERE id = 2",
            "its roll is not",
        ),
        ("UPDATE seed_bets SET at = at + 1 WHERE id = 6", "its signature does not"),
        ("UPDATE seed_bets SET signer = zeroblob(32) WHERE id = 6", "never announced"),
        ("UPDATE seed_bets SET nonce = 2, previous = 2 WHERE id = 4", "used twice"),
        ("UPDATE seed_bets SET previous = 1 WHERE id = 6", "does not follow the nonce"),
        ("DELETE FROM seed_bets WHERE id = 8", "belongs to no Dice bet"),
        ("DELETE FROM seed_requests WHERE bet = 3", "its request's id"),
        ("UPDATE seeds SET bet_count = 3, last_bet = 3 WHERE id = 1", "leaves it out"),
        ("UPDATE seeds SET last_bet = 3 WHERE id = 1", "wrong last bet"),
        ("UPDATE seeds SET server_seed = salt WHERE id = 1", "does not hash"),
    ] {
        let copy = env.copy_environment();
        copy.open_database("ledger.sqlite").execute(corruption, []).unwrap();
        let output = copy.run_command("check");
        assert!(output.code == 1 && output.stdout.contains(reason), "{corruption}: {output:?}");
    }
    env.open_database("ledger.sqlite").execute("UPDATE seeds SET salt = commitment", []).unwrap();
    assert!(env.run_command("check").stdout.contains("Dice seed 2: it does not hash"));
}
