//! `serve` migrates version 1 data and continues the game.

use crash_server::fair::canonical;
use serde_json::{Value, json};

use super::fixture::Fixture;
use crate::support::client::{Client, assert_members};
use crate::support::command::run_cli;
use crate::support::dice::{build_dice_bet, build_even_bet, reveal_and_verify, to_u64};
use crate::support::server::Server;
use crate::support::wait::wait_until;

/// Starts the server, expects a hold because the last commit is old, and releases it.
fn start_and_confirm(fixture: &Fixture) -> (Server, Client) {
    let server = fixture.env.start_server();
    let mut ann = server.sign_in(fixture.session_token("ann"));
    server.assert_on_hold("clockGap", &mut ann);
    assert!(fixture.read_schema_versions()[0] > 1);
    server.release_hold(true);
    (server, ann)
}

fn assert_requests_repeat(fixture: &Fixture, server: &Server) {
    for player in ["ann", "bob"] {
        let mut client = server.sign_in(fixture.session_token(player));
        let exchanges = fixture.read_json_lines("requests.jsonl");
        let own: Vec<_> =
            exchanges.iter().filter(|exchange| exchange["player"] == player).collect();
        assert!(own.len() >= 2, "{player} has {} requests", own.len());
        for exchange in own {
            // The canonical form, because the fixture's generator wrote 3.0 as 3.
            let response = client.request(exchange["request"].clone());
            assert_eq!(
                canonical::to_string(&response),
                canonical::to_string(&exchange["response"])
            );
        }
    }
}

/// Plays Crash on the fixture's chain and Dice on ann's live seed, and audits the whole history.
fn assert_play_continues(fixture: &Fixture, server: &Server, ann: &mut Client, next_nonce: u64) {
    let seeds = ann.get_dice_seeds();
    assert_members(&seeds, json!({ "clientSeed": "live", "nonce": next_nonce }));
    assert_eq!(ann.roll_dice("after-upgrade")["record"]["nonce"], next_nonce);
    let bets = reveal_and_verify(&fixture.env, server, ann, &seeds);
    let has_receipt: Vec<_> = bets.iter().map(|bet| bet.get("receipt").is_some()).collect();
    assert_eq!(has_receipt, Vec::from_iter((0..=next_nonce).map(|nonce| nonce == next_nonce)));

    let accepted = ann.try_place_bet(0, 100, Some(1.01));
    assert_eq!(accepted["type"], "betAccepted", "{accepted}");
    let round = to_u64(&accepted["round"]);
    let chain_id = server.wait_for_record(1)["chainId"].take();
    assert_members(&server.wait_for_record(round), json!({ "chainId": chain_id, "index": round }));

    let export = canonical::to_string(&fixture.env.run_command("export --full").json_lines());
    // A chain's line changes with its `played` count.
    for line in
        fixture.read_json_lines("export.jsonl").iter().filter(|line| line["type"] != "chain")
    {
        assert!(export.contains(&canonical::to_string(line)), "the export no longer has {line}");
    }
    let output =
        run_cli(&format!("audit {} --receipts {}", server.url, fixture.path("receipts.jsonl")), "");
    assert_eq!(output.code, 0, "{output:?}");
    fixture.env.run_check();
}

#[test]
fn a_flight_killed_under_version_1_is_settled_and_its_outbox_is_delivered() {
    let fixture = Fixture::unpack("seamless");
    let (server, mut ann) = start_and_confirm(&fixture);
    assert_members(&server.wait_for_record(2), json!({ "status": "interrupted", "result": 4.43 }));
    let bets = server.get("/api/rounds/2/bets")["bets"].take();
    assert_members(&bets[0], json!({ "by": "auto", "payout": 200 }));
    let interruption_payout = bets[1]["payout"].as_i64().unwrap();
    assert!(bets[1]["by"] == "interruption" && (440..600).contains(&interruption_payout), "{bets}");
    assert_members(&bets[2], json!({ "by": null, "payout": 0 }));
    assert_members(&bets[3], json!({ "by": "player", "payout": 110 }));

    let in_review = &fixture.state["outbox"][0];
    wait_until("only the call in review to remain", || {
        (server.get_outbox() == [in_review.clone()]).then_some(())
    });
    let retry = format!("/api/outbox/{}/retry", in_review["transactionId"].as_str().unwrap());
    assert_eq!(server.admin_request("POST", &retry, None).0, 200);
    wait_until("an empty outbox", || server.get_outbox().is_empty().then_some(()));
    {
        let state = fixture.wallet.state();
        let get_gain = |player| {
            state.balances[player] - fixture.state["wallet"]["balances"][player].as_i64().unwrap()
        };
        // Ann's cancelled stake, Dice win and two Crash payouts; bob's cash-out and his unanswered debit.
        assert_eq!(
            [get_gain("ann"), get_gain("bob")],
            [300 + 198 + 200 + interruption_payout, 110 + 77]
        );
        for debit in state.applied.iter().filter(|call| call["kind"] == "debit") {
            let closing_calls =
                state.applied.iter().filter(|call| call["debitId"] == debit["transactionId"]);
            assert_eq!(closing_calls.count(), 1, "{debit}");
        }
    }

    let call_log = fixture.wallet.get_call_log();
    assert_requests_repeat(&fixture, &server);
    assert_eq!(fixture.wallet.get_call_log(), call_log);
    let mut bob = server.sign_in(fixture.session_token("bob"));
    assert_eq!(bob.request(build_dice_bet("pending", 77, 50.0, true))["record"]["nonce"], 0);
    assert_play_continues(&fixture, &server, &mut ann, 4);
}

#[test]
fn protection_and_revocations_survive_the_migration() {
    let fixture = Fixture::unpack("seamless");
    let (server, mut ann) = start_and_confirm(&fixture);
    let protection = server.get_as(&ann.token, "/api/me/protection");
    assert_members(&protection["limits"]["lossPerDay"], json!({ "own": 50_000, "operator": null }));
    assert_members(&protection["limits"]["stakePerBet"], json!({ "own": null, "operator": 5000 }));
    // Version 1 stored one interval, whoever had set it.
    assert_eq!(protection["realityCheck"], json!({ "own": 30, "operator": null }));
    let imposed = server.get_as(fixture.session_token("bob"), "/api/me/protection");
    assert_eq!(imposed["realityCheck"], json!({ "own": null, "operator": 20 }));
    assert_eq!(ann.request(build_dice_bet("large", 5001, 50.0, true))["code"], "stake_limit");

    for (player, code) in [("cy", "excluded"), ("di", "blocked")] {
        let mut client = server.sign_in(fixture.session_token(player));
        client.rotate_seed("seed");
        assert_eq!(client.request(build_even_bet("bet"))["code"], code);
        assert_eq!(client.try_place_bet(0, 100, None)["code"], code);
    }
    assert_eq!(server.request("GET", "/api/me", Some(fixture.session_token("ed")), None).0, 401);
    assert_eq!(server.get_events("playerBlocked").len(), 1);
}

#[test]
fn balances_transfers_and_reports_survive_the_migration() {
    let fixture = Fixture::unpack("transfer");
    let (server, mut ann) = start_and_confirm(&fixture);
    assert_eq!(
        server.post_transfer("deposit-ann", "ann", 10_000),
        (200, json!({ "balance": 10_000 }))
    );
    assert_eq!(server.post_transfer("deposit-ann", "ann", 1).1["code"], "id_reused");
    assert_requests_repeat(&fixture, &server);
    for player in ["ann", "bob"] {
        assert_eq!(
            server.get_balance(fixture.session_token(player)),
            fixture.state["balances"][player]
        );
    }
    let totals = wait_until("both games in the report", || {
        let report = server.admin_get("/api/report?from=2025-01-01&to=2025-01-01");
        Some(report["totals"].clone()).filter(|totals| totals[1].is_object())
    });
    assert_members(&totals[0], json!({ "game": "crash", "bets": 3, "turnover": 450 }));
    assert_members(&totals[1], json!({ "game": "dice", "bets": 6, "turnover": 300 }));
    assert_members(
        &server.admin_get("/api/bets/2"),
        json!({ "outcome": "cancelled", "by": "player" }),
    );
    assert_eq!(server.get("/api/top-wins?currency=EUR")["wins"][0]["name"], "bob");
    assert_play_continues(&fixture, &server, &mut ann, 3);
}

#[test]
fn play_money_is_migrated_without_a_hold() {
    let fixture = Fixture::unpack("play");
    drop(fixture.env.start_server());
    assert!(fixture.read_schema_versions()[0] > 1);
    let server = fixture.env.start_server();
    assert_eq!(server.get_hold(), Value::Null);
    let mut ann = server.sign_in(fixture.session_token("ann"));
    assert_requests_repeat(&fixture, &server);
    assert_eq!(server.get_balance(&ann.token), fixture.state["balances"]["ann"]);
    assert_play_continues(&fixture, &server, &mut ann, 3);
}
