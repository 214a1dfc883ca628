//! What every adapter needs of a WebSocket: opening it, and noticing when it has gone silent.

use std::time::Duration;

use futures::SinkExt;
use reqwest::header::{CONNECTION, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use reqwest::{StatusCode, Upgraded};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;
use url::Url;

use super::network::{self, LEAST_PATIENCE};
use crate::Clock;
use crate::clock::Uptime;

/// For a greeting, a write, or the answer to a heartbeat.
pub const TIMEOUT: Duration = Duration::from_secs(15);

pub type Socket = WebSocketStream<Upgraded>;

/// Connects through the HTTP client, and so with its proxy and its certificates. tungstenite's own TLS is an old rustls,
/// which accepts forged ones. An error is the cause, without the address.
pub async fn open(client: &reqwest::Client, address: &Url) -> Result<Socket, String> {
    let cause = |error: reqwest::Error| network::root_cause(&error.without_url());
    let request = client.get(address.as_str().replacen("ws", "http", 1)).version(reqwest::Version::HTTP_11);
    let request = request.header(CONNECTION, "Upgrade").header(UPGRADE, "websocket");
    let request = request.header(SEC_WEBSOCKET_VERSION, "13").header(SEC_WEBSOCKET_KEY, generate_key());
    let response = request.send().await.map_err(cause)?;
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Err(format!("it answered {}", response.status()));
    }
    Ok(Socket::from_raw_socket(response.upgrade().await.map_err(cause)?, Role::Client, None).await)
}

pub async fn send(socket: &mut Socket, message: Message) -> Result<(), String> {
    let sent = timeout(TIMEOUT, socket.send(message)).await.map_err(|_| "it takes no data")?;
    sent.map_err(|error| network::root_cause(&error))
}

pub struct Heartbeat {
    clock: Clock,
    interval: Duration,
    next: Uptime,
    unanswered_since: Option<Instant>,
}

impl Heartbeat {
    pub fn new(clock: &Clock, first_wait: Duration, interval: Duration) -> Self {
        Self { clock: clock.clone(), interval, next: clock.uptime() + first_wait, unanswered_since: None }
    }

    /// Ends when the next beat is due, or when the last one has gone unanswered for too long.
    pub async fn due(&self) -> Result<(), String> {
        let Some(sent) = self.unanswered_since else {
            self.clock.sleep_until(self.next).await;
            return Ok(());
        };
        sleep_until(sent + LEAST_PATIENCE).await;
        tokio::select! {
            () = self.clock.sleep_until(self.next) => {}
            () = sleep_until(sent + TIMEOUT) => {}
        }
        Err("heartbeats go unanswered".into())
    }

    pub fn sent(&mut self) {
        self.next = self.clock.uptime() + self.interval;
        self.unanswered_since.get_or_insert_with(Instant::now);
    }

    pub fn answered(&mut self) {
        self.unanswered_since = None;
    }
}
