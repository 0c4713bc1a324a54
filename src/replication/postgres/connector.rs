//! The address of PostgreSQL and its TLS settings, from `[cluster]`.

use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio_postgres::Config;
use tokio_postgres::config::{LoadBalanceHosts, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::config::{Cluster, ConfigError, Settings};
use crate::https;

const URL_SETTING: &str = "cluster.postgres_url_file";

#[derive(Clone)]
pub struct Connector {
    pub(super) config: Arc<Config>,
    pub(super) tls: MakeRustlsConnect,
    /// Random. It identifies this process in the lease and in `application_name`.
    pub process_id: i64,
}

impl Connector {
    /// Reads every file that `[cluster]` names.
    pub fn read(settings: &Settings, cluster: &Cluster) -> Result<Self, ConfigError> {
        let mut config = parse_url(&settings.read_file(URL_SETTING, &cluster.postgres_url_file)?)?;
        let certificates = match &cluster.ca_file {
            Some(path) => {
                config.ssl_mode(SslMode::Require);
                let pem = settings.read_file("cluster.ca_file", path)?;
                CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect()
            }
            None => https::load_root_certificates(),
        };
        let mut roots = rustls::RootCertStore::empty();
        if roots.add_parsable_certificates(certificates).0 == 0 {
            return Err(ConfigError::Invalid("cluster.ca_file has no PEM certificate".into()));
        }
        let tls = rustls::ClientConfig::builder_with_provider(https::create_tls_provider().into())
            .with_safe_default_protocol_versions()
            .map_err(|cause| ConfigError::Invalid(cause.to_string()))?
            .with_root_certificates(roots);
        let process_id = getrandom::u64().map_err(|it| ConfigError::Invalid(it.to_string()))?;
        Ok(Self {
            config: Arc::new(config),
            tls: MakeRustlsConnect::new(tls.with_no_client_auth()),
            process_id: process_id.cast_signed(),
        })
    }
}

fn parse_url(text: &str) -> Result<Config, ConfigError> {
    // The driver knows only `require`, under which rustls verifies the chain and the host name.
    let text = (text.trim().replace("sslmode=verify-full", "sslmode=require"))
        .replace("sslmode=verify-ca", "sslmode=require");
    let create_error = |cause: &str| {
        ConfigError::Invalid(format!(
            "{URL_SETTING}: {cause}; expected a URL such as postgresql://user:password@host1,host2/database"
        ))
    };
    if text.contains("sslrootcert=") {
        return Err(create_error("set cluster.ca_file instead of sslrootcert"));
    }
    let mut config: Config = text.parse().map_err(|error| create_error(&describe_error(&error)))?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err(create_error("there is no host"));
    }
    config
        .target_session_attrs(TargetSessionAttrs::ReadWrite)
        // In a fixed order, a frozen first host would use up every attempt's timeout.
        .load_balance_hosts(LoadBalanceHosts::Random)
        .connect_timeout(Duration::from_secs(1))
        .tcp_user_timeout(Duration::from_secs(5));
    Ok(config)
}

/// The driver's own message names only the kind of error.
pub(super) fn describe_error(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(cause), _) => cause.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
