//! Keeps a session from the other servers on its host. A browser sends a cookie to every port, but only for the
//! cookie's path, so each session has its pages under a path that can't be guessed.
//!
//! A server that learned the path could redirect the browser there on its own port. So it is told only to whoever has
//! the session, and never in exchange for a cookie that other servers get. `live.js` remembers it for the plain
//! addresses, in storage that belongs to one port.
//!
//! Pages and handlers know only the plain addresses. The path is taken off here, and put back on.

use std::sync::LazyLock;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderValue, Uri, header};
use axum::response::Response;
use cookie::Cookie;
use regex::bytes::Regex;
use url::Url;

use crate::domain::sha256;
use crate::wire::header_text;

const PREFIX: &str = "/s/";
const DIGITS: usize = 32;

/// The path that a session's pages are under, without a closing slash.
#[derive(Clone, PartialEq, derive_more::Display)]
pub struct Scope(String);

impl Scope {
    pub fn of(session: &str) -> Self {
        Self(format!("{PREFIX}{:.DIGITS$}", sha256(format!("scope/{session}"))))
    }

    /// The scope that `address` is in, and the plain address.
    fn split(address: &str) -> Option<(Self, &str)> {
        let (digits, rest) = address.strip_prefix(PREFIX)?.split_at_checked(DIGITS)?;
        let is_one = digits.bytes().all(|digit| digit.is_ascii_hexdigit()) && rest.starts_with('/');
        is_one.then(|| (Self(format!("{PREFIX}{digits}")), rest))
    }

    pub async fn put_on(&self, response: Response) -> Response {
        // Quotes in text are escaped, so only an attribute can match.
        static LINK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"( (?:href|src|action|data-source)=")/"#).expect("a valid pattern"));
        let (mut parts, mut body) = response.into_parts();
        for (name, value) in &mut parts.headers {
            let text = value.to_str().unwrap_or_default();
            let scoped = match *name {
                header::LOCATION if Self::split(text).is_none() => Some(format!("{self}{text}")),
                header::SET_COOKIE => Cookie::parse(text).ok().filter(|it| it.path() == Some("/")).map(|mut cookie| {
                    cookie.set_path(format!("{self}/"));
                    cookie.to_string()
                }),
                _ => None,
            };
            if let Some(scoped) = scoped.and_then(|text| HeaderValue::try_from(text).ok()) {
                *value = scoped;
            }
        }
        if header_text(&parts.headers, "content-type").starts_with("text/html") {
            let page = to_bytes(body, usize::MAX).await.unwrap_or_default();
            body = Body::from(LINK.replace_all(&page, format!("${{1}}{self}/").as_bytes()).into_owned());
        }
        Response::from_parts(parts, body)
    }
}

/// Whether a session at this address needs no scope. Its cookie goes only to servers with that name's certificate.
/// Browsers make an exception for loopback, which they trust without one.
pub fn has_own_host(address: &Url) -> bool {
    address.scheme() == "https" && address.domain().is_some_and(|name| name != "localhost")
}

/// Comes before the routing.
pub async fn take_off(mut request: Request) -> Request {
    let address = request.uri().path_and_query().map_or("", |address| address.as_str());
    if let Some((scope, rest)) = Scope::split(address)
        && let Ok(plain) = rest.parse::<Uri>()
    {
        *request.uri_mut() = plain;
        request.extensions_mut().insert(scope);
    }
    request
}
