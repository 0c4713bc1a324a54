//! Gives the engine its inputs and its time.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::message_sink::MessageSink;
use super::queues::{Queues, WriterJob};
use crate::clock;
use crate::engine::Engine;
use crate::engine::input::Input;

/// For each this many recent requests, the next iteration waits a millisecond for more.
const REQUESTS_PER_DELAY_MS: usize = 16;
const MAX_BATCHING_DELAY_MS: u64 = 4;

/// Returns when the inbox is closed.
pub async fn run_engine(
    mut engine: Engine,
    queues: Arc<Queues>,
    sink: Arc<dyn MessageSink>,
    is_stopped: watch::Sender<bool>,
) {
    let (mut recent_request_count, mut last_iteration_ms) = (0, 0);
    while let Some((inputs, watermark)) = queues.inbox.take() {
        engine.set_wall_clock(clock::unix_ms());
        let input_count = inputs.len();
        // Waiting brings no more of the writer's events: it only leaves the writer idle.
        let request_count =
            inputs.iter().filter(|(_, input)| !matches!(input, Input::Storage(_))).count();
        for (received_at, input) in inputs {
            engine.handle_input(received_at, input);
        }
        engine.handle_timeout(watermark);

        let output = engine.poll_output();
        // Before the effects, which may close this very round.
        if let Some(tick) = output.tick {
            sink.publish_tick(tick);
        }
        if !output.effects.is_empty() {
            queues.submit_job(WriterJob::Effects(output.effects));
        }
        queues.reduce_backlog(input_count);
        if engine.is_stopped() {
            is_stopped.send_replace(true);
        }

        // Halved with each millisecond, so a quiet server never waits.
        let now = queues.inbox.elapsed_ms();
        recent_request_count =
            (recent_request_count >> (now - last_iteration_ms).min(31)) + request_count;
        last_iteration_ms = now;
        let delay_ms =
            ((recent_request_count / REQUESTS_PER_DELAY_MS) as u64).min(MAX_BATCHING_DELAY_MS);
        let next_input = async {
            // Under load, a wake-up and a sync for every few requests would cost more than the
            // requests. They have their timestamps already, so the delay changes no result.
            if delay_ms > 0 {
                tokio::time::sleep(Duration::from_millis(delay_ms)).await;
            }
            queues.inbox.wait_for_input().await;
        };
        tokio::select! {
            () = next_input => {}
            () = queues.inbox.wait_for_watermark(engine.poll_timeout()) => {}
        }
    }
}
