//! Dice with a seamless wallet.

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::client::assert_members;
use crate::support::dice::{
    build_even_bet, build_rotation, compute_balance, get_seed_list, reveal_and_verify,
};
use crate::support::environment::TestEnvironment;
use crate::support::seamless::{LONG_TIMEOUT_MS, start_seamless_game};
use crate::support::server::Server;
use crate::support::settings::NO_TAKE_OFF;
use crate::support::wait::wait_until;
use crate::support::wallet::{MockWallet, OPENING_BALANCE, WalletFault};

fn start_game() -> (MockWallet, TestEnvironment, Server, Client, Value) {
    let (wallet, env, server, mut ann) = start_seamless_game(LONG_TIMEOUT_MS, NO_TAKE_OFF);
    let seeds = ann.rotate_seed("seed");
    (wallet, env, server, ann, seeds)
}

fn count_received_debits(wallet: &MockWallet) -> usize {
    wallet.state().received_calls.iter().filter(|call| call["kind"] == "debit").count()
}

/// The wallet's balance reflects exactly `bets`, and each has a credit.
#[track_caller]
fn assert_settled(wallet: &MockWallet, server: &Server, bets: &[Value]) {
    wait_until("an empty outbox", || {
        (server.admin_get("/api/outbox")["calls"] == json!([])).then_some(())
    });
    let books = wallet.state();
    let balance = compute_balance(OPENING_BALANCE.cast_unsigned(), bets);
    assert_eq!(books.balances["ann"], balance.cast_signed());
    for bet in bets {
        let is_credit = |call: &&Value| call["kind"] == "credit" && call["betId"] == bet["betId"];
        let credit = books.applied.iter().find(is_credit).unwrap();
        assert_members(credit, json!({ "game": "dice", "round": null, "amount": bet["payout"] }));
    }
}

#[test]
fn a_rejected_or_indeterminate_debit_shows_no_roll_and_uses_no_nonce() {
    let (wallet, env, server, mut ann, seeds) = start_game();
    let faults = [
        (WalletFault::Reject("insufficient_funds"), "insufficient_funds"),
        (WalletFault::Reject("refused"), "wallet_refused"),
        (WalletFault::ErrorBeforeApply, "wallet_unavailable"),
        (WalletFault::ErrorAfterApply, "wallet_unavailable"),
    ];
    for ((fault, code), nonce) in faults.into_iter().cycle().zip(0..12) {
        wallet.set_fault("debit", fault);
        assert_eq!(ann.request(build_even_bet(&nonce.to_string()))["code"], code);
        wallet.set_fault("debit", WalletFault::Duplicate);
        let rolled = ann.roll_dice(&nonce.to_string());
        assert_eq!(
            (&rolled["record"]["nonce"], rolled.get("balance")),
            (&json!(nonce), Some(&Value::Null))
        );
    }
    let bets = reveal_and_verify(&env, &server, &mut ann, &seeds);
    assert_settled(&wallet, &server, &bets);
    let balance = wallet.state().balances["ann"];
    ann.wait_for_message(|message| message["type"] == "account" && message["balance"] == balance);
}

#[test]
fn a_repeat_and_a_rotation_wait_behind_a_debit_and_crash_does_not() {
    let (wallet, env, server, mut ann, seeds) = start_game();
    let mut other_tab = server.sign_in(&ann.token);
    let placed = ann.place_bet(1, 0, 50, None);
    wallet.set_fault("debit", WalletFault::Hang);
    ann.send(&build_even_bet("a"));
    wait_until("the debit", || (count_received_debits(&wallet) == 2).then_some(()));
    other_tab.send(&build_even_bet("a"));
    other_tab.send(&build_rotation("b", "next"));
    assert_eq!(other_tab.cancel_bet(1, 0)["betId"], placed["betId"]);
    assert_eq!(get_seed_list(&server, &ann.token, &seeds)["status"], "live");
    assert_eq!(server.get_as(&ann.token, "/api/me/dice/bets")["bets"], json!([]));
    wallet.set_fault("debit", WalletFault::None);
    assert_eq!(other_tab.wait_for_type("diceRolled"), ann.wait_for_type("diceRolled"));
    assert!(other_tab.wait_for_type("diceSeeds")["revealedSeed"].is_string());
    let bets = reveal_and_verify(&env, &server, &mut ann, &seeds);
    assert_eq!((bets.len(), count_received_debits(&wallet)), (1, 2));
    assert_settled(&wallet, &server, &bets);
}

#[test]
fn a_kill_during_a_debit_rolls_it_back_and_keeps_the_nonce() {
    let (wallet, env, server, mut ann, seeds) = start_game();
    wallet.set_fault("debit", WalletFault::Hang);
    ann.send(&build_even_bet("a"));
    wait_until("the debit", || (count_received_debits(&wallet) == 1).then_some(()));
    drop(server);
    wallet.set_fault("debit", WalletFault::None);
    wait_until("it to apply", || (wallet.get_call_log() == ["debit 100"]).then_some(()));
    let server = env.start_server();
    let mut ann = server.sign_in(&ann.token);
    assert_eq!(ann.roll_dice("a")["record"]["nonce"], 0);
    assert_settled(&wallet, &server, &reveal_and_verify(&env, &server, &mut ann, &seeds));
    assert!(wallet.get_call_log().contains(&"rollback 100".into()));
}
