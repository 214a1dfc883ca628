//! Discord's REST API and gateway: the envelope, and the list of routes. All chats belong to one guild.

mod channels;
mod content;
mod gateway;
mod interactions;
mod markdown;
mod messages;
mod objects;

use std::collections::HashMap;

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::asked::Asked;
use super::refusal::Refusal;
use super::world::World;
use super::{Author, BOT_ID, Call};
pub use gateway::{Gateway, converse};
pub use interactions::{announce_command, announce_submission, announce_tap};
pub use messages::{announce_edit, announce_message};

pub const TOKEN: &str = "NDI0Mg.CANARY.discord-token-0123456789abcdef";
const GUILD_ID: i64 = 600_000_000_000_000_001;
const EPOCH_MILLISECONDS: i64 = 1_420_070_400_000;

/// What only Discord keeps track of.
#[derive(Default)]
pub struct Ledger {
    /// The channel that holds each thread.
    pub parents: HashMap<i64, i64>,
    /// The position of the message last sent with each nonce.
    nonces: HashMap<String, usize>,
    /// By interaction id.
    acts: HashMap<i64, usize>,
    /// The threads that the bot opened, and when it last archived each.
    own_threads: HashMap<i64, Option<DateTime<Utc>>>,
    /// By position, when each person's message was last edited.
    edits: HashMap<usize, DateTime<Utc>>,
    /// The person of each direct chat that the bot has opened.
    opened: HashMap<i64, i64>,
    /// The server has an outage, and sends no events.
    is_guild_down: bool,
    last_id: i64,
}

impl Ledger {
    pub fn snowflake(&mut self, now: DateTime<Utc>) -> i64 {
        self.last_id = (self.last_id + 1).max((now.timestamp_millis() - EPOCH_MILLISECONDS) << 22);
        self.last_id
    }
}

fn invalid_form(why: &str) -> Refusal {
    Refusal::new(400, 50035, format!("Invalid Form Body: {why}")).blamed()
}

fn missing_permissions() -> Refusal {
    Refusal::new(403, 50013, "Missing Permissions")
}

fn unknown_message() -> Refusal {
    Refusal::new(404, 10008, "Unknown Message")
}

fn segments(asked: &Asked) -> Vec<&str> {
    asked.path.strip_prefix("/api/v10/").map_or_else(Vec::new, |route| route.split('/').collect())
}

fn id(segment: &str) -> i64 {
    segment.parse().unwrap_or(0)
}

pub fn has_token(asked: &Asked) -> bool {
    asked.authorization.strip_prefix("Bot ") == Some(TOKEN)
}

/// Whether the route works without the bot's token.
pub fn is_open(asked: &Asked) -> bool {
    matches!(segments(asked)[..], ["gateway"] | ["interactions" | "webhooks", ..])
}

pub fn classify(asked: &Asked) -> (Call, i64) {
    match (asked.verb.as_str(), &segments(asked)[..]) {
        ("POST", ["channels", channel, "messages"]) => (Call::Send, id(channel)),
        ("GET", ["channels", channel, "messages"]) => (Call::History, id(channel)),
        ("PATCH", ["channels", channel, "messages", _]) => (Call::Edit, id(channel)),
        ("DELETE", ["channels", channel, "messages", _]) => (Call::Delete, id(channel)),
        ("POST", ["channels", channel, .., "threads"]) => (Call::OpenThread, id(channel)),
        ("PATCH", ["channels", channel]) => (Call::ChangeThread, id(channel)),
        ("PUT", ["channels", channel, "messages", _, "reactions", ..]) => (Call::React, id(channel)),
        (_, ["interactions" | "webhooks", ..]) => (Call::Answer, 0),
        (_, ["channels", channel, ..]) => (Call::Other, id(channel)),
        _ => (Call::Other, 0),
    }
}

/// A null result stands for an empty response.
pub fn perform(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let ours = |guild: &str| id(guild) == GUILD_ID;
    match classify(asked) {
        (Call::History, room) if channels::is_only_opened(world, room) => return Ok(json!([])),
        (_, room) => channels::add_if_only_opened(world, room),
    }
    match (asked.verb.as_str(), &segments(asked)[..]) {
        ("GET", ["gateway"] | ["gateway", "bot"]) => Ok(gateway::describe(world)),
        ("GET", ["users", "@me"]) => Ok(objects::user(Author::Bot)),
        ("GET", ["applications", "@me"] | ["oauth2", "applications", "@me"]) => Ok(objects::application(world)),
        ("GET", ["guilds", guild]) if ours(guild) => Ok(objects::guild()),
        ("GET", ["guilds", guild, "roles"]) if ours(guild) => Ok(objects::roles()),
        ("GET", ["guilds", guild, "members", user]) if ours(guild) => Ok(objects::member(world, id(user))),
        ("GET", ["guilds", guild, "threads", "active"]) if ours(guild) => Ok(channels::active_threads(world)),
        ("GET", ["channels", channel, "threads", "archived", "public"]) => {
            channels::archived_threads(world, asked, id(channel))
        }
        ("POST", ["users", "@me", "channels"]) => channels::open_direct(world, asked),
        ("GET", ["channels", channel]) => channels::reach(world, id(channel)).map(|at| objects::channel(world, at)),
        ("PATCH", ["channels", channel]) => channels::change_thread(world, asked, id(channel)),
        ("POST", ["channels", channel, "threads"]) => channels::open_post(world, asked, id(channel)),
        ("POST", ["channels", channel, "messages", message, "threads"]) => {
            channels::open_thread(world, asked, id(channel), id(message))
        }
        ("PUT", ["channels", channel, "thread-members", user]) => channels::add_member(world, id(channel), id(user)),
        ("POST", ["channels", channel, "messages"]) => messages::send(world, asked, id(channel)),
        ("PUT", ["channels", channel, "messages", message, "reactions", emoji, "@me"]) => {
            messages::react(world, id(channel), id(message), emoji)
        }
        ("GET", ["channels", channel, "messages"]) => messages::history(world, asked, id(channel)),
        ("PATCH", ["channels", channel, "messages", message]) => messages::edit(world, asked, id(channel), id(message)),
        ("DELETE", ["channels", channel, "messages", message]) => messages::delete(world, id(channel), id(message)),
        ("PUT", ["applications", app, "commands"] | ["applications", app, "guilds", _, "commands"])
            if id(app) == BOT_ID =>
        {
            interactions::set_commands(world, asked)
        }
        ("POST", ["interactions", act, token, "callback"]) => interactions::answer(world, asked, id(act), token),
        ("POST", ["webhooks", app, token]) if id(app) == BOT_ID => interactions::follow_up(world, asked, token),
        ("PATCH", ["webhooks", app, token, "messages", "@original"]) if id(app) == BOT_ID => {
            interactions::edit_original(world, asked, token)
        }
        _ => Err(Refusal::new(404, 0, "404: Not Found").blamed()),
    }
}

pub fn respond(world: &World, call: Call, channel: i64, result: Result<Value, Refusal>) -> Response {
    let mut headers = HeaderMap::new();
    let mut set = |name: &'static str, value: String| headers.insert(name, value.parse().unwrap());
    let wait = result.as_ref().err().filter(|refusal| !refusal.global).and_then(|refusal| refusal.wait);
    if let Some(bucket) = world.limits.bucket(call, channel) {
        let (remaining, resets) = wait.map_or((bucket.remaining, bucket.resets), |wait| (0, world.now() + wait));
        set("x-ratelimit-limit", bucket.limit.to_string());
        set("x-ratelimit-remaining", remaining.to_string());
        set("x-ratelimit-reset", format!("{:.3}", resets.timestamp_millis() as f64 / 1000.0));
        set("x-ratelimit-reset-after", format!("{:.3}", (resets - world.now()).as_seconds_f64().max(0.0)));
        set("x-ratelimit-bucket", format!("{call:?}"));
    }
    let (status, body) = match result {
        Ok(Value::Null) => return (StatusCode::NO_CONTENT, headers).into_response(),
        Ok(body) => (if call == Call::OpenThread { 201 } else { 200 }, body),
        Err(refusal) => {
            let mut body = json!({"message": refusal.text, "code": refusal.code});
            if let Some((wait, seconds)) = refusal.wait.zip(refusal.retry_after()) {
                body = json!({"message": refusal.text, "retry_after": wait.as_secs_f64(), "global": refusal.global});
                set("retry-after", seconds.to_string());
                set("x-ratelimit-scope", if refusal.global { "global" } else { "user" }.to_owned());
            }
            if refusal.global {
                set("x-ratelimit-global", "true".to_owned());
            }
            (refusal.status, body)
        }
    };
    (StatusCode::from_u16(status).unwrap(), headers, Json(body)).into_response()
}
