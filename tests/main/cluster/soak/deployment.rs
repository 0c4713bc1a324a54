//! Two nodes, two gateways, NATS, and a PostgreSQL primary with a synchronous standby.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::support::chain::find_secret;
use crate::support::cluster::wait_for_leader;
use crate::support::environment::TestEnvironment;
use crate::support::fault_proxy::FaultProxy;
use crate::support::nats::NatsServer;
use crate::support::platform::LAUNCH_SECRET;
use crate::support::postgres::{PostgresServer, build_postgres_url};
use crate::support::server::Server;
use crate::support::wait::wait_until;
use crate::support::wallet::MockWallet;

const CHAIN_LENGTH: u32 = 5000;

/// Rounds of about a second. The log is compacted every few failovers.
const SETTINGS: &str = "
    [round]
    betting_ms = 700
    cooldown_ms = 10
    growth_per_second = 2.0
    [cluster]
    snapshot_after_bytes = 100000
";

pub struct Node {
    pub server: Server,
    pub env: TestEnvironment,
    /// One for each PostgreSQL server.
    pub proxies: [FaultProxy; 2],
}

pub struct Deployment {
    pub gateways: [Server; 2],
    pub nodes: [Node; 2],
    /// The primary is first.
    pub databases: [PostgresServer; 2],
    /// A restart changes a node's address.
    pub admin_urls: Arc<Mutex<[String; 2]>>,
    nats: NatsServer,
}

fn start_node(env: &TestEnvironment, index: usize, nats: &NatsServer) -> Server {
    env.start_node(&format!("node-{index}"), &format!("--nats {}", nats.url))
}

impl Deployment {
    pub fn start(wallet: Option<&MockWallet>) -> Self {
        let (nats, databases) =
            (NatsServer::start_standalone(), PostgresServer::start_with_standby());
        let proxies = [(); 2].map(|()| databases.each_ref().map(FaultProxy::start));
        let urls = proxies.each_ref().map(|[a, b]| build_postgres_url(&[&a.address, &b.address]));

        let founder = TestEnvironment::new("");
        let wallet_settings = wallet.map(|wallet| wallet.settings(3000)).unwrap_or_default();
        founder.write_file("token.key", LAUNCH_SECRET);
        founder.configure_real_money(&wallet_settings);
        founder.init_chain(CHAIN_LENGTH, find_secret(CHAIN_LENGTH, &[]));
        founder.configure_real_money(&(wallet_settings + SETTINGS));
        founder.enable_cluster(&urls[0]);
        let peer = founder.create_peer(&urls[1]);

        let mut parts = [founder, peer].into_iter().zip(proxies);
        let nodes = [0, 1].map(|index| {
            let (env, proxies) = parts.next().unwrap();
            Node { server: start_node(&env, index, &nats), env, proxies }
        });
        let gateways = nodes.each_ref().map(|node| node.env.start_ready_gateway(&nats.url));
        let admin_urls = nodes.each_ref().map(|node| node.server.build_admin_url(""));
        Self { gateways, nodes, databases, admin_urls: Arc::new(admin_urls.into()), nats }
    }

    /// Starts a node whose process was killed.
    pub fn restart_node(&mut self, index: usize) {
        let node = &mut self.nodes[index];
        node.server = start_node(&node.env, index, &self.nats);
        self.admin_urls.lock()[index] = node.server.build_admin_url("");
    }

    /// Waits until one node is ready and the other could take over. Returns the leader's index.
    pub fn wait_for_redundancy(&self) -> usize {
        let servers = self.nodes.each_ref().map(|node| &node.server);
        wait_until("a leader with a standby that has caught up", || {
            let leader = wait_for_leader(&servers);
            servers[1 - leader].wait_for_catch_up(servers[leader]);
            let status = servers[1 - leader].get_cluster_status()?;
            (status["role"] == "standby" && status["error"].is_null()).then_some(leader)
        })
    }
}

impl Drop for Deployment {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for (index, node) in self.nodes.iter().enumerate() {
                let log = node.env.read_log();
                let last_lines = Vec::from_iter(log.lines().rev().take(60));
                eprintln!("node-{index} and its gateway logged:");
                last_lines.iter().rev().for_each(|line| eprintln!("  {line}"));
            }
        }
    }
}
