//! Strict loopback stand-ins for Telegram, Discord and Slack, behind one face.
//!
//! A [`Fake`] is set up here, watched in `watching`, used by `people` and broken in `mishaps` and `faults`.
//! The platforms' time rules follow the [`Clock`]. Benchmarks include this folder too, so it needs nothing else.

mod asked;
mod discord;
mod faults;
mod limits;
mod mishaps;
mod pagers;
mod people;
mod refusal;
mod seen;
mod server;
mod slack;
mod snapshot;
mod socket;
mod telegram;
mod transcript;
mod watching;
mod world;

use std::sync::Arc;

use crewline::Clock;

pub use faults::{Attempt, Call, Fault, LastingFault};
pub use pagers::{PUSHOVER_TOKEN, Paged, Pager, Pagers};
pub use seen::{ActId, Attachment, Author, Button, Composed, Form, Ping, Seen, Spot, Thread, Told, Version, Write};
pub use socket::Socket;
use world::{Chat, Core};

pub use slack::APP_TOKEN as SLACK_APP_TOKEN;

pub const BOT_ID: i64 = 4242;
pub const BOT_NAME: &str = "crewline_bot";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Platform {
    Telegram,
    Discord,
    Slack,
}

impl Platform {
    pub const ALL: [Self; 3] = [Self::Telegram, Self::Discord, Self::Slack];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChatKind {
    /// A Telegram supergroup without topics, where the bot is a plain member, or else a text channel.
    Group,
    /// A Telegram group that can still become a supergroup. Elsewhere, a text channel.
    BasicGroup,
    /// A Telegram forum, where the bot is an admin who manages topics, or a Discord forum.
    Forum,
    Direct(i64),
}

/// What the bot may do in a chat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Right {
    Send,
    Attach,
    React,
    /// To send voice notes.
    Speak,
    /// To manage topics on Telegram, and to create threads on Discord.
    Threads,
    /// Discord's Read Message History.
    History,
    /// A Telegram admin hears everything. On Discord this is Manage Threads, which archives them and opens locked ones.
    Moderate,
}

/// One platform. Clones share it, and it stops with the last of them.
#[derive(Clone)]
pub struct Fake {
    core: Arc<Core>,
    socket: Arc<Socket>,
}

impl Fake {
    /// Serves on a free loopback port, as a task of the current runtime.
    pub fn start(platform: Platform, clock: Clock) -> Self {
        let socket = Arc::new(Socket::reserve());
        let fake = Self { core: Arc::new(Core::new(platform, clock, socket.address())), socket };
        fake.up();
        fake
    }

    pub fn platform(&self) -> Platform {
        self.core.platform
    }

    /// The value for `api_url`, without a trailing slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.socket.address())
    }

    /// Holds `CANARY`, so that a leak is easy to search for.
    pub fn token(&self) -> &'static str {
        match self.platform() {
            Platform::Telegram => telegram::TOKEN,
            Platform::Discord => discord::TOKEN,
            Platform::Slack => slack::TOKEN,
        }
    }

    /// A person's id, as the config has it.
    pub fn written_user(&self, user: i64) -> String {
        if self.platform() == Platform::Slack { format!("{:?}", slack::user_id(user)) } else { user.to_string() }
    }

    /// A chat's id, as the config has it.
    pub fn written_room(&self, room: i64) -> String {
        if self.platform() == Platform::Slack { format!("{:?}", slack::channel_id(room)) } else { room.to_string() }
    }

    /// Returns the chat's id, which is the same in every run. Direct messages are refused until their chat is added.
    pub fn add_chat(&self, kind: ChatKind) -> i64 {
        self.core.change(|world| {
            let id = world.chat_id(kind);
            world.chats.insert(id, Chat::new(world.platform, kind, world.chats.len() + 1));
            id
        })
    }

    /// Adds a chat under an id that a config file already names.
    pub fn add_chat_as(&self, id: i64, kind: ChatKind) {
        self.core.change(|world| world.chats.insert(id, Chat::new(world.platform, kind, world.chats.len() + 1)));
    }

    /// Makes a Telegram chat a channel, in which readers can tap and can't write.
    pub fn make_channel(&self, room: i64) {
        self.core.change(|world| world.chat(room).is_channel = true);
    }

    /// Adds these fields to every Discord or Slack user who taps from now on.
    pub fn decorate_users(&self, fields: serde_json::Value) {
        self.core.change(|world| world.user_fields = fields);
    }

    /// Stops enforcing rate limits. An injected 429 still holds.
    pub fn lift_limits(&self) {
        self.core.change(|world| world.limits.lifted = true);
    }

    /// Takes answers to taps however late, so that a test on the machine's clock doesn't depend on its load.
    pub fn lift_deadlines(&self) {
        self.core.change(|world| world.patient = true);
    }

    /// Turns Telegram's privacy mode off or Discord's Message Content intent on, or the reverse.
    /// A new fake has privacy mode on and the intent allowed.
    pub fn let_bot_read_everything(&self, allowed: bool) {
        self.core.change(|world| world.reads_everything = allowed);
    }

    /// Gives the Telegram bot topics in its direct chats, or takes them away.
    pub fn set_direct_topics(&self, has_them: bool) {
        self.core.change(|world| world.has_direct_topics = has_them);
    }

    /// For Discord's later connections. Clients time heartbeats themselves, in real time.
    pub fn set_heartbeat_interval(&self, interval: std::time::Duration) {
        self.core.change(|world| world.gateway.heartbeat_interval = interval);
    }
}
