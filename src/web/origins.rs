//! Keeps other sites out: checks where a request is addressed and where a form came from, and sets the headers that
//! confine a page.

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::{Host, Url};

use super::error::PageError;
use crate::engine::Engine;
use crate::wire::header_text;

const CONFINEMENT: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; manifest-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    // With `no-referrer`, a browser would also hide the origin of our own forms.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-robots-tag", "noindex"),
];

pub async fn around(State(engine): State<Engine>, request: Request, next: Next) -> Response {
    let mut response = match check(&request, engine.config().server.public_url.as_ref()) {
        Ok(()) => next.run(request).await,
        Err(error) => error.into_response(),
    };
    let headers = response.headers_mut();
    for (name, value) in CONFINEMENT {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

fn check(request: &Request, public_url: Option<&Url>) -> Result<(), PageError> {
    let header = |name| header_text(request.headers(), name);
    let Some(addressed) = Url::parse(&format!("http://{}", header("host"))).ok().filter(|url| is_ours(url, public_url))
    else {
        let detail = match public_url {
            None => "The bridge doesn't know itself by this name. Set public_url under [server] to this address.",
            Some(_) => {
                "The name that reached the bridge is not the one in public_url. If a proxy is in front, it must pass the \
                 Host header on. In nginx that is: proxy_set_header Host $host;"
            }
        };
        return Err(PageError::new(StatusCode::FORBIDDEN, "Unknown address", detail));
    };
    // A proxy may rewrite the host, so the public origin counts whatever that says.
    let is_own_origin = |origin: Url| {
        public_url.is_some_and(|public| public.origin() == origin.origin()) || origin.origin() == addressed.origin()
    };
    let from_here = matches!(header("sec-fetch-site"), "" | "same-origin" | "none")
        && (header("origin").is_empty() || Url::parse(header("origin")).is_ok_and(is_own_origin));
    if request.method().is_safe() || from_here {
        return Ok(());
    }
    let detail = "That form came from another site, so nothing was done. Behind a proxy, check public_url.";
    Err(PageError::new(StatusCode::FORBIDDEN, "Not done", detail))
}

/// Another site can point a name of its own at this machine. It can't do that with a number, or with `localhost`.
fn is_ours(addressed: &Url, public_url: Option<&Url>) -> bool {
    match addressed.host() {
        Some(Host::Domain(name)) => name == "localhost" || public_url.and_then(Url::host_str) == Some(name),
        address => address.is_some(),
    }
}
