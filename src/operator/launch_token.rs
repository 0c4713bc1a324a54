//! Launch tokens: JWTs in which the operator identifies a player.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};

use crate::config::{ConfigError, Operator, Secret, Settings};
use crate::domain::money::Currency;
use crate::domain::player::PlayerId;
use crate::service::sessions::{MAX_CLOCK_SKEW_MS, MAX_LAUNCH_LIFETIME_MS};

pub const MAX_LIFETIME_SECONDS: u64 = MAX_LAUNCH_LIFETIME_MS / 1000;
const MAX_CLOCK_SKEW_SECONDS: u64 = MAX_CLOCK_SKEW_MS / 1000;
const AUDIENCE: &str = "crash-server";

/// Times are Unix seconds, which a token may give with a fraction.
#[derive(Debug, Serialize, Deserialize)]
pub struct Claims<Time = f64> {
    pub sub: PlayerId,
    pub currency: Currency,
    pub exp: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iat: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nbf: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// Each key verifies only its own algorithm, so a public key is never used as an HMAC secret.
pub struct LaunchKeys(Vec<(Algorithm, DecodingKey)>);

impl LaunchKeys {
    pub fn read(settings: &Settings, operator: &Operator) -> Result<Self, ConfigError> {
        let invalid = |cause: &str| ConfigError::Invalid(cause.into());
        let mut keys = Vec::new();
        if let Some(secret) = read_token_secret(settings, operator)? {
            let key = DecodingKey::from_secret(secret.as_bytes());
            keys.push((Algorithm::HS256, key.map_err(|cause| invalid(&cause.to_string()))?));
        }
        if let Some(path) = &operator.token_public_key_file {
            let pem = settings.read_file("operator.token_public_key_file", path)?;
            let key = parse_public_key(&pem).ok_or_else(|| {
                invalid("operator.token_public_key_file: expected a sound Ed25519 public key in PEM, as `openssl pkey -pubout` writes it")
            })?;
            keys.push((Algorithm::EdDSA, key));
        }
        if keys.is_empty() {
            return Err(invalid("[operator] needs token_secret_file or token_public_key_file"));
        }
        Ok(Self(keys))
    }

    /// The error is the message for the client. `now` is in Unix milliseconds.
    pub fn verify(&self, token: &str, now: u64) -> Result<Claims, String> {
        let algorithm = jsonwebtoken::decode_header(token).map_err(describe_error)?.alg;
        let key = self.0.iter().find(|(key_algorithm, _)| *key_algorithm == algorithm);
        let (_, key) = key.ok_or_else(|| format!("this server takes no {algorithm:?} tokens"))?;
        let mut validation = Validation::new(algorithm);
        validation.validate_exp = false;
        validation.set_audience(&[AUDIENCE]);
        let claims: Claims =
            jsonwebtoken::decode(token, key, &validation).map_err(describe_error)?.claims;
        let seconds = now as f64 / 1000.0;
        if claims.exp <= seconds {
            Err("the launch token has expired".into())
        } else if claims.exp > seconds + (MAX_LIFETIME_SECONDS + MAX_CLOCK_SKEW_SECONDS) as f64 {
            Err("a launch token lasts at most a day; exp is in Unix seconds".into())
        } else if claims.nbf.is_some_and(|from| from > seconds + MAX_CLOCK_SKEW_SECONDS as f64) {
            Err("the launch token is not valid yet".into())
        } else {
            Ok(claims)
        }
    }
}

fn describe_error(error: jsonwebtoken::errors::Error) -> String {
    match error.kind() {
        ErrorKind::InvalidSignature => "the launch token has a wrong signature".into(),
        ErrorKind::InvalidAudience => format!("a launch token has no aud, or {AUDIENCE:?}"),
        _ => format!("the launch token is malformed: {error}"),
    }
}

pub fn read_token_secret(
    settings: &Settings,
    operator: &Operator,
) -> Result<Option<Secret>, ConfigError> {
    let read = |path| settings.read_secret("operator.token_secret_file", path);
    operator.token_secret_file.as_deref().map(read).transpose()
}

/// Rejects a key of small order, for which anybody can forge signatures.
fn parse_public_key(pem: &str) -> Option<DecodingKey> {
    let key = DecodingKey::from_ed_pem(pem.as_bytes()).ok()?;
    let point = ed25519_dalek::VerifyingKey::try_from(key.try_get_as_bytes().ok()?).ok()?;
    (!point.is_weak()).then_some(key)
}

/// Signs launch tokens, as a platform does.
pub struct LaunchTokenSigner(Algorithm, EncodingKey);

impl LaunchTokenSigner {
    pub fn with_secret(secret: &Secret) -> jsonwebtoken::errors::Result<Self> {
        Ok(Self(Algorithm::HS256, EncodingKey::from_secret(secret.as_bytes())?))
    }

    /// `None` unless `pem` is an Ed25519 private key.
    pub fn with_private_key(pem: &str) -> Option<Self> {
        let key = EncodingKey::from_ed_pem(pem.as_bytes()).ok()?;
        // The key's structure is parsed only when it signs.
        jsonwebtoken::crypto::sign(&[], &key, Algorithm::EdDSA).ok()?;
        Some(Self(Algorithm::EdDSA, key))
    }

    pub fn sign(&self, claims: &Claims<u64>) -> jsonwebtoken::errors::Result<String> {
        jsonwebtoken::encode(&Header::new(self.0), claims, &self.1)
    }
}
