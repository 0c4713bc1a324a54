//! Advances the engine's clock, after all requests received before the new time are submitted.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::MissedTickBehavior;

use crate::api::read_tracker::ReadTracker;
use crate::runtime::inbox::Inbox;

/// Sweeps ignore the engine's deadlines: one of them is the crash, on which no stamp may depend.
const MAX_SWEEP_INTERVAL_MS: u64 = 5;
/// After a longer gap between two sweeps, the second also waits for the requests in NATS.
const STALL_THRESHOLD_MS: u64 = 20;
/// A wait for the relay that is up to this long is latency, and not a stall.
const MAX_RELAY_LATENCY_MS: u64 = 400;

/// Spawns the sweeper on the runtime that reads the sockets. It ends when `inbox` is closed.
pub fn start_sweeper<T: Send + 'static>(
    inbox: Arc<Inbox<T>>,
    tracker: Arc<ReadTracker>,
    tick_ms: u64,
) -> io::Result<()> {
    let mut self_pipe = SelfPipe::new()?;
    let period = Duration::from_millis(tick_ms.clamp(1, MAX_SWEEP_INTERVAL_MS));
    tokio::spawn(async move {
        let mut interval = tokio::time::interval(period);
        interval.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let mut expected_ms = inbox.elapsed_ms();
        while !inbox.is_closed() {
            interval.tick().await;
            let now_ms = inbox.elapsed_ms();
            if let Err(error) = self_pipe.wait_for_earlier_events().await {
                tracing::error!(%error, "the sweeper's self-pipe failed");
            }
            tracker.wait_for_sockets().await;
            let mut relay_latency_ms = 0;
            if now_ms > expected_ms + STALL_THRESHOLD_MS {
                let started_ms = inbox.elapsed_ms();
                tracker.wait_for_relay().await;
                relay_latency_ms = (inbox.elapsed_ms() - started_ms).min(MAX_RELAY_LATENCY_MS);
            }
            inbox.advance_watermark(now_ms);
            expected_ms = now_ms + relay_latency_ms;
        }
    });
    Ok(())
}

/// A socket pair whose read end is in the same epoll set as the players' sockets.
struct SelfPipe {
    reader: tokio::net::UnixStream,
    writer: UnixStream,
}

impl SelfPipe {
    fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        Ok(Self { reader: tokio::net::UnixStream::from_std(reader)?, writer })
    }

    /// The kernel's ready list is FIFO, so when this byte is reported, every socket that was
    /// readable before it has been woken.
    async fn wait_for_earlier_events(&mut self) -> io::Result<()> {
        self.writer.write_all(&[0])?;
        self.reader.readable().await?;
        // Read until `WouldBlock`, which clears the readiness that the next call must wait for.
        while matches!(self.reader.try_read(&mut [0; 8]), Ok(1..)) {}
        Ok(())
    }
}
