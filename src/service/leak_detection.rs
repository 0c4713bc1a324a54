//! Checks the hashes that returning clients report. One that this server has not revealed proves a
//! rollback or a leak, which nothing on this machine could show.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::command::Command;
use super::context::TransactionContext;
use super::error::Result;
use super::hold::check_stale_chains;
use super::retirement::schedule_retirement;
use super::rollback_detection::invalidate_seeds;
use crate::domain::chain::{ChainId, RetirementReason};
use crate::fair::chain::compute_previous_hash;
use crate::fair::hash::Hash;
use crate::storage::data_directory::DataDirectory;
use crate::storage::secret_store::{CHECKPOINT_SPACING, SecretStore};
use crate::storage::tables::chains;
use crate::storage::{Ledger, StorageError};

/// Clients that reconnect together report the same few hashes.
const REVEALED_CACHE_SIZE: usize = 64;

/// Read-only. A check costs at most `CHECKPOINT_SPACING` hashes, whatever the chains' lengths.
pub struct LeakDetector {
    ledger: Ledger,
    secrets: SecretStore,
    indexed_chains: Vec<ChainId>,
    /// The chain and the index of each checkpoint.
    checkpoints: FxHashMap<Hash, (ChainId, u32)>,
    revealed_hashes: VecDeque<Hash>,
}

impl LeakDetector {
    pub fn open(directory: &DataDirectory) -> Result<Self> {
        let secrets = SecretStore::open_for_reading(directory)?;
        Ok(Self {
            ledger: directory.read_ledger()?,
            secrets: secrets.ok_or_else(|| StorageError::missing("secrets.sqlite"))?,
            indexed_chains: Vec::new(),
            checkpoints: FxHashMap::default(),
            revealed_hashes: VecDeque::new(),
        })
    }

    /// Returns the command to execute if `hash` is an unrevealed link.
    pub fn check_hash(&mut self, hash: Hash) -> Result<Option<ReportExposedLink>> {
        if self.revealed_hashes.contains(&hash) {
            return Ok(None);
        }
        self.update_index()?;
        let earlier_hashes =
            std::iter::successors(Some(hash), |hash| Some(compute_previous_hash(hash)));
        let position =
            earlier_hashes.zip(0..=CHECKPOINT_SPACING).find_map(|(earlier, step_count)| {
                self.checkpoints.get(&earlier).map(|&(chain, index)| (chain, index + step_count))
            });
        let Some((chain, index)) = position else { return Ok(None) };
        if index > chains::get_chain(&self.ledger, chain)?.played {
            return Ok(Some(ReportExposedLink { chain, index }));
        }
        self.revealed_hashes.push_front(hash);
        self.revealed_hashes.truncate(REVEALED_CACHE_SIZE);
        Ok(None)
    }

    fn update_index(&mut self) -> Result<()> {
        let unfinished = chains::list_unfinished_chains(&self.ledger)?;
        let ids: Vec<_> = unfinished.iter().map(|chain| chain.commitment.chain_id).collect();
        if ids == self.indexed_chains {
            return Ok(());
        }
        let mut checkpoints = FxHashMap::default();
        for commitment in unfinished.iter().map(|chain| &chain.commitment) {
            let id = commitment.chain_id;
            let indexes = (0..=commitment.length).rev().step_by(CHECKPOINT_SPACING as usize);
            checkpoints.extend(
                self.secrets
                    .list_checkpoints(id)?
                    .into_iter()
                    .zip(indexes.map(|index| (id, index))),
            );
            checkpoints.insert(commitment.terminating_hash, (id, 0));
        }
        (self.indexed_chains, self.checkpoints) = (ids, checkpoints);
        Ok(())
    }
}

/// Retires the chain, and those before it, since play elsewhere has passed through them.
pub struct ReportExposedLink {
    chain: ChainId,
    index: u32,
}

impl Command for ReportExposedLink {
    type Output = ();

    fn execute(self, context: &mut TransactionContext) -> Result<()> {
        let Self { chain, index } = self;
        let queue = chains::list_unfinished_chains(context.ledger())?;
        // The link may have been revealed since the check.
        let position = queue
            .iter()
            .position(|queued| queued.commitment.chain_id == chain && index > queued.played);
        let Some(position) = position else { return Ok(()) };
        // Only once, or a second report would lose the new seeds too.
        if context.secrets().get_retirement_reason(chain)?.is_none() {
            tracing::error!(%chain, "a client knows an unrevealed hash: the data was rolled back, or the secret leaked");
            invalidate_seeds(context, RetirementReason::Exposed)?;
        }
        for passed in &queue[..=position] {
            schedule_retirement(context, passed.commitment.chain_id, RetirementReason::Exposed)?;
        }
        check_stale_chains(context)
    }
}
