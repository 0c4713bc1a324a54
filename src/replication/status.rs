//! The cluster as one node sees it, for the admin port.

use schemars::JsonSchema;
use serde::Serialize;

/// A node that has been silent for longer is not chosen as a successor.
const MAX_SILENCE_MS: u64 = 2000;

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    Leader,
    Standby,
}

impl Role {
    pub fn from_leadership(is_leader: bool) -> Self {
        if is_leader { Self::Leader } else { Self::Standby }
    }
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeStatus {
    pub name: String,
    pub role: Role,
    pub version: String,
    /// Whether it is a standby that could take over at once.
    pub is_caught_up: bool,
    pub applied_index: u64,
    /// How far its last report is behind the end of the log.
    pub lag_entries: u64,
    /// The time since its last report.
    pub last_seen_ms: u64,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterStatus {
    /// The name of the node that responds.
    pub node: String,
    pub role: Role,
    /// It rises with each change of leader.
    pub epoch: u64,
    pub applied_index: u64,
    /// Releases with the same format may run together.
    pub log_format: i32,
    pub has_synchronous_standby: bool,
    /// Why this node cannot follow the log or renew its lease.
    pub error: Option<String>,
    pub nodes: Vec<NodeStatus>,
}

impl ClusterStatus {
    fn list_live_peers(&self) -> impl Iterator<Item = &NodeStatus> {
        self.nodes.iter().filter(|it| it.name != self.node && it.last_seen_ms <= MAX_SILENCE_MS)
    }

    /// The other nodes that could take over at once.
    pub fn list_ready_standbys(&self) -> impl Iterator<Item = &NodeStatus> {
        self.list_live_peers().filter(|node| node.is_caught_up)
    }

    /// The standby that is best placed to take over.
    pub fn find_successor(&self) -> Option<String> {
        self.list_ready_standbys().min_by_key(|node| node.lag_entries).map(|node| node.name.clone())
    }

    pub fn find_other_leader(&self) -> Option<String> {
        self.list_live_peers().find(|node| node.role == Role::Leader).map(|node| node.name.clone())
    }
}
