//! Founding, joining and leaving a cluster, and the data that may not.

use serde_json::Value;

use super::helpers::{assert_start_refused, create_founder, start_leader, start_standby};
use crate::support::cluster::wait_for_leader;
use crate::support::encryption::contains_value;
use crate::support::environment::TestEnvironment;
use crate::support::platform::create_launch_token;
use crate::support::postgres::{PostgresServer, build_postgres_url};
use crate::support::settings::NO_TAKE_OFF;
use crate::support::wait::wait_until;
use crate::upgrade::fixture::Fixture;

#[test]
#[ignore = "needs PostgreSQL"]
fn a_version_1_directory_becomes_a_cluster_and_another_node_becomes_a_single_node() {
    let (postgres, fixture) = (PostgresServer::start_primary(), Fixture::unpack("transfer"));
    let first_env = &fixture.env;
    first_env.run_json("confirm-current");
    let plain_secrets = first_env.list_stored_secrets();
    first_env.enable_cluster(&postgres.url());
    let second_env = first_env.create_peer(&postgres.url());
    // It has nothing to found a real-money cluster with, so it waits.
    let second = second_env.start_node("second", "");
    second.send_signal("STOP");
    let mut first = start_leader(first_env, "");
    let mut ann = first.sign_in(fixture.session_token("ann"));
    let nonce = ann.roll_dice("in-cluster")["record"]["nonce"].as_u64().unwrap();
    second.send_signal("CONT");
    second.wait_for_catch_up(&first);
    drop(second);
    second_env.run_command("leave-cluster").assert_rejected("stop all nodes");
    first_env.run_json("init-chain --length 5 --salt x");
    first.send_signal("TERM");
    assert!(first.wait_for_exit().success());

    let sql = "SELECT encode(body, 'hex') FROM crash_log UNION ALL SELECT encode(body, 'hex') FROM crash_snapshot_parts";
    let stored = postgres.query(sql);
    let known = [ann.token.as_bytes(), b"SQLite format", b"mutations", b"\x28\xb5\x2f\xfd\x60"];
    for value in plain_secrets.iter().map(Vec::as_slice).chain(known) {
        assert!(!contains_value(stored.as_bytes(), value), "PostgreSQL has {value:?}");
    }

    second_env.run_command("rotate-key").assert_rejected("belongs to a cluster");
    fixture.configure(&second_env);
    second_env.enable_encryption();
    assert_start_refused(&second_env, "belongs to a cluster");
    second_env.enable_cluster(&postgres.url());
    second_env.run_json("leave-cluster");
    assert_start_refused(first_env, "the cluster is closed");
    first_env.run_command("leave-cluster").assert_rejected("the cluster is closed");
    fixture.configure(&second_env);
    second_env.enable_encryption();
    let single = second_env.start_server();
    assert_eq!(single.sign_in(&ann.token).roll_dice("alone")["record"]["nonce"], nonce + 1);
    let chains = single.get("/api/chains")["chains"].take();
    assert!(chains.as_array().unwrap().iter().all(|chain| chain["retirement"].is_null()));
    assert_eq!(chains.as_array().unwrap().last().unwrap()["length"], 5);
    single.run_audit();
    drop(single);
    second_env.run_check();

    // The same database takes a new cluster, in which the old member has no part.
    second_env.enable_cluster(&postgres.url());
    let _leader = start_leader(&second_env, "");
    assert_start_refused(first_env, "another cluster");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stale_node_catches_up_from_the_log_or_from_a_snapshot_without_a_hold() {
    let postgres = PostgresServer::start_primary();
    let first_env = create_founder(&postgres.url(), NO_TAKE_OFF, &[]);
    let first = start_leader(&first_env, "");
    let mut ann = first.connect_funded_player("ann", 100_000);
    ann.rotate_seed("seed");
    drop(first);
    let snapshot = first_env.copy_environment();
    let mut first = start_leader(&first_env, "");
    first.sign_in(&ann.token).roll_dice("0");
    first.send_signal("TERM");
    first.wait_for_exit();
    first_env.revert_to_snapshot(&snapshot);
    let settings = std::fs::read_to_string(first_env.path("settings.toml")).unwrap();
    first_env.write_file(
        "settings.toml",
        settings.replace("[cluster]", "[cluster]\nsnapshot_after_bytes = 0"),
    );
    let mut first = start_leader(&first_env, "");
    assert_eq!(first.get_hold(), Value::Null);

    // Plays until the log is trimmed beyond the stale copy.
    let (mut ann, mut nonce) = (first.sign_in(&ann.token), 1);
    let stale_index = first.get_cluster_status().unwrap()["appliedIndex"].take();
    let sql =
        format!("SELECT count(*) FROM crash_log WHERE index <= {stale_index} AND NOT starts_epoch");
    wait_until("the log to be trimmed", || {
        for _ in 0..if nonce < 150 { 10 } else { 0 } {
            assert_eq!(ann.roll_dice(&nonce.to_string())["record"]["nonce"], nonce);
            nonce += 1;
        }
        (postgres.query(&sql) == "0").then_some(())
    });
    let second_env = first_env.create_peer(&postgres.url());
    std::fs::rename(snapshot.data_directory(), second_env.data_directory()).unwrap();
    let mut second = start_standby(&second_env, &first, "");
    assert!(second_env.read_log().contains("downloading the cluster's snapshot"));
    first.send_signal("TERM");
    first.wait_for_exit();
    wait_for_leader(&[&second]);
    assert_eq!(second.sign_in(&ann.token).roll_dice("last")["record"]["nonce"], nonce);
    second.send_signal("TERM");
    second.wait_for_exit();
    second_env.run_check();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_wrong_key_database_or_directory_is_refused_and_changes_nothing() {
    let postgres = PostgresServer::start_primary();
    let env = create_founder(&postgres.url(), NO_TAKE_OFF, &[]);
    let leader = start_leader(&env, "");
    let play_money = TestEnvironment::new("");
    play_money.enable_cluster(&postgres.url());
    assert_start_refused(&play_money, "real money");
    drop(leader);
    assert!(env.run_check()["notes"].to_string().contains("applied the log to entry"));

    let peer = env.create_peer(&postgres.url());
    peer.write_file("secrets.key", "another-key-0123456789abcdefghijklmnop");
    assert_start_refused(&peer, "not the key of this cluster");
    assert_eq!(Vec::from_iter(peer.read_data_files().into_keys()), ["serve.lock"]);
    let other_game = create_founder(&postgres.url(), "", &[]);
    assert_start_refused(&other_game, "joins with an empty directory");
    env.enable_cluster(&postgres.url().replace("/postgres@", "/nobody@"));
    assert_start_refused(&env, "PostgreSQL refused this node");
    env.enable_cluster("postgresql://user:hunter2@host:port/db");
    let output = env.run_command("serve");
    output.assert_rejected("cluster.postgres_url_file");
    assert!(!output.stderr.contains("hunter2"), "{output:?}");
    env.enable_cluster(&postgres.url());
    postgres.query("UPDATE crash_cluster SET log_format = 99");
    assert_start_refused(&env, "log format 99");

    // The database is lost, and nothing shows whether this node had all of it.
    postgres.query("DROP TABLE crash_cluster");
    assert_start_refused(&env, "PostgreSQL has none");
    env.run_json("leave-cluster --force");
    env.configure_real_money(NO_TAKE_OFF);
    env.enable_encryption();
    let server = env.start_server();
    server.assert_on_hold("copied", &mut server.sign_in(&create_launch_token("ann")));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_verifies_the_server_and_a_url_may_list_hosts_that_are_down() {
    let (postgres, ca_file) = PostgresServer::start_with_tls();
    let mut stopped = PostgresServer::start_primary();
    stopped.stop();
    let url = build_postgres_url(&[&stopped.address, &postgres.address]);
    let env = TestEnvironment::new(NO_TAKE_OFF);
    env.enable_cluster(&format!("{}?sslmode=verify-full", postgres.url()));
    let node = env.start_node("first", "");
    let error = node.get_cluster_status().unwrap()["error"].to_string();
    assert!(error.contains("certificate"), "{error}");
    drop(node);
    env.enable_cluster(&url);
    env.set_setting("cluster", "ca_file", ca_file.to_str().unwrap());
    start_leader(&env, "").connect_guest().place_bet(1, 0, 100, None);
}
