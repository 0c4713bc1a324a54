//! Counts the sockets that have unread input, so that the sweeper can wait until it is submitted.
//!
//! A socket is counted from the moment the I/O driver wakes it until a read returns `Pending`.
//! Two counters alternate, as in RCU: a sweep waits only for the sockets woken before it, so
//! continuous load cannot starve it.

use std::io;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::sync::{Notify, mpsc, oneshot};

/// After this many bytes a socket moves to the current epoch, so that a flood holds up no sweep.
/// It is above a full burst of ordinary requests.
const MAX_BYTES_PER_EPOCH: usize = 32 * 1024;

/// Asks the relay to submit the requests waiting in NATS. It is dropped when they are submitted.
pub type BarrierRequest = oneshot::Sender<()>;

#[derive(Default)]
pub struct ReadTracker {
    /// The index of the counter that newly woken sockets join.
    epoch: AtomicUsize,
    unread_counts: [AtomicUsize; 2],
    count_reached_zero: Notify,
    relay: OnceLock<mpsc::UnboundedSender<BarrierRequest>>,
}

impl ReadTracker {
    fn add_unread_socket(&self) -> usize {
        let epoch = self.epoch.load(SeqCst);
        self.unread_counts[epoch].fetch_add(1, SeqCst);
        epoch
    }

    fn remove_unread_socket(&self, epoch: Option<usize>) {
        if epoch.is_some_and(|epoch| self.unread_counts[epoch].fetch_sub(1, SeqCst) == 1) {
            self.count_reached_zero.notify_one();
        }
    }

    /// Waits until every socket that is counted now has been read. For one caller.
    pub(super) async fn wait_for_sockets(&self) {
        let current = self.epoch.load(SeqCst);
        // A socket can enter the previous epoch just after it ended.
        self.wait_for_epoch(1 - current).await;
        self.epoch.store(1 - current, SeqCst);
        self.wait_for_epoch(current).await;
    }

    async fn wait_for_epoch(&self, epoch: usize) {
        while self.unread_counts[epoch].load(SeqCst) > 0 {
            self.count_reached_zero.notified().await;
        }
    }

    /// Registers the relay, of which a process has at most one.
    pub fn register_relay(&self) -> mpsc::UnboundedReceiver<BarrierRequest> {
        let (sender, requests) = mpsc::unbounded_channel();
        let _ = self.relay.set(sender);
        requests
    }

    /// Waits until the relay, if there is one, has submitted the requests waiting in NATS.
    pub(super) async fn wait_for_relay(&self) {
        let (request, completed) = oneshot::channel();
        if self.relay.get().is_some_and(|relay| relay.send(request).is_ok()) {
            let _ = completed.await;
        }
    }
}

/// The waker that the I/O driver holds for one socket.
struct SocketWaker {
    tracker: Arc<ReadTracker>,
    state: Mutex<WakeState>,
}

#[derive(Default)]
struct WakeState {
    /// `None` if the task is already woken, or is suspended.
    task: Option<Waker>,
    /// The epoch that the last wake entered, until the task takes it over.
    epoch: Option<usize>,
}

impl Wake for SocketWaker {
    fn wake(self: Arc<Self>) {
        let mut state = self.state.lock();
        let Some(task) = state.task.take() else { return };
        state.epoch.get_or_insert_with(|| self.tracker.add_unread_socket());
        drop(state);
        task.wake();
    }
}

/// A socket's read half. Its owner must submit each request before it reads again.
pub struct TrackedReader<R> {
    inner: R,
    /// `None` on a gateway, which has no sweeper.
    waker: Option<Arc<SocketWaker>>,
    epoch: Option<usize>,
    bytes_in_epoch: usize,
}

impl<R> TrackedReader<R> {
    pub fn new(inner: R, tracker: Option<Arc<ReadTracker>>) -> Self {
        let waker =
            tracker.map(|tracker| Arc::new(SocketWaker { tracker, state: Mutex::default() }));
        Self { inner, waker, epoch: None, bytes_in_epoch: 0 }
    }

    /// Stops counting the socket until its next read. Call it before waiting for anything else.
    pub fn suspend_tracking(&mut self) {
        if let Some(waker) = &self.waker {
            let state = std::mem::take(&mut *waker.state.lock());
            waker.tracker.remove_unread_socket(state.epoch);
            waker.tracker.remove_unread_socket(self.epoch.take());
        }
    }
}

impl<R> Drop for TrackedReader<R> {
    fn drop(&mut self) {
        self.suspend_tracking();
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for TrackedReader<R> {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        let Some(waker) = &this.waker else {
            return Pin::new(&mut this.inner).poll_read(context, buffer);
        };
        let waiting = WakeState { task: Some(context.waker().clone()), epoch: None };
        let woken_epoch = std::mem::replace(&mut *waker.state.lock(), waiting).epoch;
        if this.epoch.is_some() && this.bytes_in_epoch < MAX_BYTES_PER_EPOCH {
            waker.tracker.remove_unread_socket(woken_epoch);
        } else {
            let epoch = woken_epoch.unwrap_or_else(|| waker.tracker.add_unread_socket());
            waker.tracker.remove_unread_socket(this.epoch.replace(epoch));
            this.bytes_in_epoch = 0;
        }
        let (filled_before, socket_waker) = (buffer.filled().len(), Waker::from(waker.clone()));
        let result =
            Pin::new(&mut this.inner).poll_read(&mut Context::from_waker(&socket_waker), buffer);
        this.bytes_in_epoch += buffer.filled().len() - filled_before;
        // Without budget, `Pending` only means that the task must yield.
        if result.is_pending() && tokio::task::coop::has_budget_remaining() {
            waker.tracker.remove_unread_socket(this.epoch.take());
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    fn is_ready(future: impl Future) -> bool {
        future.now_or_never().is_some()
    }

    #[tokio::test]
    async fn a_sweep_waits_only_for_sockets_woken_before_it() {
        let tracker = Arc::new(ReadTracker::default());
        let [(mut early_peer, mut early), (mut late_peer, mut late)] = [(); 2].map(|()| {
            let (peer, stream) = tokio::io::duplex(64);
            (peer, TrackedReader::new(stream, Some(tracker.clone())))
        });
        assert!(!is_ready(early.read_u8()) && !is_ready(late.read_u8()));
        early_peer.write_u8(1).await.unwrap();
        let mut sweep = pin!(tracker.wait_for_sockets());
        assert!(!is_ready(&mut sweep));
        late_peer.write_u8(2).await.unwrap();
        assert!(is_ready(early.read_u8()));
        assert!(!is_ready(&mut sweep), "the request is read, and may not be submitted yet");
        assert!(!is_ready(early.read_u8()));
        assert!(is_ready(sweep));

        let mut sweep = pin!(tracker.wait_for_sockets());
        assert!(!is_ready(&mut sweep));
        late.suspend_tracking();
        assert!(is_ready(sweep));
    }

    #[tokio::test]
    async fn a_flooding_socket_does_not_block_a_sweep() {
        let tracker = Arc::new(ReadTracker::default());
        let mut flood = TrackedReader::new(tokio::io::repeat(0), Some(tracker.clone()));
        flood.read_u8().await.unwrap();
        let mut sweep = pin!(tracker.wait_for_sockets());
        assert!(!is_ready(&mut sweep));
        flood.read_exact(&mut [0; MAX_BYTES_PER_EPOCH]).await.unwrap();
        flood.read_u8().await.unwrap();
        assert!(is_ready(sweep));
    }
}
