//! The error for malformed input names the invalid member.

use serde_json::{Value, json};

use crate::support::command::run_cli;
use crate::support::environment::TestEnvironment;
use crate::support::history::{History, to_json_lines};
use crate::support::vectors::merge_members;

#[track_caller]
fn assert_bad_request(error: &Value, prefix: &str) {
    let has_prefix = error["message"].as_str().is_some_and(|message| message.starts_with(prefix));
    assert!(error["code"] == "bad_request" && has_prefix, "expected {prefix:?} in {error}");
}

#[test]
fn a_socket_names_the_member_and_rejects_a_misspelt_option() {
    let env = TestEnvironment::new("[round]\nbetting_ms = 60000");
    let server = env.start_server();
    let mut player = server.connect_guest();
    let round = player.wait_for_open_round();
    let bet = json!({ "type": "bet", "round": round, "slot": 0, "stake": 100 });
    for (change, prefix) in [
        (json!({ "stake": "100" }), "stake: invalid type: string"),
        (json!({ "round": -1 }), "round: "),
        (json!({ "slot": 2 }), "slot: "),
        (json!({ "autoCashout": 1.234 }), "autoCashout: a multiplier"),
        (json!({ "type": "dance" }), "type: unknown variant"),
        (json!({ "autoCashOut": 2 }), "autoCashOut: the member is spelt `autoCashout`"),
        (json!({ "auto_cashout": 2 }), "auto_cashout: the member is spelt `autoCashout`"),
        (json!({ "Auto-Cash out": 2 }), "Auto-Cash out: the member is spelt `autoCashout`"),
        (json!({ "autoPlay": true }), "autoPlay: the member is spelt `autoplay`"),
    ] {
        assert_bad_request(&player.request(merge_members(&bet, change)), prefix);
    }
    assert_bad_request(
        &player.request(json!({ "type": "cancel", "round": round })),
        "missing field `slot`",
    );
    let unknown = json!({ "autoCashouts": 2, "last_hash": 1, "note": { "auto_cashout": 2 } });
    assert_eq!(player.request(merge_members(&bet, unknown))["type"], "betAccepted");
    let cancel = merge_members(&bet, json!({ "type": "cancel", "auto_cashout": 2 }));
    assert_eq!(player.request(cancel)["type"], "betCancelled");

    let (mut viewer, auth) =
        (server.connect_viewer(), json!({ "type": "auth", "token": server.create_guest() }));
    for (change, prefix) in [
        (json!({ "lastHash": "abc" }), "lastHash: expected 64"),
        (json!({ "last_hash": "" }), "last_hash: the member is spelt `lastHash`"),
    ] {
        viewer.send(&merge_members(&auth, change));
        assert_bad_request(&viewer.wait_for_type("error"), prefix);
    }
    viewer.send(&merge_members(&auth, json!({ "lastHash": "" })));
    assert_eq!(viewer.wait_for_type("welcome")["currency"], "PLAY");
}

#[test]
fn a_body_names_the_member_and_a_currency_must_be_known() {
    let env = TestEnvironment::with_real_money("", &[]);
    let server = env.start_server();
    let order = json!({ "id": "a", "playerId": "ann", "currency": "EUR", "amount": 5 });
    for name in ["id", "playerId", "currency", "amount"] {
        let body = merge_members(&order, json!({ name: true }));
        assert_bad_request(
            &server.admin_request("POST", "/api/transfers", Some(&body)).1,
            &format!("{name}: "),
        );
    }
    let limits = json!({ "limits": { "lossPerDay": "5" } });
    let (_, error) =
        server.admin_request("PUT", "/api/players/ann/protection?currency=EUR", Some(&limits));
    assert_bad_request(&error, "limits.lossPerDay: invalid type");
    for path in ["/api/players/ann/balances/USD", "/api/players/ann/protection?currency=USD"] {
        assert_eq!(server.admin_request("GET", path, None).1["code"], "unknown_currency", "{path}");
    }
}

#[test]
fn an_invalid_receipt_file_names_the_member() {
    let env = TestEnvironment::new("");
    let record = History::honest(1).publish().sealed_records().remove(0);
    let receipt = json!({
        "type": "receipt", "entry": "round=1 bet=1", "index": 0, "count": 1, "path": [], "seal": record["seal"],
    });
    for (statement, cause) in [
        (merge_members(&receipt, json!({ "index": "0" })), "index: invalid type"),
        (merge_members(&receipt, json!({ "path": [" 00 "] })), "path[0]: has white space"),
        (merge_members(&record, json!({ "flightMs": "1" })), "flightMs: invalid type"),
        (merge_members(&record, json!({ "seal": { "signer": 1 } })), "seal.signer: invalid type"),
    ] {
        let file = env.write_file("held", to_json_lines(&[statement]));
        run_cli(&format!("audit - --receipts {file}"), "").assert_rejected(cause);
    }
    run_cli("verify -", merge_members(&receipt, json!({ "count": "1" })).to_string())
        .assert_rejected("count: invalid type");
}
