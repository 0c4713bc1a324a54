//! Creating chains, and giving them their salts.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::command::Command;
use super::context::TransactionContext;
use super::error::{Result, ServiceError, generate_random_bytes};
use super::notices::get_newest_key;
use super::options::WriterOptions;
use crate::domain::chain::{
    Chain, ChainCosigner, ChainId, Commitment, RetirementReason, SaltSource, derive_chain_id,
};
use crate::domain::event::Actor;
use crate::domain::policy::Mode;
use crate::domain::signed::Sealed;
use crate::fair::beacon::{self, BeaconSignature};
use crate::fair::chain::{compute_previous_hash, walk_back};
use crate::fair::endpoint::HouseEdge;
use crate::fair::hash::Hash;
use crate::storage::StorageError;
use crate::storage::data_directory::DataDirectory;
use crate::storage::mutation::{RoundMutation, SecretMutation};
use crate::storage::secret_store::{CHECKPOINT_SPACING, SecretStore};
use crate::storage::tables::{chains, cosigning, state};

/// The next chain is created when a tenth of the current one is left, or this many links.
const MAX_LEAD_LINKS: u32 = 1000;

/// A chain that is computed and not stored yet. It has no `Debug`, because it contains the secret.
#[derive(Serialize, Deserialize)]
pub struct ComputedChain {
    length: u32,
    checkpoints: Vec<Hash>,
    terminating_hash: Hash,
}

impl ComputedChain {
    /// `on_progress` gets the number of links so far.
    pub fn compute(secret: Hash, length: u32, mut on_progress: impl FnMut(u32)) -> Self {
        let (mut checkpoints, mut hash) = (Vec::new(), secret);
        for link_count in (0..length).step_by(CHECKPOINT_SPACING as usize) {
            checkpoints.push(hash);
            hash = walk_back(hash, CHECKPOINT_SPACING.min(length - link_count));
            on_progress(link_count);
        }
        Self { length, checkpoints, terminating_hash: hash }
    }

    /// Rejects a chain that shares a link with one in `directory`, at any length or offset. Hashing
    /// on from a shared link leads to the other chain's terminating hash. It is too slow for the writer.
    pub fn reject_overlap(&self, directory: &DataDirectory) -> Result<()> {
        let published = match directory.read_ledger() {
            Err(StorageError::NoData(_)) => Vec::new(),
            ledger => chains::list_chains(&ledger?)?,
        };
        let secrets = SecretStore::open_for_reading(directory)?;
        let stored =
            secrets.map(|secrets| secrets.list_commitments(true)).transpose()?.unwrap_or_default();
        let published = published.into_iter().map(|chain| chain.commitment);
        let others: Vec<_> =
            published.chain(stored.into_iter().map(|sealed| sealed.body)).collect();
        let Some(max_length) = others.iter().map(|other| other.length).max() else { return Ok(()) };
        let ends: rustc_hash::FxHashSet<_> =
            others.iter().map(|other| other.terminating_hash).collect();
        let hashes = std::iter::successors(self.checkpoints.first().copied(), |hash| {
            Some(compute_previous_hash(hash))
        });
        let shared_end =
            hashes.take((self.length + max_length) as usize + 1).find(|hash| ends.contains(hash));
        shared_end.map_or(Ok(()), |end| Err(create_reuse_error(derive_chain_id(&end))))
    }
}

fn create_reuse_error(chain: ChainId) -> ServiceError {
    ServiceError::reject(format!("this secret was used before: it lies on chain {chain}"))
}

pub fn create_server_salt() -> Result<SaltSource> {
    Ok(SaltSource::OperatorChosen {
        salt: generate_random_bytes::<32>()?.to_string(),
        drawn_by_server: true,
    })
}

/// The first drand round that is more than `delay_ms` after `now`.
pub fn select_beacon_round(now: u64, delay_ms: u64) -> SaltSource {
    SaltSource::Drand {
        round: beacon::get_first_round_from(now.saturating_add(delay_ms).saturating_add(1)),
    }
}

/// Signs the chain's commitment, and queues the chain behind the others.
#[derive(Serialize, Deserialize)]
pub struct CreateChain {
    pub chain: ComputedChain,
    pub house_edge: HouseEdge,
    pub salt_source: SaltSource,
    /// The time at which `salt_source` was chosen.
    pub committed_at: u64,
    pub mode: Mode,
    pub cosigner: Option<ChainCosigner>,
}

impl Command for CreateChain {
    /// The unfinished chains, with the new one last.
    type Output = Vec<Chain>;

    fn execute(self, context: &mut TransactionContext) -> Result<Self::Output> {
        let Self { chain, house_edge, salt_source, committed_at, mode, cosigner } = self;
        let ComputedChain { length, terminating_hash, checkpoints } = chain;
        let chain_id = derive_chain_id(&terminating_hash);
        if mode == Mode::Real {
            reject_play_money(context)?;
        }
        if salt_source.is_drawn_by_server()
            && state::get_mode(context.ledger())? == Some(Mode::Real)
        {
            return Err(create_mode_error(Mode::Real));
        }
        if context.secrets().find_chain(chain_id)?.is_some()
            || chains::has_chain(context.ledger(), chain_id)?
        {
            return Err(create_reuse_error(chain_id));
        }
        let commitment = Commitment {
            chain_id,
            terminating_hash,
            length,
            house_edge,
            salt_source,
            committed_at,
            cosigner,
        };
        let commitment = Box::new(Sealed::new(commitment, &get_newest_key(context)?));
        context.apply(SecretMutation::InsertChain { commitment, checkpoints })?;
        publish_stored_chains(context)?;
        Ok(chains::list_unfinished_chains(context.ledger())?)
    }
}

pub(super) fn create_mode_error(stored: Mode) -> ServiceError {
    let name = if stored == Mode::Play { "play" } else { "real" };
    ServiceError::reject(format!(
        "play money and real money never share a data directory, and this one holds {name} money"
    ))
}

/// Rejects a directory that has served play money, or whose first chain was created for it.
pub(super) fn reject_play_money(context: &TransactionContext) -> Result<()> {
    if state::get_mode(context.ledger())? == Some(Mode::Play) {
        return Err(create_mode_error(Mode::Play));
    }
    match chains::list_chains(context.ledger())?.first().map(|chain| &chain.commitment) {
        Some(first) if first.salt_source.is_drawn_by_server() => {
            Err(ServiceError::reject(format!(
                "chain {} has a salt that the server drew itself, which never plays real money; run `crash-server init-chain` with the same --config in an empty directory",
                first.chain_id
            )))
        }
        _ => Ok(()),
    }
}

/// Publishes the chains that only the secret file has. Its commit is what creates a chain.
pub(super) fn publish_stored_chains(context: &mut TransactionContext) -> Result<()> {
    for commitment in context.secrets().list_commitments(false)? {
        let Commitment { chain_id, length, house_edge, committed_at, ref salt_source, .. } =
            *commitment;
        if chains::has_chain(context.ledger(), chain_id)? {
            continue;
        }
        let salt = match salt_source {
            SaltSource::OperatorChosen { salt, .. } => Some(salt.clone()),
            SaltSource::Drand { .. } | SaltSource::External { .. } => None,
        };
        context.apply(RoundMutation::PublishChain { commitment: Box::new(commitment), salt })?;
        let detail = json!({ "chainId": chain_id, "length": length, "houseEdge": house_edge });
        context.log_event_at(committed_at, Actor::Server, "chainCommitted", detail)?;
    }
    Ok(())
}

/// Returns the chain of the next round, after creating its successor if that is due.
/// `None` if that round needs a successor, and the co-signer's key is not known.
pub(super) fn ensure_chain_supply(
    context: &mut TransactionContext,
    options: &WriterOptions,
) -> Result<Option<Chain>> {
    let has_enough_links = |chain: &Chain| {
        chain.count_remaining_links() > (chain.commitment.length / 10).clamp(1, MAX_LEAD_LINKS)
    };
    let mut queue = chains::list_unfinished_chains(context.ledger())?;
    while queue.len() < 2 && !queue.first().is_some_and(has_enough_links) {
        let cosigner = match &options.cosigner {
            Some(settings) => cosigning::find_cosigner(context.ledger(), &settings.url)?,
            None => None,
        };
        if options.cosigner.is_some() && cosigner.is_none() {
            // A chain's last record must name its successor.
            return Ok(queue.pop().filter(|chain| chain.count_remaining_links() > 1));
        }
        queue = create_successor(context, options, cosigner)?;
    }
    Ok(Some(queue.swap_remove(0)))
}

fn create_successor(
    context: &mut TransactionContext,
    options: &WriterOptions,
    cosigner: Option<ChainCosigner>,
) -> Result<Vec<Chain>> {
    // A chain that was withdrawn before its first round may have been a mistake, so it is no model.
    let is_model = |chain: &Chain| {
        chain.played > 0
            || chain.retirement.as_ref().is_none_or(|end| end.reason != RetirementReason::Withdrawn)
    };
    let model = chains::list_chains(context.ledger())?
        .into_iter()
        .rfind(is_model)
        .map(|chain| chain.commitment);
    let had_beacon =
        model.as_ref().is_some_and(|model| matches!(model.salt_source, SaltSource::Drand { .. }));
    let salt_source = match options.mode {
        Mode::Play if !had_beacon => create_server_salt()?,
        _ => select_beacon_round(context.now, options.beacon_delay_ms),
    };
    let chain = ComputedChain::compute(generate_random_bytes()?, options.chain_length, |_| ());
    let terminating_hash = chain.terminating_hash;
    tracing::info!(chain = %derive_chain_id(&terminating_hash), %terminating_hash, "committed to a new chain");
    let house_edge = model.map_or(HouseEdge::DEFAULT, |model| model.house_edge);
    let (committed_at, mode) = (context.now, options.mode);
    CreateChain { chain, house_edge, salt_source, committed_at, mode, cosigner }.execute(context)
}

/// Gives a chain the salt that its commitment announced.
#[derive(Serialize, Deserialize)]
pub struct SetSalt {
    pub chain: ChainId,
    /// For a drand chain, the sender has verified that it follows from `signature`.
    pub salt: String,
    pub signature: Option<BeaconSignature>,
}

impl Command for SetSalt {
    type Output = Chain;

    fn execute(self, context: &mut TransactionContext) -> Result<Chain> {
        let Self { chain, salt, signature } = self;
        if chains::get_chain(context.ledger(), chain)?.salt.is_some() {
            return Err(ServiceError::reject(format!("chain {chain} already has its salt")));
        }
        context.log_event(Actor::Server, "saltSet", json!({ "chainId": chain, "salt": salt }))?;
        context.apply(RoundMutation::SetSalt { chain, salt, signature })?;
        Ok(chains::get_chain(context.ledger(), chain)?)
    }
}
