//! Accepting connections on a gateway, and its graceful shutdown.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::http_proxy;
use super::node::{ENGINE_TIMEOUT, Gateway};
use super::uplink::Uplink;
use crate::api::listener;
use crate::cluster::nats::HEARTBEAT_INTERVAL;

impl Gateway {
    /// The first message on `stop` waits for the round to end, and a second one stops at once.
    /// Every forwarded request gets a response before the sockets close.
    pub async fn serve_until_stopped(
        self: Arc<Self>,
        listener: TcpListener,
        mut stop: mpsc::Receiver<()>,
    ) {
        let admission = self.admission.clone();
        let admit = move |peer| admission.admit_connection(peer);
        let admission = self.admission.clone();
        tokio::spawn(async move { admission.rate_limits.evict_idle_keys().await });
        let accept_task = tokio::spawn(listener::serve_connections(
            listener,
            admit,
            tokio::sync::watch::channel(http_proxy::build_router(self.clone())).1,
        ));
        stop.recv().await;
        tracing::info!("stopping after this round; a second signal closes the sockets now");
        self.is_stopping.store(true, Relaxed);
        let round = self.uplink.lock().get_round_with_bets();
        tokio::select! {
            _ = stop.recv() => {}
            () = self.wait_until(|uplink| round.is_none() || uplink.get_round_with_bets() != round) => {}
        }
        accept_task.abort();
        self.finish_requests().await;
        self.fanout.close_sockets().await;
        let _ = timeout(ENGINE_TIMEOUT, self.wait_until(Uplink::is_drained)).await;
    }

    async fn finish_requests(&self) {
        self.uplink.lock().stop_accepting_requests();
        let completed = async {
            let _exclusive = self.http_in_flight.write().await;
            self.wait_until(Uplink::has_no_pending_requests).await;
        };
        let _ = timeout(ENGINE_TIMEOUT, completed).await;
        self.uplink.lock().fail_pending_requests();
        // hyper does not report when a response has been written.
        tokio::time::sleep(HEARTBEAT_INTERVAL / 5).await;
    }

    async fn wait_until(&self, condition: impl Fn(&Uplink) -> bool) {
        while !condition(&self.uplink.lock()) {
            tokio::time::sleep(HEARTBEAT_INTERVAL / 10).await;
        }
    }
}
