//! The gateway: connections, and the sessions that outlive them for a while.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket};
use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::super::asked::text;
use super::super::world::{Core, World};
use super::super::{Author, BOT_ID, Fake};
use super::{GUILD_ID, TOKEN, objects};

const GUILDS: u64 = 1;
pub const GUILD_MESSAGES: u64 = 1 << 9;
pub const DIRECT_MESSAGES: u64 = 1 << 12;
const MESSAGE_CONTENT: u64 = 1 << 15;
/// Members and presences, which the fake's application never has.
const OTHER_PRIVILEGED: u64 = 1 << 1 | 1 << 8;
const SESSION_LIFETIME: TimeDelta = TimeDelta::minutes(3);
const IDENTIFIES_A_DAY: usize = 1000;

pub struct Gateway {
    pub heartbeat_interval: Duration,
    connections: HashMap<usize, Connection>,
    sessions: Vec<Session>,
    opened: usize,
    identifies: VecDeque<DateTime<Utc>>,
    last: Option<Event>,
}

struct Connection {
    frames: mpsc::UnboundedSender<Message>,
    stalled: bool,
}

struct Session {
    id: String,
    intents: u64,
    /// Every dispatch so far. The first has sequence number 1.
    dispatched: Vec<Message>,
    connection: usize,
    dropped: Option<DateTime<Utc>>,
}

#[derive(Clone)]
pub struct Event {
    pub name: &'static str,
    /// The intents that a session needs to get it.
    pub intent: u64,
    pub data: String,
    pub without_content: Option<String>,
}

impl Default for Gateway {
    fn default() -> Self {
        Self {
            heartbeat_interval: Duration::from_millis(41_250),
            connections: HashMap::new(),
            sessions: Vec::new(),
            opened: 0,
            identifies: VecDeque::new(),
            last: None,
        }
    }
}

impl Gateway {
    pub fn is_connected(&self) -> bool {
        self.sessions.iter().any(|session| self.connections.get(&session.connection).is_some_and(|it| !it.stalled))
    }

    pub fn stall(&mut self) {
        self.connections.values_mut().for_each(|connection| connection.stalled = true);
    }

    pub fn close(&mut self, code: u16, resumable: bool) {
        for connection in Vec::from_iter(self.connections.keys().copied()) {
            self.close_one(connection, code);
        }
        self.sessions.retain(|_| resumable);
    }

    fn close_one(&mut self, connection: usize, code: u16) {
        self.send(connection, Message::Close(Some(CloseFrame { code, reason: "".into() })));
        self.connections.remove(&connection);
    }

    pub fn repeat_last(&mut self) {
        if let Some(event) = self.last.clone() {
            self.dispatch(event, false);
        }
    }

    /// Without a session, the event is lost.
    pub fn dispatch(&mut self, event: Event, repeatable: bool) {
        for session in 0..self.sessions.len() {
            let intents = self.sessions[session].intents;
            if intents & event.intent == event.intent {
                let data = event.without_content.as_ref().filter(|_| intents & MESSAGE_CONTENT == 0);
                self.dispatch_to(session, event.name, data.unwrap_or(&event.data));
            }
        }
        if repeatable {
            self.last = Some(event);
        }
    }

    fn dispatch_to(&mut self, session: usize, name: &str, data: &str) {
        let Session { dispatched, connection, .. } = &mut self.sessions[session];
        let frame = Message::text(format!(r#"{{"op":0,"s":{},"t":"{name}","d":{data}}}"#, dispatched.len() + 1));
        dispatched.push(frame.clone());
        let connection = *connection;
        self.send(connection, frame);
    }

    fn send(&self, connection: usize, frame: Message) {
        if let Some(connection) = self.connections.get(&connection).filter(|connection| !connection.stalled) {
            connection.frames.send(frame).ok();
        }
    }

    fn signal(&self, connection: usize, op: u8, data: Value) {
        self.send(connection, Message::text(json!({"op": op, "d": data, "s": null, "t": null}).to_string()));
    }
}

impl Fake {
    /// An outage of the Discord server alone. The session goes on, and never gets what happened there meanwhile.
    pub fn set_guild_down(&self, is_down: bool) {
        self.core.change(|world| {
            world.ledger.is_guild_down = is_down;
            let name = if is_down { "GUILD_DELETE" } else { "GUILD_CREATE" };
            let data = json!({"id": GUILD_ID.to_string(), "unavailable": is_down}).to_string();
            world.gateway.dispatch(Event { name, intent: GUILDS, data, without_content: None }, false);
        });
    }
}

pub fn describe(world: &World) -> Value {
    let remaining = IDENTIFIES_A_DAY.saturating_sub(world.gateway.identifies.len());
    let limit =
        json!({"total": IDENTIFIES_A_DAY, "remaining": remaining, "reset_after": 86_400_000, "max_concurrency": 1});
    json!({"url": format!("ws://{}", world.address), "shards": 1, "session_start_limit": limit})
}

pub async fn converse(core: Arc<Core>, mut socket: WebSocket) {
    let (frames, mut outgoing) = mpsc::unbounded_channel();
    let connection = core.change(|World { gateway, .. }| {
        gateway.opened += 1;
        gateway.connections.insert(gateway.opened, Connection { frames, stalled: false });
        gateway.signal(gateway.opened, 10, json!({"heartbeat_interval": gateway.heartbeat_interval.as_millis()}));
        gateway.opened
    });
    let mut ended_for_good = false;
    loop {
        tokio::select! {
            Some(frame) = outgoing.recv() => if socket.send(frame).await.is_err() { break },
            incoming = socket.recv() => match incoming {
                Some(Ok(Message::Text(frame))) => core.change(|world| receive(world, connection, &frame)),
                Some(Ok(Message::Close(Some(close)))) => ended_for_good = matches!(close.code, 1000 | 1001),
                Some(Ok(_)) => {}
                Some(Err(_)) | None => break,
            },
        }
    }
    core.change(|World { gateway, clock, .. }| {
        gateway.connections.remove(&connection);
        gateway.sessions.retain(|session| session.connection != connection || !ended_for_good);
        for session in gateway.sessions.iter_mut().filter(|session| session.connection == connection) {
            session.dropped = Some(clock.now());
        }
    });
}

fn receive(world: &mut World, connection: usize, frame: &str) {
    if world.gateway.connections.get(&connection).is_none_or(|connection| connection.stalled) {
        return;
    }
    let payload: Value = serde_json::from_str(frame).ok().filter(|_| frame.len() <= 4096).unwrap_or_default();
    let (op, data) = (payload["op"].as_u64(), &payload["d"]);
    let in_session = world.gateway.sessions.iter().any(|session| session.connection == connection);
    let authorized = text(&data["token"]).trim_start_matches("Bot ") == TOKEN && !world.token_revoked;
    let code = match op {
        Some(1) => return world.gateway.signal(connection, 11, Value::Null),
        Some(2 | 6) if in_session => 4005,
        Some(2 | 6) if !authorized => return world.gateway.close_one(connection, 4004),
        Some(2) if data["intents"].is_u64() => return identify(world, connection, data["intents"].as_u64().unwrap()),
        Some(2) => 4013,
        Some(6) => return resume(world, connection, data),
        Some(3) if in_session => return,
        Some(3) => 4003,
        Some(_) => 4001,
        None => 4002,
    };
    world.violations.push(format!("the gateway closed with {code} after op {op:?}"));
    world.gateway.close_one(connection, code);
}

fn identify(world: &mut World, connection: usize, intents: u64) {
    let (now, gateway) = (world.clock.now(), &mut world.gateway);
    gateway.identifies.retain(|&at| !world.limits.lifted && now - at < TimeDelta::days(1));
    gateway.identifies.push_back(now);
    if gateway.identifies.len() > IDENTIFIES_A_DAY {
        world.violations.push("too many Identifies in a day: the token was reset".to_owned());
        world.token_revoked = true;
        return gateway.close(4004, false);
    }
    if intents & OTHER_PRIVILEGED != 0 || intents & MESSAGE_CONTENT != 0 && !world.reads_everything {
        return gateway.close_one(connection, 4014);
    }
    let id = format!("session-{connection}");
    let ready = json!({
        "v": 10, "user": objects::user(Author::Bot), "guilds": [{"id": GUILD_ID.to_string(), "unavailable": true}],
        "session_id": id, "resume_gateway_url": format!("ws://{}", world.address), "shard": [0, 1],
        "application": {"id": BOT_ID.to_string(), "flags": 0},
    });
    gateway.sessions.retain(|session| session.dropped.is_none());
    gateway.sessions.push(Session { id, intents, dispatched: Vec::new(), connection, dropped: None });
    gateway.dispatch_to(gateway.sessions.len() - 1, "READY", &ready.to_string());
}

fn resume(world: &mut World, connection: usize, data: &Value) {
    let (now, gateway) = (world.clock.now(), &mut world.gateway);
    gateway.sessions.retain(|session| session.dropped.is_none_or(|at| now - at <= SESSION_LIFETIME));
    let Some(index) = gateway.sessions.iter().position(|session| data["session_id"] == session.id) else {
        return gateway.signal(connection, 9, false.into());
    };
    let session = &mut gateway.sessions[index];
    let Some(missed) = data["seq"].as_u64().and_then(|seen| session.dispatched.get(seen as usize..)).map(Vec::from)
    else {
        world.violations.push(format!("a Resume from sequence number {}, which was never sent", data["seq"]));
        return gateway.close_one(connection, 4007);
    };
    (session.connection, session.dropped) = (connection, None);
    for frame in missed {
        gateway.send(connection, frame);
    }
    gateway.dispatch_to(index, "RESUMED", "{}");
}
