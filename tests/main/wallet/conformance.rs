//! `wallet-test`, against a conforming wallet and against wallets that each violate one rule.

use crate::support::environment::TestEnvironment;
use crate::support::wallet::{MockWallet, OPENING_BALANCE, WalletFault};

const COMMAND: &str = "wallet-test --player ann --currency EUR";

#[test]
fn a_conforming_wallet_passes_repeatedly() {
    let wallet = MockWallet::start(&["ann"]);
    let env = TestEnvironment::with_real_money(&wallet.settings(20_000), &[]);
    assert_eq!(env.run_json(COMMAND)["status"], "matches");
    assert!(env.run_command(COMMAND).stdout.contains("keeps 12 of 12 rules"));
    assert_eq!(wallet.state().balances["ann"], OPENING_BALANCE);

    env.run_command("wallet-test --player bob --currency EUR").assert_rejected("unknown_player");
    wallet.set_fault("balance", WalletFault::ErrorBeforeApply);
    env.run_command(COMMAND).assert_rejected("502");
}

#[test]
fn each_violated_rule_is_the_only_one_reported() {
    let rules = "signature timestamp amounts repeat concurrent-repeat id-reused insufficient-funds \
                 zero-credit rollback closed-once early-rollback unknown-player";
    let assert_reported = |violated_rule| {
        let wallet = MockWallet::start(&["ann"]);
        wallet.state().violated_rule = violated_rule;
        if violated_rule == "concurrent-repeat" {
            wallet.set_fault("debit", WalletFault::Delay(300));
        }
        let output = TestEnvironment::with_real_money(&wallet.settings(20_000), &[])
            .run_command(&format!("{COMMAND} --json"));
        let report = output.json_lines().remove(0);
        let broken =
            report["rules"].as_array().unwrap().iter().filter(|rule| rule["broken"].is_string());
        let names: Vec<_> = broken.map(|rule| rule["rule"].as_str().unwrap()).collect();
        assert_eq!((output.code, names), (1, vec![violated_rule]), "{report}");
    };
    std::thread::scope(|scope| {
        for violated_rule in rules.split(' ') {
            scope.spawn(move || assert_reported(violated_rule));
        }
    });
}
