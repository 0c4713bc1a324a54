//! The player's and the operator's reality check intervals are separate settings.

use serde_json::json;

use crate::support::client::assert_members;
use crate::support::environment::TestEnvironment;
use crate::support::settings::NO_TAKE_OFF;

#[test]
fn neither_side_can_remove_the_others_interval_and_the_shorter_applies() {
    let env = TestEnvironment::with_real_money(NO_TAKE_OFF, &[]);
    let server = env.start_server();
    let token = server.connect_funded_player("ann", 1000).token;
    let mut effective_minutes = Vec::new();
    let mut intervals = Vec::new();
    for (actor, minutes) in [
        ("operator", 10),
        ("player", 0),
        ("player", 60),
        ("player", 5),
        ("operator", 0),
        ("operator", 3),
    ] {
        let change = json!({ "realityCheckMinutes": minutes });
        let (status, mut protection) = match actor {
            "player" => server.request("PUT", "/api/me/protection", Some(&token), Some(&change)),
            _ => server.admin_request(
                "PUT",
                "/api/players/ann/protection?currency=EUR",
                Some(&change),
            ),
        };
        assert_eq!(status, 200, "{protection}");
        effective_minutes.push(protection["realityCheckMinutes"].take());
        intervals.push(json!([
            protection["realityCheck"]["own"],
            protection["realityCheck"]["operator"]
        ]));
    }
    assert_eq!(effective_minutes, [10, 10, 10, 5, 5, 3]);
    assert_eq!(
        json!(intervals),
        json!([[null, 10], [null, 10], [60, 10], [5, 10], [5, null], [5, 3]])
    );

    drop(server);
    let server = env.start_server();
    server.sign_in(&token).place_bet(1, 0, 100, Some(2.0));
    let protection = server.get_as(&token, "/api/me/protection");
    let due_at = protection["sitting"]["since"].as_u64().unwrap() + 3 * 60_000;
    assert_members(
        &protection,
        json!({ "realityCheckAt": due_at, "realityCheck": { "own": 5, "operator": 3 } }),
    );
}
