//! Behaviour common to all commands, `check`, and the deployment files.

mod check;
mod commands;
mod deploy;
