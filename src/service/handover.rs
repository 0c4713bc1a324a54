//! Moving a game to another machine with its chains. The original releases them before the copy may
//! accept them, so two directories never play one chain.

use super::context::{TransactionContext, run_transaction};
use super::error::{Result, ServiceError, generate_random_bytes};
use super::rollback_detection::identify_secret_file;
use crate::fair::hash::{Hash, Hex, sha256};
use crate::storage::StorageError;
use crate::storage::data_directory::DataDirectory;
use crate::storage::database::Database;
use crate::storage::mutation::{SecretMutation, StateMutation};
use crate::storage::tables::{chains, state};

/// The copy's nonce, then a tag that binds it to the data.
pub type HandoverCode = Hex<16>;
type Nonce = Hex<8>;

#[derive(Clone, Copy)]
pub enum HandoverStep {
    /// On the copy. It does not serve until the move is accepted or cancelled.
    Request,
    /// On the original, which never serves again. A repeat gives the same code.
    Release(HandoverCode),
    /// On the copy, whose chains may then be played again.
    Accept(HandoverCode),
    /// On the copy, which is then a copy like any other.
    Cancel,
}

/// Runs on a stopped directory, and returns the code for the next step.
pub fn run_handover_step(
    directory: &DataDirectory,
    step: HandoverStep,
    now: u64,
) -> Result<Option<HandoverCode>> {
    directory.is_ledger_current()?;
    let mut database = Database::open(directory, true)?;
    run_transaction(&mut database, now, identify_secret_file)?;
    let result = run_transaction(&mut database, now, |context| match step {
        HandoverStep::Request => request_handover(context).map(Some),
        HandoverStep::Release(code) => release_directory(context, code).map(Some),
        HandoverStep::Accept(code) => accept_handover(context, code).map(|()| None),
        HandoverStep::Cancel => {
            get_nonce(context)?;
            context.apply(SecretMutation::SetHandoverRequest(None)).map(|()| None)
        }
    });
    Ok(result?.0)
}

fn request_handover(context: &mut TransactionContext) -> Result<HandoverCode> {
    let handover = context.secrets().get_handover_state()?;
    if handover.released_to.is_some() {
        return Err(StorageError::Released.into());
    }
    let origin = get_origin(context)?;
    for id in context.secrets().list_inherited_chains()? {
        if chains::has_chain(context.ledger(), id)?
            && chains::get_chain(context.ledger(), id)?.retirement.is_some()
        {
            return Err(ServiceError::reject(
                "this copy has been served, which retired its chains; delete it and copy the stopped original again",
            ));
        }
    }
    let nonce = handover.request.map_or_else(generate_random_bytes, Ok)?;
    context.apply(SecretMutation::SetHandoverRequest(Some(nonce)))?;
    Ok(create_code("request", nonce, calculate_digest(context, origin)?))
}

fn release_directory(
    context: &mut TransactionContext,
    request: HandoverCode,
) -> Result<HandoverCode> {
    let nonce = Hex(std::array::from_fn(|index| request.0[index]));
    let digest = calculate_digest(context, context.secrets().calculate_digest()?)?;
    if request != create_code("request", nonce, digest) {
        return Err(ServiceError::reject(
            "the code is mistyped, or not from an exact copy of this directory as it is now; copy the stopped directory again. Nothing was released",
        ));
    }
    if context.secrets().get_handover_state()?.released_to.is_some_and(|other| other != nonce) {
        return Err(ServiceError::reject("this directory was already released to another copy"));
    }
    context.apply(SecretMutation::Release { to: nonce })?;
    Ok(create_code("release", nonce, digest))
}

fn accept_handover(context: &mut TransactionContext, release: HandoverCode) -> Result<()> {
    let nonce = get_nonce(context)?;
    if release != create_code("release", nonce, calculate_digest(context, get_origin(context)?)?) {
        return Err(ServiceError::reject("the code is mistyped, or was released for another copy"));
    }
    context.apply(SecretMutation::AcceptHandover)?;
    // The release has proved that this copy is the original's newest state.
    context.apply(StateMutation::ConfirmCurrent { at: context.now })
}

fn get_origin(context: &TransactionContext) -> Result<Hash> {
    context.secrets().get_handover_state()?.origin.ok_or_else(|| {
        ServiceError::reject(
            "this directory is not a copy that waits to be adopted; run `move request` on the copy",
        )
    })
}

fn get_nonce(context: &TransactionContext) -> Result<Nonce> {
    context.secrets().get_handover_state()?.request.ok_or_else(|| {
        ServiceError::reject("no move was requested in this directory; only the copy whose code was released can accept")
    })
}

/// Covers the rows of both files, so it also shows that the copy arrived intact.
fn calculate_digest(context: &TransactionContext, secrets_digest: Hash) -> Result<Hash> {
    Ok(sha256(&[secrets_digest.0, state::calculate_digest(context.ledger())?.0].concat()))
}

fn create_code(step: &str, nonce: Nonce, digest: Hash) -> HandoverCode {
    let tag = sha256(&[step.as_bytes(), &nonce.0, &digest.0].concat());
    Hex(std::array::from_fn(|index| *nonce.0.get(index).unwrap_or(&tag.0[index])))
}
