//! A loopback server that serves a test's history on the public routes, and its co-signer's log.

use std::collections::HashMap;
use std::net::TcpListener;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Query, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Json, Response};
use axum::routing::get;
use futures_util::SinkExt;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::history::{CosignerLog, SignedHistory, build_bets_page};

/// Small, so that short histories span pages.
const ROUNDS_PER_PAGE: usize = 8;

/// Responds with `status` to the next `remaining_count` requests for `path`.
pub struct InjectedError {
    pub path: &'static str,
    pub status: u16,
    pub remaining_count: u64,
}

#[derive(Default)]
pub struct MockHistoryState {
    pub history: SignedHistory,
    pub cosigner_log: Vec<Value>,
    /// Replaces `history` when the next page of rounds is requested.
    pub next_history: Option<SignedHistory>,
    pub withheld_bets_round: Option<u64>,
    /// Replaces `history` between the second request for chains and the request that follows it.
    pub history_after_chains: Option<SignedHistory>,
    chain_request_count: u64,
    pub injected_errors: Vec<InjectedError>,
    /// Sent to each socket, which is then closed.
    pub initial_message: Value,
    pub socket_count: u64,
    pub pages_served: u64,
}

type SharedState = Arc<Mutex<MockHistoryState>>;
type QueryParameters = Query<HashMap<String, u64>>;

pub struct MockHistoryServer {
    pub url: String,
    pub state: SharedState,
    _runtime: Runtime,
}

impl MockHistoryServer {
    pub fn start(history: SignedHistory) -> Self {
        let state = Arc::new(Mutex::new(MockHistoryState { history, ..Default::default() }));
        let routes = Router::new()
            .route("/api/chains", get(get_chains))
            .route("/api/notices", get(get_notices))
            .route("/api/rounds", get(get_rounds))
            .route("/api/rounds/{round}", get(get_record))
            .route("/api/rounds/{round}/bets", get(get_bets))
            .route("/api/identity", get(Json(CosignerLog::get_identity())))
            .route("/api/log", get(get_log))
            .route("/ws", get(upgrade_socket))
            .layer(middleware::from_fn_with_state(state.clone(), inject_error))
            .with_state(state.clone());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let runtime = Runtime::new().unwrap();
        runtime.spawn(async {
            axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await
        });
        Self { url, state, _runtime: runtime }
    }
}

async fn inject_error(State(state): State<SharedState>, request: Request, next: Next) -> Response {
    let status = state.lock().injected_errors.iter_mut().find_map(|error| {
        let applies = error.remaining_count > 0 && error.path == request.uri().path();
        error.remaining_count -= u64::from(applies);
        applies.then_some(error.status)
    });
    match status {
        Some(status) => StatusCode::from_u16(status).unwrap().into_response(),
        None => next.run(request).await,
    }
}

async fn get_chains(State(state): State<SharedState>) -> Json<Value> {
    let mut state = state.lock();
    let response = json!({ "chains": state.history.chains });
    state.chain_request_count += 1;
    if state.chain_request_count == 2
        && let Some(history) = state.history_after_chains.take()
    {
        state.history = history;
    }
    Json(response)
}

async fn get_notices(State(state): State<SharedState>) -> Json<Value> {
    Json(json!({ "notices": state.lock().history.notices }))
}

async fn get_rounds(
    State(state): State<SharedState>,
    Query(query): QueryParameters,
) -> Json<Value> {
    let mut state = state.lock();
    if let Some(next_history) = state.next_history.take() {
        state.history = next_history;
    }
    state.pages_served += 1;
    let mut rounds = state.history.sealed_records();
    rounds.retain(|record| record["round"].as_u64() > Some(query["after"]));
    let next =
        (rounds.len() > ROUNDS_PER_PAGE).then(|| rounds[ROUNDS_PER_PAGE - 1]["round"].clone());
    rounds.truncate(ROUNDS_PER_PAGE);
    Json(json!({ "rounds": rounds, "next": next }))
}

async fn get_log(State(state): State<SharedState>, Query(query): QueryParameters) -> Json<Value> {
    let mut entries = state.lock().cosigner_log.clone();
    entries.retain(|entry| entry["number"].as_u64() > Some(query["after"]));
    let next = entries.get(ROUNDS_PER_PAGE).map(|_| entries[ROUNDS_PER_PAGE - 1]["number"].clone());
    entries.truncate(ROUNDS_PER_PAGE);
    Json(json!({ "entries": entries, "next": next }))
}

fn find_round(state: &SharedState, round: u64) -> Result<(Value, Vec<Value>), StatusCode> {
    let rounds = &state.lock().history.rounds;
    rounds.iter().find(|(record, _)| record["round"] == round).cloned().ok_or(StatusCode::NOT_FOUND)
}

async fn get_record(State(state): State<SharedState>, Path(round): Path<u64>) -> impl IntoResponse {
    find_round(&state, round).map(|(record, _)| Json(record))
}

async fn get_bets(
    State(state): State<SharedState>,
    Path(round): Path<u64>,
    Query(query): QueryParameters,
) -> Result<Json<Value>, StatusCode> {
    if state.lock().withheld_bets_round == Some(round) {
        return Err(StatusCode::NOT_FOUND);
    }
    let (_, all) = find_round(&state, round)?;
    let later = all.iter().filter(|bet| bet["betId"].as_u64() > query.get("after").copied());
    let page: Vec<_> = later.take(query["limit"] as usize).cloned().collect();
    Ok(Json(build_bets_page(&round.into(), &page, &all)))
}

async fn upgrade_socket(State(state): State<SharedState>, request: Request) -> impl IntoResponse {
    let accept = derive_accept_key(request.headers()["sec-websocket-key"].as_bytes());
    tokio::spawn(async move {
        let stream = TokioIo::new(hyper::upgrade::on(request).await.ok()?);
        let mut socket = WebSocketStream::from_raw_socket(stream, Role::Server, None).await;
        let initial_message = state.lock().initial_message.to_string();
        socket.send(initial_message.into()).await.ok()?;
        state.lock().socket_count += 1;
        Some(())
    });
    let upgrade = [("connection", "upgrade"), ("upgrade", "websocket")];
    (StatusCode::SWITCHING_PROTOCOLS, upgrade, [("sec-websocket-accept", accept)])
}
