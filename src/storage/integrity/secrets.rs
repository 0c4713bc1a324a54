//! The secret file against the ledger: its mark, and each live chain against its commitment.

use rayon::prelude::*;
use rusqlite::Connection;

use super::report::IntegrityReport;
use crate::domain::chain::{Commitment, RetirementReason};
use crate::domain::crash::round::RoundMark;
use crate::fair::chain::walk_back;
use crate::storage::error::{Result, StorageError};
use crate::storage::secret_store::{CHECKPOINT_SPACING, SecretStore};
use crate::storage::tables::{chains, rounds, state};

pub(super) fn check_secrets(
    db: &Connection,
    secrets: Option<&SecretStore>,
    mark: Option<RoundMark>,
    report: &mut IntegrityReport,
) -> Result<()> {
    if let Some(mark) = mark
        && rounds::get_round_mark(db)? < mark
    {
        let reason =
            format_args!("it was rolled back: the secret file has seen round {}", mark.round);
        report.add_violation("ledger", reason);
    }
    if let Some(handover) = secrets.map(SecretStore::get_handover_state).transpose()? {
        if handover.released_to.is_some() {
            report.notes.push(format!("It does not serve: {}.", StorageError::Released));
        } else if handover.request.is_some() {
            report.notes.push(format!("It does not serve: {}.", StorageError::HandoverPending));
        }
    }
    report.notes.extend(state::get_hold(db)?.map(|hold| hold.reason));
    for chain in chains::list_unfinished_chains(db)? {
        let id = chain.commitment.chain_id;
        let reason = match secrets {
            Some(secrets) if secrets.is_copy()? => Some(RetirementReason::Copied),
            Some(secrets) => secrets.get_retirement_reason(id)?,
            None => Some(RetirementReason::Restored),
        };
        if let Some(reason) = reason {
            report.notes.push(format!("The server will retire chain {id} ({reason})."));
        }
        if let Some(secrets) = secrets
            && secrets.find_chain(id)?.is_some()
        {
            let is_valid = leads_to_commitment(secrets, &chain.commitment)?;
            report.check_conditions(
                "chain",
                id,
                [(is_valid, "its stored secret is corrupt: it does not hash to the commitment")],
            );
            report.chains += u64::from(is_valid);
        }
    }
    Ok(())
}

fn leads_to_commitment(secrets: &SecretStore, commitment: &Commitment) -> Result<bool> {
    let checkpoints = secrets.list_checkpoints(commitment.chain_id)?;
    let length = commitment.length;
    Ok(checkpoints.len() == length.div_ceil(CHECKPOINT_SPACING) as usize
        && checkpoints.par_iter().enumerate().all(|(index, &hash)| {
            let steps = CHECKPOINT_SPACING.min(length - index as u32 * CHECKPOINT_SPACING);
            walk_back(hash, steps)
                == *checkpoints.get(index + 1).unwrap_or(&commitment.terminating_hash)
        }))
}
