//! `cosigner serve`: runs a co-signer until a signal stops it.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use super::listen::{bind_listener, parse_address};
use super::logs::LogArgs;
use super::output::Output;
use super::signals;
use crate::config::Settings;
use crate::cosigner::CosignerService;
use crate::protocol::cosigner::CosignerIdentity;
use crate::storage::data_directory::DataDirectory;

#[derive(clap::Subcommand)]
pub enum Args {
    /// Sign the games of a server's chains. The first start creates the keys
    Serve(ServeArgs),
}

#[derive(clap::Args)]
pub struct ServeArgs {
    /// The co-signer's own directory, for its keys and its log
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// The file with the token that the game server sends
    #[arg(long, value_name = "FILE")]
    token_file: PathBuf,
    /// Where to listen; port 0 takes a free one
    #[arg(long, value_name = "ADDR", value_parser = parse_address, default_value = "127.0.0.1:8090")]
    listen: SocketAddr,
    #[command(flatten)]
    logs: LogArgs,
}

#[tokio::main]
pub async fn run(Args::Serve(args): Args, output: Output) -> anyhow::Result<ExitCode> {
    let token = Settings::default().read_secret("--token-file", &args.token_file)?;
    args.logs.init();
    signals::ignore_hangup()?;
    let mut stop = signals::subscribe_to_stop_signals()?;
    let service = CosignerService::open(&DataDirectory::new(args.data), token)?;
    let (listener, url) = bind_listener(args.listen)?;
    let CosignerIdentity { public_key, log_key } = service.identity;
    let result = json!({ "url": url, "publicKey": public_key, "logKey": log_key });
    // A closed standard output must not stop the process.
    let _ = output.print_result(&result, || {
        format!("Co-signing at {url}\nPublic key {public_key}\nLog key    {log_key}")
    });
    // A request that a stop cuts off is either stored or not, and the server repeats it.
    tokio::select! {
        () = service.serve_requests(listener) => {}
        _ = stop.recv() => {}
    }
    Ok(ExitCode::SUCCESS)
}
