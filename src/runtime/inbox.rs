//! The engine's input queue and its clock.
//!
//! The clock is a watermark: every request that reached the machine before it has been submitted.
//! Inputs are stamped with the watermark, and the engine advances only to it. So a stall of any
//! length delays ticks, take-offs and reveals, and never makes a request late.

use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;

pub struct Inbox<T> {
    epoch: Instant,
    state: Mutex<State<T>>,
    input_arrived: Notify,
    deadline_reached: Notify,
}

struct State<T> {
    /// `None` once the inbox is closed.
    inputs: Option<Vec<(u64, T)>>,
    watermark_ms: u64,
    /// The watermark that the engine is waiting for.
    deadline_ms: Option<u64>,
}

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        let state = State { inputs: Some(Vec::new()), watermark_ms: 0, deadline_ms: None };
        Self {
            epoch: Instant::now(),
            state: Mutex::new(state),
            input_arrived: Notify::new(),
            deadline_reached: Notify::new(),
        }
    }
}

impl<T> Inbox<T> {
    /// The monotonic time that the watermark follows. The engine must not use it as its clock.
    pub fn elapsed_ms(&self) -> u64 {
        self.epoch.elapsed().as_millis() as u64
    }

    /// Stamps and queues `inputs`. A closed inbox drops them.
    pub fn submit(&self, inputs: impl IntoIterator<Item = T>) {
        let mut state = self.state.lock();
        let stamp = state.watermark_ms;
        let Some(queue) = &mut state.inputs else { return };
        let was_empty = queue.is_empty();
        queue.extend(inputs.into_iter().map(|input| (stamp, input)));
        let should_notify = was_empty && !queue.is_empty();
        drop(state);
        if should_notify {
            self.input_arrived.notify_one();
        }
    }

    /// Returns the queued inputs with their stamps, and the watermark. `None` once closed.
    pub fn take(&self) -> Option<(Vec<(u64, T)>, u64)> {
        let mut state = self.state.lock();
        Some((std::mem::take(state.inputs.as_mut()?), state.watermark_ms))
    }

    /// The caller guarantees that all requests received before `time_ms` have been submitted.
    pub fn advance_watermark(&self, time_ms: u64) {
        let mut state = self.state.lock();
        state.watermark_ms = state.watermark_ms.max(time_ms);
        if state.deadline_ms.take_if(|deadline_ms| *deadline_ms <= time_ms).is_some() {
            self.deadline_reached.notify_one();
        }
    }

    /// Waits until an input is queued or the inbox is closed. It may return early.
    pub async fn wait_for_input(&self) {
        self.input_arrived.notified().await;
    }

    /// Waits until the watermark reaches `deadline_ms`, or forever for `None`. For one caller.
    pub async fn wait_for_watermark(&self, deadline_ms: Option<u64>) {
        loop {
            let reached = self.deadline_reached.notified();
            {
                let mut state = self.state.lock();
                if deadline_ms.is_some_and(|deadline_ms| deadline_ms <= state.watermark_ms) {
                    return;
                }
                state.deadline_ms = deadline_ms;
            }
            reached.await;
        }
    }

    pub fn close(&self) {
        self.state.lock().inputs = None;
        self.input_arrived.notify_one();
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().inputs.is_none()
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn inputs_and_deadlines_follow_the_watermark() {
        let inbox = Inbox::default();
        let mut deadline = pin!(inbox.wait_for_watermark(Some(10)));
        inbox.submit(["first"]);
        inbox.advance_watermark(9);
        inbox.submit(["second"]);
        assert!(deadline.as_mut().now_or_never().is_none());
        inbox.advance_watermark(12);
        assert!(deadline.now_or_never().is_some());
        assert_eq!(inbox.take(), Some((vec![(0, "first"), (9, "second")], 12)));
        inbox.close();
        assert_eq!(inbox.take(), None);
    }
}
