//! Builds the admin port's router.

use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::{MethodRouter, any, get};

use super::access::{AdminTokens, require_admin_or_metrics_token, require_admin_token};
use super::cluster;
use super::routes::{list_api_routes, list_health_routes, list_metrics_routes};
use crate::api::middleware::{finish_api, nosniff_layer, respond_not_found};
use crate::api::pages;
use crate::api::route_table::Route;
use crate::api::state::App;
use crate::protocol::error::{ApiError, RequestError};
use crate::replication::member::Member;

pub fn build_router(app: Arc<App>, tokens: Arc<AdminTokens>) -> Router {
    let routes = [list_health_routes(), list_api_routes(), list_metrics_routes()];
    mount_routes(routes, respond_not_found(), tokens).with_state(app)
}

pub fn build_standby_router(member: Arc<Member>, tokens: Arc<AdminTokens>) -> Router {
    let refuse = any(async || ApiError::from(RequestError::Standby));
    mount_routes(cluster::list_standby_routes(), refuse, tokens).with_state(member)
}

fn mount_routes<S: Clone + Send + Sync + 'static>(
    routes: [Vec<Route<S>>; 3],
    api_fallback: MethodRouter<S>,
    tokens: Arc<AdminTokens>,
) -> Router<S> {
    let [health, api, metrics] = routes.map(|routes| {
        routes.into_iter().fold(Router::new(), |router, it| router.route(it.path, it.handler))
    });
    let admin_only = from_fn_with_state(tokens.clone(), require_admin_token);
    let admin_or_scraper = from_fn_with_state(tokens, require_admin_or_metrics_token);
    health
        .merge(finish_api(api, api_fallback).route_layer(admin_only))
        .merge(metrics.route_layer(admin_or_scraper))
        .fallback(get(pages::serve_console_file))
        .layer(nosniff_layer())
}
