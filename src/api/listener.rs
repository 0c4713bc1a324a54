//! Accepts TCP connections and serves HTTP/1.1 on them.

use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio_util::io::InspectReader;

use super::error_response::get_status_code;
use super::keep_alive::{HEAD_TIMEOUT, KeepAliveTimer, Permit};
use crate::protocol::error::ApiError;

const MAX_HEAD_BYTES: usize = 16 * 1024;
/// The kernel drops a connection whose sent data stays unacknowledged for this long.
const UNACKED_DATA_TIMEOUT: Duration = Duration::from_secs(20);

/// A TCP stream that reports its reads to the keep-alive timer.
pub type HttpStream = InspectReader<TcpStream, Box<dyn FnMut(&[u8]) + Send>>;

/// The backlog is long enough for all clients to reconnect at once.
pub fn bind_listener(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(16_384)
}

/// The permit from `admit` lives as long as the connection. Each request has it as an `Arc`
/// extension, and goes to the newest of `routers`.
pub async fn serve_connections<P: Permit>(
    listener: TcpListener,
    admit: impl Fn(IpAddr) -> Result<P, ApiError>,
    routers: watch::Receiver<Router>,
) {
    loop {
        match accept_connection(&listener).await {
            Ok((stream, peer)) => match admit(peer.ip()) {
                Ok(permit) => {
                    drop(tokio::spawn(serve_connection(stream, Arc::new(permit), routers.clone())))
                }
                Err(error) => drop(reject_connection(stream, &error)),
            },
            // Usually `EMFILE`. Existing connections are unaffected.
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
        }
    }
}

async fn accept_connection(listener: &TcpListener) -> io::Result<(TcpStream, SocketAddr)> {
    let (stream, peer) = listener.accept().await?;
    // These fail only if the peer has disconnected, which the first read reports.
    let _ = stream.set_nodelay(true);
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(UNACKED_DATA_TIMEOUT));
    Ok((stream, peer))
}

async fn serve_connection<P: Permit>(
    stream: TcpStream,
    permit: Arc<P>,
    routers: watch::Receiver<Router>,
) -> io::Result<()> {
    let has_input = Arc::new(AtomicBool::new(false));
    let timer = KeepAliveTimer::new(permit.clone(), has_input.clone());
    let stream: HttpStream =
        InspectReader::new(stream, Box::new(move |_| has_input.store(true, Relaxed)));
    let service = service_fn(move |mut request: hyper::Request<_>| {
        request.extensions_mut().insert(permit.clone());
        let router = routers.borrow().clone();
        TowerToHyperService::new(router).call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(timer).header_read_timeout(HEAD_TIMEOUT).max_header_size(MAX_HEAD_BYTES);
    http.serve_connection(TokioIo::new(stream), service)
        .with_upgrades()
        .await
        .map_err(io::Error::other)
}

/// Writes the error without waiting for the request, so that a rejection holds no resource.
fn reject_connection(stream: TcpStream, error: &ApiError) -> io::Result<()> {
    let (status, body) = (get_status_code(error), serde_json::to_string(error)?);
    let length = body.len();
    let head =
        format!("content-type: application/json\r\ncontent-length: {length}\r\nconnection: close");
    let mut stream = stream.into_std()?;
    stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{body}").as_bytes())?;
    stream.shutdown(std::net::Shutdown::Write)?;
    // Closing with unread input would send a reset, which discards the response.
    io::Read::read(&mut stream, &mut [0; MAX_HEAD_BYTES]).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn accepted_connections_disable_nagle() {
        let listener = bind_listener(([127, 0, 0, 1], 0).into()).unwrap();
        let _client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        assert!(accept_connection(&listener).await.unwrap().0.nodelay().unwrap());
    }
}
