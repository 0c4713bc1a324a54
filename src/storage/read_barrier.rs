//! Keeps readers from showing a commit before its high-water mark is written. Otherwise a crash in
//! between, followed by a rollback, could replay an outcome that somebody has seen.

use tokio::sync::watch;

#[derive(Clone, Copy, Default)]
struct BarrierState {
    started_count: u64,
    finished_count: u64,
    is_mark_missing: bool,
}

#[derive(Clone, Default)]
pub struct ReadBarrier(watch::Sender<BarrierState>);

/// Dropping it lets the readers continue.
pub(super) struct BarrierGuard<'a> {
    barrier: &'a ReadBarrier,
    pub is_mark_missing: bool,
}

impl ReadBarrier {
    pub(super) fn block_readers(&self) -> BarrierGuard<'_> {
        self.0.send_modify(|state| state.started_count += 1);
        BarrierGuard { barrier: self, is_mark_missing: self.0.borrow().is_mark_missing }
    }

    /// Call this after a query. Returns whether its result may be shown.
    pub async fn wait_for_mark(&self) -> bool {
        let mut receiver = self.0.subscribe();
        let started_count = receiver.borrow().started_count;
        let state = receiver.wait_for(|state| state.finished_count >= started_count).await;
        state.is_ok_and(|state| !state.is_mark_missing)
    }
}

impl Drop for BarrierGuard<'_> {
    fn drop(&mut self) {
        self.barrier.0.send_modify(|state| {
            (state.finished_count, state.is_mark_missing) =
                (state.started_count, self.is_mark_missing);
        });
    }
}
