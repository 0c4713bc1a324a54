use crate::domain::chain::{ChainId, RetirementReason};
use crate::domain::rejection::RejectionReason;
use crate::fair::hash::Hex;
use crate::protocol::error::{ApiError, RequestError};
use crate::storage::StorageError;

pub type Result<T, E = ServiceError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    /// The command is not allowed. Unlike the other errors, it does not fail the commit.
    #[error(transparent)]
    Rejected(#[from] ApiError),
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error(
        "game {index} of chain {chain} does not hash to the previous game, so the stored chain is corrupt"
    )]
    BrokenLink { chain: ChainId, index: u32 },
    #[error("chain {0} is being retired ({1})")]
    Retiring(ChainId, RetirementReason),
    #[error("the operating system returned no random bytes: {0}")]
    Random(getrandom::Error),
}

impl From<RejectionReason> for ServiceError {
    fn from(reason: RejectionReason) -> Self {
        Self::Rejected(reason.into())
    }
}

impl ServiceError {
    pub fn reject(message: impl ToString) -> Self {
        RequestError::BadRequest.with_message(message).into()
    }

    /// The reason for the pause, for players. It names no path.
    pub fn to_pause_reason(&self) -> String {
        match self {
            Self::BrokenLink { .. } | Self::Retiring(..) => format!("The game is paused: {self}."),
            Self::Storage(error) => format!("The game is paused: {}.", error.describe_publicly()),
            Self::Rejected(_) | Self::Random(_) => {
                "The game is paused: the server has an internal error.".into()
            }
        }
    }
}

pub fn generate_random_bytes<const N: usize>() -> Result<Hex<N>> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(ServiceError::Random)?;
    Ok(Hex(bytes))
}
