//! GET requests to a server's public routes, with bounded retries and a bounded body size.

use std::time::Duration;

use reqwest::{Client, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;

use super::error::AuditError;
use super::json::describe_error;
use super::text::sanitize_text;

const MAX_BODY_BYTES: usize = 32 << 20;
const INITIAL_BACKOFF: Duration = Duration::from_millis(100);
/// The backoff doubles, so all retries together wait 12.7 seconds.
pub const MAX_RETRIES: u32 = 7;

/// Whether `status` reports a rate limit, or a proxy or server that is temporarily unavailable.
pub fn is_transient(status: StatusCode) -> bool {
    matches!(status.as_u16(), 429 | 502 | 503 | 504)
}

#[derive(Clone)]
pub struct HttpClient {
    client: Client,
    base_url: String,
}

impl HttpClient {
    pub fn new(url: &str) -> Result<Self, AuditError> {
        let base_url = url.trim_end_matches('/').trim_end_matches("/api/rounds").to_owned();
        let client = crate::https::client().build();
        Ok(Self { client: client.map_err(|error| convert_error(url, &error))?, base_url })
    }

    pub fn build_request(&self, path: &str) -> RequestBuilder {
        self.client.get(self.build_url(path))
    }

    /// `None` for status 404.
    pub async fn fetch_json<T: DeserializeOwned>(
        &self,
        path: &str,
    ) -> Result<Option<T>, AuditError> {
        match self.fetch_bytes(path, MAX_RETRIES).await? {
            (StatusCode::NOT_FOUND, _) => Ok(None),
            (status, body) if status.is_success() => {
                serde_json::from_slice(&body).map_err(|error| {
                    let cause = describe_error(&error);
                    self.build_error(path, &format!("not a crash server's response: {cause}"))
                })
            }
            (status, _) => Err(self.build_error(path, &status.to_string())),
        }
    }

    /// Repeats the request up to `max_retries` times while its status is transient.
    pub async fn fetch_bytes(
        &self,
        path: &str,
        max_retries: u32,
    ) -> Result<(StatusCode, Vec<u8>), AuditError> {
        let convert = |error| convert_error(&self.build_url(path), &error);
        let mut backoffs = (0..max_retries).map(|retry| INITIAL_BACKOFF * (1 << retry));
        let mut response = loop {
            let response = self.build_request(path).send().await.map_err(convert)?;
            match backoffs.next().filter(|_| is_transient(response.status())) {
                Some(backoff) => tokio::time::sleep(backoff).await,
                None => break response,
            }
        };
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(convert)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_BODY_BYTES {
                let cause = format!("the response is over {MAX_BODY_BYTES} bytes");
                return Err(self.build_error(path, &cause));
            }
        }
        Ok((response.status(), body))
    }

    pub fn build_error(&self, path: &str, cause: &str) -> AuditError {
        AuditError::Server { url: self.build_url(path), cause: sanitize_text(cause) }
    }

    fn build_url(&self, path: &str) -> String {
        format!("{}{path}", self.base_url)
    }
}

/// reqwest's message only states that the request failed. Its innermost source has the cause.
fn convert_error(url: &str, error: &reqwest::Error) -> AuditError {
    let sources =
        std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    let cause = sources.last().map(ToString::to_string).unwrap_or_default();
    AuditError::Server { url: url.into(), cause }
}
