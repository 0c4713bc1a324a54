//! The state of the engine's process. A handler extracts only the parts that it uses.

use std::ops::Deref;
use std::sync::Arc;

use axum::extract::FromRef;

use super::authenticator::Authenticator;
use super::fanout::Fanout;
use super::health::Readiness;
use super::inspection_pool::InspectionPool;
use super::limits::AdmissionControl;
use super::read_tracker::ReadTracker;
use crate::config::Settings;
use crate::fair::hash::Hash;
use crate::operator::wallet_service::WalletService;
use crate::replication::member::Member;
use crate::runtime::leak_monitor::LeakMonitor;
use crate::runtime::pipeline::Pipeline;
use crate::runtime::read_pool::ReadPool;
use crate::storage::bet_proofs::BetProofCache;
use crate::storage::data_directory::DataDirectory;

pub struct App {
    pub settings: Arc<Settings>,
    pub admission: Arc<AdmissionControl>,
    pub fanout: Arc<Fanout>,
    pub read_tracker: Arc<ReadTracker>,
    pub pipeline: Pipeline,
    pub player_reads: PlayerReads,
    pub admin_reads: AdminReads,
    pub public_record: PublicRecord,
    pub authenticator: Authenticator,
    pub leak_monitor: LeakMonitor,
    /// In seamless mode.
    pub wallet: Option<Arc<WalletService>>,
    /// In a cluster.
    pub member: Option<Arc<Member>>,
    pub directory: DataDirectory,
    pub started_at: u64,
    pub store_id: Hash,
}

impl App {
    pub fn get_readiness(&self) -> Readiness {
        let reason = self.pipeline.monitor().get_health().get_unready_reason();
        let overload = self.pipeline.is_overloaded().then_some("The server is overloaded.");
        let has_lease = self.member.as_ref().is_none_or(|member| member.state.lease.is_valid());
        let expiry = (!has_lease).then_some("The cluster's database is unavailable.");
        Readiness::from_reason(reason.as_deref().or(expiry).or(overload))
    }
}

/// What the public record's routes need. A standby has it too.
#[derive(Clone)]
pub struct PublicRecord {
    pub reads: PlayerReads,
    pub bet_proofs: Arc<BetProofCache>,
    pub inspection_pool: Arc<InspectionPool>,
}

impl PublicRecord {
    pub fn new(reads: ReadPool) -> std::io::Result<Self> {
        let inspection_pool = Arc::new(InspectionPool::start_worker()?);
        Ok(Self { reads: PlayerReads(reads), bet_proofs: Arc::default(), inspection_pool })
    }
}

impl FromRef<PublicRecord> for PlayerReads {
    fn from_ref(record: &PublicRecord) -> Self {
        record.reads.clone()
    }
}

/// The read connections of the players' port.
#[derive(Clone)]
pub struct PlayerReads(pub ReadPool);

/// The read connections of the admin port, which players cannot occupy.
#[derive(Clone)]
pub struct AdminReads(pub ReadPool);

macro_rules! deref_to_read_pool {
    ($($name:ty),*) => {$(
        impl Deref for $name {
            type Target = ReadPool;

            fn deref(&self) -> &ReadPool {
                &self.0
            }
        }
    )*};
}

deref_to_read_pool!(PlayerReads, AdminReads);

macro_rules! extract_fields {
    ($($field:ident: $type:ty),*) => {$(
        impl FromRef<Arc<App>> for $type {
            fn from_ref(app: &Arc<App>) -> Self {
                app.$field.clone()
            }
        }
    )*};
}

extract_fields!(pipeline: Pipeline, player_reads: PlayerReads, admin_reads: AdminReads, public_record: PublicRecord);
