//! Delivery of credits and rollbacks to a seamless wallet.

use serde_json::json;

use crate::support::dice::build_even_bet;
use crate::support::environment::TestEnvironment;
use crate::support::platform::create_launch_token;
use crate::support::seamless::{LONG_TIMEOUT_MS, start_seamless_game};
use crate::support::settings::NO_TAKE_OFF;
use crate::support::wait::wait_until;
use crate::support::wallet::{MockWallet, WalletFault};

const MAX_UNDELIVERED_CALLS: usize = 16;

#[test]
fn one_players_hanging_credits_stop_only_that_players_bets() {
    let (wallet, env, server, mut ann) = start_seamless_game(LONG_TIMEOUT_MS, NO_TAKE_OFF);
    wallet.state().fault =
        Box::new(|name, call| match name == "credit" && call["playerId"] == "ann" {
            true => WalletFault::Hang,
            false => WalletFault::None,
        });
    ann.rotate_seed("seed");
    // More than the server sends at once. Those over the limit wait for a delivery.
    (0..150).for_each(|index| ann.send(&build_even_bet(&index.to_string())));
    (0..MAX_UNDELIVERED_CALLS).for_each(|_| drop(ann.wait_for_type("diceRolled")));

    let mut bob = server.sign_in(&create_launch_token("bob"));
    bob.rotate_seed("seed");
    bob.roll_dice("bet");
    wait_until("bob's credit", || {
        wallet.state().applied.iter().any(|call| call["kind"] == "credit").then_some(())
    });

    drop(server);
    env.configure_real_money(&(wallet.settings(500) + NO_TAKE_OFF));
    let server = env.start_server();
    let mut ann = server.sign_in(&ann.token);
    assert_eq!(ann.try_place_bet(0, 100, None)["code"], "wallet_unavailable");
    let debit_count = wallet.get_call_log().iter().filter(|call| call.starts_with("debit")).count();
    assert_eq!(debit_count, MAX_UNDELIVERED_CALLS + 1, "a rejected bet has no debit");
    wallet.set_fault("", WalletFault::None);
    wait_until("an empty outbox", || server.get_outbox().is_empty().then_some(()));
    wait_until("ann's next bet", || ann.request(build_even_bet("after"))["betId"].as_u64());
    env.run_check();
}

#[test]
fn a_delivered_call_cannot_be_marked_settled() {
    let (wallet, _env, server, mut ann) = start_seamless_game(LONG_TIMEOUT_MS, NO_TAKE_OFF);
    ann.rotate_seed("seed");
    ann.roll_dice("bet");
    wait_until("an empty outbox", || server.get_outbox().is_empty().then_some(()));
    let credit = wallet.state().applied[1].clone();
    let path = format!("/api/outbox/{}/settle", credit["transactionId"].as_str().unwrap());
    let (status, error) =
        server.admin_request("POST", &path, Some(&json!({ "reason": "paid by hand" })));
    assert_eq!((status, &error["code"]), (409, &json!("already_settled")), "{error}");
    assert_eq!(server.get_events("walletCallSettled").len(), 0);
}

#[test]
#[ignore = "needs faketime"]
fn a_retry_is_not_delayed_when_the_clock_steps_back() {
    for restarts in [false, true] {
        let wallet = MockWallet::start(&["ann"]);
        // The wallet's own clock does not step.
        wallet.state().violated_rule = "timestamp";
        wallet.set_fault("credit", WalletFault::ErrorBeforeApply);
        let env = TestEnvironment::with_real_money(
            &(wallet.settings(LONG_TIMEOUT_MS) + NO_TAKE_OFF),
            &[],
        );
        let mut server = env.start_server_with_clock_offset(0);
        let mut ann = server.sign_in(&create_launch_token("ann"));
        ann.rotate_seed("seed");
        ann.roll_dice("bet");
        wait_until("a second failed attempt", || {
            (server.get_outbox()[0]["attempts"].as_u64() >= Some(2)).then_some(())
        });
        if restarts {
            drop(server);
            server = env.start_server_with_clock_offset(-3600);
        } else {
            env.set_clock_offset(-3600);
        }
        wallet.set_fault("", WalletFault::None);
        wait_until("an empty outbox", || server.get_outbox().is_empty().then_some(()));
        assert_eq!(wallet.get_call_log().len(), 2);
    }
}
