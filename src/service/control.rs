//! The commands that the command line sends: to a running server through the data directory, or to
//! a stopped directory directly.

use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::chains::{CreateChain, SetSalt};
use super::command::Command;
use super::context::{TransactionContext, run_transaction};
use super::error::{Result, ServiceError, generate_random_bytes};
use super::hold::record_setup_time;
use super::hold_release::DeclareDataState;
pub use super::retirement::WithdrawChains;
use super::rollback_detection::identify_secret_file;
use crate::clock;
use crate::fair::signing::SigningKey;
use crate::protocol::error::ApiError;
use crate::storage::StorageError;
use crate::storage::command_spool::SpooledCommand;
use crate::storage::data_directory::DataDirectory;
use crate::storage::database::Database;
use crate::storage::mutation::{MutationBatch, SecretMutation};
use crate::storage::secret_store::SecretStore;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
pub enum ControlCommand {
    CreateChain(CreateChain),
    SetSalt(SetSalt),
    WithdrawChains(WithdrawChains),
    /// Adds a signing key, which the server announces and then signs with. Returns its public key.
    RotateKey,
    DeclareDataState(DeclareDataState),
}

impl Command for ControlCommand {
    type Output = Value;

    fn execute(self, context: &mut TransactionContext) -> Result<Value> {
        Ok(match self {
            Self::CreateChain(command) => json!(execute_setup(command, context)?),
            Self::SetSalt(command) => json!(execute_setup(command, context)?),
            Self::WithdrawChains(command) => json!(command.execute(context)?),
            Self::DeclareDataState(command) => json!(command.execute(context)?),
            Self::RotateKey => {
                let seed = generate_random_bytes()?;
                context.apply(SecretMutation::InsertSigningKey { seed })?;
                json!(SigningKey::from_seed(&seed.0).public_key())
            }
        })
    }
}

fn execute_setup<C: Command>(command: C, context: &mut TransactionContext) -> Result<C::Output> {
    let output = command.execute(context)?;
    record_setup_time(context).map(|()| output)
}

/// Executes the command exactly once, whether or not a server is running. `T` is its output.
pub fn send_command<T: DeserializeOwned>(
    directory: &DataDirectory,
    command: ControlCommand,
) -> Result<T> {
    if !matches!(command, ControlCommand::CreateChain(_)) {
        directory.is_ledger_current()?;
    }
    let deadline = Instant::now() + TIMEOUT;
    let output = loop {
        match Database::open(directory, false) {
            Err(StorageError::InUse(_)) => {}
            database => break execute_directly(&mut database?, command, clock::unix_ms())?,
        }
        if let Some(output) = send_to_server(directory, &command, deadline)? {
            break output;
        }
    };
    serde_json::from_value(output)
        .map_err(|cause| ServiceError::reject(format!("unreadable result: {cause}")))
}

/// Executes a command on a directory that no server is using.
pub fn execute_directly<C: Command>(
    database: &mut Database,
    command: C,
    now: u64,
) -> Result<C::Output> {
    execute_and_record(database, command, now).map(|(output, _)| output)
}

/// Like `execute_directly`, and also returns the mutations that it committed.
pub fn execute_and_record<C: Command>(
    database: &mut Database,
    command: C,
    now: u64,
) -> Result<(C::Output, [MutationBatch; 2])> {
    let ((), first) = run_transaction(database, now, identify_secret_file)?;
    let (output, second) = run_transaction(database, now, |context| command.execute(context))?;
    Ok((output, [first.batch, second.batch]))
}

/// `None` if the process that has the lock did not take the request, so that it can be tried again.
fn send_to_server(
    directory: &DataDirectory,
    command: &ControlCommand,
    deadline: Instant,
) -> Result<Option<Value>> {
    // Without the key, the request would reach the disk in plaintext.
    SecretStore::check_key(directory)?;
    let path = directory.path().display();
    let (id, request) = (generate_random_bytes::<8>()?.to_string(), json!(command).to_string());
    let spooled = SpooledCommand::submit_request(directory, &id, request.as_bytes());
    let spooled = spooled.map_err(StorageError::with_path(directory.path()))?;
    let retry_at = Instant::now() + 25 * POLL_INTERVAL;
    while Instant::now() < deadline {
        std::thread::sleep(POLL_INTERVAL);
        if let Some(response) = spooled.take_response() {
            let result: Result<Value, ApiError> =
                serde_json::from_slice(&response).map_err(|cause| {
                    ServiceError::reject(format!("unreadable response from the server: {cause}"))
                })?;
            return Ok(Some(result?));
        }
        if Instant::now() >= retry_at && spooled.withdraw_request() {
            return match directory.is_ledger_current() {
                Ok(false) => Err(ServiceError::reject(format!(
                    "an older release is serving {path}; stop it first, or use that release's command. Nothing was changed"
                ))),
                _ => Ok(None),
            };
        }
    }
    let outcome = if spooled.withdraw_request() {
        "nothing was changed"
    } else {
        "the command may have been executed"
    };
    Err(ServiceError::reject(format!(
        "the server on {path} did not respond within {} s; {outcome}",
        TIMEOUT.as_secs()
    )))
}
