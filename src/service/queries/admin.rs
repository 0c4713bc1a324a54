//! Lookups for support staff: accounts, their histories, and single bets.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::player::to_signed_bet;
use crate::domain::crash::bet::Settlement;
use crate::domain::crash::player_bet::OwnBet;
use crate::domain::crash::rejected_request::RejectedRequest;
use crate::domain::funding::FundingSource;
use crate::domain::ids::RequestId;
use crate::domain::ledger::{Book, EntryKind, Game};
use crate::domain::money::{Amount, Currency};
use crate::domain::player::PlayerKey;
use crate::domain::record::Record;
use crate::domain::seed_pair::seed::SeedStatus;
use crate::domain::signed::Sealed;
use crate::fair::hash::Hash;
use crate::fair::receipt::Receipt;
use crate::protocol::seed_pair::SignedBet;
use crate::protocol::wallet::OutboxCall;
use crate::service::error::Result;
use crate::storage::tables::entries::EntryRow;
use crate::storage::tables::{
    accounts, bets, entries, receipts, rounds, seed_bets, seeds, wallet_calls,
};
use crate::storage::write_buffer::CommittedHeads;
use crate::storage::{Ledger, take_snapshot};

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AccountSummary {
    pub player_id: Arc<str>,
    pub currency: Currency,
    pub name: Option<Arc<str>>,
    pub created_at: u64,
}

/// The accounts whose player id or name starts with `prefix`, in any letter case; without one, the newest.
pub fn search_accounts(db: &Ledger, prefix: &str, limit: usize) -> Result<Vec<AccountSummary>> {
    let mut rows = Vec::new();
    if prefix.is_empty() {
        rows = accounts::list_newest_accounts(db, limit)?;
    } else {
        // SQLite ignores the case of ASCII letters only, so the usual spellings of the rest are tried.
        let lowercase = prefix.to_lowercase();
        let capitalized =
            lowercase.chars().take(1).flat_map(char::to_uppercase).chain(lowercase.chars().skip(1));
        for spelling in [prefix.to_owned(), capitalized.collect(), prefix.to_uppercase(), lowercase]
        {
            rows.extend(accounts::search_accounts(db, &spelling, limit)?);
        }
    }
    let mut seen = rustc_hash::FxHashSet::default();
    let rows = rows.into_iter().filter(|row| seen.insert(row.id)).take(limit);
    Ok(rows
        .map(|row| AccountSummary {
            player_id: row.player.id,
            currency: row.currency,
            name: row.name,
            created_at: row.created_at,
        })
        .collect())
}

/// `None` if the player has no account in `currency`.
pub fn find_balance(
    db: &Ledger,
    heads: &CommittedHeads,
    player: &PlayerKey,
    currency: Currency,
) -> Result<Option<Amount>> {
    let account = accounts::find_account(db, player, currency)?;
    Ok(account.map(|account| heads.get_head(account.id).get_balance(db, account.id)).transpose()?)
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum BetOutcome {
    Open,
    Cancelled,
    CashedOut,
    Lost,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BetDetail {
    #[serde(flatten)]
    pub bet: OwnBet,
    pub outcome: BetOutcome,
    pub player_id: Arc<str>,
    pub name: Option<Arc<str>>,
    /// When the bet was stored.
    pub placed_at: u64,
    /// When its cash-out or cancellation was stored.
    pub ended_at: Option<u64>,
    /// The ids that the client gave its requests.
    pub placed_request: Option<RequestId>,
    pub ended_request: Option<RequestId>,
    /// In seamless mode: its debit, and the call that closes it.
    pub wallet_calls: Vec<OutboxCall>,
}

fn list_wallet_calls(
    db: &Ledger,
    funding: FundingSource,
    game: Game,
    bet: u64,
) -> Result<Vec<OutboxCall>> {
    if funding != FundingSource::Wallet {
        return Ok(Vec::new());
    }
    Ok(wallet_calls::list_bet_calls(db, game, bet)?.into_iter().map(Into::into).collect())
}

pub fn find_bet_detail(db: &Ledger, id: u64) -> Result<Option<BetDetail>> {
    let Some(own) = bets::find_player_bet(db, id)? else { return Ok(None) };
    let bet =
        own.to_own_bet(rounds::find_open_round(db)?.is_some_and(|open| open.round == own.round));
    let outcome = match own.bet.settlement {
        Some(Settlement::Cancelled(_)) => BetOutcome::Cancelled,
        Some(Settlement::CashedOut(_)) => BetOutcome::CashedOut,
        None if bet.open => BetOutcome::Open,
        None => BetOutcome::Lost,
    };
    let (account, metadata) =
        (accounts::get_account(db, own.account)?, bets::get_bet_metadata(db, id)?);
    Ok(Some(BetDetail {
        bet,
        outcome,
        player_id: account.player.id,
        name: account.name,
        placed_at: metadata.placed_at,
        ended_at: metadata.settled_at,
        placed_request: own.placed.request,
        ended_request: own.settled.and_then(|response| response.request),
        wallet_calls: list_wallet_calls(db, own.funding, Game::Crash, id)?,
    }))
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct RejectionDetail {
    #[serde(flatten)]
    pub rejected: RejectedRequest,
    pub receipt: Receipt,
}

/// A Crash bet with all that settles a dispute about it.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BetEvidence {
    #[serde(flatten)]
    pub detail: BetDetail,
    pub opened_at: u64,
    pub started_at: Option<u64>,
    /// The first refused cash-out and cancellation with each error code.
    pub refusals: Vec<RejectionDetail>,
    /// Once the round is closed.
    pub record: Option<Sealed<Record>>,
}

pub fn find_bet_evidence(db: &Ledger, id: u64) -> Result<Option<BetEvidence>> {
    let db = &take_snapshot(db)?;
    let Some(detail) = find_bet_detail(db, id)? else { return Ok(None) };
    let Some(round) = rounds::find_round(db, detail.bet.round)? else { return Ok(None) };
    let refusals = bets::list_rejected_requests(db, id)?.into_iter().map(|(rejected, group)| {
        Ok(RejectionDetail {
            receipt: receipts::get_receipt(db, group, rejected.format_entry(round.round, id))?,
            rejected,
        })
    });
    Ok(Some(BetEvidence {
        detail,
        opened_at: round.opened_at,
        started_at: round.started_at,
        refusals: refusals.collect::<Result<_>>()?,
        record: rounds::find_sealed_record(db, round.round)?,
    }))
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "DiceBetDetail")]
pub struct SeedBetDetail {
    #[serde(flatten)]
    pub bet: SignedBet,
    /// The parameters in words, such as `Over 50.00`.
    pub description: String,
    pub player_id: Arc<str>,
    pub currency: Currency,
    /// The id that the client gave its request.
    pub request: RequestId,
    pub seed_status: SeedStatus,
    /// When the seed was committed to.
    pub published_at: u64,
    /// Once the player has rotated it.
    pub server_seed: Option<Hash>,
    pub wallet_calls: Vec<OutboxCall>,
}

pub fn find_seed_bet_detail(db: &Ledger, id: u64) -> Result<Option<SeedBetDetail>> {
    let Some(stored) = seed_bets::find_bet(db, id)? else { return Ok(None) };
    let (bet, seed) = (&stored.bet, seeds::get_seed(db, stored.bet.draw.seed)?.public);
    Ok(Some(SeedBetDetail {
        description: bet.selection.get_rules().format_description(),
        player_id: accounts::get_account(db, bet.account)?.player.id,
        currency: bet.currency,
        request: bet.request.clone(),
        seed_status: seed.status,
        published_at: seed.published_at,
        server_seed: seed.server_seed,
        wallet_calls: list_wallet_calls(db, bet.funding, bet.selection.get_game(), id)?,
        bet: to_signed_bet(db, stored)?,
    }))
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Movement {
    pub entry: u64,
    pub at: u64,
    pub kind: EntryKind,
    /// What the player gained.
    pub amount: i64,
    /// After the movement.
    pub balance: Amount,
    /// Within the game that `kind` indicates.
    pub bet_id: Option<u64>,
    pub bet: Option<BetDetail>,
    pub dice_bet: Option<SeedBetDetail>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct AccountStatement {
    /// Newest first.
    pub movements: Vec<Movement>,
    pub next: Option<u64>,
}

/// Follows the ledger back from the entry `cursor`, or from the last one. `None` without an account.
pub fn find_statement(
    db: &Ledger,
    heads: &CommittedHeads,
    (player, currency): (&PlayerKey, Currency),
    cursor: Option<u64>,
    limit: usize,
) -> Result<Option<AccountStatement>> {
    let Some(account) = accounts::find_account(db, player, currency)?.map(|row| row.id) else {
        return Ok(None);
    };
    let next = if cursor.is_some() {
        cursor
    } else {
        heads.get_head(account).get_last_entry(db, account)?
    };
    let (db, mut page) = (&take_snapshot(db)?, AccountStatement { movements: Vec::new(), next });
    while let Some(entry) = page.next.take_if(|_| page.movements.len() < limit) {
        let Some(EntryRow { at, kind, amount, balance, reference, previous }) =
            entries::find_entry(db, account, entry)?
        else {
            break;
        };
        let (bet, dice_bet) = match (kind, reference) {
            (EntryKind::Stake | EntryKind::Refund | EntryKind::Payout, Some(id)) => {
                (find_bet_detail(db, id)?, None)
            }
            (EntryKind::SeedStake | EntryKind::SeedPayout, Some(id)) => {
                (None, find_seed_bet_detail(db, id)?)
            }
            _ => (None, None),
        };
        let bet_id = reference.filter(|_| kind.get_book() == Book::House);
        page.movements.push(Movement { entry, at, kind, amount, balance, bet_id, bet, dice_bet });
        page.next = previous;
    }
    Ok(Some(page))
}
