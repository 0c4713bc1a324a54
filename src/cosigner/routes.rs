//! The co-signer's HTTP API.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, watch};
use tower_http::cors::{Any, CorsLayer};

use super::owner_tracker::OwnerTracker;
use super::signer::Signer;
use crate::api::extractors::{JsonBody, QueryParams, get_bearer_token, get_page_size};
use crate::api::limits::ConnectionLimit;
use crate::api::listener;
use crate::api::middleware::{finish_api, nosniff_layer, respond_not_found};
use crate::clock;
use crate::config::Secret;
use crate::domain::chain::ChainId;
use crate::protocol::cosigner::{
    CosignerError, CosignerErrorCode, CosignerIdentity, HeartbeatRequest, ReleaseRequest,
    ReleaseResponse, RevealRequest,
};
use crate::protocol::error::ApiError;
use crate::service::ServiceError;
use crate::storage::cosigner_store::CosignerStore;
use crate::storage::data_directory::{DataDirectory, DirectoryLock};

/// Below the usual limit of 1,024 file descriptors.
const MAX_CONNECTIONS: usize = 900;
const DEFAULT_PAGE_SIZE: usize = 1000;

pub struct CosignerService {
    pub identity: CosignerIdentity,
    signer: Arc<Mutex<Signer>>,
    /// A connection of its own, so that a reader never delays a release.
    log_reader: Arc<Mutex<CosignerStore>>,
    owners: parking_lot::Mutex<OwnerTracker>,
    token: Secret,
    _lock: DirectoryLock,
}

type Service = State<Arc<CosignerService>>;
type Result<T, E = CosignerError> = std::result::Result<T, E>;

impl CosignerService {
    /// Locks `directory`, and creates the keys if it has none.
    pub fn open(directory: &DataDirectory, token: Secret) -> Result<Self, ServiceError> {
        let lock = directory.acquire_lock()?;
        let signer = Signer::open(CosignerStore::open_for_writing(directory)?)?;
        Ok(Self {
            identity: signer.identity,
            signer: Arc::new(Mutex::new(signer)),
            log_reader: Arc::new(Mutex::new(CosignerStore::open_for_reading(directory)?)),
            owners: Default::default(),
            token,
            _lock: lock,
        })
    }

    /// Runs until it is dropped.
    pub async fn serve_requests(self, listener: TcpListener) {
        let limit = ConnectionLimit::new(MAX_CONNECTIONS);
        listener::serve_connections(
            listener,
            move |_| limit.acquire_total_permit(),
            watch::channel(build_router(Arc::new(self))).1,
        )
        .await
    }
}

fn build_router(service: Arc<CosignerService>) -> Router {
    let public = Router::new()
        .route("/healthz", get(get_health))
        .route("/api/identity", get(get_identity))
        .route("/api/log", get(get_log_page))
        .layer(CorsLayer::new().allow_origin(Any));
    let routes = Router::new()
        .route("/api/releases", post(release_signature))
        .route("/api/heartbeats", post(record_heartbeat))
        .route("/api/reveals", post(reveal_game))
        .route_layer(from_fn_with_state(service.clone(), require_token))
        .merge(public);
    finish_api(routes, respond_not_found()).layer(nosniff_layer()).with_state(service)
}

impl IntoResponse for CosignerError {
    fn into_response(self) -> Response {
        use CosignerErrorCode::*;
        let status = match self.code {
            Unauthorized => StatusCode::UNAUTHORIZED,
            InvalidRequest => StatusCode::BAD_REQUEST,
            OutOfOrder | ChainConflict | AlreadyReleased | InFlight => StatusCode::CONFLICT,
            NotFound => StatusCode::NOT_FOUND,
            Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, Json(self)).into_response()
    }
}

fn to_invalid_request(error: ApiError) -> CosignerError {
    CosignerErrorCode::InvalidRequest.with_message(error)
}

fn check_token(service: &CosignerService, request: Request) -> Result<Request> {
    let (parts, body) = request.into_parts();
    if !get_bearer_token(&parts).is_some_and(|token| service.token.matches(token)) {
        let message = "the bearer token is missing, or is not the co-signer's";
        return Err(CosignerErrorCode::Unauthorized.with_message(message));
    }
    Ok(Request::from_parts(parts, body))
}

async fn require_token(State(service): Service, request: Request, next: Next) -> Result<Response> {
    Ok(next.run(check_token(&service, request)?).await)
}

/// Runs `job` on a blocking thread, one job per resource at a time.
async fn run_exclusively<R: Send + 'static, T: Send + 'static>(
    resource: &Arc<Mutex<R>>,
    job: impl FnOnce(&R) -> Result<T> + Send + 'static,
) -> Result<T> {
    let guard = resource.clone().lock_owned().await;
    let result = tokio::task::spawn_blocking(move || job(&guard)).await;
    result.map_err(|cause| CosignerErrorCode::Unavailable.with_message(cause))?
}

async fn get_health() -> Json<Value> {
    Json(json!({ "ok": true }))
}

/// It is public. A token is checked if there is one, so that a server finds a wrong one early.
async fn get_identity(State(service): Service, request: Request) -> Result<Json<CosignerIdentity>> {
    if request.headers().contains_key(header::AUTHORIZATION) {
        check_token(&service, request)?;
    }
    Ok(Json(service.identity))
}

async fn release_signature(
    State(service): Service,
    body: Result<JsonBody<ReleaseRequest>, ApiError>,
) -> Result<Json<ReleaseResponse>> {
    let JsonBody(request) = body.map_err(to_invalid_request)?;
    service.owners.lock().admit_request(&request, Instant::now())?;
    let job = move |signer: &Signer| signer.release_signature(&request, clock::unix_ms());
    Ok(Json(ReleaseResponse { signature: run_exclusively(&service.signer, job).await? }))
}

async fn record_heartbeat(
    State(service): Service,
    body: Result<JsonBody<HeartbeatRequest>, ApiError>,
) -> Result<StatusCode> {
    let JsonBody(HeartbeatRequest { owner_key }) = body.map_err(to_invalid_request)?;
    service.owners.lock().record_heartbeat(owner_key, Instant::now());
    Ok(StatusCode::NO_CONTENT)
}

async fn reveal_game(
    State(service): Service,
    body: Result<JsonBody<RevealRequest>, ApiError>,
) -> Result<StatusCode> {
    let JsonBody(request) = body.map_err(to_invalid_request)?;
    let job = move |signer: &Signer| signer.reveal_game(&request, clock::unix_ms());
    run_exclusively(&service.signer, job).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
struct LogQuery {
    chain: Option<ChainId>,
    #[serde(default)]
    after: u64,
    limit: Option<u64>,
}

/// A `LogPage` whose entries are the stored text.
#[derive(Serialize)]
struct StoredLogPage {
    entries: Vec<Box<RawValue>>,
    next: Option<u64>,
}

async fn get_log_page(
    State(service): Service,
    query: Result<QueryParams<LogQuery>, ApiError>,
) -> Result<Json<StoredLogPage>> {
    let QueryParams(LogQuery { chain, after, limit }) = query.map_err(to_invalid_request)?;
    let limit = get_page_size(limit, DEFAULT_PAGE_SIZE).map_err(to_invalid_request)?;
    let job = move |store: &CosignerStore| Ok(store.list_entries(chain, after, limit + 1)?);
    let rows = run_exclusively(&service.log_reader, job).await?;
    let next = (rows.len() > limit).then(|| rows[limit - 1].0);
    let entries = rows.into_iter().take(limit).map(|(_, entry)| entry).collect();
    Ok(Json(StoredLogPage { entries, next }))
}
