//! A flight that has crashed stays crashed, even if the commit that closes its round fails.

use serde_json::json;

use crate::support::client::{Client, assert_members};
use crate::support::environment::TestEnvironment;
use crate::support::server::Server;
use crate::support::settings::STARTING_BALANCE;

const FAIL_CLOSE: &str = "CREATE TRIGGER fail_close BEFORE UPDATE OF record ON rounds
    WHEN new.record NOT NULL BEGIN SELECT raise(FAIL, 'disk full'); END";

/// Plays a losing bet with no target and a tie, until the close of round 1 has failed.
fn play_until_close_fails() -> (TestEnvironment, Server, Client) {
    let env = TestEnvironment::with_crash_points("[round]\nbetting_ms = 1500", &[152..=152]);
    let server = env.start_server();
    let mut player = server.connect_guest();
    player.place_bet(1, 0, 1000, None);
    player.place_bet(1, 1, 100, Some(1.52));
    env.open_database("ledger.sqlite").execute_batch(FAIL_CLOSE).unwrap();
    player.wait_for_type("paused");
    assert!(player.received.iter().all(|message| message["type"] != "closed"));
    assert_eq!(server.request("GET", "/api/rounds/1", None, None).0, 404);
    (env, server, player)
}

#[track_caller]
fn assert_only_the_tie_is_paid(env: &TestEnvironment, server: &Server, token: &str) {
    let record = server.wait_for_record(1);
    assert_eq!(server.get_balance(token), STARTING_BALANCE - 1100 + 152);
    assert_members(&record, json!({ "status": "crashed", "result": 1.52 }));
    assert_members(
        &server.get("/api/rounds/1/bets")["bets"][0],
        json!({ "by": null, "payout": 0 }),
    );
    server.run_audit();
    env.run_check();
}

#[test]
fn recovery_in_process_pays_no_losing_bet() {
    let (env, server, mut player) = play_until_close_fails();
    assert_eq!(player.cash_out(1, 0)["type"], "error");
    env.open_database("ledger.sqlite").execute_batch("DROP TRIGGER fail_close").unwrap();
    assert_only_the_tie_is_paid(&env, &server, &player.token);
    assert_eq!(player.wait_for_round_close(1)["status"], "crashed");
}

#[test]
fn recovery_after_a_restart_pays_no_losing_bet() {
    let (env, server, player) = play_until_close_fails();
    drop(server);
    env.open_database("ledger.sqlite").execute_batch("DROP TRIGGER fail_close").unwrap();
    assert_only_the_tie_is_paid(&env, &env.start_server(), &player.token);
}

/// In seamless mode the close queues a credit for every lost bet, so it writes many pages.
#[test]
#[cfg(target_os = "linux")]
fn a_file_size_limit_that_only_the_close_reaches_pays_no_losing_bet() {
    use crate::support::platform::create_launch_token;
    use crate::support::wait::wait_until;
    use crate::support::wallet::{MockWallet, OPENING_BALANCE};

    const HEADROOM_BYTES: u64 = 10 * 4096;
    let names: Vec<_> = (0..100).map(|index| format!("player-{index}")).collect();
    let wallet = MockWallet::start(&Vec::from_iter(names.iter().map(String::as_str)));
    let settings = wallet.settings(60_000) + "[round]\nbetting_ms = 5000\ntick_ms = 200\n";
    let env = TestEnvironment::with_real_money(&settings, &[152..=152]);
    let server = env.start_server();
    // The requests are pipelined, so that all of them fit in round 1.
    let mut players: Vec<_> = names.iter().map(|_| server.connect_viewer()).collect();
    for (player, name) in players.iter_mut().zip(&names) {
        player.send(&json!({ "type": "auth", "token": create_launch_token(name) }));
        for slot in 0..2 {
            player.send(&json!({ "type": "bet", "id": slot.to_string(), "round": 1, "slot": slot, "stake": 1000 }));
        }
    }
    assert_eq!(players[0].wait_for_type("started")["betCount"], 200);

    let wal_path = env.data_directory().join("ledger.sqlite-wal");
    wait_until("a failed commit", || {
        let wal_bytes = wal_path.metadata().unwrap().len();
        let is_ready = server.request("GET", "/readyz", None, None).0 == 200;
        if is_ready {
            server.set_resource_limit(rlimit::Resource::FSIZE, wal_bytes + HEADROOM_BYTES);
        }
        (!is_ready).then_some(())
    });
    server.set_resource_limit(rlimit::Resource::FSIZE, rlimit::INFINITY);
    let record = server.wait_for_record(1);
    wait_until("an empty outbox", || server.get_outbox().is_empty().then_some(()));
    let paid: i64 =
        wallet.state().balances.values().map(|balance| balance + 2000 - OPENING_BALANCE).sum();
    assert_eq!((paid, &record["status"]), (0, &json!("crashed")));
    env.run_check();
}
