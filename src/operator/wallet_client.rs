//! The HTTP client for the operator's seamless wallet.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use reqwest::redirect::Policy;
use reqwest::{StatusCode, Url, header};
use serde::{Deserialize, Serialize};

use crate::config::{ConfigError, Secret, Settings, Wallet};
use crate::domain::money::Amount;
use crate::fair::hash::hmac_sha256;
use crate::protocol::wallet::{AccountHolder, WalletCode, WalletTransaction};
use crate::replication::lease::Lease;

/// The file descriptors that are reserved for concurrent wallet calls.
pub const MAX_WALLET_CONNECTIONS: usize = 448;
const MAX_RESPONSE_BYTES: usize = 65_536;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum WalletResponse {
    /// Carries the player's balance.
    Success(Amount),
    Rejected(WalletCode),
    /// The wallet may or may not have applied the call.
    Unknown(String),
}

impl WalletResponse {
    pub fn balance(&self) -> Option<Amount> {
        if let &Self::Success(balance) = self { Some(balance) } else { None }
    }
}

impl std::fmt::Display for WalletResponse {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Success(balance) => write!(f, "a success with the balance {balance}"),
            Self::Rejected(code) => write!(f, "a rejection with the code {code}"),
            Self::Unknown(cause) => write!(f, "no clear answer ({cause})"),
        }
    }
}

/// The fields are public so that the conformance test can corrupt them.
pub struct SignedRequest {
    url: Url,
    pub timestamp: u64,
    pub signature: String,
    pub body: String,
}

pub struct WalletClient {
    http: reqwest::Client,
    unpooled_http: reqwest::Client,
    base_url: Url,
    secret: Secret,
    pub timeout: Duration,
    /// In a cluster, no call is sent without it.
    pub lease: Option<Arc<Lease>>,
}

impl WalletClient {
    pub fn new(settings: &Settings, wallet: &Wallet) -> Result<Self, ConfigError> {
        let secret = settings.read_secret("wallet.secret_file", &wallet.secret_file)?;
        let timeout = Duration::from_millis(wallet.timeout_ms);
        let build_client = |max_idle_connections| {
            let builder = crate::https::client().no_proxy().redirect(Policy::none());
            builder.pool_max_idle_per_host(max_idle_connections).build().map_err(|cause| {
                ConfigError::Invalid(format!("cannot set up the wallet's client: {cause}"))
            })
        };
        let (http, unpooled_http) = (build_client(MAX_WALLET_CONNECTIONS)?, build_client(0)?);
        Ok(Self {
            http,
            unpooled_http,
            base_url: wallet.url.0.clone(),
            secret,
            timeout,
            lease: None,
        })
    }

    pub async fn get_balance(&self, holder: &AccountHolder, now: u64) -> WalletResponse {
        self.send(self.sign("balance", holder, now)).await
    }

    pub async fn transact(&self, transaction: &WalletTransaction, now: u64) -> WalletResponse {
        self.send(self.sign(&transaction.kind.to_string(), transaction, now)).await
    }

    pub fn sign(&self, call: &str, body: &impl Serialize, timestamp: u64) -> SignedRequest {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{call}", self.base_url.path().trim_end_matches('/')));
        let body = crate::fair::canonical::to_string(body);
        let message = format!("{timestamp}\n{}\n{body}", url.path());
        let signature = hmac_sha256(self.secret.as_bytes(), message.as_bytes()).to_string();
        SignedRequest { url, timestamp, signature, body }
    }

    pub async fn send(&self, request: SignedRequest) -> WalletResponse {
        let mut call = pin!(self.post(request));
        // At each step, because the process may have been frozen since the last one.
        let result = poll_fn(|context| match &self.lease {
            Some(lease) if !lease.is_valid() => Poll::Ready(None),
            _ => call.as_mut().poll(context).map(Some),
        });
        let Some(result) = result.await else {
            return WalletResponse::Unknown("the node's lease has expired".into());
        };
        match result {
            Ok((status, body)) => parse_response(status, &body),
            Err(error) if error.is_timeout() => WalletResponse::Unknown("it timed out".into()),
            Err(error) => {
                let mut cause: &dyn std::error::Error = &error;
                while let Some(source) = cause.source() {
                    cause = source;
                }
                WalletResponse::Unknown(cause.to_string())
            }
        }
    }

    /// A pooled connection fails if the wallet closes it as idle just as the request is sent. Every
    /// call is idempotent, so it is then sent once more, on a new connection and by the same deadline.
    async fn post(&self, request: SignedRequest) -> reqwest::Result<(StatusCode, Vec<u8>)> {
        let started_at = Instant::now();
        let send_with = |client: &reqwest::Client| {
            client
                .post(request.url.clone())
                .header(header::CONTENT_TYPE, "application/json")
                .header("x-timestamp", request.timestamp)
                .header("x-signature", &request.signature)
                .body(request.body.clone())
                .timeout(self.timeout.saturating_sub(started_at.elapsed()))
                .send()
        };
        let mut response = match send_with(&self.http).await {
            Err(error) if !error.is_timeout() && !error.is_connect() => {
                send_with(&self.unpooled_http).await?
            }
            result => result?,
        };
        let mut body = Vec::new();
        while body.len() <= MAX_RESPONSE_BYTES
            && let Some(chunk) = response.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok((response.status(), body))
    }
}

/// A response outside the contract, such as a proxy's error page, is `Unknown`.
fn parse_response(status: StatusCode, body: &[u8]) -> WalletResponse {
    #[derive(Deserialize)]
    struct Success {
        balance: Amount,
    }
    #[derive(Deserialize)]
    struct Failure {
        code: WalletCode,
    }

    let response = if status.is_success() {
        serde_json::from_slice(body).map(|Success { balance }| WalletResponse::Success(balance))
    } else if status.is_client_error() {
        serde_json::from_slice(body).map(|Failure { code }| WalletResponse::Rejected(code))
    } else {
        return WalletResponse::Unknown(format!("status {status}"));
    };
    response.unwrap_or_else(|cause| {
        WalletResponse::Unknown(format!("status {status}: {:.200}", cause.to_string()))
    })
}
