//! `serve`: runs the game until a signal stops it.

use std::net::SocketAddr;
use std::process::ExitCode;

use serde_json::json;

use super::data::DataArgs;
use super::listen::{bind_listener, parse_address};
use super::logs::LogArgs;
use super::output::Output;
use super::signals;
use crate::api::admin::AdminTokens;
use crate::api::ports::Ports;
use crate::cluster::nats::Bus;
use crate::config::SubjectToken;
use crate::replication::member::Member;
use crate::server::ServeContext;
use crate::server::cluster_node::run_cluster_node;
use crate::server::single_node::run_single_node;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    /// Where to listen; port 0 takes a free one [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    listen: Option<SocketAddr>,
    /// Also serve gateways, through these NATS servers
    #[arg(long, value_name = "URL", value_delimiter = ',')]
    nats: Vec<String>,
    /// The game's name on NATS [default: main]
    #[arg(long, value_name = "NAME", requires = "nats")]
    game: Option<SubjectToken>,
    /// This node's name in its cluster [default: the host's name and the port]
    #[arg(long, value_name = "NAME")]
    node_name: Option<SubjectToken>,
    #[command(flatten)]
    logs: LogArgs,
}

#[tokio::main]
pub async fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let (directory, mut settings) = args.data.load()?;
    settings.nats.game = args.game.unwrap_or(settings.nats.game);
    args.logs.init();
    for warning in super::check_config::collect_warnings(&settings) {
        tracing::warn!("{warning}");
    }

    if let Some(section) = &settings.cosigner {
        settings.read_secret("cosigner.token_file", &section.token_file)?;
    }

    signals::ignore_hangup()?;
    let stop = signals::subscribe_to_stop_signals()?;
    // Lock first, so that a second server reports the data directory and not the port.
    drop(directory.acquire_lock()?);
    let (listener, url) = bind_listener(args.listen.unwrap_or(settings.server.listen))?;
    let (mut admin, mut admin_url) = (None, None);
    if let Some(section) = &settings.admin {
        let tokens = AdminTokens::from_settings(&settings, section)?;
        let (listener, url) = bind_listener(section.listen)?;
        (admin, admin_url) = (Some((listener, tokens)), Some(url));
    }
    let bus =
        if args.nats.is_empty() { None } else { Some(Bus::connect(&args.nats, &settings).await?) };
    let address = listener.local_addr()?;
    let on_started =
        || {
            tracing::info!(%address, "serving");
            // A closed standard output must not stop the process.
            let _ = output.print_result(&json!({ "url": url, "adminUrl": admin_url }), || {
                match &admin_url {
                    Some(admin_url) => format!("Play at {url}\nAdminister at {admin_url}"),
                    None => format!("Play at {url}"),
                }
            });
        };
    let ports = Ports::new(&settings, listener, admin);
    let context = ServeContext { settings: settings.into(), ports, bus };
    match &context.settings.cluster {
        None => run_single_node(context, &directory, stop, on_started).await?,
        Some(cluster) => {
            let name = args.node_name.map_or_else(
                || {
                    format!(
                        "{}:{}",
                        rustix::system::uname().nodename().to_string_lossy(),
                        address.port()
                    )
                },
                |name| name.as_str().into(),
            );
            let member = Member::new(name, &directory, &context.settings, cluster)?;
            run_cluster_node(context, member, stop, on_started).await?
        }
    }
    Ok(ExitCode::SUCCESS)
}
