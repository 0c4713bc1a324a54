//! Seamless mode, against a wallet with delays, errors, duplicates and crashes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::client::{Client, assert_members};
use crate::support::environment::TestEnvironment;
use crate::support::platform::{LAUNCH_SECRET, create_launch_token};
use crate::support::seamless::{LONG_TIMEOUT_MS, start_seamless_game};
use crate::support::server::Server;
use crate::support::settings::NO_TAKE_OFF;
use crate::support::wait::wait_until;
use crate::support::wallet::{MockWallet, OPENING_BALANCE, WalletFault};

fn build_bet(id: &str, slot: u8, stake: u64) -> Value {
    json!({ "type": "bet", "id": id, "round": 1, "slot": slot, "stake": stake })
}

#[track_caller]
fn wait_for_call_log(wallet: &MockWallet, expected_calls: &[&str]) {
    wait_until("the wallet's calls", || {
        (wallet.get_call_log().len() >= expected_calls.len()).then_some(())
    });
    assert_eq!(wallet.get_call_log(), expected_calls);
}

/// Each player's money has moved by what our ledger's house book says, and every debit is closed.
#[track_caller]
fn assert_ledgers_agree(wallet: &MockWallet, env: &TestEnvironment, server: &Server) {
    let ledger = env.open_database("ledger.sqlite");
    let open = "SELECT count(*) FROM wallet_calls AS call WHERE kind = 'debit' AND NOT EXISTS
                (SELECT 1 FROM wallet_calls WHERE debit = call.id AND state = 'done')";
    wait_until("every call to be settled", || {
        (ledger.query_row(open, [], |row| row.get(0)) == Ok(0)).then_some(())
    });
    assert!(server.get_outbox().is_empty());
    env.run_check();
    if server.get("/api/rounds?last=1")["rounds"][0].is_object() {
        server.run_audit();
    }
    let books = wallet.state();
    for (player, balance) in &books.balances {
        let net =
            "SELECT coalesce(sum(amount), 0) FROM ledger JOIN accounts ON accounts.id = account
                   WHERE book = 0 AND player_id = ?";
        assert_eq!(
            ledger.query_row(net, [player], |row| row.get(0)),
            Ok(balance - OPENING_BALANCE),
            "{player}"
        );
    }
    for debit in books.applied.iter().filter(|call| call["kind"] == "debit") {
        let closing_calls =
            books.applied.iter().filter(|call| call["debitId"] == debit["transactionId"]);
        assert_eq!(closing_calls.count(), 1, "{debit}");
    }
}

#[test]
fn a_cancellation_a_win_and_a_loss_each_close_their_debit() {
    let (wallet, env, server, mut ann) =
        start_seamless_game(LONG_TIMEOUT_MS, "[round]\nbetting_ms = 2000");
    let mut wait_for_balance = |balance| {
        drop(ann.wait_for_message(|message| {
            message["type"] == "account" && message["balance"] == balance
        }))
    };
    wait_for_balance(OPENING_BALANCE);
    assert_eq!(ann.place_bet(1, 0, 50, None).get("balance"), Some(&Value::Null));
    assert_members(&ann.cancel_bet(1, 0), json!({ "type": "betCancelled", "balance": null }));
    wait_for_call_log(&wallet, &["debit 50", "rollback 50"]);
    ann.place_bet(1, 0, 100, Some(2.0));
    ann.place_bet(1, 1, 30, Some(5.0));
    assert_members(&ann.wait_for_type("cashedOut"), json!({ "payout": 200, "balance": null }));
    ann.wait_for_message(|message| {
        message["type"] == "account" && message["balance"] == OPENING_BALANCE + 70
    });
    wait_for_call_log(
        &wallet,
        &["debit 50", "rollback 50", "debit 100", "debit 30", "credit 200", "credit 0"],
    );
    assert_eq!(server.get_balance(&ann.token), 100_070);
    assert_eq!(server.post_transfer("1", "ann", 5).0, 403);
    assert_ledgers_agree(&wallet, &env, &server);
}

#[test]
fn a_request_repeated_while_its_debit_is_in_flight_is_debited_once() {
    let (wallet, _site, server, mut ann) = start_seamless_game(LONG_TIMEOUT_MS, NO_TAKE_OFF);
    let mut other_tab = server.sign_in(&ann.token);
    wallet.set_fault("debit", WalletFault::Hang);
    ann.send(&build_bet("a", 0, 100));
    wallet.wait_for_calls("debit", 1);
    other_tab.send(&build_bet("a", 0, 100));
    assert_eq!(other_tab.request(build_bet("a", 0, 101))["code"], "id_reused");
    assert_eq!(other_tab.request(build_bet("b", 0, 100))["code"], "slot_taken");
    wallet.set_fault("debit", WalletFault::Duplicate);
    let accepted = ann.wait_for_type("betAccepted");
    assert_eq!(other_tab.wait_for_type("betAccepted"), accepted);
    assert_eq!(ann.request(build_bet("a", 0, 100)), accepted);
    assert_eq!(wallet.get_call_log(), ["debit 100"]);
}

#[test]
fn a_rejected_debit_is_discarded_and_an_indeterminate_one_is_rolled_back() {
    let (wallet, env, server, mut ann) = start_seamless_game(1000, NO_TAKE_OFF);
    for (fault, code) in [
        (WalletFault::Reject("insufficient_funds"), "insufficient_funds"),
        (WalletFault::Reject("refused"), "wallet_refused"),
        (WalletFault::Reject("a code of its own"), "wallet_unavailable"),
        (WalletFault::ErrorBeforeApply, "wallet_unavailable"),
        (WalletFault::ErrorAfterApply, "wallet_unavailable"),
        (WalletFault::Hang, "wallet_unavailable"),
    ] {
        wallet.set_fault("debit", fault);
        assert_eq!(ann.request(build_bet("a", 0, 100))["code"], code);
    }
    assert_ledgers_agree(&wallet, &env, &server);
    wallet.set_fault("debit", WalletFault::None);
    assert_eq!(wallet.get_call_log().iter().filter(|call| *call == "rollback 100").count(), 4);

    let limit = json!({ "limits": { "stakePerBet": 50 } });
    server.request("PUT", "/api/me/protection", Some(&ann.token), Some(&limit));
    assert_eq!(ann.request(build_bet("a", 0, 100))["code"], "stake_limit");
    assert_eq!(
        wallet.state().received_calls.iter().filter(|call| call["kind"] == "debit").count(),
        6
    );
    assert_eq!(wallet.state().balances["ann"], OPENING_BALANCE);
}

#[test]
fn a_hanging_wallet_delays_no_round_or_cash_out_and_its_late_debit_is_rolled_back() {
    let (wallet, env, server, mut ann) =
        start_seamless_game(LONG_TIMEOUT_MS, "[round]\nbetting_ms = 2000");
    ann.place_bet(1, 0, 100, None);
    wallet.state().fault = Box::new(|_, _| WalletFault::Hang);
    ann.send(&build_bet("late", 1, 40));
    ann.wait_for_multiplier(1, 1.02);
    assert_eq!(ann.cash_out(1, 0)["type"], "cashedOut");
    ann.wait_for_round_close(1);
    assert_eq!(wallet.get_call_log(), ["debit 100"]);
    assert_members(
        &server.get_outbox()[0],
        json!({ "kind": "credit", "state": "queued", "playerId": "ann" }),
    );
    wallet.set_fault("", WalletFault::None);
    assert_eq!(ann.wait_for_message(|message| message["id"] == "late")["type"], "error");
    assert_ledgers_agree(&wallet, &env, &server);
    assert!(wallet.get_call_log().contains(&"rollback 40".into()));
}

#[test]
fn a_debit_in_flight_at_a_kill_is_rolled_back_after_the_restart() {
    let (wallet, env, server, mut ann) = start_seamless_game(LONG_TIMEOUT_MS, NO_TAKE_OFF);
    wallet.set_fault("debit", WalletFault::Hang);
    ann.send(&build_bet("a", 0, 100));
    wallet.wait_for_calls("debit", 1);
    drop(server);
    wallet.set_fault("", WalletFault::None);
    wait_for_call_log(&wallet, &["debit 100"]);
    let server = env.start_server();
    wait_for_call_log(&wallet, &["debit 100", "rollback 100"]);
    assert_ledgers_agree(&wallet, &env, &server);
}

#[test]
fn a_debit_whose_bet_cannot_be_stored_is_rolled_back() {
    let (wallet, env, server, mut ann) = start_seamless_game(LONG_TIMEOUT_MS, NO_TAKE_OFF);
    wallet.set_fault("debit", WalletFault::Hang);
    ann.send(&build_bet("a", 0, 100));
    wallet.wait_for_calls("debit", 1);
    let lock = env.open_database("ledger.sqlite");
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    wallet.set_fault("", WalletFault::None);
    assert_eq!(ann.wait_for_message(|message| message["id"] == "a")["code"], "retry");
    drop(lock);
    wait_for_call_log(&wallet, &["debit 100", "rollback 100"]);
    assert_ledgers_agree(&wallet, &env, &server);
}

#[test]
fn a_rejected_call_is_listed_until_it_is_retried_or_settled() {
    let (wallet, env, server, mut ann) = start_seamless_game(LONG_TIMEOUT_MS, NO_TAKE_OFF);
    wallet.set_fault("rollback", WalletFault::Reject("not_found"));
    for stake in [10, 20] {
        ann.place_bet(1, 0, stake, None);
        ann.cancel_bet(1, 0);
    }
    let in_review = |calls: &Vec<Value>| calls.iter().all(|call| call["state"] == "review");
    let calls = wait_until("both refusals", || Some(server.get_outbox()).filter(in_review));
    assert_members(
        &calls[1],
        json!({ "amount": 20, "attempts": 1, "lastError": "a rejection with the code not_found" }),
    );
    let next = server.admin_get("/api/outbox?limit=1")["next"].take();
    assert_eq!(server.admin_get(&format!("/api/outbox?after={next}"))["calls"], json!([calls[1]]));

    wallet.set_fault("", WalletFault::None);
    let post_action = |call: &Value, verb| {
        let path = format!("/api/outbox/{}/{verb}", call["transactionId"].as_str().unwrap());
        server.admin_request("POST", &path, Some(&json!({ "reason": "paid by hand" }))).1["state"]
            .take()
    };
    assert_eq!(
        [
            post_action(&calls[1], "settle"),
            post_action(&calls[1], "settle"),
            post_action(&calls[1], "retry")
        ],
        ["settled"; 3]
    );
    assert_eq!(post_action(&calls[0], "retry"), "queued");
    wait_until("an empty outbox", || server.get_outbox().is_empty().then_some(()));
    assert_eq!(post_action(&calls[0], "retry"), "done");
    assert_eq!(wallet.get_call_log(), ["debit 10", "debit 20", "rollback 10"]);
    assert_eq!(
        ["walletCallSettled", "walletCallRetried"].map(|kind| server.get_events(kind).len()),
        [1, 1]
    );
    assert_eq!(server.admin_request("POST", "/api/outbox/1-0/retry", None).0, 404);
    env.run_check();
}

#[test]
fn a_restored_or_copied_ledger_does_not_close_a_debit_again() {
    let (wallet, env, server, mut ann) =
        start_seamless_game(LONG_TIMEOUT_MS, "[round]\nbetting_ms = 2000");
    // This must hold even for a wallet that deduplicates only by transaction id.
    wallet.state().violated_rule = "closed-once";
    ann.place_bet(1, 0, 100, Some(2.0));
    ann.place_bet(1, 1, 30, Some(3.0));
    let backup = env.path("backup").display().to_string();
    env.run_json(&format!("backup {backup}"));
    drop(server);
    let (copy, restored) = (env.copy_environment(), TestEnvironment::new(""));
    restored.write_file("token.key", LAUNCH_SECRET);
    restored.configure_real_money(&wallet.settings(LONG_TIMEOUT_MS));
    restored.run_json(&format!("restore {backup}"));

    let expected_calls = ["debit 100", "debit 30", "credit 200", "credit 90"];
    let _original = env.start_server();
    wait_for_call_log(&wallet, &expected_calls);
    for stale in [copy, restored] {
        let server = stale.start_server();
        wait_until("both conflicts to wait for review", || {
            let calls = server.get_outbox();
            let conflicts = calls
                .iter()
                .filter(|call| call["lastError"] == "a rejection with the code id_reused");
            (conflicts.count() == 2).then_some(())
        });
        let metrics = server.admin_get_text("/metrics");
        assert!(metrics.contains("crash_wallet_calls{state=\"review\"} 2"), "{metrics}");
        assert!(metrics.contains("crash_wallet_calls{state=\"queued\"} 0"), "{metrics}");
        assert_eq!(wallet.get_call_log(), expected_calls);
    }
}

#[test]
fn rejected_debits_leave_no_row_and_are_rate_limited() {
    let (wallet, env, _server, mut ann) = start_seamless_game(LONG_TIMEOUT_MS, NO_TAKE_OFF);
    wallet.set_fault("debit", WalletFault::Reject("insufficient_funds"));
    let mut codes = (0..190).map(|_| ann.request(build_bet("a", 0, 100))["code"].take());
    let rejected = codes.position(|code| code == "too_many_bets").unwrap();
    // The counter resets once if a minute ends during the test.
    assert!((30..=60).contains(&rejected), "{rejected}");
    let debits =
        wallet.state().received_calls.iter().filter(|call| call["kind"] == "debit").count();
    assert_eq!(debits, rejected);
    let rows = "SELECT count(*) FROM wallet_calls";
    assert_eq!(env.open_database("ledger.sqlite").query_row(rows, [], |row| row.get(0)), Ok(0));
}

/// Sends random requests, each twice, until the socket closes or `is_finished` is set.
fn play_randomly(mut client: Client, mut rng: fastrand::Rng, is_finished: &AtomicBool) {
    let mut round = client.received[0]["round"].clone();
    while let Some(message) = client.receive().filter(|_| !is_finished.load(Relaxed)) {
        let kind = match message["type"].as_str().unwrap() {
            "waiting" | "betCancelled" | "account" => "bet",
            "betAccepted" if rng.u8(..4) == 0 => "cancel",
            "tick" if rng.u8(..15) == 0 => "cashout",
            _ => continue,
        };
        if message["round"].is_u64() {
            round = message["round"].clone();
        }
        let request = json!({
            "type": kind, "id": rng.u64(..).to_string(), "round": round, "slot": rng.u8(..2),
            "stake": rng.u64(10..200), "autoCashout": rng.bool().then_some(1.5),
        });
        (0..2).for_each(|_| drop(client.socket.send(request.to_string().into())));
    }
}

#[test]
fn both_ledgers_agree_after_random_faults_and_kills_on_either_side() {
    let players = ["ann", "bob", "cy", "di", "ed", "flo"];
    let mut wallet = MockWallet::start(&players);
    let env = TestEnvironment::with_real_money(
        &(wallet.settings(250) + "[round]\nmax_multiplier = 2.0"),
        &[],
    );
    let (mut rng, mut fault_rng) = (fastrand::Rng::with_seed(1), fastrand::Rng::with_seed(2));
    wallet.state().fault = Box::new(move |_, _| {
        use WalletFault::{Delay, Duplicate, ErrorAfterApply, ErrorBeforeApply};
        let faults = [ErrorBeforeApply, ErrorAfterApply, Duplicate, Delay(150), Delay(600)];
        fault_rng.choice([&[WalletFault::None; 4][..], &faults].concat()).unwrap()
    });
    let count = |wallet: &MockWallet, kind| {
        wallet.get_call_log().iter().filter(|call| call.starts_with(kind)).count()
    };
    for run_index in 0..40 {
        if run_index >= 5 && count(&wallet, "credit") >= 10 {
            break;
        }
        let (server, is_finished) = (env.start_server(), AtomicBool::new(false));
        std::thread::scope(|scope| {
            for player in players {
                let (client, rng, is_finished) =
                    (server.sign_in(&create_launch_token(player)), rng.fork(), &is_finished);
                scope.spawn(move || play_randomly(client, rng, is_finished));
            }
            let mut sleep_randomly =
                |max_ms| std::thread::sleep(Duration::from_millis(rng.u64(50..max_ms)));
            sleep_randomly(1500);
            wallet.crash();
            sleep_randomly(300);
            wallet.restart();
            sleep_randomly(1500);
            drop(server);
            is_finished.store(true, Relaxed);
        });
    }
    wallet.set_fault("", WalletFault::None);
    assert_ledgers_agree(&wallet, &env, &env.start_server());
    assert!(
        count(&wallet, "credit") >= 10 && count(&wallet, "rollback") >= 10,
        "{:?}",
        wallet.get_call_log()
    );
}
