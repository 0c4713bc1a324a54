//! Commands: typed requests for a change that does not go through the engine.

use super::context::TransactionContext;
use super::error::{Result, ServiceError};
use super::output::CommitCallback;
use crate::protocol::error::ApiError;

pub trait Command: Send + 'static {
    type Output: Send + 'static;

    /// Runs in the writer's transaction. `ServiceError::Rejected` goes to the sender and undoes
    /// nothing, so validate first. Any other error fails the whole commit.
    fn execute(self, context: &mut TransactionContext) -> Result<Self::Output>;
}

type Execution = Box<dyn FnOnce(&mut TransactionContext) -> Result<CommitCallback> + Send>;

/// A command in the writer's queue, with the receiver of its result.
pub struct QueuedCommand(Execution);

impl QueuedCommand {
    /// `on_commit` is called after the commit, or dropped if the commit fails.
    pub fn new<C: Command>(
        command: C,
        on_commit: impl FnOnce(Result<C::Output, ApiError>) + Send + 'static,
    ) -> Self {
        Self(Box::new(move |context| {
            let result = match command.execute(context) {
                Ok(output) => Ok(output),
                Err(ServiceError::Rejected(error)) => Err(error),
                Err(error) => return Err(error),
            };
            Ok(Box::new(move || on_commit(result)))
        }))
    }

    pub(super) fn execute(self, context: &mut TransactionContext) -> Result<()> {
        let callback = self.0(context)?;
        context.output.callbacks.push(callback);
        Ok(())
    }
}
