//! A position in a cluster's commit log.

use serde::{Deserialize, Serialize};

use crate::fair::hash::Hash;

/// Identifies an entry and, through `hash`, all entries before it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LogPosition {
    pub index: u64,
    /// The lease under which the entry was appended.
    pub epoch: u64,
    pub hash: Hash,
}

impl LogPosition {
    /// The position of the data with which the cluster was founded.
    pub fn create_initial(cluster_id: Hash) -> Self {
        Self { index: 0, epoch: 0, hash: cluster_id }
    }
}
