//! Rebuilds the engine's state from the database. A start and a failed commit take this same path.

use super::active_round::ActiveRound;
use super::context::TransactionContext;
use super::error::Result;
use super::options::WriterOptions;
use super::round_lifecycle::RoundState;
use super::{accounts, cosigning, hold, rollback_detection, seed_epoch, wallet_calls};
use crate::domain::crash::round::RoundStage;
use crate::domain::policy::Mode;
use crate::engine::input::{RecoveredRound, RecoveredStage, RecoveredState, StorageEvent};
use crate::storage::mutation::HighWaterMark;
use crate::storage::tables::{bets, chains, rounds, state};

pub fn recover_state(
    context: &mut TransactionContext,
    options: &WriterOptions,
) -> Result<RoundState> {
    rollback_detection::detect_rollback(context)?;
    if options.mode == Mode::Real {
        hold::check_downtime(context, options.max_clock_gap_ms)?;
    }
    wallet_calls::recover_outbox(context)?;
    seed_epoch::replace_invalid_epoch(context)?;
    // The last commit may have reached the ledger without its marks.
    context.needs_seed_mark = true;
    let (mut active, mut round) = (None, None);
    if let Some(stored) = rounds::find_last_round(context.ledger())? {
        context.apply(HighWaterMark::Round(stored))?;
        let loaded =
            ActiveRound::load(context, stored, chains::get_chain(context.ledger(), stored.chain)?)?;
        round = Some(recover_round(context, active.insert(loaded))?);
    }
    let hold = state::get_hold(context.ledger())?.map(|hold| hold.cause);
    let state = RecoveredState { round, hold, checked_at: context.now };
    context.notify_engine(StorageEvent::Recovered(Box::new(state)));
    Ok(RoundState { active, is_paused: false })
}

fn recover_round(context: &mut TransactionContext, round: &ActiveRound) -> Result<RecoveredRound> {
    let is_retiring = context.secrets().get_retirement_reason(round.stored.chain)?.is_some();
    let stage = match (round.stored.stage, round.get_game_hash()) {
        (RoundStage::Closed | RoundStage::Void, _) => RecoveredStage::Closed,
        (RoundStage::Waiting, _) | (RoundStage::Flying, Err(_)) if is_retiring => {
            RecoveredStage::Unplayable
        }
        (_, Err(error)) => return Err(error),
        (RoundStage::Waiting, Ok(_)) => RecoveredStage::Waiting,
        (RoundStage::Flying, Ok(_)) if round.is_cosigned() => {
            cosigning::request_signature(context, round)?;
            let recorded_ms = round.stored.progress_ms;
            RecoveredStage::Sealed { recorded_ms, is_chain_retiring: is_retiring }
        }
        (RoundStage::Flying, Ok(_)) => {
            RecoveredStage::Flying { recorded_ms: round.stored.progress_ms }
        }
    };
    let bets = bets::list_player_bets(context.ledger(), round.stored.first_bet..u64::MAX)?;
    let open_bets =
        bets.iter().filter(|own| stage != RecoveredStage::Closed && own.bet.settlement.is_none());
    let accounts =
        open_bets.map(|own| Ok((own.account, accounts::load_account(context, own.account)?)));
    let accounts = accounts.collect::<Result<_>>()?;
    Ok(RecoveredRound { opened: round.to_opened_round(), stage, bets, accounts })
}
