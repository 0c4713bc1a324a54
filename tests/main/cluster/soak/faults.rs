//! The faults. Each is repaired before the next one starts.

use std::time::{Duration, Instant};

use super::deployment::{Deployment, Node};
use crate::support::fault_proxy::FaultProxy;
use crate::support::wait::wait_until;

/// The end of an append's response: the row `true`, and then the command's tag.
const APPEND_RESPONSE: &str = "\x01C\0\0\0\x0fINSERT 0 1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillLeader,
    FreezeLeader,
    DeleteLeaderDirectory,
    DisconnectLeader,
    DelayLeader,
    DropAppendResponse,
    DropAppendResponseAndKillLeader,
    Switchover,
    RestartPrimary,
    PromoteDatabaseStandby,
}

impl Fault {
    pub const ALL: [Self; 10] = [
        Self::KillLeader,
        Self::FreezeLeader,
        Self::DeleteLeaderDirectory,
        Self::DisconnectLeader,
        Self::DelayLeader,
        Self::DropAppendResponse,
        Self::DropAppendResponseAndKillLeader,
        Self::Switchover,
        Self::RestartPrimary,
        Self::PromoteDatabaseStandby,
    ];

    /// Whether another node, or another PostgreSQL server, has to take over.
    pub fn causes_failover(self) -> bool {
        !matches!(self, Self::DropAppendResponse | Self::RestartPrimary)
    }

    pub fn inject(self, deployment: &mut Deployment, rng: &mut fastrand::Rng) {
        // Spreads the faults over the phases of a round.
        std::thread::sleep(Duration::from_millis(rng.u64(..900)));
        let index = deployment.wait_for_redundancy();
        println!("{self:?}, with node-{index} as the leader");
        let Deployment { nodes, databases, .. } = deployment;
        let [leader, standby] = nodes.get_disjoint_mut([index, 1 - index]).unwrap();
        match self {
            Self::KillLeader
            | Self::DeleteLeaderDirectory
            | Self::DropAppendResponseAndKillLeader => {
                if self == Self::DropAppendResponseAndKillLeader {
                    drop_append_response([leader, standby]);
                }
                leader.server.send_signal("KILL");
                wait_for_takeover(standby);
                leader.server.wait_for_exit();
                if self == Self::DeleteLeaderDirectory {
                    std::fs::remove_dir_all(leader.env.data_directory()).unwrap();
                }
                deployment.restart_node(index);
            }
            Self::FreezeLeader => {
                leader.server.send_signal("STOP");
                wait_for_takeover(standby);
                std::thread::sleep(Duration::from_millis(rng.u64(..1000)));
                leader.server.send_signal("CONT");
            }
            Self::DisconnectLeader | Self::DelayLeader => {
                // A round trip then takes longer than the standby waits for a renewal.
                let delay = Duration::from_millis(rng.u64(800..1500));
                for proxy in &leader.proxies {
                    if self == Self::DelayLeader {
                        proxy.delay_messages(delay)
                    } else {
                        proxy.disconnect()
                    }
                }
                wait_for_takeover(standby);
                leader.proxies.iter().for_each(FaultProxy::clear_faults);
            }
            Self::DropAppendResponse => drop_append_response([leader, standby]),
            // On a loaded machine the lease may have lapsed since the check, so either may lead.
            Self::Switchover => wait_until("a switchover", || {
                let request =
                    |node: &Node| node.server.admin_request("POST", "/api/switchover", None);
                (request(leader).0 == 200 || request(standby).0 == 200).then_some(())
            }),
            Self::RestartPrimary => {
                databases[0].kill();
                databases[0].start();
            }
            Self::PromoteDatabaseStandby => {
                databases[0].kill();
                databases.swap(0, 1);
                let [primary, standby] = databases;
                primary.promote();
                standby.follow_primary(primary);
            }
        }
    }
}

fn wait_for_takeover(standby: &Node) {
    let started_at = Instant::now();
    wait_until("the standby to take over", || standby.server.is_ready().then_some(()));
    println!("  the standby was ready after {} ms", started_at.elapsed().as_millis());
}

/// Returns once PostgreSQL has committed an append whose response never arrives.
fn drop_append_response(nodes: [&Node; 2]) {
    let proxies = nodes.iter().flat_map(|node| &node.proxies);
    let count_dropped = || proxies.clone().map(FaultProxy::get_dropped_count).sum::<usize>();
    let initial_count = count_dropped();
    proxies.clone().for_each(|proxy| proxy.drop_messages(|text| text.contains(APPEND_RESPONSE)));
    wait_until("an append's response", || (count_dropped() > initial_count).then_some(()));
    proxies.for_each(FaultProxy::clear_faults);
}
