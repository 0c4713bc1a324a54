//! Tracks the rounds whose bets were not supplied.

use std::collections::VecDeque;

use super::round::Round;

#[derive(Default)]
pub struct MissingBets {
    /// The most rounds that are queued for a refetch.
    queue_capacity: usize,
    refetch_queue: VecDeque<Round>,
    /// The rounds that did not fit in the queue stay missing.
    dropped_count: u64,
    first_dropped: Option<u64>,
}

impl MissingBets {
    pub fn new(queue_capacity: usize) -> Self {
        Self { queue_capacity, ..Self::default() }
    }

    pub fn add_round(&mut self, round: &Round) {
        if self.refetch_queue.len() < self.queue_capacity {
            self.refetch_queue.push_back(round.clone());
        } else {
            self.dropped_count += 1;
            self.first_dropped.get_or_insert(round.number);
        }
    }

    pub fn count_rounds(&self) -> u64 {
        self.dropped_count + self.refetch_queue.len() as u64
    }

    pub fn get_first_round(&self) -> Option<u64> {
        self.refetch_queue.iter().map(|round| round.number).chain(self.first_dropped).min()
    }

    pub fn get_queue(&self) -> &VecDeque<Round> {
        &self.refetch_queue
    }

    pub fn pop_round(&mut self) -> Option<Round> {
        self.refetch_queue.pop_front()
    }
}
