//! The command line: one file per command, each with its `Args` and its `run`.

mod audit;
mod backup;
mod change_encryption_key;
mod check;
mod check_config;
mod completions;
mod cosigner;
mod data;
mod export;
mod gateway;
mod handover;
mod hold;
mod init_chain;
mod input;
mod leave_cluster;
mod listen;
mod logs;
mod mint_token;
mod output;
mod restore;
mod retire_chain;
mod rotate_key;
mod serve;
mod set_salt;
mod signals;
mod simulate;
mod verify;
mod verify_chain;
mod wallet_test;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use output::Output;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Create a chain and print its public commitment
    InitChain(init_chain::Args),
    /// Run the game
    Serve(serve::Args),
    /// Serve players for a game that runs elsewhere with `serve --nats`
    Gateway(gateway::Args),
    /// Run a co-signer, as a party that is independent of the operator
    #[command(subcommand)]
    Cosigner(cosigner::Args),
    /// Give a chain the salt that its commitment announced
    SetSalt(set_salt::Args),
    /// Make a new signing key, for a future round
    RotateKey(rotate_key::Args),
    /// Encrypt a stopped directory's secrets under another key, or under none
    ChangeEncryptionKey(change_encryption_key::Args),
    /// Check the database, and replay the ledger against balances, bets and rounds
    Check(check::Args),
    /// Write the ledger to a new file, while the game goes on
    Backup(backup::Args),
    /// Restore a backup into an empty data directory
    Restore(restore::Args),
    /// Withdraw a chain whose secret may have leaked, and publish the rest of it
    RetireChain(retire_chain::Args),
    /// Release a hold: the data directory has the newest data
    ConfirmCurrent(hold::Args),
    /// Release a hold: the data is from an earlier moment, so retire its chains and seeds
    DeclareStale(hold::Args),
    /// Move the game to a copy of its directory, and keep the chains
    Move(handover::Args),
    /// Turn a stopped cluster node into a single node, and close the cluster
    LeaveCluster(leave_cluster::Args),
    /// Write the closed rounds as JSON Lines
    Export(export::Args),
    /// Check every closed round of a server, or of a file from `export`
    Audit(audit::Args),
    /// Inspect a record, a seed's list of bets, or a file of records
    Verify(verify::Args),
    /// Check an operator's hash chain and, with a file, its published results
    VerifyChain(verify_chain::Args),
    /// Play rounds with the real calculations, and report returns and tests of randomness
    Simulate(simulate::Args),
    /// Check a settings file and the keys that it names
    CheckConfig(check_config::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Sign a launch token, for trying a real-money server out
    MintToken(mint_token::Args),
    /// Try the seamless wallet of the settings, and name the rules that it breaks
    WalletTest(wallet_test::Args),
}

/// The exit code for input or usage that cannot be read, and for a command that could not run.
const FAILED: u8 = 2;

pub fn run() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| exit_with_usage(&error));
    let output = Output { json: cli.json };
    let result: anyhow::Result<ExitCode> = match cli.command {
        Command::InitChain(args) => init_chain::run(args, output),
        Command::Serve(args) => serve::run(args, output),
        Command::Gateway(args) => gateway::run(args, output),
        Command::Cosigner(args) => cosigner::run(args, output),
        Command::SetSalt(args) => set_salt::run(args, output),
        Command::RotateKey(args) => rotate_key::run(args, output),
        Command::ChangeEncryptionKey(args) => change_encryption_key::run(args, output),
        Command::Check(args) => check::run(args, output),
        Command::Backup(args) => backup::run(args, output),
        Command::Restore(args) => restore::run(args, output),
        Command::RetireChain(args) => retire_chain::run(args, output),
        Command::ConfirmCurrent(args) => hold::run(args, true, output),
        Command::DeclareStale(args) => hold::run(args, false, output),
        Command::Move(args) => handover::run(args, output),
        Command::LeaveCluster(args) => leave_cluster::run(args, output),
        Command::Export(args) => export::run(args),
        Command::Audit(args) => audit::run(args, output),
        Command::Verify(args) => verify::run(args, output),
        Command::VerifyChain(args) => verify_chain::run(args, output),
        Command::Simulate(args) => simulate::run(args, output),
        Command::CheckConfig(args) => check_config::run(args, output),
        Command::Completions(args) => completions::run(args, Cli::command()),
        Command::MintToken(args) => mint_token::run(args, output),
        Command::WalletTest(args) => wallet_test::run(args, output),
    };
    result.unwrap_or_else(|error| {
        output.print_failure(&error);
        ExitCode::from(FAILED)
    })
}

/// `--help` and `--version` also arrive as errors, which are not for standard error.
fn exit_with_usage(error: &clap::Error) -> ! {
    if error.use_stderr() {
        let mut options = std::env::args_os().take_while(|arg| arg != "--");
        let text = error.to_string();
        let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        Output { json: options.any(|arg| arg == "--json") }.print_json_failure("usage", cause);
    }
    error.exit()
}
