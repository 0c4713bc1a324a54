//! Turns a stopped member into a single node, and closes its cluster.

use super::member::Member;
use super::membership::open_existing_member;
use super::postgres::cluster_row::{close_cluster, get_cluster};
use super::postgres::connection::Purpose;
use super::standby::{Standby, StepResult};
use crate::storage::Result;
use crate::storage::commit_log::LogError;

const CLOSED_REASON: &str = "A node has left it with `crash-server leave-cluster`";

/// Applies the whole log first, so the directory is the newest data and keeps its chains.
pub fn leave_cluster(member: &Member) -> Result<()> {
    let (mut database, cluster_id) = open_existing_member(member)?;
    let mut db = member.create_connection(Purpose::Membership);
    let (cluster, identity) = (get_cluster(&mut db)?, database.secrets().file_identity.to_string());
    // An interrupted attempt can be repeated, but not on a copy.
    if cluster.id != cluster_id || cluster.left_by.as_ref() != Some(&identity) {
        let is_served = || LogError::Fatal("the cluster has a leader; stop all nodes first".into());
        let mut standby = Standby::new(member);
        loop {
            match standby.run_step(&mut database)? {
                StepResult::Following => return Err(is_served().into()),
                StepResult::Undecided => {}
                StepResult::Elected => break,
            }
        }
        // This append excludes any that the last leader still has in flight.
        database.catch_up_with_log()?;
        database.begin_transaction()?;
        database.commit_transaction()?;
        close_cluster(&mut db, cluster_id, CLOSED_REASON, Some(&identity))?
            .ok_or_else(is_served)?;
    }
    database.catch_up_with_log()?;
    database.leave_cluster_as(identity)
}
