//! Signal handling for long-running commands.

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

/// The same number on Linux and macOS.
const SIGXFSZ: i32 = 25;

/// Installs the handlers. Each SIGINT or SIGTERM is one message.
pub fn subscribe_to_stop_signals() -> std::io::Result<mpsc::Receiver<()>> {
    // With a handler, exceeding the file size limit fails one write instead of killing the process.
    drop(signal(SignalKind::from_raw(SIGXFSZ))?);
    let (sender, receiver) = mpsc::channel(2);
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, sender) = (signal(kind)?, sender.clone());
        tokio::spawn(async move {
            while signals.recv().await.is_some() && sender.send(()).await.is_ok() {}
        });
    }
    Ok(receiver)
}

/// For servers. Service managers and log rotation send SIGHUP, whose default action is to exit.
pub fn ignore_hangup() -> std::io::Result<()> {
    let mut hangups = signal(SignalKind::hangup())?;
    tokio::spawn(async move {
        while hangups.recv().await.is_some() {
            tracing::info!("SIGHUP is ignored; restart to apply changed settings");
        }
    });
    Ok(())
}
