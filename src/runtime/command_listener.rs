//! Executes the commands that the command line leaves in the data directory.

use std::time::Duration;

use serde_json::json;
use tokio::task::spawn_blocking;

use super::pipeline::Pipeline;
use crate::protocol::error::RequestError;
use crate::service::control::ControlCommand;
use crate::storage::command_spool::SpooledCommand;
use crate::storage::data_directory::DataDirectory;

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Runs until it is dropped. A standby has no `pipeline`, and refuses each command.
pub async fn serve_commands(directory: DataDirectory, pipeline: Option<Pipeline>) {
    loop {
        let directory = directory.clone();
        let requests = spawn_blocking(move || SpooledCommand::claim_requests(&directory)).await;
        for (spooled, request) in requests.ok().and_then(Result::ok).unwrap_or_default() {
            let result = match serde_json::from_slice::<ControlCommand>(&request) {
                Ok(command) => match &pipeline {
                    Some(pipeline) => pipeline.execute_essential_command(command).await,
                    None => Err(RequestError::Standby.into()),
                },
                Err(cause) => Err(RequestError::BadRequest.with_message(format!(
                    "the server cannot read the command, so it is another release or was started with other [secrets]: {cause}"
                ))),
            };
            let response = json!(result).to_string();
            if let Ok(Err(error)) =
                spawn_blocking(move || spooled.write_response(response.as_bytes())).await
            {
                tracing::warn!(%error, "could not write a command's response");
            }
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
