//! The queues between the requests, the engine thread and the writer thread.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::{oneshot, watch};

use super::inbox::Inbox;
use crate::engine::effect::Effect;
use crate::engine::input::{Input, ReplyAddress};
use crate::protocol::message::Response;
use crate::service::command::QueuedCommand;
use crate::service::output::CosignerTask;

/// Addresses from here up are calls that wait for one response. Sockets have the lower ones.
const FIRST_CALL_ADDRESS: u64 = 1 << 63;

pub enum WriterJob {
    Effects(Vec<Effect>),
    Command(QueuedCommand),
    /// Signals once the jobs before it are committed and their responses are sent.
    Flush(oneshot::Sender<()>),
    Exit,
}

pub struct Queues {
    pub inbox: Arc<Inbox<Input>>,
    pub cosigner_task: watch::Sender<CosignerTask>,
    writer_jobs: mpsc::Sender<WriterJob>,
    /// Inputs, effects and commands that are not processed yet.
    backlog: AtomicUsize,
    pending_calls: Mutex<FxHashMap<ReplyAddress, oneshot::Sender<Response>>>,
    next_call_address: AtomicU64,
}

impl Queues {
    pub fn new(writer_jobs: mpsc::Sender<WriterJob>) -> Self {
        Self {
            inbox: Arc::default(),
            cosigner_task: watch::Sender::default(),
            writer_jobs,
            backlog: AtomicUsize::new(0),
            pending_calls: Mutex::default(),
            next_call_address: AtomicU64::new(FIRST_CALL_ADDRESS),
        }
    }

    pub fn submit_inputs(&self, inputs: impl IntoIterator<Item = Input>) {
        self.inbox.submit(inputs.into_iter().inspect(|_| {
            self.backlog.fetch_add(1, Relaxed);
        }));
    }

    pub fn submit_job(&self, job: WriterJob) {
        let item_count = match &job {
            WriterJob::Effects(effects) => effects.len(),
            WriterJob::Command(_) => 1,
            WriterJob::Flush(_) | WriterJob::Exit => 0,
        };
        self.backlog.fetch_add(item_count, Relaxed);
        let _ = self.writer_jobs.send(job);
    }

    pub fn get_backlog(&self) -> usize {
        self.backlog.load(Relaxed)
    }

    pub fn reduce_backlog(&self, item_count: usize) {
        self.backlog.fetch_sub(item_count, Relaxed);
    }

    pub fn register_call(&self) -> (ReplyAddress, oneshot::Receiver<Response>) {
        let address = ReplyAddress(self.next_call_address.fetch_add(1, Relaxed));
        let (sender, receiver) = oneshot::channel();
        self.pending_calls.lock().insert(address, sender);
        (address, receiver)
    }

    /// Completes the call that `response` is for, or returns the response if it is for sockets.
    pub fn complete_call(
        &self,
        addresses: &[ReplyAddress],
        response: Response,
    ) -> Option<Response> {
        let [address @ ReplyAddress(FIRST_CALL_ADDRESS..)] = addresses else {
            return Some(response);
        };
        let _ = self.pending_calls.lock().remove(address)?.send(response);
        None
    }
}
