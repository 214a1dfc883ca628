//! The page for anything that went wrong.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::html;

use super::view::{shell, text};
use crate::domain::refusal::Refusal;
use crate::engine;
use crate::store::StoreError;

pub type Result<T = Response> = std::result::Result<T, Trouble>;

pub struct Trouble {
    status: StatusCode,
    title: &'static str,
    detail: String,
}

impl Trouble {
    pub fn new(status: StatusCode, title: &'static str, detail: impl Into<String>) -> Self {
        Self { status, title, detail: detail.into() }
    }

    pub fn signed_out() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "Sign in to crewline", "There is no password. You get a one-time link.")
    }

    /// The same for what doesn't exist and what is another team's.
    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "Nothing here", "It doesn't exist, or it is not for one of your teams.")
    }
}

pub fn status_of(refusal: &Refusal) -> StatusCode {
    match refusal {
        Refusal::Invalid { .. } => StatusCode::UNPROCESSABLE_ENTITY,
        Refusal::Forbidden(_) => StatusCode::FORBIDDEN,
        Refusal::NotFound(_) => StatusCode::NOT_FOUND,
        Refusal::Conflict(_) => StatusCode::CONFLICT,
        Refusal::TooMany(_) => StatusCode::TOO_MANY_REQUESTS,
    }
}

impl From<StoreError> for Trouble {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "the database failed");
        let cause = if error.is_disk_full() { "The bridge's disk is full" } else { "The database is unavailable" };
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "Not now", format!("{cause}. Try again in a moment."))
    }
}

impl From<engine::Error> for Trouble {
    fn from(error: engine::Error) -> Self {
        match error {
            engine::Error::Refused(refusal) => Self::new(status_of(&refusal), "Not done", refusal.to_string()),
            engine::Error::Store(error) => error.into(),
        }
    }
}

impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        let content = html! {
            p { (text::plain(&self.detail)) }
            @if matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::GONE) {
                dl.ways {
                    dt { "From Telegram or Discord" }
                    dd { "Send " code { "/login" } " to the bot in a direct message." }
                    dt { "From the bridge's machine" }
                    dd { "Run " code { "crewline login NAME" } ". Without a config, the name is " code { "owner" } "." }
                }
            } @else {
                a.button href="/" { "Go to the inbox" }
            }
        };
        (self.status, shell::alone(self.title, content)).into_response()
    }
}
