//! Authentication on the admin port.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;

use crate::api::extractors::get_bearer_token;
use crate::config::{Admin, ConfigError, Secret, Settings};
use crate::protocol::error::{ApiError, RequestError};

pub struct AdminTokens {
    admin: Secret,
    metrics: Option<Secret>,
}

impl AdminTokens {
    pub fn from_settings(settings: &Settings, section: &Admin) -> Result<Self, ConfigError> {
        let metrics = section.metrics_token_file.as_ref();
        Ok(Self {
            admin: settings.read_secret("admin.token_file", &section.token_file)?,
            metrics: metrics
                .map(|path| settings.read_secret("admin.metrics_token_file", path))
                .transpose()?,
        })
    }
}

pub async fn require_admin_token(
    State(tokens): State<Arc<AdminTokens>>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    Ok(next.run(check_token(request, [&tokens.admin])?).await)
}

pub async fn require_admin_or_metrics_token(
    State(tokens): State<Arc<AdminTokens>>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let request = check_token(request, tokens.metrics.iter().chain([&tokens.admin]))?;
    Ok(next.run(request).await)
}

fn check_token<'a>(
    request: Request,
    secrets: impl IntoIterator<Item = &'a Secret>,
) -> Result<Request, ApiError> {
    let (parts, body) = request.into_parts();
    let missing =
        || RequestError::Unauthenticated.with_message("send the admin token as a bearer token");
    let token = get_bearer_token(&parts).ok_or_else(missing)?;
    if !secrets.into_iter().any(|secret| secret.matches(token)) {
        return Err(RequestError::BadToken.with_message("this is not the admin token"));
    }
    Ok(Request::from_parts(parts, body))
}
