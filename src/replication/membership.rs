//! How a data directory founds or joins a cluster.

use super::member::Member;
use super::postgres::cluster_row::{self, ClusterRow};
use super::postgres::connection::{Connection, Purpose};
use super::postgres::log_table::LogTable;
use super::replicated_log::ReplicatedLog;
use super::snapshot_transfer::{install_snapshot, upload_snapshot};
use crate::fair::hash::{Hash, Hex};
use crate::storage::commit_log::LogError;
use crate::storage::data_directory::DataDirectory;
use crate::storage::database::Database;
use crate::storage::secret_store::SecretStore;
use crate::storage::tables::state;
use crate::storage::{Result, StorageError};

/// What the directory contains.
#[derive(Clone, Copy, PartialEq)]
enum Contents {
    Empty,
    SingleNode,
    /// `applied_index` is `None` without a ledger.
    Member {
        cluster_id: Hash,
        applied_index: Option<u64>,
    },
}

fn inspect_directory(directory: &DataDirectory) -> Result<Contents> {
    let secrets = SecretStore::open_for_reading(directory)?;
    let has_ledger = directory.get_ledger_path().exists();
    Ok(match secrets.as_ref().map(SecretStore::get_cluster_id).transpose()? {
        Some(Some(cluster_id)) => {
            let position = has_ledger.then(|| state::get_log_position(&directory.read_ledger()?));
            Contents::Member { cluster_id, applied_index: position.transpose()?.map(|it| it.index) }
        }
        None if !has_ledger => Contents::Empty,
        _ => Contents::SingleNode,
    })
}

pub struct JoinOptions<'a> {
    /// Whether the log has been trimmed beyond the directory's data.
    pub needs_snapshot: bool,
    pub may_found_when_empty: bool,
    /// Checks a single node's directory against the settings, or creates it.
    pub prepare_directory: &'a dyn Fn() -> Result<()>,
}

/// Makes the directory a member if it is not one, and opens it. `None` while there is no cluster
/// and this directory cannot found one.
pub fn join_cluster(member: &Member, options: &JoinOptions) -> Result<Option<Database>> {
    let (contents, path) =
        (inspect_directory(&member.directory)?, member.directory.path().display());
    let db = &mut member.create_connection(Purpose::Membership);
    let can_found = match contents {
        Contents::Empty => options.may_found_when_empty,
        Contents::SingleNode => true,
        // Its founding may have been interrupted.
        Contents::Member { applied_index, .. } => applied_index == Some(0),
    };
    let is_database_unused = |cluster: &Option<ClusterRow>| {
        cluster.as_ref().is_none_or(|it| it.left_by.is_some() && contents == Contents::SingleNode)
    };
    let mut cluster = match (cluster_row::find_cluster(db), contents) {
        // It serves the public record while it waits for PostgreSQL.
        (
            Err(LogError::Unavailable(_)),
            Contents::Member { cluster_id, applied_index: Some(1..) },
        ) if !options.needs_snapshot => {
            return open_database(member, cluster_id).map(Some);
        }
        (result, _) => result?,
    };
    if can_found && is_database_unused(&cluster) {
        cluster_row::begin_founding(db)?;
        cluster = cluster_row::find_cluster(db)?;
        if is_database_unused(&cluster) {
            let cluster_id = found_cluster(member, db, contents, options)?;
            return open_database(member, cluster_id).map(Some);
        }
        db.execute_script("ROLLBACK")?;
    }
    let fail = |message: String| Err(LogError::Fatal(message).into());
    let (cluster, needs_snapshot) = match (cluster, contents) {
        (None, Contents::Empty) => return Ok(None),
        (None, _) => {
            return fail(format!(
                "{path} belongs to a cluster, but PostgreSQL has none; check cluster.postgres_url_file. If the database is lost, run `crash-server leave-cluster --force`"
            ));
        }
        (Some(cluster), Contents::Member { cluster_id, applied_index }) => {
            member.check_cluster(&cluster, Some(cluster_id))?;
            (cluster, options.needs_snapshot || applied_index.is_none())
        }
        (Some(cluster), Contents::Empty) => {
            (member.check_cluster(&cluster, None).map(|()| cluster)?, true)
        }
        (Some(ClusterRow { closed_reason: Some(_), .. }), Contents::SingleNode) => {
            return fail(format!(
                "PostgreSQL has the tables of a cluster that lost commits; {path} needs a new database to found a cluster in"
            ));
        }
        (Some(_), Contents::SingleNode) => {
            return fail(format!(
                "PostgreSQL already has a cluster, and {path} has a game that is not part of it; a node joins with an empty directory"
            ));
        }
    };
    if needs_snapshot {
        install_snapshot(member, db, cluster.id)?;
    }
    open_database(member, cluster.id).map(Some)
}

/// The directory becomes a member before the commit, so it can never run beside its own cluster.
fn found_cluster(
    member: &Member,
    db: &mut Connection,
    contents: Contents,
    options: &JoinOptions,
) -> Result<Hash> {
    let mut cluster_id = Hex([0; 32]);
    if let Contents::Member { cluster_id: own_id, .. } = contents {
        cluster_id = own_id;
    } else {
        getrandom::fill(&mut cluster_id.0).map_err(|cause| LogError::Fatal(cause.to_string()))?;
    }
    // First, so that a missing privilege leaves the directory as it is.
    cluster_row::create_cluster(db, cluster_id, member.key.fingerprint())?;
    if !matches!(contents, Contents::Member { .. }) {
        (options.prepare_directory)()?;
        Database::open(&member.directory, false)?.become_member(cluster_id)?;
    }
    upload_snapshot(member, db, cluster_id, 0)?;
    db.execute_script("COMMIT")?;
    tracing::info!("founded a cluster from this data directory");
    Ok(cluster_id)
}

fn open_database(member: &Member, cluster_id: Hash) -> Result<Database> {
    let table = LogTable::new(member.create_connection(Purpose::Log), cluster_id);
    let log = ReplicatedLog::new(table, member.key.clone(), member.state.clone());
    let database = Database::open_member(&member.directory, Box::new(log))?;
    member.cluster_id.get_or_init(|| cluster_id);
    Ok(database)
}

/// Opens a member's directory, and also returns its cluster's id.
pub(super) fn open_existing_member(member: &Member) -> Result<(Database, Hash)> {
    match inspect_directory(&member.directory)? {
        Contents::Member { cluster_id, .. } => Ok((open_database(member, cluster_id)?, cluster_id)),
        _ => Err(StorageError::NotAMember(member.directory.path().into())),
    }
}
