//! Socket Mode. It takes the worst case: what happens while no socket is open is never delivered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::extract::ws::{Message, WebSocket};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::interactions;
use crate::fakes::asked::number;
use crate::fakes::world::{Core, World};

#[derive(Default)]
pub struct Sockets {
    connections: BTreeMap<usize, Connection>,
    /// By envelope id.
    unacknowledged: BTreeMap<i64, Envelope>,
    /// The taps and commands that the bot has taken.
    taken: BTreeSet<usize>,
    opened: usize,
    sent: i64,
    last: Option<Envelope>,
}

struct Connection {
    /// `None` tells it to stop reading, and so to answer no ping.
    frames: mpsc::UnboundedSender<Option<Value>>,
    stalled: bool,
}

#[derive(Clone)]
struct Envelope {
    kind: &'static str,
    payload: Value,
    act: Option<usize>,
    retries: u8,
    connection: usize,
}

impl Sockets {
    pub fn working(&self) -> usize {
        self.connections.values().filter(|connection| !connection.stalled).count()
    }

    pub fn all_acknowledged(&self) -> bool {
        self.unacknowledged.is_empty()
    }

    pub fn awaits(&self, act: usize) -> bool {
        self.unacknowledged.values().any(|envelope| envelope.act == Some(act))
    }

    pub fn has_taken(&self, act: usize) -> bool {
        self.taken.contains(&act) && !self.awaits(act)
    }

    pub fn stall(&mut self) {
        for connection in self.connections.values_mut() {
            connection.stalled = true;
            connection.frames.send(None).ok();
        }
    }

    /// Warns each socket, which stays open until [`Sockets::close_oldest`].
    pub fn warn(&self) {
        for connection in self.connections.values() {
            connection.frames.send(Some(json!({"type": "disconnect", "reason": "warning"}))).ok();
        }
    }

    pub fn close_oldest(&mut self) {
        self.connections.pop_first();
        self.retry();
    }

    pub fn close(&mut self) {
        self.connections.clear();
        self.retry();
    }

    pub fn repeat_last(&mut self) {
        if let Some(last) = self.last.clone() {
            self.send(Envelope { retries: 1, ..last });
        }
    }

    pub(super) fn deliver_event(&mut self, payload: Value, repeatable: bool) {
        let envelope = Envelope { kind: "events_api", payload, act: None, retries: 0, connection: 0 };
        if repeatable {
            self.last = Some(envelope.clone());
        }
        self.send(envelope);
    }

    pub(super) fn deliver_act(&mut self, kind: &'static str, payload: Value, act: usize) {
        self.last = Some(Envelope { kind, payload, act: Some(act), retries: 0, connection: 0 });
        self.send(self.last.clone().unwrap());
    }

    /// To each socket in turn.
    fn send(&mut self, envelope: Envelope) {
        let turn = self.sent as usize % self.connections.len().max(1);
        let Some((&number, connection)) = self.connections.iter().nth(turn) else { return };
        self.sent += 1;
        let frame = json!({
            "envelope_id": self.sent.to_string(), "type": envelope.kind, "payload": envelope.payload,
            "accepts_response_payload": envelope.act.is_some(), "retry_attempt": envelope.retries,
        });
        connection.frames.send(Some(frame).filter(|_| !connection.stalled)).ok();
        self.unacknowledged.insert(self.sent, Envelope { connection: number, ..envelope });
    }

    /// An event whose socket has gone comes again, up to three times. A tap or a command never does.
    fn retry(&mut self) {
        let is_lost = |envelope: &Envelope| !self.connections.contains_key(&envelope.connection);
        self.unacknowledged.retain(|_, envelope| !is_lost(envelope) || envelope.act.is_none() && envelope.retries < 3);
        if !self.connections.is_empty() {
            for (_, envelope) in Vec::from_iter(self.unacknowledged.extract_if(.., |_, envelope| is_lost(envelope))) {
                self.send(Envelope { retries: envelope.retries + 1, ..envelope });
            }
        }
    }

    fn open(&mut self, frames: mpsc::UnboundedSender<Option<Value>>) -> usize {
        self.connections.retain(|_, connection| !connection.stalled);
        self.opened += 1;
        frames.send(Some(json!({"type": "hello", "num_connections": self.connections.len() + 1}))).ok();
        self.connections.insert(self.opened, Connection { frames, stalled: false });
        self.retry();
        self.opened
    }
}

pub async fn converse(core: Arc<Core>, mut socket: WebSocket) {
    let (frames, mut outgoing) = mpsc::unbounded_channel();
    let (connection, mut stalled) = (core.change(|world| world.slack.sockets.open(frames)), false);
    loop {
        tokio::select! {
            frame = outgoing.recv() => match frame {
                Some(Some(frame)) => if socket.send(Message::text(frame.to_string())).await.is_err() { break },
                Some(None) => stalled = true,
                None => break,
            },
            incoming = socket.recv(), if !stalled => match incoming {
                Some(Ok(Message::Text(frame))) => core.change(|world| receive(world, &frame)),
                Some(Ok(Message::Close(_)) | Err(_)) | None => break,
                Some(Ok(_)) => {}
            },
        }
    }
    core.change(|world| {
        world.slack.sockets.connections.remove(&connection);
        world.slack.sockets.retry();
    });
}

fn receive(world: &mut World, frame: &str) {
    let (sockets, parsed) = (&mut world.slack.sockets, serde_json::from_str::<Value>(frame).unwrap_or_default());
    let Some(id) = number(&parsed["envelope_id"]).filter(|id| *id <= sockets.sent) else {
        return world.violations.push(format!("a frame that acknowledges nothing: {frame}"));
    };
    let act = sockets.unacknowledged.remove(&id).and_then(|envelope| envelope.act);
    sockets.taken.extend(act);
    if let Some(act) = act
        && let Err(refusal) = interactions::acknowledged(world, act, &parsed["payload"])
    {
        world.violations.push(refusal.text);
    }
}
