//! Limits the concurrent sign-ins that a gateway makes for its sockets on a new link.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use crate::engine::input::ReplyAddress;

const MAX_IN_FLIGHT: usize = 1024;

#[derive(Default)]
pub struct SignInQueue {
    pending: FxHashSet<ReplyAddress>,
    /// May contain sockets that are no longer pending.
    order: VecDeque<ReplyAddress>,
    sent: FxHashSet<ReplyAddress>,
    /// Rejected with a transient error. They count as in flight until the next heartbeat.
    deferred: Vec<ReplyAddress>,
}

impl SignInQueue {
    pub fn add_socket(&mut self, socket: ReplyAddress) {
        if self.pending.insert(socket) {
            self.order.push_back(socket);
        }
    }

    pub fn prioritize_socket(&mut self, socket: ReplyAddress) {
        if self.pending.contains(&socket) {
            self.order.push_front(socket);
        }
    }

    /// Returns the next socket to sign in, unless `MAX_IN_FLIGHT` is reached.
    pub fn take_next(&mut self) -> Option<ReplyAddress> {
        while self.sent.len() + self.deferred.len() < MAX_IN_FLIGHT {
            let socket = self.order.pop_front()?;
            if self.pending.remove(&socket) {
                self.sent.insert(socket);
                return Some(socket);
            }
        }
        None
    }

    pub fn is_sent(&self, socket: ReplyAddress) -> bool {
        self.sent.contains(&socket)
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty() && self.sent.is_empty() && self.deferred.is_empty()
    }

    pub fn remove_socket(&mut self, socket: ReplyAddress) {
        self.pending.remove(&socket);
        self.sent.remove(&socket);
    }

    pub fn defer_socket(&mut self, socket: ReplyAddress) {
        self.remove_socket(socket);
        self.deferred.push(socket);
    }

    pub fn on_heartbeat(&mut self) {
        for socket in std::mem::take(&mut self.deferred) {
            self.pending.insert(socket);
            self.prioritize_socket(socket);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_welcome_or_a_heartbeat_frees_capacity() {
        let mut sign_ins = SignInQueue::default();
        (0..5000).for_each(|socket| sign_ins.add_socket(ReplyAddress(socket)));
        let sent = |sign_ins: &mut SignInQueue| {
            Vec::from_iter(std::iter::from_fn(|| sign_ins.take_next()))
        };
        assert_eq!(sent(&mut sign_ins).len(), MAX_IN_FLIGHT);
        sign_ins.defer_socket(ReplyAddress(0));
        sign_ins.remove_socket(ReplyAddress(1));
        sign_ins.prioritize_socket(ReplyAddress(4000));
        assert_eq!(sent(&mut sign_ins), [ReplyAddress(4000)]);
        sign_ins.on_heartbeat();
        assert_eq!(sent(&mut sign_ins), [ReplyAddress(0)]);
    }
}
