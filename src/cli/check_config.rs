//! `check-config`: finds what would stop `serve` in a settings file and the keys that it names.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use serde_json::json;

use super::output::Output;
use crate::api::admin::AdminTokens;
use crate::cluster::nats;
use crate::config::{Secret, Settings};
use crate::domain::policy::Mode;
use crate::operator::launch_token::LaunchKeys;
use crate::operator::wallet_client::WalletClient;
use crate::replication::postgres::connector::Connector;
use crate::runtime::cosigner_client::CosignerClient;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Args {
    /// The settings file (TOML)
    file: Option<PathBuf>,
    /// The same, as `serve` takes it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let path = args.file.or(args.config).unwrap_or_default();
    let settings = Settings::load(&path).with_context(|| path.display().to_string())?;
    if let Some(admin) = &settings.admin {
        let (admin_address, player_address) = (admin.listen, settings.server.listen);
        ensure!(
            !conflicts_with(admin_address, player_address)
                && !conflicts_with(player_address, admin_address),
            "admin.listen ({admin_address}) and server.listen ({player_address}) need different ports"
        );
        AdminTokens::from_settings(&settings, admin)?;
    }
    if let Some(operator) = &settings.operator {
        LaunchKeys::read(&settings, operator)?;
    }
    if let Some(wallet) = &settings.wallet {
        WalletClient::new(&settings, wallet)?;
    }
    settings.read_encryption_key()?;
    if let Some(cluster) = &settings.cluster {
        Connector::read(&settings, cluster)?;
    }
    if let Some(cosigner) = &settings.cosigner {
        CosignerClient::new(&settings, cosigner)?;
    }
    nats::build_connect_options(&settings)?;
    let (mode, rules, warnings) = (settings.mode(), settings.rules(), collect_warnings(&settings));
    let admin = settings.admin.as_ref().map(|admin| admin.listen);
    let listen = settings.server.listen;
    let result = json!({ "mode": mode, "listen": listen, "adminListen": admin, "rules": rules, "warnings": warnings });
    output.print_result(&result, || {
        let money = if mode == Mode::Real { "real" } else { "play" };
        let currencies: Vec<_> = rules.currencies.keys().map(|code| code.as_str()).collect();
        let admin = admin.map_or("off".into(), |address| address.to_string());
        let warnings: String = warnings.iter().map(|text| format!("\nWarning: {text}")).collect();
        format!(
            "{} is valid\nMoney:   {money} ({})\nPlayers: {listen}\nAdmin:   {admin}{warnings}",
            path.display(),
            currencies.join(", ")
        )
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Whether binding `address` prevents binding `other`.
fn conflicts_with(address: SocketAddr, other: SocketAddr) -> bool {
    let covers = address.ip().is_unspecified() && (address.is_ipv6() || other.is_ipv4());
    address.port() != 0 && address.port() == other.port() && (covers || address.ip() == other.ip())
}

/// Returns a warning for each secret that equals the secret of an earlier setting.
fn find_shared_secrets(settings: &Settings) -> Vec<String> {
    let (admin, operator) = (settings.admin.as_ref(), settings.operator.as_ref());
    let files = [
        ("admin.token_file", admin.map(|admin| &admin.token_file)),
        ("admin.metrics_token_file", admin.and_then(|admin| admin.metrics_token_file.as_ref())),
        ("operator.token_secret_file", operator.and_then(|it| it.token_secret_file.as_ref())),
        ("wallet.secret_file", settings.wallet.as_ref().map(|wallet| &wallet.secret_file)),
        ("secrets.key_file", settings.secrets.as_ref().map(|secrets| &secrets.key_file)),
        ("cosigner.token_file", settings.cosigner.as_ref().map(|cosigner| &cosigner.token_file)),
        ("nats.password_file", settings.nats.password_file.as_ref()),
    ];
    let (mut seen, mut warnings) = (Vec::<(&str, Secret)>::new(), Vec::new());
    for (setting, path) in files {
        // A key that cannot be read is an error where it is used.
        let Some(Ok(key)) = path.map(|path| settings.read_secret(setting, path)) else { continue };
        if let Some((first, _)) = seen.iter().find(|(_, other)| other.as_bytes() == key.as_bytes())
        {
            warnings.push(format!(
                "{first} and {setting} hold the same key, so whoever has it for one can use it for both"
            ));
        }
        seen.push((setting, key));
    }
    warnings
}

pub(super) fn collect_warnings(settings: &Settings) -> Vec<String> {
    let (is_real_money, server) = (settings.mode() == Mode::Real, &settings.server);
    let checks = [
        (
            settings.admin.as_ref().is_some_and(|admin| !admin.listen.ip().is_loopback()),
            "admin.listen is not a loopback address, and the admin port has no TLS",
        ),
        (
            is_real_money && settings.admin.is_none(),
            "without [admin] there are no transfers, reports or metrics",
        ),
        (
            is_real_money && server.listen.ip().is_loopback() && server.trusted_proxies.is_empty(),
            "server.trusted_proxies is empty, so behind a proxy all players share one address's limits",
        ),
        (
            server.trusted_proxies.iter().any(|proxy| proxy.0.prefix_len() == 0),
            "server.trusted_proxies trusts every address, so any client can choose its own",
        ),
        (
            settings.has_unused_guests_section,
            "[guests] has no effect beside [operator]: a real-money server has no guests",
        ),
    ];
    let mut warnings: Vec<String> =
        checks.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.into()).collect();
    for (code, limits) in &settings.currencies {
        if is_real_money && limits.max_round_loss.is_none() {
            warnings.push(format!(
                "currencies.{code}.max_round_loss is not set, so the loss in one round has no limit"
            ));
        }
    }
    let betting_ms = settings.round.betting_ms;
    if let Some(wallet) = settings.wallet.as_ref().filter(|it| it.timeout_ms > betting_ms) {
        warnings.push(format!(
            "wallet.timeout_ms ({}) is above round.betting_ms ({betting_ms}), so a slow debit can outlast the betting phase",
            wallet.timeout_ms
        ));
    }
    warnings.extend(find_shared_secrets(settings));
    warnings
}
