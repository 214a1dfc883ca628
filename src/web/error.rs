//! The page for anything that went wrong.

use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use maud::html;

use super::visit::Fields;
use super::{cookies, document};
use crate::text::clean;
use crate::wire::status_of;
use crate::{engine, platforms};

pub type Result<T = Response> = std::result::Result<T, PageError>;

/// The router's mark on a request for a page that signing in can lead back to.
#[derive(Clone)]
pub struct IsPage;

pub struct PageError {
    status: StatusCode,
    title: &'static str,
    detail: String,
    /// What the person had written in the form that failed.
    typed: Vec<String>,
    /// The browser may have a session in another scope, and should ask for the same page there.
    forwards: bool,
    /// The page that signing in should lead to.
    wanted: Option<Box<str>>,
}

impl PageError {
    pub fn new(status: StatusCode, title: &'static str, detail: impl Into<String>) -> Self {
        Self { status, title, detail: detail.into(), typed: Vec::new(), forwards: false, wanted: None }
    }

    pub fn forwarding(self, forwards: bool) -> Self {
        Self { forwards, ..self }
    }

    pub fn wanting(self, request: &Parts) -> Self {
        let is_page = request.extensions.get::<IsPage>().is_some();
        Self { wanted: (is_page && request.method.is_safe()).then(|| request.uri.to_string().into()), ..self }
    }

    pub fn giving_back(self, form: &Fields) -> Self {
        let typed = form.typed().map(|(_, words)| words.into()).collect();
        let ended = "Your session has ended, so nothing was done. Sign in again.";
        let detail = if self.status == StatusCode::UNAUTHORIZED { ended.into() } else { self.detail };
        Self { detail, typed, ..self }
    }

    pub fn form_too_large() -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "Not done", "That is over the limit of 1 MiB. Go back and shorten it.")
    }

    pub fn unreadable_form(status: StatusCode) -> Self {
        match status {
            StatusCode::PAYLOAD_TOO_LARGE => Self::form_too_large(),
            _ => Self::new(status, "Not done", "That is not one of the inbox's forms."),
        }
    }

    pub fn signed_out() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "Sign in to crewline", "There is no password. You get a one-time link.")
    }

    /// The same for what doesn't exist and what is another team's.
    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "Nothing here", "It doesn't exist, or it is not for one of your teams.")
    }
}

impl<E: Into<engine::Error>> From<E> for PageError {
    fn from(error: E) -> Self {
        let error = match error.into() {
            engine::Error::Refused(refusal) => return Self::new(status_of(&refusal), "Not done", refusal.to_string()),
            engine::Error::Store(error) => error,
        };
        tracing::error!(%error, "the database failed");
        let cause = if error.is_disk_full() { "The bridge's disk is full" } else { "The database is unavailable" };
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "Not now", format!("{cause}. Try again in a moment."))
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let content = html! {
            p { bdi { (clean(&self.detail)) } }
            (document::given_back(&self.typed))
            @if matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::GONE) {
                @if self.forwards {
                    noscript #forwards { p { "Signed in already? Without JavaScript, use the address that signing in led to." } }
                }
                dl.ways {
                    dt { "From " (platforms::each(" or ", |adapter| adapter.platform().title())) }
                    dd { "Send " code { "/login" } " to the bot in a direct message." }
                    dt { "From the bridge's machine" }
                    dd { "Run " code { "crewline login NAME" } ". Without a config, the name is " code { "owner" } "." }
                }
            } @else {
                a.button href="/" { "Go to the inbox" }
            }
        };
        (self.status, self.wanted.as_deref().map(cookies::want), document::alone(self.title, content)).into_response()
    }
}
