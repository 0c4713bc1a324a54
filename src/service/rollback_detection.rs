//! Finds evidence on this machine that the data is a copy or has been rolled back.

use super::context::TransactionContext;
use super::error::{Result, generate_random_bytes};
use super::hold::check_stale_chains;
use super::retirement::schedule_retirement;
use crate::domain::chain::RetirementReason;
use crate::domain::crash::round::{RoundMark, RoundStage};
use crate::storage::marker_file::MarkerFile;
use crate::storage::mutation::SecretMutation;
use crate::storage::tables::{chains, rounds, seeds};

/// The first step after opening the secret file. If it is a copy, its chains open no more rounds.
pub fn identify_secret_file(context: &mut TransactionContext) -> Result<()> {
    let secrets = context.secrets();
    let identity = secrets.file_identity;
    if secrets.is_copy()? {
        let origin =
            secrets.get_stored_identity()?.map(|_| secrets.calculate_digest()).transpose()?;
        context.apply(SecretMutation::SetIdentity { identity: identity.to_string(), origin })?;
    } else if let Some(birth_time) = identity.birth_time
        && !secrets.has_stored_birth_time()?
    {
        context.apply(SecretMutation::SetBirthTime(birth_time.to_string()))?;
    }
    if context.secrets().list_signing_keys()?.is_empty() {
        context.apply(SecretMutation::InsertSigningKey { seed: generate_random_bytes()? })?;
    }
    Ok(())
}

/// Compares the marker files with the secret file, and that with the ledger. The ledger is written
/// first, so it may be one step ahead of a mark but never behind it.
pub fn detect_rollback(context: &mut TransactionContext) -> Result<()> {
    compare_marker_files(context)?;
    let (db, secrets) = (context.ledger(), context.secrets());
    let key_state = secrets.get_seed_key_state()?;
    let is_behind = rounds::get_round_mark(db)? < secrets.get_round_mark()?
        || seeds::get_seed_mark(db)? < key_state.mark;
    let has_epoch_mismatch =
        has_live_seeds(context)? && seeds::find_valid_epoch(db, &key_state)?.is_none();
    if is_behind {
        retire_stored_chains(context, 1)?;
    }
    if is_behind || has_epoch_mismatch {
        invalidate_seeds(context, RetirementReason::RolledBack)?;
    }
    check_stale_chains(context)
}

fn compare_marker_files(context: &mut TransactionContext) -> Result<()> {
    let identity = context.secrets().get_stored_identity()?.unwrap_or_default();
    let read_mark = |file: MarkerFile| file.read_mark(context.database.directory(), &identity);
    let (revealed_round, seed_mark) =
        (read_mark(MarkerFile::ROUND)?, read_mark(MarkerFile::SEEDS)?);
    if let Some(round) = revealed_round
        && context.secrets().get_round_mark()? < (RoundMark { round, stage: RoundStage::Closed })
    {
        retire_stored_chains(context, 0)?;
        context.apply(SecretMutation::InvalidateSeedKey)?;
        // The following round may have been opened too.
        let mark = RoundMark { round: round.saturating_add(1), stage: RoundStage::Waiting };
        context.apply(SecretMutation::RaiseRoundMark(mark))?;
    }
    if let Some(mark) = seed_mark
        && context.secrets().get_seed_key_state()?.mark < mark
    {
        // The ledger is then behind the secret file, which is a rollback like any other.
        context.apply(SecretMutation::RaiseSeedMark(mark))?;
    }
    Ok(())
}

/// Retires the chains on which at least `min_index` rounds were opened.
fn retire_stored_chains(context: &mut TransactionContext, min_index: u32) -> Result<()> {
    for commitment in context.secrets().list_commitments(true)? {
        if context
            .secrets()
            .find_chain(commitment.chain_id)?
            .is_some_and(|state| state.last_index >= min_index)
        {
            schedule_retirement(context, commitment.chain_id, RetirementReason::RolledBack)?;
        }
    }
    Ok(())
}

fn has_live_seeds(context: &TransactionContext) -> Result<bool> {
    let key_state = context.secrets().get_seed_key_state()?;
    let was_used = key_state.mark > 0 || seeds::find_latest_epoch(context.ledger())?.is_some();
    Ok(was_used && !key_state.is_invalidated)
}

/// Loses all unrevealed seeds. Only a public retirement distinguishes that from withholding them, so
/// the next chain is retired too, even if it is unplayed.
pub fn invalidate_seeds(context: &mut TransactionContext, reason: RetirementReason) -> Result<()> {
    if has_live_seeds(context)? {
        for chain in chains::list_unfinished_chains(context.ledger())? {
            schedule_retirement(context, chain.commitment.chain_id, reason)?;
            // With one link left that round may be running, and a finished chain gets no retirement.
            if chain.count_remaining_links() > 1 {
                break;
            }
        }
    }
    context.apply(SecretMutation::InvalidateSeedKey)
}
