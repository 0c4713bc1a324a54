//! Serializes transfers by id. Only the database knows which ids were used, so a repeat must not be
//! looked up before the first request is stored.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::effect::Effect;
use super::input::{TransferKey, TransferRequest};

/// The first request of each key is in progress.
#[derive(Default)]
pub struct TransferQueue(FxHashMap<TransferKey, VecDeque<TransferRequest>>);

impl TransferQueue {
    /// Returns the lookup, if the request can start.
    pub fn push_request(&mut self, request: TransferRequest) -> Option<Effect> {
        let queue = self.0.entry(request.get_key()).or_default();
        queue.push_back(request.clone());
        (queue.len() == 1).then(|| Effect::ResolveTransfer(Box::new(request)))
    }

    /// Removes the request in progress, and returns it with the lookup of the next one.
    pub fn pop_request(&mut self, key: &TransferKey) -> Option<(TransferRequest, Option<Effect>)> {
        let queue = self.0.get_mut(key)?;
        let request = queue.pop_front()?;
        let next = queue.front().cloned().map(Box::new).map(Effect::ResolveTransfer);
        if next.is_none() {
            self.0.remove(key);
        }
        Some((request, next))
    }

    pub fn drain_requests(&mut self) -> impl Iterator<Item = TransferRequest> + use<> {
        std::mem::take(&mut self.0).into_values().flatten()
    }
}
