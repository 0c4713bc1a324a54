//! Generates and measures blocks on all cores, a batch at a time.

use std::io;

use rayon::prelude::*;

use super::distribution::Distribution;
use super::generator::{BLOCK_SIZE, Block};
use super::report::SimulationReport;
use super::sums::{Measurement, Sums};
use super::targets::SimulatedBet;

const BLOCKS_PER_THREAD: usize = 4;
const MAX_SAMPLES: u64 = 200;

pub struct Simulation {
    pub distribution: Distribution,
    /// At least 1.
    pub round_count: u64,
    pub bets: Vec<SimulatedBet>,
}

impl Simulation {
    /// `generate_block` gets a block's index and its round count. `consume_block` gets the blocks in
    /// order. Sums are also added in that order, so the report is the same with any number of threads.
    pub fn run_rounds(
        &self,
        generate_block: impl Fn(u64, usize) -> Block + Sync,
        mut consume_block: impl FnMut(&Block) -> io::Result<()>,
    ) -> io::Result<SimulationReport> {
        let Self { distribution, round_count, ref bets } = *self;
        let get_imbalance =
            |bet: &SimulatedBet| (bet.get_win_probability(distribution) - 0.5).abs();
        let sampled_bet =
            (bets.iter().min_by(|a, b| get_imbalance(a).total_cmp(&get_imbalance(b))))
                .ok_or_else(|| io::Error::other("a simulation needs at least one bet"))?;
        let sample_interval = round_count.div_ceil(MAX_SAMPLES);
        let measurement = Measurement { distribution, bets, sampled_bet, sample_interval };

        let (block_count, batch_size) =
            (round_count.div_ceil(BLOCK_SIZE), rayon::current_num_threads() * BLOCKS_PER_THREAD);
        let (mut sums, mut last_block) = (Sums::new(bets.len()), Block::default());
        for first_index in (0..block_count).step_by(batch_size) {
            let indexes = first_index..block_count.min(first_index + batch_size as u64);
            let generate = |index: u64| {
                generate_block(index, BLOCK_SIZE.min(round_count - index * BLOCK_SIZE) as usize)
            };
            let mut blocks = vec![last_block];
            blocks.par_extend(indexes.into_par_iter().map(generate));
            let measure_block = |(offset, pair): (usize, &[Block])| {
                let first_round = (first_index + offset as u64) * BLOCK_SIZE + 1;
                Sums::from_outcomes(&measurement, first_round, &pair[0].outcomes, &pair[1].outcomes)
            };
            let block_sums: Vec<_> = blocks.par_windows(2).enumerate().map(measure_block).collect();
            block_sums.iter().for_each(|next| sums.append_sums(next));
            blocks[1..].iter().try_for_each(&mut consume_block)?;
            last_block = blocks.pop().unwrap_or_default();
        }
        Ok(SimulationReport::from_sums(&measurement, &sums))
    }
}
