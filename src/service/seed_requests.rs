//! The requests of seed-pair games: showing and rotating seeds, repeats, and draws for new bets.

use super::context::TransactionContext;
use super::error::{Result, ServiceError};
use super::queries::player::get_seed_bet_receipt;
use super::quota::consume_quota;
use super::seed_epoch::get_current_epoch;
use crate::domain::ids::{AccountId, RequestId};
use crate::domain::rejection::RejectionReason;
use crate::domain::rules::Rules;
use crate::domain::seed_pair::bet::{Draw, SeedAction};
use crate::domain::seed_pair::seed::SeedStatus;
use crate::domain::seed_pair::selection::Selection;
use crate::engine::effect::QueuedRequest;
use crate::engine::input::{PreparedBet, RequestSequence, StorageEvent};
use crate::fair::seeds::{ClientSeed, SeedPair, compute_commitment};
use crate::protocol::message::Response;
use crate::protocol::seed_pair::DiceSeeds;
use crate::storage::StorageError;
use crate::storage::mutation::SeedMutation;
use crate::storage::tables::seed_bets::{self, RequestResult};
use crate::storage::tables::seeds::{self, SeedCommitment, StoredSeed};
use crate::storage::tables::{accounts, state};

/// Keeps a seed's list small enough to download and verify.
const MAX_BETS_PER_SEED: u64 = 100_000;
/// Each rotation is stored permanently, and one of an unused seed costs the player nothing.
const UNUSED_ROTATIONS_PER_DAY: u32 = 500;

enum Resolution {
    Response(Response),
    NewBet(PreparedBet),
}

/// What is the same for every new bet in a run of requests, and is therefore read once.
pub struct SeedBetConditions {
    /// Why no bet is accepted.
    rejection: Option<RejectionReason>,
    next_bet_id: u64,
}

impl SeedBetConditions {
    pub fn read_current(context: &TransactionContext, is_enabled: bool) -> Result<Self> {
        let db = context.ledger();
        let rejection = if !is_enabled {
            Some(RejectionReason::DiceOff)
        } else if state::get_pause(db)?.is_some() || state::get_hold(db)?.is_some() {
            Some(RejectionReason::Paused)
        } else {
            None
        };
        Ok(Self { rejection, next_bet_id: seed_bets::get_next_bet_id(db)? })
    }
}

pub struct SeedBetRules<'a> {
    pub rules: &'a Rules,
    pub conditions: &'a SeedBetConditions,
}

pub fn resolve_request(
    context: &mut TransactionContext,
    settings: &SeedBetRules,
    sequence: RequestSequence,
    queued: &QueuedRequest,
) -> Result<()> {
    let resolution = match find_resolution(context, settings, queued) {
        Err(ServiceError::Rejected(error)) => {
            Resolution::Response(Response::error(Some(queued.request.id.clone()), error))
        }
        result => result?,
    };
    let prepared = match resolution {
        Resolution::NewBet(prepared) => Some(Box::new(prepared)),
        Resolution::Response(response) => {
            context.respond(queued.sender.address, response);
            None
        }
    };
    context.notify_engine(StorageEvent::SeedRequestResolved(sequence, prepared));
    Ok(())
}

fn find_resolution(
    context: &mut TransactionContext,
    settings: &SeedBetRules,
    queued: &QueuedRequest,
) -> Result<Resolution> {
    let (account, id) = (queued.sender.account, &queued.request.id);
    // First, because a new epoch changes which seeds are live.
    get_current_epoch(context)?;
    let earlier = context.database.buffer().find_seed_request(context.ledger(), account, id)?;
    Ok(Resolution::Response(match (&queued.request.action, earlier) {
        (SeedAction::Show, _) => {
            let (next, current) =
                (commit_next_seed(context, account)?, find_live_seed(context, account)?);
            let nonce = current.as_ref().map_or(0, |seed| seed.public.bet_count);
            Response::DiceSeeds(Box::new(DiceSeeds { nonce, ..describe_seeds(id, current, next) }))
        }
        (SeedAction::Rotate(client_seed), None) => {
            let seed = rotate_seed(context, queued, client_seed)?;
            describe_rotation(context, queued, client_seed, seed)?
        }
        (SeedAction::Rotate(client_seed), Some(RequestResult::Seed(seed))) => {
            describe_rotation(context, queued, client_seed, seed)?
        }
        (&SeedAction::Bet { selection, .. }, None) => {
            return prepare_bet(context, settings, queued, selection).map(Resolution::NewBet);
        }
        (&SeedAction::Bet { stake, selection }, Some(RequestResult::Bet(bet))) => {
            let first = seed_bets::get_bet(context.ledger(), bet)?;
            if (&first.bet.request, first.bet.stake, first.bet.selection) != (id, stake, selection)
            {
                return Err(RejectionReason::IdReused.into());
            }
            let receipt = get_seed_bet_receipt(context.ledger(), &first)?;
            Response::from_seed_bet(first.bet, first.seal, receipt)
        }
        _ => return Err(RejectionReason::IdReused.into()),
    }))
}

fn find_live_seed(context: &TransactionContext, account: AccountId) -> Result<Option<StoredSeed>> {
    let latest = seeds::list_seeds(context.ledger(), account, u64::MAX, 1)?.pop();
    let live = latest.filter(|seed| seed.public.status == SeedStatus::Live);
    Ok(live.map(|seed| seed.with_buffered_position(context.get_head(account).seed)))
}

fn derive_seed_pair(context: &mut TransactionContext, seed: &StoredSeed) -> Result<SeedPair> {
    let server_seed = get_current_epoch(context)?.derive_server_seed(seed.salt);
    if compute_commitment(&server_seed) != seed.public.commitment {
        return Err(StorageError::Inconsistent(format!(
            "seed {} does not hash to its commitment",
            seed.id
        ))
        .into());
    }
    Ok(SeedPair { server_seed, client_seed: seed.public.client_seed.clone() })
}

/// It stores nothing: the nonce is used only when the engine's bet is inserted.
fn prepare_bet(
    context: &mut TransactionContext,
    settings: &SeedBetRules,
    queued: &QueuedRequest,
    selection: Selection,
) -> Result<PreparedBet> {
    if let Some(reason) = settings.conditions.rejection {
        return Err(reason.into());
    }
    let &limits =
        settings.rules.currencies.get(&queued.currency).ok_or(RejectionReason::UnknownCurrency)?;
    let seed = find_live_seed(context, queued.sender.account)?.ok_or(RejectionReason::NoSeed)?;
    let nonce = seed.public.bet_count;
    if nonce >= MAX_BETS_PER_SEED {
        return Err(RejectionReason::SeedSpent.into());
    }
    let pair = derive_seed_pair(context, &seed)?;
    let draw = Draw {
        seed: seed.id,
        commitment: seed.public.commitment,
        nonce,
        outcome: selection.get_rules().get_calculation().play(&pair, nonce),
        client_seed: pair.client_seed,
        at: context.now.max(seed.public.started_at),
    };
    Ok(PreparedBet { draw, limits, next_bet_id: settings.conditions.next_bet_id })
}

/// Returns the account's next seed, after committing to one if there is none.
fn commit_next_seed(
    context: &mut TransactionContext,
    account: AccountId,
) -> Result<SeedCommitment> {
    let (epoch, at) = (get_current_epoch(context)?, context.now);
    if let Some(next) = seeds::find_next_seed(context.ledger(), account, epoch.id)? {
        return Ok(next);
    }
    // Random, so that two clones of a machine never commit to the same new seed.
    let salt = (context.seed_source)()?;
    let commitment = compute_commitment(&epoch.derive_server_seed(salt));
    let id = context.insert_row(SeedMutation::Commit {
        account,
        epoch: epoch.id,
        salt,
        commitment,
        at,
    })?;
    Ok(SeedCommitment { id, commitment, published_at: at })
}

/// Returns the id of the seed that is now current.
fn rotate_seed(
    context: &mut TransactionContext,
    queued: &QueuedRequest,
    client_seed: &ClientSeed,
) -> Result<u64> {
    let (account, now) = (queued.sender.account, context.now);
    // If the data is stale, the seed may still be live elsewhere.
    if state::get_hold(context.ledger())?.is_some() {
        return Err(RejectionReason::Paused.into());
    }
    if let Some(old) = find_live_seed(context, account)? {
        let player = accounts::get_account(context.ledger(), account)?.player;
        let counter = format!("unusedSeed:{}", queued.currency);
        if old.public.bet_count == 0
            && !consume_quota(context, &player, counter, UNUSED_ROTATIONS_PER_DAY)?
        {
            return Err(RejectionReason::TooManyRotations.into());
        }
        let server_seed = derive_seed_pair(context, &old)?.server_seed;
        context.apply(SeedMutation::Reveal {
            seed: old.id,
            server_seed,
            at: now.max(old.public.started_at),
        })?;
    }
    // Equal times tell an inspector that no commitment preceded the client seed.
    let epoch = get_current_epoch(context)?;
    let (seed, at) = match seeds::find_next_seed(context.ledger(), account, epoch.id)? {
        Some(next) => (next.id, now.max(next.published_at + 1)),
        None => (commit_next_seed(context, account)?.id, now),
    };
    let (request, client_seed) = (queued.request.id.clone(), client_seed.clone());
    context.apply(SeedMutation::Start { seed, account, request, client_seed, at })?;
    commit_next_seed(context, account).map(|_| seed)
}

/// The response to the rotation that started `seed`, the first time and for every repeat.
fn describe_rotation(
    context: &TransactionContext,
    queued: &QueuedRequest,
    client_seed: &ClientSeed,
    seed: u64,
) -> Result<Response> {
    let (db, account) = (context.ledger(), queued.sender.account);
    let started = seeds::get_seed(db, seed)?;
    if started.public.client_seed != *client_seed {
        return Err(RejectionReason::IdReused.into());
    }
    let revealed_seed =
        seeds::list_seeds(db, account, seed, 1)?.pop().and_then(|old| old.public.server_seed);
    let seeds =
        describe_seeds(&queued.request.id, Some(started), seeds::get_successor(db, account, seed)?);
    Ok(Response::DiceSeeds(Box::new(DiceSeeds { revealed_seed, ..seeds })))
}

fn describe_seeds(id: &RequestId, current: Option<StoredSeed>, next: SeedCommitment) -> DiceSeeds {
    let current = current.map(|seed| seed.public);
    DiceSeeds {
        id: id.clone(),
        commitment: current.as_ref().map(|seed| seed.commitment),
        published_at: current.as_ref().map(|seed| seed.published_at),
        client_seed: current.map(|seed| seed.client_seed),
        nonce: 0,
        next_commitment: next.commitment,
        next_published_at: next.published_at,
        revealed_seed: None,
    }
}
