//! One connection to the gateway: its greeting, its heartbeats, and why it ended.

use std::time::Duration;

use futures::StreamExt;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};
use serenity::all::GatewayIntents;
use serenity::constants::{GATEWAY_VERSION, Opcode};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;
use url::Url;

use crate::clock::Clock;
use crate::platforms::network;
use crate::platforms::websocket::{self, Heartbeat, Socket, TIMEOUT};

/// Dropping it sends no close frame, which leaves the session open to a resume.
pub struct Connection {
    socket: Socket,
    heartbeat: Heartbeat,
}

pub enum Event {
    Dispatch { sequence: u64, name: String, data: Value },
    Acknowledged,
}

#[derive(Debug)]
pub enum End {
    Closed(u16),
    Invalidated { resumable: bool },
    Lost(String),
}

#[derive(Deserialize)]
struct Frame {
    op: Opcode,
    s: Option<u64>,
    t: Option<String>,
    #[serde(default)]
    d: Value,
}

impl Connection {
    pub async fn open(client: &reqwest::Client, gateway: &Url, clock: &Clock) -> Result<Self, End> {
        let mut url = gateway.clone();
        url.set_query(Some(&format!("v={GATEWAY_VERSION}&encoding=json")));
        let ungreeted = || End::Lost("it sent no greeting".into());
        let greeting = async {
            let mut socket = websocket::open(client, &url).await.map_err(End::Lost)?;
            read(&mut socket).await.map(|hello| (socket, hello))
        };
        let (socket, hello) = timeout(TIMEOUT, greeting).await.map_err(|_| ungreeted())??;
        let interval = hello.d["heartbeat_interval"].as_u64().filter(|interval| *interval > 0).ok_or_else(ungreeted)?;
        let interval = Duration::from_millis(interval);
        // Discord asks for a random first wait, so that bots which reconnect together don't beat together.
        Ok(Self { socket, heartbeat: Heartbeat::new(clock, interval.mul_f64(rand::random()), interval) })
    }

    pub async fn identify(&mut self, token: &SecretString, intents: GatewayIntents) -> Result<(), End> {
        let properties = json!({"os": std::env::consts::OS, "browser": "crewline", "device": "crewline"});
        let identity = json!({"token": token.expose_secret(), "intents": intents.bits(), "properties": properties});
        self.send(Opcode::Identify, identity).await
    }

    pub async fn resume(&mut self, token: &SecretString, session: &str, sequence: u64) -> Result<(), End> {
        self.send(Opcode::Resume, json!({"token": token.expose_secret(), "session_id": session, "seq": sequence})).await
    }

    /// Beats while it waits. `sequence` is the last dispatch taken.
    pub async fn next(&mut self, sequence: Option<u64>) -> Result<Event, End> {
        loop {
            let frame = tokio::select! {
                biased;
                frame = read(&mut self.socket) => frame?,
                due = self.heartbeat.due() => {
                    due.map_err(End::Lost)?;
                    self.beat(sequence).await?;
                    continue;
                }
            };
            match frame {
                Frame { op: Opcode::Dispatch, s: Some(sequence), t: Some(name), d: data } => {
                    return Ok(Event::Dispatch { sequence, name, data });
                }
                Frame { op: Opcode::HeartbeatAck, .. } => {
                    self.heartbeat.answered();
                    return Ok(Event::Acknowledged);
                }
                Frame { op: Opcode::Heartbeat, .. } => self.beat(sequence).await?,
                Frame { op: Opcode::Reconnect, .. } => return Err(End::Lost("it asked for a new connection".into())),
                Frame { op: Opcode::InvalidSession, d, .. } => return Err(End::Invalidated { resumable: d == true }),
                _ => {}
            }
        }
    }

    async fn beat(&mut self, sequence: Option<u64>) -> Result<(), End> {
        self.heartbeat.sent();
        self.send(Opcode::Heartbeat, json!(sequence)).await
    }

    async fn send(&mut self, op: Opcode, data: Value) -> Result<(), End> {
        let frame = Message::Text(json!({"op": op, "d": data}).to_string());
        websocket::send(&mut self.socket, frame).await.map_err(End::Lost)
    }
}

async fn read(socket: &mut Socket) -> Result<Frame, End> {
    loop {
        match socket.next().await.transpose().map_err(|error| End::Lost(network::root_cause(&error)))? {
            Some(Message::Text(text)) => match crate::json::parse(&text) {
                Ok(frame) => return Ok(frame),
                Err(error) => tracing::warn!("skipped a frame from Discord's gateway: {error}"),
            },
            Some(Message::Close(Some(frame))) => return Err(End::Closed(frame.code.into())),
            Some(Message::Close(None)) | None => return Err(End::Lost("it closed the connection".into())),
            Some(_) => {}
        }
    }
}
