//! The `audit` command.

mod cosigned;
mod cosigner_log;
mod dishonest_operator;
mod files;
mod follow;
mod live_server;
mod mock_server;
mod receipts;
mod trusted_keys;
