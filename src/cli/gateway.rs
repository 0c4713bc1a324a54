//! `gateway`: serves players for an engine elsewhere, until a signal stops it.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use super::listen::{bind_listener, parse_address};
use super::logs::LogArgs;
use super::output::Output;
use super::{data, signals};
use crate::cluster::gateway::Gateway;
use crate::cluster::nats::Bus;
use crate::config::SubjectToken;

#[derive(clap::Args)]
pub struct Args {
    /// The NATS servers, separated by commas
    #[arg(long, value_name = "URL", value_delimiter = ',', required = true)]
    nats: Vec<String>,
    /// The game's name on NATS [default: main]
    #[arg(long, value_name = "NAME")]
    game: Option<SubjectToken>,
    /// Where to listen; port 0 takes a free one [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    listen: Option<SocketAddr>,
    /// A settings file (TOML)
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    logs: LogArgs,
}

#[tokio::main]
pub async fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let mut settings = data::load_settings(args.config.as_deref())?;
    settings.nats.game = args.game.unwrap_or(settings.nats.game);
    args.logs.init();

    signals::ignore_hangup()?;
    let stop = signals::subscribe_to_stop_signals()?;
    let (listener, url) = bind_listener(args.listen.unwrap_or(settings.server.listen))?;
    let gateway =
        Gateway::start_node(&settings, Bus::connect(&args.nats, &settings).await?).await?;
    // A closed standard output must not stop the process.
    let _ = output.print_result(&json!({ "url": url }), || format!("Play at {url}"));
    gateway.serve_until_stopped(listener, stop).await;
    Ok(ExitCode::SUCCESS)
}
