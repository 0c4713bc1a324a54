//! The HTTP client for a co-signer. It trusts no response: keys and signatures are verified.

use std::sync::Arc;
use std::time::Duration;

use reqwest::RequestBuilder;
use reqwest::redirect::Policy;

use crate::config::{ConfigError, Cosigner, Secret, Settings};
use crate::domain::chain::ChainCosigner;
use crate::engine::input::SecretCosignature;
use crate::fair::cosignature;
use crate::fair::hash::Hash;
use crate::protocol::cosigner::{
    CosignerError, CosignerIdentity, HeartbeatRequest, ReleaseRequest, ReleaseResponse,
    RevealRequest,
};
use crate::replication::lease::Lease;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_RESPONSE_BYTES: usize = 4096;

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("the co-signer refused the request: {:?}", .0.message)]
    Refused(CosignerError),
    #[error("no response from the co-signer: {0}")]
    Transport(String),
    /// It never quotes a successful response, which may contain a signature.
    #[error("invalid response from the co-signer: {0}")]
    InvalidResponse(String),
}

impl From<reqwest::Error> for CallError {
    fn from(error: reqwest::Error) -> Self {
        Self::Transport(format!("{:#}", anyhow::Error::from(error)))
    }
}

pub struct CosignerClient {
    http: reqwest::Client,
    url: String,
    token: Secret,
    /// In a cluster, no request is sent without it.
    pub lease: Option<Arc<Lease>>,
}

impl CosignerClient {
    pub fn new(settings: &Settings, section: &Cosigner) -> Result<Self, ConfigError> {
        let token = settings.read_secret("cosigner.token_file", &section.token_file)?;
        let builder = crate::https::client().no_proxy().redirect(Policy::none());
        let http = builder.timeout(DEFAULT_TIMEOUT).build().map_err(|cause| {
            ConfigError::Invalid(format!("cannot set up the co-signer's client: {cause}"))
        })?;
        Ok(Self { http, url: section.get_url(), token, lease: None })
    }

    /// It fails if the co-signer does not accept the token.
    pub async fn fetch_identity(&self) -> Result<ChainCosigner, CallError> {
        let body = self.send_request(self.http.get(format!("{}/api/identity", self.url))).await?;
        match serde_json::from_slice(&body) {
            Ok(CosignerIdentity { public_key, .. }) if cosignature::is_valid_key(&public_key) => {
                Ok(ChainCosigner { public_key, url: self.url.clone() })
            }
            _ => Err(CallError::InvalidResponse("it has no valid publicKey".into())),
        }
    }

    /// Returns only a signature by the key that the chain's commitment names.
    pub async fn fetch_signature(
        &self,
        request: &ReleaseRequest,
        timeout: Duration,
    ) -> Result<SecretCosignature, CallError> {
        let call = self.http.post(format!("{}/api/releases", self.url));
        let body = self.send_request(call.json(request).timeout(timeout)).await?;
        let ReleaseRequest { commitment, index, salt, .. } = request;
        let message = cosignature::build_message(&commitment.terminating_hash, *index, salt);
        let key = commitment.cosigner.as_ref().map(|cosigner| cosigner.public_key);
        let verified = tokio::task::spawn_blocking(move || {
            let ReleaseResponse { signature } = serde_json::from_slice(&body).ok()?;
            cosignature::verify_signature(&key?, &message, &signature).then_some(signature)
        });
        verified.await.ok().flatten().map(SecretCosignature).ok_or_else(|| {
            let chain = commitment.chain_id;
            CallError::InvalidResponse(format!("wrong signature for game {index} of chain {chain}"))
        })
    }

    pub async fn send_heartbeat(
        &self,
        owner_key: Hash,
        timeout: Duration,
    ) -> Result<(), CallError> {
        let call = self.http.post(format!("{}/api/heartbeats", self.url));
        self.send_request(call.json(&HeartbeatRequest { owner_key }).timeout(timeout))
            .await
            .map(drop)
    }

    pub async fn reveal_game(&self, request: &RevealRequest) -> Result<(), CallError> {
        let call = self.http.post(format!("{}/api/reveals", self.url));
        self.send_request(call.json(request)).await.map(drop)
    }

    /// Returns the body of a successful response.
    async fn send_request(&self, call: RequestBuilder) -> Result<Vec<u8>, CallError> {
        if self.lease.as_ref().is_some_and(|lease| !lease.is_valid()) {
            return Err(CallError::Transport("not sent: the node's lease has expired".into()));
        }
        let call = call.bearer_auth(String::from_utf8_lossy(self.token.as_bytes()));
        let (mut response, mut body) = (call.send().await?, Vec::new());
        while let Some(chunk) = response.chunk().await? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_RESPONSE_BYTES {
                let cause = format!("the body is over {MAX_RESPONSE_BYTES} bytes");
                return Err(CallError::InvalidResponse(cause));
            }
        }
        if response.status().is_success() {
            return Ok(body);
        }
        Err(match serde_json::from_slice(&body) {
            Ok(error) => CallError::Refused(error),
            Err(_) => CallError::InvalidResponse(format!("status {}", response.status())),
        })
    }
}
