//! Separate timeouts for an idle connection and for a request head that has started.
//!
//! hyper has one timeout for both, which it takes from a [`Timer`]. This timer decides the length.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use hyper::rt::{Sleep, Timer};

/// The time to send a head: from the first byte, or from the accept for a first request.
pub const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// Above the idle timeouts of load balancers (up to 600 s), so that they close first. Otherwise
/// they send requests on connections that are being closed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(650);

/// Counts a connection against a limit.
pub trait Permit: Send + Sync + 'static {
    /// Whether an idle connection should be closed early, to leave capacity for new ones.
    fn is_near_limit(&self) -> bool;
}

pub struct KeepAliveTimer {
    permit: Arc<dyn Permit>,
    /// Set by each read. It is cleared when hyper starts to wait for a head.
    has_input: Arc<AtomicBool>,
    has_started: AtomicBool,
}

impl KeepAliveTimer {
    pub fn new(permit: Arc<dyn Permit>, has_input: Arc<AtomicBool>) -> Self {
        Self { permit, has_input, has_started: AtomicBool::new(false) }
    }
}

impl Timer for KeepAliveTimer {
    fn sleep(&self, _: Duration) -> Pin<Box<dyn Sleep>> {
        self.has_input.store(false, Relaxed);
        Box::pin(HeadTimeout {
            sleep: Box::pin(tokio::time::sleep(HEAD_TIMEOUT)),
            idle_since: self.has_started.swap(true, Relaxed).then(Instant::now),
            permit: self.permit.clone(),
            has_input: self.has_input.clone(),
        })
    }

    fn sleep_until(&self, _: Instant) -> Pin<Box<dyn Sleep>> {
        self.sleep(HEAD_TIMEOUT)
    }
}

struct HeadTimeout {
    sleep: Pin<Box<tokio::time::Sleep>>,
    /// `None` once the head has started.
    idle_since: Option<Instant>,
    permit: Arc<dyn Permit>,
    has_input: Arc<AtomicBool>,
}

impl Future for HeadTimeout {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<()> {
        loop {
            if self.idle_since.is_some() && self.has_input.load(Relaxed) {
                self.idle_since = None;
            } else {
                ready!(self.sleep.as_mut().poll(context));
                let may_idle = self.idle_since.is_some_and(|since| since.elapsed() < IDLE_TIMEOUT);
                if !may_idle || self.permit.is_near_limit() {
                    return Poll::Ready(());
                }
            }
            self.sleep.as_mut().reset((Instant::now() + HEAD_TIMEOUT).into());
        }
    }
}

impl Sleep for HeadTimeout {}
