//! Pages through ntfy. The phone acknowledges by posting a code to a second topic, so the bridge needs no public address.

use std::time::Duration;

use futures::{Stream, StreamExt, TryStreamExt};
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use super::{Client, Page};
use crate::platforms::{Fault, network};

pub const PUBLIC_SERVER: &str = "https://ntfy.sh";
const HIGHEST_PRIORITY: u8 = 5;
const ACKNOWLEDGEMENTS: &str = "-ack";
const LONGEST_TOPIC: usize = 64 - ACKNOWLEDGEMENTS.len();
/// The server refuses delays outside these.
pub const SHORTEST_DELAY: Duration = Duration::from_secs(10);
pub const LONGEST_DELAY: Duration = Duration::from_secs(3 * 24 * 3600);
/// The server sends a line every 45 seconds.
const LONGEST_SILENCE: Duration = Duration::from_secs(100);
const LONGEST_LINE: usize = 32 * 1024;
const PUT_OFF_PAGE: &str = "crewline-down";

pub fn topic(written: String) -> Result<SecretString, String> {
    let topic = written.trim();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    match (1..=LONGEST_TOPIC).contains(&topic.len()) && topic.chars().all(is_allowed) {
        true => Ok(topic.into()),
        false => Err(format!(
            "an ntfy topic is a name of up to {LONGEST_TOPIC} letters, digits, - and _. For another server, set `api_url` under [ntfy]"
        )),
    }
}

/// The topic's address, and the link that has the app subscribe to it.
pub fn subscription(server: Option<&url::Url>, topic: &str) -> (String, String) {
    let address = network::address(server, PUBLIC_SERVER, topic);
    let in_app = match address.strip_prefix("http://") {
        Some(rest) => format!("ntfy://{rest}?secure=false"),
        None => address.replacen("https", "ntfy", 1),
    };
    (address, in_app)
}

fn request(client: &Client, method: Method, path: &str) -> RequestBuilder {
    let request = client.http.request(method, client.url(PUBLIC_SERVER, path));
    client.token().into_iter().fold(request, RequestBuilder::bearer_auth)
}

async fn call(client: &Client, request: RequestBuilder) -> Result<(), Fault> {
    let explain = |answer: &Value| {
        let advice =
            if matches!(answer["http"].as_u64(), Some(401 | 403)) { ". Check the token and its rights" } else { "" };
        format!("ntfy refused it ({}){advice}", answer["error"].as_str().unwrap_or_default())
    };
    client.call(request, explain).await.map(drop)
}

pub(super) async fn send(client: &Client, topic: &SecretString, page: &Page) -> Result<(), Fault> {
    let topic = topic.expose_secret();
    let acknowledge = json!({
        "action": "http", "label": "Acknowledge", "method": "POST", "clear": true,
        "url": client.url(PUBLIC_SERVER, &format!("{topic}{ACKNOWLEDGEMENTS}")), "body": page.code,
    });
    let message = json!({
        "topic": topic, "title": page.heading, "message": page.text, "priority": HIGHEST_PRIORITY,
        "click": page.link, "sequence_id": page.key.tag, "actions": [acknowledge],
    });
    // Posted to the topic's own address, it would arrive as text, at the usual priority.
    call(client, request(client, Method::POST, "").json(&message)).await
}

pub(super) async fn clear(client: &Client, topic: &SecretString, tag: &str) -> Result<(), Fault> {
    call(client, request(client, Method::PUT, &format!("{}/{tag}/clear", topic.expose_secret()))).await
}

pub(super) async fn check(client: &Client, topic: &SecretString) -> Result<(), Fault> {
    call(client, request(client, Method::GET, &format!("{}{ACKNOWLEDGEMENTS}/auth", topic.expose_secret()))).await
}

/// Has a page arrive after `delay`, in place of the one that was put off before.
pub async fn put_off(
    client: &Client,
    topic: &SecretString,
    heading: &str,
    text: &str,
    delay: Duration,
) -> Result<(), Fault> {
    let message = json!({
        "topic": topic.expose_secret(), "title": heading, "message": text, "priority": HIGHEST_PRIORITY,
        "sequence_id": PUT_OFF_PAGE, "delay": format!("{}s", delay.as_secs()),
    });
    call(client, request(client, Method::POST, "").json(&message)).await
}

pub async fn call_off(client: &Client, topic: &SecretString) -> Result<(), Fault> {
    call(client, request(client, Method::DELETE, &format!("{}/{PUT_OFF_PAGE}", topic.expose_secret()))).await
}

/// The codes that these topics' phones have sent, and then each new one. Polling would use up the requests that pages need.
pub async fn codes(
    client: &Client,
    topics: &[&SecretString],
) -> Result<impl Stream<Item = Result<String, Fault>> + use<>, Fault> {
    let names = Vec::from_iter(topics.iter().map(|topic| format!("{}{ACKNOWLEDGEMENTS}", topic.expose_secret())));
    let silent = || Fault::Transient("ntfy has stopped answering".into());
    let answer = request(client, Method::GET, &format!("{}/json?since=all", names.join(","))).send();
    let answer = tokio::time::timeout(LONGEST_SILENCE, answer).await.map_err(|_| silent())?;
    let answer = answer.map_err(|error| network::unanswered("ntfy", error))?;
    if answer.status() != StatusCode::OK {
        return Err(Fault::Transient(format!("ntfy refuses to tell of acknowledgements ({})", answer.status())));
    }
    let bytes = StreamReader::new(answer.bytes_stream().map_err(std::io::Error::other));
    let lines = FramedRead::new(bytes, LinesCodec::new_with_max_length(LONGEST_LINE)).boxed();
    Ok(futures::stream::unfold(lines, move |mut lines| async move {
        let Ok(line) = tokio::time::timeout(LONGEST_SILENCE, lines.next()).await else {
            return Some((Err(silent()), lines));
        };
        let event: Value = serde_json::from_str(&line?.ok()?).unwrap_or_default();
        Some((Ok(event["message"].as_str().unwrap_or_default().trim().to_owned()), lines))
    }))
}
