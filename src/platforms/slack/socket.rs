//! One Socket Mode connection: its greeting, its pings, its envelopes and their acknowledgements.

use std::time::Duration;

use futures::StreamExt;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;

use super::api::Api;
use crate::platforms::reading::text;
use crate::platforms::websocket::{self, Heartbeat, TIMEOUT};
use crate::platforms::{Fault, network};

const PING_EVERY: Duration = Duration::from_secs(30);
const SWITCHED_OFF: &str = "Socket Mode is switched off. Turn it on in the app's settings";

pub struct Socket {
    socket: websocket::Socket,
    heartbeat: Heartbeat,
    acknowledge: mpsc::UnboundedSender<Value>,
    acknowledgements: mpsc::UnboundedReceiver<Value>,
    /// How many the app had when this one opened, this one included.
    pub connections: u64,
}

pub enum Event {
    Envelope(Envelope),
    Pong,
    /// Slack is about to close it.
    Retiring,
}

pub struct Envelope {
    pub kind: String,
    pub payload: Value,
    id: Value,
    acknowledge: mpsc::UnboundedSender<Value>,
}

impl Envelope {
    /// If its socket has gone, Slack sends an event again, and a person who tapped sees a failure.
    pub fn acknowledge(&self, answer: Option<Value>) {
        let mut frame = json!({"envelope_id": self.id});
        if let Some(answer) = answer {
            frame["payload"] = answer;
        }
        drop(self.acknowledge.send(frame));
    }
}

fn lost(cause: impl std::fmt::Display) -> Fault {
    Fault::Transient(format!("there is no connection to Slack ({cause}). Check the network"))
}

impl Socket {
    pub async fn open(api: &Api) -> Result<Self, Fault> {
        let address = api.socket_address().await?;
        let greeting = async {
            let mut socket = websocket::open(&api.client, &address).await.map_err(lost)?;
            loop {
                if let Some(hello) = read(&mut socket).await? {
                    return Ok::<_, Fault>((socket, hello));
                }
            }
        };
        let (socket, hello) = timeout(TIMEOUT, greeting).await.map_err(|_| lost("it sent no greeting"))??;
        if hello["type"] != "hello" {
            return Err(Fault::Refused(SWITCHED_OFF.into()));
        }
        let (heartbeat, connections) =
            (Heartbeat::new(&api.clock, PING_EVERY, PING_EVERY), hello["num_connections"].as_u64().unwrap_or(1));
        let (acknowledge, acknowledgements) = mpsc::unbounded_channel();
        Ok(Self { socket, heartbeat, acknowledge, acknowledgements, connections })
    }

    /// Pings and acknowledges while it waits.
    pub async fn next(&mut self) -> Result<Event, Fault> {
        loop {
            let outgoing = tokio::select! {
                biased;
                Some(frame) = self.acknowledgements.recv() => Message::Text(frame.to_string()),
                frame = read(&mut self.socket) => match frame? {
                    None => {
                        self.heartbeat.answered();
                        return Ok(Event::Pong);
                    }
                    Some(frame) => match self.event(frame)? {
                        Some(event) => return Ok(event),
                        None => continue,
                    },
                },
                due = self.heartbeat.due() => {
                    due.map_err(lost)?;
                    self.heartbeat.sent();
                    Message::Ping(Vec::new())
                }
            };
            websocket::send(&mut self.socket, outgoing).await.map_err(lost)?;
        }
    }

    pub async fn close(mut self) {
        drop(timeout(TIMEOUT, self.socket.close(None)).await);
    }

    fn event(&self, mut frame: Value) -> Result<Option<Event>, Fault> {
        let kind = text(&frame["type"]).to_owned();
        Ok(match kind.as_str() {
            "disconnect" if frame["reason"] == "link_disabled" => return Err(Fault::Refused(SWITCHED_OFF.into())),
            "disconnect" => Some(Event::Retiring),
            _ if frame["envelope_id"].is_null() => None,
            _ => {
                let (payload, id) = (frame["payload"].take(), frame["envelope_id"].take());
                Some(Event::Envelope(Envelope { kind, payload, id, acknowledge: self.acknowledge.clone() }))
            }
        })
    }
}

/// The next frame, or `None` for a pong.
async fn read(socket: &mut websocket::Socket) -> Result<Option<Value>, Fault> {
    loop {
        match socket.next().await.transpose().map_err(|error| lost(network::root_cause(&error)))? {
            Some(Message::Text(text)) => match crate::json::parse(&text) {
                Ok(frame) => return Ok(Some(frame)),
                Err(error) => tracing::warn!("skipped a frame from Slack: {error}"),
            },
            Some(Message::Pong(_)) => return Ok(None),
            Some(Message::Close(_)) | None => return Err(lost("it closed the connection")),
            Some(_) => {}
        }
    }
}
