//! The players' port of a standby: the pages and the public record.

use std::sync::Arc;

use axum::extract::State;
use axum::routing::{any, get};
use axum::{Json, Router};

use super::router::{add_site_routes, mount_routes};
use super::routes::list_record_routes;
use crate::api::health::Readiness;
use crate::api::limits::AdmissionControl;
use crate::api::pages::serve_player_asset;
use crate::api::route_table::{self, RateClass};
use crate::api::state::{PlayerReads, PublicRecord};
use crate::protocol::error::{ApiError, RequestError};
use crate::replication::member::Member;
use crate::service::options::WriterOptions;
use crate::service::queries::public::get_active_rules;

/// `record` is `None` while the node has no data.
pub fn build_standby_router(
    member: Arc<Member>,
    admission: &Arc<AdmissionControl>,
    frame_origins: Vec<String>,
    record: Option<(PublicRecord, WriterOptions)>,
) -> Router {
    let refuse = async || ApiError::from(RequestError::Standby);
    let api = match record {
        None => mount_routes::<(), _>(admission, Vec::new(), |it| it.handler, any(refuse)),
        Some((record, options)) => {
            let get_rules = async move |State(reads): State<PlayerReads>| {
                reads.read(move |db| get_active_rules(db, &options)).await.map(Json)
            };
            let mut routes = list_record_routes();
            routes.push(route_table::get("/api/rules", get_rules, "").rate_class(RateClass::Read));
            mount_routes(admission, routes, |it| it.handler, any(refuse)).with_state(record)
        }
    };
    let routes = [
        ("/healthz", get(async || "ok")),
        ("/readyz", get(async move || Readiness::for_standby(&member))),
        ("/leaderz", get(refuse)),
        ("/ws", get(refuse)),
    ];
    let pages = async move |uri, headers| serve_player_asset(frame_origins, uri, headers);
    add_site_routes(api, routes, get(pages))
}
