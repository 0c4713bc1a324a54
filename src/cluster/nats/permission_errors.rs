//! NATS reports a denied operation asynchronously, and the operation itself appears to succeed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::{ConnectOptions, Event, ServerError};
use parking_lot::Mutex;
use tokio::sync::watch;

/// The client passes an error to its callback on another task, after the messages that follow it.
const CALLBACK_DELAY: Duration = Duration::from_millis(50);
/// A denied heartbeat repeats 20 times a second.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub struct PermissionErrors {
    first: watch::Sender<Option<String>>,
    last_logged_at: Arc<Mutex<Option<Instant>>>,
}

impl PermissionErrors {
    /// Makes the connection that `options` describe report its permission errors here.
    pub fn register_callback(&self, options: ConnectOptions) -> ConnectOptions {
        let errors = self.clone();
        options.event_callback(move |event| {
            if let Event::ServerError(ServerError::Other(message)) = event
                && message.to_lowercase().contains("permissions violation")
            {
                errors.record_error(format!("NATS denied access: {message}"));
            }
            std::future::ready(())
        })
    }

    fn record_error(&self, message: String) {
        let mut last_logged_at = self.last_logged_at.lock();
        if last_logged_at.is_none_or(|time| time.elapsed() >= LOG_INTERVAL) {
            *last_logged_at = Some(Instant::now());
            tracing::error!("{message}");
        }
        self.first.send_modify(|first| *first = first.take().or(Some(message)));
    }

    /// Returns the first error, if one arrives within `CALLBACK_DELAY`.
    pub async fn wait_for_first(&self) -> Option<String> {
        let mut first = self.first.subscribe();
        let error = tokio::time::timeout(CALLBACK_DELAY, first.wait_for(Option::is_some)).await;
        error.ok()?.ok()?.clone()
    }
}
