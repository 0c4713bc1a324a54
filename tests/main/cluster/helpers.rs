//! A real-money cluster of two nodes, named `first` and `second`.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::cluster::wait_for_leader;
use crate::support::environment::TestEnvironment;
use crate::support::server::Server;
use crate::support::wait::wait_until;

/// The lease is long, so that a busy machine causes no failover.
pub fn create_founder(
    url: &str,
    settings: &str,
    crash_points: &[RangeInclusive<u64>],
) -> TestEnvironment {
    let env = TestEnvironment::with_real_money("", crash_points);
    env.configure_real_money(&format!("{settings}\n[cluster]\nlease_ms = 3000\n"));
    env.enable_cluster(url);
    env
}

pub fn start_leader(env: &TestEnvironment, options: &str) -> Server {
    let leader = env.start_node("first", options);
    wait_for_leader(&[&leader]);
    leader
}

/// Returns once `leader` has seen that the standby could take over.
pub fn start_standby(env: &TestEnvironment, leader: &Server, options: &str) -> Server {
    let standby = env.start_node("second", options);
    standby.wait_for_catch_up(leader);
    wait_until("a ready standby", || {
        (leader.get_metric("crash_cluster_ready_standbys") == 1.0).then_some(())
    });
    standby
}

/// Repeats a request, as a client must, until it gets another response than `retry`.
#[track_caller]
pub fn repeat_request(client: &mut Client, request: Value) -> Value {
    wait_until("a definite response", || {
        Some(client.request(request.clone())).filter(|response| response["code"] != "retry")
    })
}

pub fn build_bet(id: &str, round: u64) -> Value {
    json!({ "type": "bet", "id": id, "round": round, "slot": 0, "stake": 100 })
}

#[track_caller]
pub fn assert_start_refused(env: &TestEnvironment, cause: &str) {
    env.run_command("serve --listen 127.0.0.1:0").assert_rejected(cause);
}
