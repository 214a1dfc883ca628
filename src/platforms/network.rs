//! What every adapter needs of the network: a client, and the meaning of a call that got no proper answer.

use std::error::Error;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;
use reqwest::{RequestBuilder, StatusCode};
use secrecy::ExposeSecret;
use url::Url;

use super::{Download, Fault, Settings};
use crate::secrets;
use crate::text::clip;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
pub const CALL_TIMEOUT: Duration = Duration::from_secs(20);
pub const UPLOAD_TIMEOUT: Duration = Duration::from_secs(90);

/// For a 429 that names no wait.
pub const DEFAULT_WAIT: Duration = Duration::from_secs(5);
/// The real time that an answer gets, however far the clock jumps meanwhile.
pub const LEAST_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("the {0} token holds spaces or characters that no token has. Copy it again")]
    Token(&'static str),
    #[error("`api_url` under [{}] must start with http:// or https://", .0.to_lowercase())]
    ApiUrl(&'static str),
    #[error("{0}")]
    Mistake(&'static str),
    #[error("no HTTP client could be set up: {0}")]
    Client(#[from] reqwest::Error),
}

/// With an `api_url`, neither a redirect nor a proxy from the environment takes traffic elsewhere.
pub fn client(name: &'static str, settings: &Settings) -> Result<reqwest::Client, SetupError> {
    for token in settings.tokens.iter().map(|token| token.expose_secret().trim_start_matches("Bot ")) {
        if !token.chars().all(|c| c.is_ascii_graphic() && !"/\\?#".contains(c)) {
            return Err(SetupError::Token(name));
        }
        secrets::remember(token);
    }
    let builder = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).redirect(Policy::none());
    let builder = match (settings.api_url.as_ref().map(Url::scheme), &settings.proxy) {
        (None | Some("http" | "https"), Some(proxy)) => builder.proxy(reqwest::Proxy::all(proxy.clone())?),
        (None, None) => builder,
        (Some("http" | "https"), None) => builder.no_proxy(),
        (Some(_), _) => return Err(SetupError::ApiUrl(name)),
    };
    Ok(builder.build()?)
}

/// `path` under the `configured` address, or else under the service's `usual` one.
pub fn address(configured: Option<&Url>, usual: &str, path: &str) -> String {
    format!("{}/{path}", configured.map_or(usual, Url::as_str).trim_end_matches('/'))
}

/// Makes the other side's words fit to pass on.
pub fn quoted(text: &str) -> String {
    clip(&secrets::redact(text), 300)
}

pub fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    quoted(&error.to_string())
}

/// Sends a request, and reads all of its answer.
pub async fn exchange(name: &str, request: RequestBuilder) -> Result<(StatusCode, HeaderMap, Vec<u8>), Fault> {
    let mut response = request.send().await.map_err(|error| unanswered(name, error))?;
    let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
    Ok((status, headers, response.bytes().await.map_err(|error| unanswered(name, error))?.into()))
}

pub async fn download(name: &'static str, request: RequestBuilder) -> Result<Download, Fault> {
    content_of(name, request.timeout(UPLOAD_TIMEOUT).send().await.map_err(|error| unanswered(name, error))?)
}

pub fn content_of(name: &'static str, response: reqwest::Response) -> Result<Download, Fault> {
    match response.status() {
        StatusCode::OK => {
            Ok(response.bytes_stream().map_ok(Vec::from).map_err(|error| unanswered(name, error)).boxed())
        }
        StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => Err(Fault::Refused(format!("{name} no longer has it"))),
        status => Err(unexpected(name, status)),
    }
}

/// Only a failure to connect proves that nothing was sent.
pub fn unanswered(name: &str, error: reqwest::Error) -> Fault {
    // Addresses hold Telegram's bot token and Discord's interaction tokens.
    let error = error.without_url();
    let cause = root_cause(&error);
    if error.is_builder() {
        Fault::Refused(format!("the call to {name} could not be put together ({cause})"))
    } else if error.is_connect() {
        Fault::Transient(format!(
            "{name} can't be reached ({cause}). Check the network, and `api_url` or `proxy` if they are set"
        ))
    } else {
        Fault::InDoubt(format!("{name} did not answer ({cause})"))
    }
}

/// For a server error, or an answer that isn't the platform's. The body is left out, since error pages echo the path.
pub fn unexpected(name: &str, status: StatusCode) -> Fault {
    match status.as_u16() {
        200..300 => Fault::InDoubt(format!("{name}'s answer could not be read. Check `api_url` if it is set")),
        413 => Fault::Refused(format!("the message or its file is too large for {name}. Send a smaller one")),
        500.. => Fault::ServerError(format!("{name} is having trouble ({status})")),
        _ => {
            Fault::Transient(format!("something other than {name} answered ({status}). Check `api_url` and any proxy"))
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;
    use tokio::net::TcpListener;

    use super::*;

    async fn fault_at(address: std::net::SocketAddr) -> Fault {
        let url = Url::parse(&format!("http://{address}/bot7:NOT-REMEMBERED/getMe")).unwrap();
        let settings = Settings { tokens: vec!["1:other-token".into()], api_url: Some(url.clone()), proxy: None };
        let client = client("Telegram", &settings).unwrap();
        unanswered("Telegram", client.get(url).send().await.unwrap_err())
    }

    #[tokio::test]
    async fn a_refused_connection_sent_nothing() {
        // Bound but not listening, so that nothing else can take the port.
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let fault = fault_at(socket.local_addr().unwrap()).await;
        assert!(matches!(&fault, Fault::Transient(text) if !text.contains("NOT-REMEMBERED")), "{fault:?}");
    }

    #[tokio::test]
    async fn a_connection_dropped_after_the_request_leaves_doubt() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let hang_up = async { listener.accept().await.unwrap().0.read_u8().await.unwrap() };
        let (fault, _) = tokio::join!(fault_at(listener.local_addr().unwrap()), hang_up);
        assert!(matches!(&fault, Fault::InDoubt(text) if !text.contains("NOT-REMEMBERED")), "{fault:?}");
    }
}
