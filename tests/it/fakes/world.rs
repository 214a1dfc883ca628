//! Everything that a fake remembers, under one lock.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::SocketAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use chrono::{DateTime, Utc};
use crewline::Clock;
use serde_json::Value;
use tokio::sync::watch;

use super::asked::Asked;
use super::faults::Faults;
use super::limits::Limits;
use super::{ActId, Author, Button, Call, ChatKind, Form, Platform, Right, Seen, Spot, Thread, Told, Version, Write};
use super::{discord, slack, telegram};

pub struct Core {
    pub platform: Platform,
    world: Mutex<World>,
    pub changed: watch::Sender<()>,
}

pub struct World {
    pub platform: Platform,
    pub clock: Clock,
    pub address: SocketAddr,
    pub chats: HashMap<i64, Chat>,
    /// By chat and thread id.
    pub threads: BTreeMap<(i64, i64), Thread>,
    /// In order of arrival, deleted ones included. A position here is how other fields name a message.
    pub messages: Vec<Seen>,
    /// By chat and message id.
    pub positions: HashMap<(i64, i64), usize>,
    pub by_spot: HashMap<Spot, Vec<usize>>,
    /// Each post and edit, so that a waiter reads only what is new.
    pub touched: Vec<usize>,
    pub writes: Vec<Write>,
    pub sent: usize,
    pub acts: Vec<Act>,
    pub commands: Vec<Value>,
    pub violations: Vec<String>,
    pub calls: HashMap<Call, usize>,
    pub token_revoked: bool,
    /// An answer to a tap is never too late.
    pub patient: bool,
    pub reads_everything: bool,
    /// The Telegram bot has topics in its direct chats.
    pub has_direct_topics: bool,
    pub user_fields: Value,
    pub faults: Faults,
    pub limits: Limits,
    pub updates: telegram::Updates,
    pub gateway: discord::Gateway,
    pub ledger: discord::Ledger,
    pub slack: slack::Workspace,
}

pub struct Chat {
    pub kind: ChatKind,
    pub name: String,
    pub rights: HashSet<Right>,
    /// The bot was kicked or blocked.
    pub shut_out: bool,
    pub is_channel: bool,
    pub moved_to: Option<i64>,
    pub last_id: i64,
}

/// A tap, form submission or command, and the answer so far.
pub struct Act {
    pub kind: ActKind,
    pub user: i64,
    pub spot: Spot,
    /// The message that was tapped.
    pub on: Option<usize>,
    pub at: DateTime<Utc>,
    pub progress: Progress,
    pub toast: String,
    pub alert: bool,
    pub messages: Vec<usize>,
    pub form: Option<Form>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ActKind {
    Tap,
    Submission,
    Command,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Unanswered,
    /// Discord shows a placeholder until the answer comes.
    Thinking {
        ephemeral: bool,
    },
    /// The platform took a silent acknowledgement, which an answer may follow.
    Acknowledged,
    Answered,
}

impl Core {
    pub fn new(platform: Platform, clock: Clock, address: SocketAddr) -> Self {
        let world = World {
            platform,
            clock,
            address,
            chats: HashMap::new(),
            threads: BTreeMap::new(),
            messages: Vec::new(),
            positions: HashMap::new(),
            by_spot: HashMap::new(),
            touched: Vec::new(),
            writes: Vec::new(),
            sent: 0,
            acts: Vec::new(),
            commands: Vec::new(),
            violations: Vec::new(),
            calls: HashMap::new(),
            token_revoked: false,
            patient: false,
            has_direct_topics: false,
            reads_everything: platform == Platform::Discord,
            user_fields: Value::Null,
            faults: Faults::default(),
            limits: Limits::default(),
            updates: telegram::Updates::default(),
            gateway: discord::Gateway::default(),
            ledger: discord::Ledger::default(),
            slack: slack::Workspace::default(),
        };
        Self { platform, world: Mutex::new(world), changed: watch::Sender::new(()) }
    }

    /// Wakes nobody. A failed test may have poisoned the lock, and its transcript is still wanted.
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let result = change(&mut self.world());
        self.changed.send_replace(());
        result
    }
}

impl Chat {
    pub fn new(platform: Platform, kind: ChatKind, number: usize) -> Self {
        let mut rights = HashSet::from([Right::Send, Right::Attach, Right::React, Right::Speak, Right::History]);
        match (platform, kind) {
            (Platform::Telegram, ChatKind::Forum) | (Platform::Discord, _) => {
                rights.extend([Right::Threads, Right::Moderate])
            }
            (Platform::Telegram, _) => {}
            (Platform::Slack, _) => rights.extend([Right::Threads]),
        }
        let name = match kind {
            ChatKind::Group | ChatKind::BasicGroup => format!("group-{number}"),
            ChatKind::Forum => format!("forum-{number}"),
            ChatKind::Direct(user) => format!("direct-{user}"),
        };
        // Id 1 is the General topic's.
        Self { kind, name, rights, shut_out: false, is_channel: false, moved_to: None, last_id: 1 }
    }

    pub fn allows(&self, right: Right) -> bool {
        self.rights.contains(&right)
    }

    pub fn is_direct(&self) -> bool {
        matches!(self.kind, ChatKind::Direct(_))
    }
}

impl World {
    pub fn now(&self) -> DateTime<Utc> {
        self.clock.now()
    }

    pub fn chat_id(&self, kind: ChatKind) -> i64 {
        let number = self.chats.len() as i64 + 1;
        match (self.platform, kind) {
            (Platform::Telegram, ChatKind::Direct(user)) => user,
            (Platform::Telegram, ChatKind::BasicGroup) => -4_000_000_000 - number,
            (Platform::Telegram, _) => -1_001_000_000_000 - number,
            (Platform::Discord, ChatKind::Direct(user)) => 700_000_000_000_000_000_i64.saturating_add(user),
            (Platform::Discord, _) => 800_000_000_000_000_000 + number,
            (Platform::Slack, ChatKind::Direct(user)) => slack::DIRECT + user,
            (Platform::Slack, _) => 600_000 + number,
        }
    }

    pub fn chat(&mut self, room: i64) -> &mut Chat {
        self.chats.get_mut(&room).unwrap_or_else(|| panic!("the fake has no chat {room}"))
    }

    pub fn thread(&mut self, spot: Spot) -> Option<&mut Thread> {
        self.threads.get_mut(&(spot.room, spot.thread?))
    }

    /// Telegram counts within each chat. The others' ids are unique, and tell the time.
    pub fn next_id(&mut self, room: i64) -> i64 {
        match self.platform {
            Platform::Telegram => {
                self.chat(room).last_id += 1;
                self.chat(room).last_id
            }
            Platform::Discord => self.ledger.snowflake(self.clock.now()),
            Platform::Slack => {
                self.slack.last_ts = self.now().timestamp_micros().max(self.slack.last_ts + 1);
                self.slack.last_ts
            }
        }
    }

    pub fn open_thread(&mut self, room: i64, id: i64, name: String) -> Thread {
        let thread = Thread { id, room, name, closed: false, locked: false, members: Vec::new() };
        self.threads.insert((room, id), thread.clone());
        self.ledger.parents.insert(id, room);
        thread
    }

    /// The position of a message that still exists.
    pub fn find(&self, room: i64, id: i64) -> Option<usize> {
        self.positions.get(&(room, id)).copied().filter(|&position| !self.messages[position].deleted)
    }

    /// The bytes behind a file's id, which is `ROOM_MESSAGE`. With `_small` it is a photo's thumbnail.
    pub fn file(&self, id: &str) -> Option<&[u8]> {
        let mut parts = id.split('_');
        let message = &self.messages[self.find(parts.next()?.parse().ok()?, parts.next()?.parse().ok()?)?];
        Some(if parts.next().is_some() { b"thumbnail" } else { &message.attachment.as_ref()?.content })
    }

    /// An empty message with a fresh id.
    pub fn draft(&mut self, spot: Spot, author: Author) -> Seen {
        Seen {
            id: self.next_id(spot.room),
            room: spot.room,
            thread: spot.thread,
            reply_to: None,
            author,
            text: String::new(),
            markup: String::new(),
            buttons: Vec::new(),
            pinged: Vec::new(),
            sound: true,
            link_previews: true,
            force_reply: false,
            attachment: None,
            reactions: Vec::new(),
            fields: Value::Null,
            earlier: Vec::new(),
            deleted: false,
            only_for: None,
            in_doubt: false,
            at: self.now(),
            arrived: Instant::now(),
        }
    }

    pub fn bot_draft(&mut self, spot: Spot, asked: &Asked) -> Seen {
        Seen { in_doubt: asked.in_doubt, arrived: asked.arrived, ..self.draft(spot, Author::Bot) }
    }

    pub fn post(&mut self, message: Seen) -> usize {
        let position = self.messages.len();
        self.positions.insert((message.room, message.id), position);
        self.by_spot.entry(message.spot()).or_default().push(position);
        self.touched.push(position);
        self.sent += usize::from(message.is_public_post());
        self.messages.push(message);
        position
    }

    pub fn edit(&mut self, position: usize, text: String, markup: String, buttons: Vec<Vec<Button>>) {
        let message = &mut self.messages[position];
        let text = std::mem::replace(&mut message.text, text);
        let buttons = std::mem::replace(&mut message.buttons, buttons);
        message.earlier.push(Version { text, buttons });
        message.markup = markup;
        self.touched.push(position);
    }

    pub fn begin_act(&mut self, kind: ActKind, user: i64, spot: Spot, on: Option<usize>) -> ActId {
        self.acts.push(Act {
            kind,
            user,
            spot,
            on,
            at: self.now(),
            progress: Progress::Unanswered,
            toast: String::new(),
            alert: false,
            messages: Vec::new(),
            form: None,
        });
        ActId(self.acts.len() - 1)
    }

    pub fn told(&self, id: ActId) -> Option<Told> {
        let act = &self.acts[id.0];
        let messages: Vec<Seen> = act.messages.iter().map(|&position| self.messages[position].clone()).collect();
        let texts: Vec<&str> = messages.iter().map(|message| message.text.as_str()).collect();
        let text = act.toast.clone() + &texts.join("\n");
        let told = Told { act: id, text, alert: act.alert, messages, form: act.form.clone() };
        // On Slack a private message about something else may come while this act is on its way, or was lost.
        let is_handled = matches!(act.progress, Progress::Acknowledged | Progress::Answered);
        (is_handled && (self.platform != Platform::Slack || self.slack.sockets.has_taken(id.0))).then_some(told)
    }
}
