//! Merkle paths into closed rounds.
//!
//! Of a round's tree only the upper levels are cached, down to the roots of its blocks of bets. That is a byte
//! a bet, so thousands of rounds fit, and a path needs just one block read.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::error::Result;
use super::sql::Ledger;
use super::tables::{bets, rounds};
use crate::domain::crash::bet::{Bet, BetProof};
use crate::domain::crash::round::RoundStage;
use crate::fair::merkle::Tree;

/// A power of two, so that a block is a subtree.
const BLOCK_SIZE: usize = 64;
const MAX_ROUNDS: usize = 4096;
const MAX_BLOCKS: usize = 1 << 18;

struct BlockTree {
    round: u64,
    bet_count: usize,
    tree: Tree,
}

/// The most recently used tree is first.
#[derive(Default)]
pub struct BetProofCache(Mutex<VecDeque<Arc<BlockTree>>>);

impl BetProofCache {
    /// `None` unless the round is closed and has that bet. `charge` gets the number of bets read.
    pub fn prove_bet(
        &self,
        db: &Ledger,
        round: u64,
        bet: u64,
        charge: impl Fn(usize),
    ) -> Result<Option<BetProof>> {
        let Some((RoundStage::Closed, ids)) = rounds::find_bet_ids(db, round)? else {
            return Ok(None);
        };
        if !ids.contains(&bet) {
            return Ok(None);
        }
        let read_block = |block| {
            bets::list_bets(db, get_block_ids(block, &ids))
                .inspect(|bets: &Vec<Bet>| charge(bets.len()))
        };
        let index = (bet - ids.start) as usize;
        let block = read_block(index / BLOCK_SIZE)?;
        let Some(&bet) = block.get(index % BLOCK_SIZE) else { return Ok(None) };
        let upper = match self.find_tree(round) {
            Some(upper) => upper,
            None => self.insert_tree(BlockTree::build(round, read_block)?),
        };
        let path = [
            build_subtree(round, &block).build_path(index % BLOCK_SIZE),
            upper.tree.build_path(index / BLOCK_SIZE),
        ];
        Ok(Some(BetProof { bet, index, count: upper.bet_count, path: path.concat() }))
    }

    fn find_tree(&self, round: u64) -> Option<Arc<BlockTree>> {
        let mut trees = self.0.lock();
        let position = trees.iter().position(|upper| upper.round == round)?;
        trees.remove(position).inspect(|upper| trees.push_front(upper.clone()))
    }

    fn insert_tree(&self, upper: BlockTree) -> Arc<BlockTree> {
        let (upper, mut trees, mut blocks) = (Arc::new(upper), self.0.lock(), 0);
        trees.push_front(upper.clone());
        let retained = trees.iter().take(MAX_ROUNDS).take_while(|upper| {
            blocks += upper.tree.leaf_count();
            blocks <= MAX_BLOCKS
        });
        let retained = retained.count();
        trees.truncate(retained);
        upper
    }
}

impl BlockTree {
    fn build(round: u64, read_block: impl Fn(usize) -> Result<Vec<Bet>>) -> Result<Self> {
        let (mut roots, mut bet_count) = (Vec::new(), 0);
        loop {
            let block = read_block(roots.len())?;
            if block.is_empty() {
                return Ok(Self { round, bet_count, tree: Tree::new(roots) });
            }
            bet_count += block.len();
            roots.push(build_subtree(round, &block).root());
        }
    }
}

fn get_block_ids(block: usize, round: &Range<u64>) -> Range<u64> {
    let start = round.start + (block * BLOCK_SIZE) as u64;
    start..round.end.min(start + BLOCK_SIZE as u64)
}

fn build_subtree(round: u64, block: &[Bet]) -> Tree {
    Tree::new(block.iter().map(|bet| bet.hash_entry(round)).collect())
}
