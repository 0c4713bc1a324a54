//! The task that keeps the insider test up to date, on a low-priority read pool.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::sleep;

use super::pipeline::Pipeline;
use super::read_pool::ReadPool;
use crate::protocol::error::ApiError;
use crate::protocol::message::Phase;
use crate::service::insider_detection::{InsiderScanner, ScanLimits};

const SCAN_INTERVAL: Duration = Duration::from_millis(500);
const PHASE_POLL_INTERVAL: Duration = Duration::from_millis(50);
const RETRY_DELAY: Duration = Duration::from_secs(5);

pub async fn monitor_insiders(reads: ReadPool, pipeline: Pipeline) {
    // The pool or the writer has logged the cause of an error.
    while scan_continuously(&reads, &pipeline).await.is_err() {
        sleep(RETRY_DELAY).await;
    }
}

async fn scan_continuously(reads: &ReadPool, pipeline: &Pipeline) -> Result<(), ApiError> {
    // No read barrier: the evidence becomes visible only through a later commit.
    let load_scanner = |db: &_| InsiderScanner::load(db, ScanLimits::default());
    let mut scanner = reads.read_without_barrier(load_scanner).await?;
    loop {
        let scan = reads.read_without_barrier(move |db| {
            let has_more = scanner.scan_page(db)?;
            let commands = (scanner.take_flag_commands(), scanner.take_checkpoint_commands());
            Ok((scanner, has_more, commands))
        });
        let (returned_scanner, has_more, (flag_commands, checkpoint_commands)) = scan.await?;
        scanner = returned_scanner;
        for command in flag_commands {
            pipeline.execute_essential_command(command).await?;
        }
        pipeline.monitor().insider_scan_round.store(scanner.cursor().round, Relaxed);
        for command in checkpoint_commands {
            // Cash-outs and the close must not wait for these writes.
            while pipeline.monitor().get_health().phase == Phase::Flying {
                sleep(PHASE_POLL_INTERVAL).await;
            }
            pipeline.execute_essential_command(command).await?;
        }
        if !has_more {
            sleep(SCAN_INTERVAL).await;
        }
    }
}
