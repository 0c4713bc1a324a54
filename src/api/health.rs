//! The response of `/readyz`, which both ports serve without a token.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use crate::replication::member::Member;

#[derive(Serialize, JsonSchema)]
pub struct Readiness {
    pub ready: bool,
    pub reason: Option<String>,
}

impl Readiness {
    /// Ready if there is no `reason` against it.
    pub fn from_reason(reason: Option<&str>) -> Self {
        Self { ready: reason.is_none(), reason: reason.map(String::from) }
    }

    /// It names no cause, because the players' port shows it too.
    pub fn for_standby(member: &Member) -> Self {
        Self::from_reason(Some(match member.state.get_error() {
            Some(_) => "This node is a standby, and cannot follow the cluster's database.",
            None => "This node is a standby.",
        }))
    }
}

impl IntoResponse for Readiness {
    fn into_response(self) -> Response {
        let status = if self.ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
        (status, Json(self)).into_response()
    }
}

/// Its responses are declared in the route table.
impl aide::OperationOutput for Readiness {
    type Inner = Self;
}
