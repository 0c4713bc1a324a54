//! A cancel that arrives while its bet's debit is pending.

use serde_json::{Value, json};

use crate::support::client::assert_members;
use crate::support::seamless::{LONG_TIMEOUT_MS, start_seamless_game};
use crate::support::settings::NO_TAKE_OFF;
use crate::support::wait::wait_until;
use crate::support::wallet::{OPENING_BALANCE, WalletFault};

/// Sends a bet and a cancel during its debit, which then ends with `fault`.
/// Returns both responses in their order of arrival, and the calls that the wallet applied.
fn cancel_during_debit(fault: WalletFault) -> ([Value; 2], Vec<String>) {
    let (wallet, env, server, mut ann) = start_seamless_game(LONG_TIMEOUT_MS, NO_TAKE_OFF);
    wallet.set_fault("debit", WalletFault::Hang);
    ann.send(&json!({ "type": "bet", "id": "bet", "round": 1, "slot": 0, "stake": 100 }));
    wallet.wait_for_calls("debit", 1);
    let cancel = json!({ "type": "cancel", "id": "cancel", "round": 1, "slot": 0 });
    ann.send(&cancel);
    // This response shows that the engine has the first cancel.
    assert_eq!(ann.cancel_bet(1, 1)["code"], "no_bet");
    wallet.set_fault("debit", fault);

    let responses = [(); 2].map(|()| ann.wait_for_message(|message| message["id"].is_string()));
    assert_eq!([&responses[0]["id"], &responses[1]["id"]], ["bet", "cancel"], "{responses:?}");
    assert_eq!(ann.request(cancel), responses[1]);
    assert_eq!(server.get_as(&ann.token, "/api/me")["bets"], json!([]));
    wait_until("an empty outbox", || server.get_outbox().is_empty().then_some(()));
    assert_eq!(wallet.state().balances["ann"], OPENING_BALANCE);
    env.run_check();
    (responses, wallet.get_call_log())
}

#[test]
fn a_cancel_applies_once_the_debit_succeeds() {
    let ([accepted, cancelled], call_log) = cancel_during_debit(WalletFault::None);
    assert_eq!(accepted["type"], "betAccepted");
    assert_members(
        &cancelled,
        json!({ "type": "betCancelled", "by": "player", "betId": accepted["betId"] }),
    );
    assert_eq!(call_log, ["debit 100", "rollback 100"]);
}

#[test]
fn a_cancel_gets_no_bet_once_the_debit_fails() {
    for (fault, code, expected_calls) in [
        (WalletFault::Reject("insufficient_funds"), "insufficient_funds", &[][..]),
        (WalletFault::ErrorAfterApply, "wallet_unavailable", &["debit 100", "rollback 100"]),
    ] {
        let ([bet, cancel], call_log) = cancel_during_debit(fault);
        assert_eq!([&bet["code"], &cancel["code"]], [code, "no_bet"]);
        assert_eq!(call_log, expected_calls);
    }
}
