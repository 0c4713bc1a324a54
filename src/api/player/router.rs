//! Builds the routers of the players' port from its route table.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{Method, header};
use axum::middleware::from_fn_with_state;
use axum::routing::{MethodRouter, get};
use tower_http::compression::{CompressionLayer, CompressionLevel};
use tower_http::cors::{Any, CorsLayer};

use super::routes::{list_api_routes, list_local_routes};
use crate::api::backend::Backend;
use crate::api::limits::AdmissionControl;
use crate::api::middleware::{
    apply_caching, finish_api, limit_rate, nosniff_layer, respond_not_found,
};
use crate::api::pages;
use crate::api::route_table::{RateClass, Route};
use crate::api::state::App;

/// The players' port of the engine's process.
pub fn build_router(app: Arc<App>) -> Router {
    build_site(build_api(&app.admission, |route| route.handler)).with_state(app)
}

/// The routes that gateways may forward, which exclude those of the admin port.
pub fn build_relay_router(app: Arc<App>) -> Router {
    build_api(&app.admission, |route| route.handler).with_state(app)
}

/// Routes each `/api` entry to the handler that `select_handler` returns, under the entry's policy.
pub fn build_api<S: Clone + Send + Sync + 'static>(
    admission: &Arc<AdmissionControl>,
    select_handler: impl Fn(Route<Arc<App>>) -> MethodRouter<S>,
) -> Router<S> {
    mount_routes(admission, list_api_routes(), select_handler, respond_not_found())
}

/// `fallback` gets the requests for all other paths under `/api`.
pub(super) fn mount_routes<T, S: Clone + Send + Sync + 'static>(
    admission: &Arc<AdmissionControl>,
    routes: Vec<Route<T>>,
    select_handler: impl Fn(Route<T>) -> MethodRouter<S>,
    fallback: MethodRouter<S>,
) -> Router<S> {
    let routes = routes.into_iter().fold(Router::new(), |router, route| {
        let (path, policy) = (route.path, route.policy);
        let handler = select_handler(route)
            .route_layer(from_fn_with_state(policy.caching, apply_caching))
            .route_layer(from_fn_with_state((admission.clone(), policy.rate_class), limit_rate));
        router.route(path, handler)
    });
    let read_limit = from_fn_with_state((admission.clone(), RateClass::Read), limit_rate);
    finish_api(routes, fallback.layer(read_limit))
}

/// Adds the pages, the health checks and the WebSocket to `api`.
pub fn build_site<B: Backend>(api: Router<Arc<B>>) -> Router<Arc<B>> {
    let routes = list_local_routes().into_iter().map(|route| (route.path, route.handler));
    add_site_routes(api, routes, get(pages::serve_player_file::<B>))
}

pub(super) fn add_site_routes<S: Clone + Send + Sync + 'static>(
    api: Router<S>,
    routes: impl IntoIterator<Item = (&'static str, MethodRouter<S>)>,
    pages: MethodRouter<S>,
) -> Router<S> {
    // Tokens are sent in a header and never in a cookie, so every origin is allowed.
    let cors = CorsLayer::new()
        .allow_origin(Any)
        .allow_methods([Method::GET, Method::POST, Method::PUT])
        .allow_headers([header::AUTHORIZATION, header::CONTENT_TYPE])
        .max_age(Duration::from_secs(86_400));
    routes
        .into_iter()
        .fold(api.layer(cors), |router, (path, handler)| router.route(path, handler))
        .fallback(pages)
        .layer(nosniff_layer())
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
}
