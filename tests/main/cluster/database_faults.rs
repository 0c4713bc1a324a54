//! PostgreSQL is away, waits for its standby, or loses commits.

use std::time::Duration;

use serde_json::{Value, json};

use super::helpers::{
    assert_start_refused, create_founder, repeat_request, start_leader, start_standby,
};
use crate::support::client::assert_members;
use crate::support::cluster::wait_for_leader;
use crate::support::dice::build_even_bet;
use crate::support::postgres::{PostgresServer, build_postgres_url};
use crate::support::settings::NO_TAKE_OFF;
use crate::support::wait::wait_until;

#[test]
#[ignore = "needs PostgreSQL"]
fn the_game_pauses_while_postgres_is_away_and_resumes_without_a_hold() {
    let mut postgres = PostgresServer::start_primary();
    let settings = format!("{NO_TAKE_OFF}[recovery]\nhold_after_seconds = 5\n");
    let env = create_founder(&postgres.url(), NO_TAKE_OFF, &[]);
    env.run_json("confirm-current");
    env.configure_real_money(&settings);
    env.enable_cluster(&postgres.url());
    let leader = start_leader(&env, "");
    let mut ann = leader.connect_funded_player("ann", 10_000);
    ann.rotate_seed("seed");

    postgres.stop();
    let paused = ann.wait_for_type("paused");
    assert_eq!(paused["reason"], "The game is paused: the cluster's database is unavailable.");
    assert_eq!(ann.request(build_even_bet("roll"))["code"], "retry");
    assert!(!leader.is_ready());
    assert_eq!(leader.http.get(format!("{}/leaderz", leader.url)).send().unwrap().status(), 200);
    std::thread::sleep(Duration::from_secs(6));
    assert!(leader.get_cluster_status().unwrap()["error"].is_string());

    postgres.start();
    assert_eq!(repeat_request(&mut ann, build_even_bet("roll"))["record"]["nonce"], 0);
    wait_for_leader(&[&leader]);
    assert_eq!(leader.get_hold(), Value::Null);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_that_no_synchronous_standby_has_is_neither_acknowledged_nor_applied() {
    let [primary, mut replica] = PostgresServer::start_with_standby();
    let first_env = create_founder(&primary.url(), NO_TAKE_OFF, &[]);
    let second_env = first_env.create_peer(&primary.url());
    let first = start_leader(&first_env, "");
    let second = start_standby(&second_env, &first, "");
    assert_eq!(first.get_metric("crash_cluster_synchronous_standby"), 1.0);

    replica.stop();
    let durable_index: u64 = primary.query("SELECT max(index) FROM crash_log").parse().unwrap();
    // Each cancelled wait is a success with a warning, and makes its entry visible.
    wait_until("a visible entry that is not replicated", || {
        primary.query(
            "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'",
        );
        let last_index: u64 = primary.query("SELECT max(index) FROM crash_log").parse().unwrap();
        (last_index > durable_index).then_some(())
    });
    wait_until("both nodes to notice", || {
        let has_error = second.get_cluster_status()?["error"].is_string();
        (has_error && !first.is_ready()).then_some(())
    });
    assert_eq!(first.post_transfer("deposit", "ann", 100).0, 503);
    for node in [&first, &second] {
        assert!(node.get_cluster_status().unwrap()["appliedIndex"].as_u64() <= Some(durable_index));
    }

    replica.follow_primary(&primary);
    let nodes = [&first, &second];
    let deposit = || {
        nodes
            .map(|node| node.post_transfer("deposit", "ann", 100))
            .into_iter()
            .find(|it| it.0 == 200)
    };
    assert_members(&wait_until("the deposit", deposit).1, json!({ "balance": 100 }));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_primary_that_keeps_running_after_it_was_replaced_renews_no_lease() {
    let [mut primary, replica] = PostgresServer::start_with_standby();
    let first_env = create_founder(&primary.url(), NO_TAKE_OFF, &[]);
    let second_env =
        first_env.create_peer(&build_postgres_url(&[&primary.address, &replica.address]));
    let first = start_leader(&first_env, "");
    let second = start_standby(&second_env, &first, "");
    assert_eq!(first.post_transfer("before", "ann", 100).0, 200);

    replica.promote();
    replica.query("ALTER SYSTEM SET synchronous_standby_names = ''");
    replica.query("SELECT pg_reload_conf()");
    let renewal_error = || first.get_cluster_status()?["error"].as_str().map(String::from);
    assert!(wait_until("a renewal to fail", renewal_error).contains("no response"));
    assert_eq!(first.post_transfer("lost", "ann", 10).0, 503);
    primary.stop();
    wait_for_leader(&[&second]);
    assert_members(&second.post_transfer("after", "ann", 1).1, json!({ "balance": 101 }));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_running_node_repairs_a_shortened_log_and_a_restarted_one_closes_the_cluster() {
    let postgres = PostgresServer::start_primary();
    let env = create_founder(&postgres.url(), NO_TAKE_OFF, &[]);
    let leader = start_leader(&env, "");
    let mut ann = leader.connect_funded_player("ann", 10_000);
    ann.rotate_seed("seed");
    let index = postgres.query("SELECT max(index) FROM crash_log");
    let shorten_log = format!("LOCK crash_log; DELETE FROM crash_log WHERE index > {index}");
    let roll = ann.roll_dice("first");

    postgres.query(&shorten_log);
    assert_eq!(repeat_request(&mut ann, build_even_bet("second"))["record"]["nonce"], 1);
    let peer_env = env.create_peer(&postgres.url());
    let peer = start_standby(&peer_env, &leader, "");
    drop(peer);
    let sql = "SELECT count(*) FROM seed_bets";
    assert_eq!(peer_env.open_database("ledger.sqlite").query_row(sql, [], |row| row.get(0)), Ok(2));
    assert_eq!(ann.roll_dice("first"), roll);

    drop(leader);
    postgres.query(&shorten_log);
    assert_start_refused(&env, "PostgreSQL has lost acknowledged commits");
    // A new node would otherwise play both nonces again.
    assert_start_refused(&env.create_peer(&postgres.url()), "the cluster is closed");
}
