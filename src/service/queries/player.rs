//! A player's own history, seeds and protection. Each `head` must be read before the query starts.

use crate::domain::crash::player_bet::{CrashRequest, PlayerBet};
use crate::domain::ids::AccountId;
use crate::domain::ledger::{EntryKind, Game};
use crate::domain::money::Currency;
use crate::domain::player::PlayerKey;
use crate::domain::protection::state::ProtectionState;
use crate::domain::rejection::RejectionReason;
use crate::fair::hash::Hash;
use crate::fair::receipt::Receipt;
use crate::protocol::player::{History, PastBet};
use crate::protocol::seed_pair::{SeedBetsPage, SeedList, SeedsPage, SignedBet};
use crate::service::error::Result;
use crate::storage::Ledger;
use crate::storage::tables::seed_bets::{self, StoredSeedBet};
use crate::storage::tables::{accounts, bets, entries, protection, receipts, rounds, seeds};
use crate::storage::write_buffer::AccountHead;

/// Other games' rows lie between a game's bets, so a page may be short and still have a `next`.
const MAX_ROWS_PER_PAGE: usize = 5000;

pub fn get_protection_state(
    db: &Ledger,
    player: &PlayerKey,
    currency: Option<Currency>,
    get_head: impl FnOnce(AccountId) -> AccountHead,
) -> Result<ProtectionState> {
    let account = currency
        .map(|currency| accounts::find_account(db, player, currency))
        .transpose()?
        .flatten();
    let usage =
        account.map(|account| get_head(account.id).get_usage(db, account.id)).transpose()?;
    Ok(ProtectionState {
        protection: protection::get_protection(db, player, currency)?,
        usage: usage.unwrap_or_default(),
    })
}

/// The account's Crash bets, newest first, from the entry `cursor` or from the last one.
pub fn list_crash_bets(
    db: &Ledger,
    account: AccountId,
    head: AccountHead,
    cursor: Option<u64>,
    limit: usize,
) -> Result<History> {
    let open_round = rounds::find_open_round(db)?.map(|open| open.round);
    let next = if cursor.is_some() { cursor } else { head.get_last_entry(db, account)? };
    let mut page = History { bets: Vec::new(), next };
    for _ in 0..MAX_ROWS_PER_PAGE {
        let Some(id) = page.next.take() else { break };
        let Some(entry) = entries::find_entry(db, account, id)? else { break };
        if let (EntryKind::Stake, Some(bet)) = (entry.kind, entry.reference) {
            if page.bets.len() == limit {
                page.next = Some(id);
                break;
            }
            let own = bets::get_player_bet(db, bet)?;
            page.bets.push(PastBet {
                bet: own.to_own_bet(open_round == Some(own.round)),
                placed_at: entry.at,
            });
        }
        page.next = entry.previous;
    }
    Ok(page)
}

/// The bet that `request` placed or settled in a round that the engine no longer has. `charge` gets
/// the number of bets that are searched.
pub fn find_past_bet(
    db: &Ledger,
    account: AccountId,
    request: &CrashRequest,
    charge: impl FnOnce(u64),
) -> Result<PlayerBet> {
    let ids = rounds::find_bet_ids(db, request.round)?.map_or(0..0, |(_, ids)| ids);
    charge(ids.end.saturating_sub(ids.start));
    let mut candidates = bets::list_account_bets(db, account, ids)?.into_iter();
    let found = candidates.find_map(|own| Some(own.match_repeat(request)?.map(|()| own)));
    Ok(found.unwrap_or(Err(RejectionReason::WrongRound))?)
}

pub fn get_seed_bet_receipt(db: &Ledger, stored: &StoredSeedBet) -> Result<Option<Receipt>> {
    let get_receipt = |group| receipts::get_receipt(db, group, stored.bet.format_entry());
    Ok(stored.receipt_group.map(get_receipt).transpose()?)
}

pub fn to_signed_bet(db: &Ledger, stored: StoredSeedBet) -> Result<SignedBet> {
    let receipt = get_seed_bet_receipt(db, &stored)?;
    Ok(SignedBet::new(stored.bet, stored.seal, receipt))
}

pub fn get_signed_bets(db: &Ledger, ids: &[u64]) -> Result<Vec<SignedBet>> {
    ids.iter().map(|&id| to_signed_bet(db, seed_bets::get_bet(db, id)?)).collect()
}

/// The account's bets in `game`, newest first, from the bet `cursor` or from the last one.
pub fn list_seed_bets(
    db: &Ledger,
    game: Game,
    account: AccountId,
    head: AccountHead,
    cursor: Option<u64>,
    limit: usize,
) -> Result<SeedBetsPage> {
    let buffered = head.seed.and_then(|(_, position)| position.last_bet);
    let next = cursor.or(buffered.max(seeds::find_last_bet(db, account, u64::MAX)?));
    let mut page = SeedBetsPage { bets: Vec::new(), next };
    for _ in 0..MAX_ROWS_PER_PAGE {
        let Some(id) = page.next.take_if(|_| page.bets.len() < limit) else { break };
        let Some(stored) =
            seed_bets::find_bet(db, id)?.filter(|stored| stored.bet.account == account)
        else {
            break;
        };
        page.next = match stored.previous {
            None => seeds::find_last_bet(db, account, stored.bet.draw.seed)?,
            previous => previous,
        };
        if stored.bet.selection.get_game() == game {
            page.bets.push(to_signed_bet(db, stored)?);
        }
    }
    Ok(page)
}

/// Newest first.
pub fn list_seeds(
    db: &Ledger,
    account: AccountId,
    head: AccountHead,
    before: u64,
    limit: usize,
) -> Result<SeedsPage> {
    let mut seeds = seeds::list_seeds(db, account, before, limit + 1)?;
    let next = seeds.get(limit).and(seeds.get(limit - 1)).map(|last| last.id);
    seeds.truncate(limit);
    let seeds = seeds.into_iter().map(|seed| seed.with_buffered_position(head.seed).public);
    Ok(SeedsPage { seeds: seeds.collect(), next })
}

/// A seed's list without its bets, and their ids from nonce 0.
pub fn find_seed_list(
    db: &Ledger,
    account: AccountId,
    head: AccountHead,
    commitment: Hash,
) -> Result<Option<(SeedList, Vec<u64>)>> {
    let Some(seed) = seeds::find_seed(db, account, commitment)? else { return Ok(None) };
    let seed = seed.with_buffered_position(head.seed);
    let ids = seed_bets::list_bet_ids(db, seed.get_position())?;
    let currency = accounts::get_account(db, account)?.currency;
    Ok(Some((SeedList { seed: seed.public, currency, bets: Vec::new() }, ids)))
}
