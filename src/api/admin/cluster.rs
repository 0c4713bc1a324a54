//! The switchover, and the routes of a standby.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use schemars::JsonSchema;
use serde::Serialize;

use super::metrics::get_standby_metrics;
use crate::api::health::Readiness;
use crate::api::route_table::{Route, get};
use crate::api::state::App;
use crate::protocol::error::{ApiError, RequestError};
use crate::replication::member::Member;
use crate::replication::status::ClusterStatus;
use crate::service::pause::LogLifecycleEvent;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Lets a standby that has just started report itself.
const STANDBY_TIMEOUT: Duration = Duration::from_secs(3);
const TAKEOVER_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Serialize, JsonSchema)]
pub struct Switchover {
    /// The node that now runs the game.
    leader: String,
}

/// Responds once another node runs the game. The switchover goes on if the client disconnects.
pub async fn switch_over(State(app): State<Arc<App>>) -> Result<Json<Switchover>, ApiError> {
    let member = app.member.clone();
    let member = member
        .ok_or_else(|| RequestError::NoStandby.with_message("this server has no [cluster]"))?;
    let successor = poll_until(STANDBY_TIMEOUT, || member.get_status().find_successor()).await;
    successor.ok_or(RequestError::NoStandby)?;
    app.pipeline.execute_command(LogLifecycleEvent::SwitchoverOrdered).await?;
    drop(app);
    let (state, epoch) = (&member.state, member.state.lease.get_epoch());
    state.is_switchover_requested.store(true, Relaxed);
    while epoch.is_some() && state.lease.get_epoch() == epoch {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    let leader = poll_until(TAKEOVER_TIMEOUT, || member.get_status().find_other_leader()).await;
    let message = "the lease was released, but no standby has taken over";
    let leader = leader.ok_or_else(|| RequestError::NoStandby.with_message(message))?;
    Ok(Json(Switchover { leader }))
}

async fn poll_until<T>(timeout: Duration, find: impl Fn() -> Option<T>) -> Option<T> {
    let deadline = tokio::time::Instant::now() + timeout;
    loop {
        match find() {
            None if tokio::time::Instant::now() < deadline => {
                tokio::time::sleep(POLL_INTERVAL).await
            }
            found => return found,
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct StandbyStatus {
    version: &'static str,
    #[serde(flatten)]
    readiness: Readiness,
    cluster: ClusterStatus,
}

async fn get_standby_status(State(member): State<Arc<Member>>) -> Json<StandbyStatus> {
    let (readiness, cluster) = (Readiness::for_standby(&member), member.get_status());
    Json(StandbyStatus { version: env!("CARGO_PKG_VERSION"), readiness, cluster })
}

/// The routes for health, for the admin token, and for metrics. The leader's table documents them.
pub fn list_standby_routes() -> [Vec<Route<Arc<Member>>>; 3] {
    let get_readiness = async |member: State<Arc<Member>>| Readiness::for_standby(&member);
    [
        vec![
            get("/healthz", async || "ok", ""),
            get("/leaderz", get_readiness, ""),
            get("/readyz", get_readiness, ""),
        ],
        vec![get("/api/status", get_standby_status, "")],
        vec![get("/metrics", get_standby_metrics, "")],
    ]
}
