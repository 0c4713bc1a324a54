//! Real money after a restore, a copy, a rollback or an exposed chain.

use serde_json::json;

use crate::support::chain::find_secret;
use crate::support::dice::build_even_bet;
use crate::support::environment::TestEnvironment;
use crate::support::platform::create_launch_token;
use crate::support::rollback::RollbackMethod;
use crate::support::settings::NO_TAKE_OFF;
use crate::support::wait::wait_until;

#[test]
fn stale_data_starts_on_hold_with_sessions_ended_and_takes_only_reconciliation() {
    RollbackMethod::run_each(|method| {
        let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
        let server = env.start_server();
        let launch_token = create_launch_token("ann");
        let session_token = server.sign_in(&launch_token).token;
        assert_eq!(server.post_transfer("deposit", "ann", 1000).0, 200);
        drop(server);
        let saved = env.save_data();

        // The rollback loses this exclusion and this withdrawal.
        let server = env.start_server();
        server.sign_in(&session_token).rotate_seed("seed");
        let exclusion = json!({ "excludedUntil": 253_402_300_799_999_u64 });
        assert_eq!(
            server.request("PUT", "/api/me/protection", Some(&session_token), Some(&exclusion)).0,
            200
        );
        assert_eq!(server.post_transfer("withdrawal", "ann", -600).0, 200);
        drop(server);

        let env = env.roll_back(saved, method);
        drop(env.start_server());
        let server = env.start_server();
        for token in [&session_token, &launch_token] {
            assert_eq!(server.request("GET", "/api/me", Some(token), None).0, 401, "{method:?}");
        }
        let mut ann = server.sign_in(&create_launch_token("ann"));
        server.assert_on_hold(method.expected_reason(), &mut ann);

        let transfer =
            json!({ "id": "withdrawal", "playerId": "ann", "currency": "EUR", "amount": -600 });
        let adjustment = json!({ "id": "fee", "playerId": "ann", "currency": "EUR", "amount": -50, "reason": "fee" });
        for (path, body, balance) in
            [("/api/transfers", transfer, 400), ("/api/adjustments", adjustment, 350)]
        {
            for query in ["", "?reconcile=false"] {
                let (status, error) =
                    server.admin_request("POST", &format!("{path}{query}"), Some(&body));
                assert_eq!((status, &error["code"]), (409, &json!("on_hold")), "{path}{query}");
            }
            let response =
                server.admin_request("POST", &format!("{path}?reconcile=true"), Some(&body));
            assert_eq!(response, (200, json!({ "balance": balance })), "{path}");
        }
        assert_eq!(
            server.admin_request("PUT", "/api/players/ann/protection", Some(&exclusion)).0,
            200
        );

        server.release_hold(true);
        ann.rotate_seed("seed");
        assert_eq!(ann.request(build_even_bet("bet"))["code"], "excluded");
        assert_eq!(server.post_transfer("withdrawal", "ann", -600).1["balance"], 400);
        assert_eq!(server.post_transfer("rest", "ann", -350).1["balance"], 0);
        let retirement = server.get("/api/chains")["chains"][0]["retirement"].take();
        assert_eq!(
            retirement["reason"],
            method.expected_reason(),
            "a confirmation revives no chain"
        );
        env.run_check();
    });
}

#[test]
fn an_exposed_chain_holds_a_running_server_and_ends_its_sessions() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let server = env.start_server();
    let mut ann = server.connect_funded_player("ann", 1000);
    let unrevealed_hash = find_secret(200, &[]);
    server
        .connect_viewer()
        .send(&json!({ "type": "auth", "token": "any", "lastHash": unrevealed_hash }));
    wait_until("the session to end", || {
        (server.request("GET", "/api/me", Some(&ann.token), None).0 == 401).then_some(())
    });
    assert_eq!(ann.wait_for_type("error")["code"], "signed_out");
    server.assert_on_hold("exposed", &mut server.sign_in(&create_launch_token("ann")));
}

#[test]
fn a_move_causes_no_hold_and_keeps_the_sessions() {
    let original = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let token = original.start_server().connect_funded_player("ann", 1000).token;
    let copy = original.copy_environment();
    let request = copy.run_json("move request")["code"].take();
    let release =
        original.run_json(&format!("move release {}", request.as_str().unwrap()))["code"].take();
    copy.run_json(&format!("move accept {}", release.as_str().unwrap()));
    copy.start_server().sign_in(&token).place_bet(1, 0, 100, None);
}
