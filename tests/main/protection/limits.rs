//! Limits, breaks, blocks and reality checks, as the server enforces them.

use crash_server::clock::unix_ms;
use serde_json::{Value, json};

use crate::support::client::{Client, assert_members};
use crate::support::environment::TestEnvironment;
use crate::support::platform::{
    LAUNCH_SECRET, create_launch_token, sign_hs256, unix_seconds_from_now,
};
use crate::support::server::Server;
use crate::support::settings::NO_TAKE_OFF;

#[track_caller]
fn set_own_protection(server: &Server, player: &Client, change: Value) -> Value {
    let (status, reply) =
        server.request("PUT", "/api/me/protection", Some(&player.token), Some(&change));
    assert_eq!(status, 200, "{reply}");
    reply
}

#[track_caller]
fn set_operator_protection(server: &Server, player: &str, change: Value) -> Value {
    let path = format!("/api/players/{player}/protection?currency=EUR");
    let (status, reply) = server.admin_request("PUT", &path, Some(&change));
    assert_eq!(status, 200, "{reply}");
    reply
}

#[test]
fn each_limit_is_inclusive_and_exact() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let server = env.start_server();
    for period in ["Bet", "Day", "Week", "Month"] {
        for kind in ["stake", "loss"].into_iter().filter(|&kind| (kind, period) != ("loss", "Bet"))
        {
            let name = format!("{kind}Per{period}");
            let mut player = server.connect_funded_player(&name, 10_000);
            player.place_bet(1, 0, 60, None);
            set_own_protection(&server, &player, json!({ "limits": { &name: 100 } }));
            let remaining = if period == "Bet" { 100 } else { 40 };
            assert_eq!(
                player.try_place_bet(1, remaining + 1, None)["code"],
                format!("{kind}_limit"),
                "{name}"
            );
            player.place_bet(1, 1, remaining, None);
            player.cancel_bet(1, 1);
            player.place_bet(1, 1, remaining, None);
        }
    }
}

#[test]
fn wins_offset_losses_and_the_sums_survive_a_kill() {
    let env = TestEnvironment::with_real_money(
        "[round]\nbetting_ms = 1500\ngrowth_per_second = 4.0",
        &[200..=250],
    );
    let server = env.start_server();
    set_operator_protection(
        &server,
        "ann",
        json!({ "limits": { "lossPerMonth": 500, "stakePerMonth": 5000 } }),
    );
    let mut ann = server.connect_funded_player("ann", 10_000);
    ann.place_bet(1, 0, 100, Some(1.5));
    ann.place_bet(1, 1, 400, Some(4.0));
    ann.wait_for_round_close(1);
    assert_eq!(ann.try_place_bet(0, 151, None)["code"], "loss_limit");
    assert_eq!(ann.try_place_bet(0, 100, Some(5.0))["type"], "betAccepted");
    drop(server);

    env.configure_real_money(NO_TAKE_OFF);
    let server = env.start_server();
    let limits = &server.get_as(&ann.token, "/api/me")["protection"]["limits"];
    assert_members(&limits["lossPerMonth"], json!({ "amount": 500, "used": 450 }));
    assert_eq!(limits["stakePerMonth"]["used"], 600);
    assert_eq!(server.sign_in(&ann.token).try_place_bet(1, 51, None)["code"], "loss_limit");
}

#[test]
fn the_stricter_limit_applies_and_a_player_loosens_only_after_a_day() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let server = env.start_server();
    let mut ann = server.connect_funded_player("ann", 10_000);
    let per_bet = |amount: Value| json!({ "limits": { "stakePerBet": amount } });
    set_own_protection(&server, &ann, per_bet(json!(100)));
    assert_eq!(ann.wait_for_type("account")["protection"]["limits"]["stakePerBet"]["amount"], 100);
    let requested_at = unix_ms();
    let limit =
        set_own_protection(&server, &ann, per_bet(Value::Null))["limits"]["stakePerBet"].take();
    assert!(limit["next"]["from"].as_u64().unwrap() >= requested_at + 86_400_000, "{limit}");
    set_operator_protection(&server, "ann", per_bet(json!(500)));
    assert_eq!(ann.try_place_bet(0, 101, None)["code"], "stake_limit");
    set_operator_protection(&server, "ann", per_bet(json!(50)));
    assert_eq!(ann.try_place_bet(0, 51, None)["code"], "stake_limit");
    set_operator_protection(&server, "ann", per_bet(Value::Null));
    ann.place_bet(1, 0, 100, None);
    assert_eq!(server.get_events("protectionChanged").len(), 5);

    for invalid in [
        json!({ "limits": { "lossPerYear": 1 } }),
        json!({ "limit": 1 }),
        json!({ "timeOutUntil": 5 }),
    ] {
        assert_eq!(
            server.request("PUT", "/api/me/protection", Some(&ann.token), Some(&invalid)).0,
            400
        );
    }
}

#[test]
fn a_break_or_a_block_stops_bets_in_every_currency_but_no_cash_out_or_withdrawal() {
    let env = TestEnvironment::with_real_money(
        "[round]\nbetting_ms = 2500\ngrowth_per_second = 0.3",
        &[450..=5000],
    );
    let server = env.start_server();
    let mut players = ["timed_out", "excluded", "blocked"]
        .map(|code| (code, server.connect_funded_player(code, 1000)));
    players.iter_mut().for_each(|(_, player)| drop(player.place_bet(1, 0, 100, None)));
    let (later, reason) = (unix_ms() + 3_600_000, json!({ "reason": "under review" }));
    set_own_protection(&server, &players[0].1, json!({ "timeOutUntil": later }));
    set_own_protection(&server, &players[1].1, json!({ "excludedUntil": later }));
    assert_eq!(
        set_operator_protection(&server, "excluded", json!({ "excludedUntil": later - 1 }))["excludedUntil"],
        later
    );
    for _ in 0..2 {
        assert_eq!(
            server.admin_request("POST", "/api/players/blocked/block", Some(&reason)).1["blocked"],
            true
        );
    }
    assert_eq!(server.get_events("playerBlocked").len(), 1);
    for (code, player) in &mut players {
        assert_eq!(player.try_place_bet(1, 100, None)["code"], *code);
    }
    for (code, player) in &mut players {
        player.wait_for_multiplier(1, 1.02);
        let balance = player.cash_out(1, 0)["balance"].as_i64().unwrap();
        assert_eq!(server.post_transfer(code, code, -balance).1["balance"], 0);
    }
    drop(server);

    env.configure_real_money(NO_TAKE_OFF);
    let server = env.start_server();
    for (code, _) in &players {
        let in_yen = sign_hs256(
            LAUNCH_SECRET,
            &json!({ "sub": code, "currency": "JPY", "exp": unix_seconds_from_now(60) }),
        );
        assert_eq!(server.sign_in(&in_yen).try_place_bet(0, 100, None)["code"], *code);
    }
    let mut player = server.sign_in(&create_launch_token("blocked"));
    server.admin_request("POST", "/api/players/blocked/unblock", Some(&reason));
    server.post_transfer("again", "blocked", 100);
    assert_eq!(player.try_place_bet(0, 100, None)["type"], "betAccepted");
}

#[test]
fn a_time_out_expires() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let server = env.start_server();
    let (mut ann, until) = (server.connect_funded_player("ann", 1000), unix_ms() + 2000);
    set_own_protection(&server, &ann, json!({ "timeOutUntil": until }));
    crate::support::wait::wait_until("a bet", || ann.try_place_bet(0, 100, None)["betId"].as_u64());
    assert!(unix_ms() >= until);
}

#[test]
fn a_due_reality_check_rejects_bets_until_it_is_confirmed() {
    let env = TestEnvironment::with_real_money(
        &format!("reality_check_minutes = 10\n{NO_TAKE_OFF}"),
        &[],
    );
    let server = env.start_server();
    let token = server.connect_funded_player("ann", 1000).token;
    assert_eq!(server.connect_viewer().received[0]["realityCheckMinutes"], 10);
    drop(server);
    let (since, none) = (unix_ms() - 11 * 60_000, json!([0, { "staked": 0, "net": 0 }]));
    let sitting = json!({ "since": since, "lastStakeAt": since, "staked": 70, "net": -70 });
    let usage = json!({ "periods": [none, none, none], "sitting": sitting });
    let ledger = env.open_database("ledger.sqlite");
    ledger.execute("INSERT INTO usage VALUES (1, ?)", [usage]).unwrap();

    let server = env.start_server();
    let mut ann = server.connect_viewer();
    assert_members(
        &ann.sign_in(&token)["protection"],
        json!({ "sitting": sitting, "realityCheckAt": since + 600_000 }),
    );
    assert_eq!(
        set_own_protection(&server, &ann, json!({ "realityCheckMinutes": 60 }))["realityCheckMinutes"],
        10
    );
    assert_eq!(ann.try_place_bet(0, 100, None)["code"], "reality_check");
    let confirmed = server.request("POST", "/api/me/reality-check", Some(&token), None).1;
    assert!(confirmed["realityCheckAt"].as_u64().unwrap() > unix_ms());
    ann.place_bet(1, 0, 100, None);
}

#[test]
fn the_operator_can_turn_autoplay_off() {
    let env = TestEnvironment::with_real_money(&format!("autoplay = false\n{NO_TAKE_OFF}"), &[]);
    let server = env.start_server();
    let mut ann = server.connect_funded_player("ann", 1000);
    assert_eq!(ann.received[0]["autoplay"], false);
    let bet = json!({ "type": "bet", "round": 1, "slot": 0, "stake": 100, "autoplay": true });
    assert_eq!(ann.request(bet)["code"], "autoplay_off");
    ann.place_bet(1, 0, 100, None);
}

#[test]
fn a_players_changes_are_limited_but_never_a_first_tightening() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let server = env.start_server();
    let (ann, until) = (server.connect_funded_player("ann", 1000), unix_ms() + 600_000);
    // The counter resets once if the UTC day ends during the test.
    let exhaust = |change: &dyn Fn(u64) -> Value| {
        let put =
            |n| server.request("PUT", "/api/me/protection", Some(&ann.token), Some(&change(n)));
        let accepted = (0..50).position(|n| put(n).1["code"] == "rate_limited").unwrap();
        assert!((20..=40).contains(&accepted), "{accepted}");
        accepted
    };
    let loss = |amount| json!({ "limits": { "lossPerDay": amount } });
    let mut logged = exhaust(&|n| json!({ "timeOutUntil": until + n }));
    set_own_protection(&server, &ann, loss(100));
    // Alternately requests a looser limit and withdraws the request.
    logged += 1 + exhaust(&|n| loss(101 - n % 2));
    assert_eq!(server.get_events("protectionChanged").len(), logged);

    assert_eq!(set_own_protection(&server, &ann, loss(99))["limits"]["lossPerDay"]["amount"], 99);
    let both = json!({ "timeOutUntil": until + 98, "excludedUntil": until });
    assert_members(&set_own_protection(&server, &ann, both.clone()), both.clone());
    set_own_protection(&server, &ann, both);
    set_operator_protection(&server, "ann", json!({ "timeOutUntil": until + 99 }));
}
