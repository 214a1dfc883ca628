//! Errors as RFC 9457 problems.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::domain::Refusal;
use crate::store::StoreError;
use crate::wire::{Problem, status_of};
use crate::{engine, secrets};

pub type Result<T, E = Problem> = std::result::Result<T, E>;

pub const TOO_LARGE: &str = "The body is over the limit of 1 MiB. Shorten it, or point to a file.";

impl Problem {
    pub fn new(status: StatusCode, detail: impl AsRef<str>) -> Self {
        Self {
            kind: "about:blank".into(),
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            detail: secrets::redact(detail.as_ref()).into(),
            fields: Vec::new(),
        }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let problem = Self::new(status_of(&refusal), refusal.to_string());
        if let Refusal::Invalid { fields, .. } = refusal { Self { fields, ..problem } } else { problem }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "the database failed");
        let cause = if error.is_disk_full() { "The bridge's disk is full" } else { "The database is unavailable" };
        Self::new(StatusCode::SERVICE_UNAVAILABLE, format!("{cause}. Try again, with the same Idempotency-Key."))
    }
}

impl From<engine::Error> for Problem {
    fn from(error: engine::Error) -> Self {
        match error {
            engine::Error::Refused(refusal) => refusal.into(),
            engine::Error::Store(error) => error.into(),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(header::CONTENT_TYPE, "application/problem+json")], Json(self)).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

/// Gives the router's own refusals, which are plain text, the same shape as ours.
pub async fn from_rejection(response: Response) -> Response {
    let status = response.status();
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().ends_with(b"json"));
    if !status.is_client_error() || is_json {
        return response;
    }
    let said = axum::body::to_bytes(response.into_body(), 4096).await.unwrap_or_default();
    let detail = match status {
        StatusCode::PAYLOAD_TOO_LARGE => TOO_LARGE.into(),
        _ => String::from_utf8_lossy(&said),
    };
    Problem::new(status, detail).into_response()
}
