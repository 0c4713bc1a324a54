//! `--follow`: polls a live server, and receives its broadcasts as a player does.

use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use tokio::sync::mpsc;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::auditor::Auditor;
use super::client_evidence::{Evidence, RoundStatement};
use super::error::AuditError;
use super::http_client::HttpClient;
use super::observation_state::ObservationState;
use super::server_source::ServerSource;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);
const SOCKET_IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_MESSAGE_BYTES: usize = 1 << 20;
const QUEUE_CAPACITY: usize = 4_096;

/// Audits each round as it closes, until a fault is found or `shutdown` completes.
///
/// `on_poll` receives the result of each poll. A failed poll is repeated at the next interval.
pub async fn follow_server<E>(
    source: &ServerSource,
    auditor: &mut Auditor,
    state: &mut ObservationState,
    shutdown: impl Future<Output = ()>,
    mut on_poll: impl FnMut(&Auditor, &ObservationState, Result<(), AuditError>) -> Result<(), E>,
) -> Result<(), E> {
    let (sender, mut receiver) = mpsc::channel(QUEUE_CAPACITY);
    let subscription = tokio::spawn(subscribe_to_started(source.http.clone(), sender));
    let mut shutdown = pin!(shutdown);
    let mut callback_result = Ok(());
    while callback_result.is_ok() && !auditor.has_fault() {
        tokio::select! {
            () = &mut shutdown => break,
            () = tokio::time::sleep(POLL_INTERVAL) => {}
        }
        while let Ok(statement) = receiver.try_recv() {
            auditor
                .client_evidence
                .add_observed(statement, auditor.summary.last_round.unwrap_or(0));
        }
        let poll_result = {
            let mut poll = pin!(poll_server(source, auditor, state));
            tokio::select! {
                result = &mut poll => result,
                () = &mut shutdown => {
                    // An aborted poll would leave rounds that the listing counts as missing.
                    let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, poll).await;
                    break;
                }
            }
        };
        if !auditor.has_fault() {
            callback_result = on_poll(auditor, state, poll_result);
        }
    }
    subscription.abort();
    auditor.verify_cosignatures();
    callback_result
}

async fn poll_server(
    source: &ServerSource,
    auditor: &mut Auditor,
    state: &mut ObservationState,
) -> Result<(), AuditError> {
    source.audit_new_rounds(auditor, state, |_| {}).await?;
    source.refetch_missing_bets(auditor).await;
    Ok(())
}

/// Forwards each `started`, the only proof of which bets were accepted before the outcome was known.
async fn subscribe_to_started(http: HttpClient, sender: mpsc::Sender<RoundStatement>) {
    loop {
        read_socket(&http, &sender).await;
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Returns `None` when the connection fails or closes.
async fn read_socket(http: &HttpClient, sender: &mpsc::Sender<RoundStatement>) -> Option<()> {
    // Upgrading through the HTTP client gives the socket the same TLS configuration.
    let request = (http.build_request("/ws?tickMs=5000"))
        .header("connection", "upgrade")
        .header("upgrade", "websocket")
        .header("sec-websocket-version", "13")
        .header("sec-websocket-key", generate_key());
    let stream = request.send().await.ok()?.upgrade().await.ok()?;
    let config = WebSocketConfig::default().max_message_size(Some(MAX_MESSAGE_BYTES));
    let mut socket = WebSocketStream::from_raw_socket(stream, Role::Client, Some(config)).await;
    loop {
        let frame = tokio::time::timeout(SOCKET_IDLE_TIMEOUT, socket.next()).await.ok()??.ok()?;
        let message: serde_json::Value =
            serde_json::from_slice(&frame.into_data()).unwrap_or_default();
        if matches!(message["type"].as_str(), Some("started" | "delayed"))
            && let Ok(Some(Evidence::Round(statement))) = Evidence::from_message(&message)
        {
            sender.send(statement).await.ok()?;
        }
    }
}
