//! Polling for conditions.

use std::time::{Duration, Instant};

/// Long enough for a loaded machine. Only a failing test waits this long.
pub const TIMEOUT: Duration = Duration::from_secs(30);

/// Calls `attempt` until it returns a value. Panics after [`TIMEOUT`], naming `condition`.
#[track_caller]
pub fn wait_until<T>(condition: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "timed out waiting for {condition}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
