//! The two ports of `serve`. Their connections outlive a change of role, which only swaps routers.

use std::sync::Arc;

use axum::Router;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::admin::{self, AdminTokens};
use super::limits::{AdmissionControl, ConnectionLimit, MAX_ADMIN_CONNECTIONS};
use super::listener::serve_connections;
use super::player;
use super::state::{App, PublicRecord};
use crate::config::Settings;
use crate::replication::member::Member;
use crate::service::options::WriterOptions;

/// Dropping it stops accepting connections.
pub struct Ports {
    pub admission: Arc<AdmissionControl>,
    frame_origins: Vec<String>,
    player_router: watch::Sender<Router>,
    admin: Option<(watch::Sender<Router>, Arc<AdminTokens>)>,
    _tasks: JoinSet<()>,
}

impl Ports {
    /// Connections wait in the kernel's backlog until a role is set.
    pub fn new(
        settings: &Settings,
        listener: TcpListener,
        admin: Option<(TcpListener, AdminTokens)>,
    ) -> Self {
        let (admission, mut tasks) = (Arc::new(AdmissionControl::new(settings)), JoinSet::new());
        let (player_router, mut routers) = watch::channel(Router::new());
        let limits = admission.clone();
        tasks.spawn(async move {
            let _ = routers.changed().await;
            let connections =
                serve_connections(listener, |peer| limits.admit_connection(peer), routers);
            tokio::join!(connections, limits.rate_limits.evict_idle_keys());
        });
        let admin = admin.map(|(listener, tokens)| {
            let (admin_router, mut routers) = watch::channel(Router::new());
            tasks.spawn(async move {
                let _ = routers.changed().await;
                let limit = ConnectionLimit::new(MAX_ADMIN_CONNECTIONS);
                serve_connections(listener, |_| limit.acquire_total_permit(), routers).await
            });
            (admin_router, Arc::new(tokens))
        });
        let frame_origins = settings.list_frame_origins();
        Self { admission, frame_origins, player_router, admin, _tasks: tasks }
    }

    pub fn serve_game(&self, app: &Arc<App>) {
        // First, so that a client that has seen `/readyz` succeed can use both ports.
        if let Some((router, tokens)) = &self.admin {
            drop(router.send_replace(admin::build_router(app.clone(), tokens.clone())));
        }
        drop(self.player_router.send_replace(player::build_router(app.clone())));
    }

    /// `record` is `None` while the node has no data.
    pub fn serve_standby(
        &self,
        member: &Arc<Member>,
        record: Option<(PublicRecord, WriterOptions)>,
    ) {
        let origins = self.frame_origins.clone();
        let router = player::build_standby_router(member.clone(), &self.admission, origins, record);
        drop(self.player_router.send_replace(router));
        if let Some((router, tokens)) = &self.admin {
            drop(router.send_replace(admin::build_standby_router(member.clone(), tokens.clone())));
        }
    }
}
