//! Slack's Web API: its envelope, its ids, and the list of methods.

mod blocks;
mod history;
mod interactions;
mod messages;
mod sockets;

use std::collections::HashMap;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

pub use self::history::{announce_edit, announce_message};
pub use self::interactions::{announce_command, announce_submission, announce_tap};
pub use self::sockets::{Sockets, converse};
use super::asked::Asked;
use super::refusal::{Refusal, require};
use super::world::{Chat, World};
use super::{Attachment, BOT_ID, BOT_NAME, Call, ChatKind};

pub const TOKEN: &str = "xoxb-4242-CANARY-slack-token";
pub const APP_TOKEN: &str = "xapp-1-A4242-CANARY-slack-app-token";
/// A direct chat's number is this plus its person's.
pub const DIRECT: i64 = 5_000_000;

const SCOPES: &str = "chat:write,commands,channels:history,groups:history,im:history,im:write,files:read,files:write,reactions:write,users:read";

#[derive(Default)]
pub struct Workspace {
    pub sockets: Sockets,
    pub missing_scopes: Vec<&'static str>,
    /// Its channels are shared through Slack Connect, so a message names its files only by their ids.
    pub is_shared: bool,
    pub last_ts: i64,
    /// Each with the length that was announced. It is taken out when it is shared.
    uploads: Vec<Option<(Attachment, usize)>>,
    /// By a message's position: what only Slack keeps of it, as fields of its object.
    extras: HashMap<usize, Value>,
}

pub fn user_id(user: i64) -> String {
    format!("U{user}")
}

pub fn channel_id(room: i64) -> String {
    format!("{}{room}", if room > DIRECT { 'D' } else { 'C' })
}

fn ts(id: i64) -> String {
    format!("{}.{:06}", id / 1_000_000, id % 1_000_000)
}

fn read_id(id: &str) -> Option<i64> {
    id.strip_prefix(['U', 'C', 'D'])?.parse().ok()
}

fn read_ts(ts: &str) -> Option<i64> {
    let (seconds, micros) = ts.split_once('.').filter(|(_, micros)| micros.len() == 6)?;
    format!("{seconds}{micros}").parse().ok()
}

/// A refusal that can happen to anyone.
pub fn error(word: &str) -> Refusal {
    Refusal::new(200, 0, word)
}

/// One that is the caller's fault. Slack gives only the first word.
fn wrong(word: &str, why: &str) -> Refusal {
    error(&format!("{word} {why}")).blamed()
}

fn method(asked: &Asked) -> &str {
    asked.path.strip_prefix("/api/").unwrap_or_else(|| asked.path.split('/').nth(1).unwrap_or(""))
}

pub fn is_authorized(world: &World, asked: &Asked) -> bool {
    let token = match method(asked) {
        "upload" | "respond" => return true,
        "apps.connections.open" => APP_TOKEN,
        _ => TOKEN,
    };
    !world.token_revoked && asked.authorization.strip_prefix("Bearer ") == Some(token)
}

pub fn classify(asked: &Asked) -> (Call, i64) {
    let call = match method(asked) {
        "chat.postMessage" | "files.completeUploadExternal" => Call::Send,
        "chat.update" => Call::Edit,
        "chat.delete" => Call::Delete,
        "chat.postEphemeral" | "views.open" | "respond" => Call::Answer,
        "conversations.history" | "conversations.replies" => Call::History,
        "reactions.add" => Call::React,
        _ => Call::Other,
    };
    (call, read_id(asked.text("channel")).or(read_id(asked.text("channel_id"))).unwrap_or(0))
}

pub fn perform(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let last_part = || asked.path.rsplit('/').next().and_then(|part| part.parse().ok());
    // It is no chat of the world's until the bot writes there, so that reading doesn't change which ids later chats get.
    if let (call, room) = classify(asked)
        && room > DIRECT
        && !world.chats.contains_key(&room)
    {
        if call == Call::History {
            return Ok(json!({"messages": [], "has_more": false}));
        }
        let chat = Chat::new(world.platform, ChatKind::Direct(room - DIRECT), 0);
        world.chats.insert(room, Chat { shut_out: true, ..chat });
    }
    match method(asked) {
        "auth.test" => Ok(json!({
            "url": "https://shop.slack.com/", "team": "Shop", "team_id": "T1",
            "user": BOT_NAME, "user_id": user_id(BOT_ID), "bot_id": "B4242",
        })),
        "apps.connections.open" => Ok(json!({"url": format!("ws://{}/link/?ticket=CANARY-ticket", world.address)})),
        "conversations.open" => open_direct(world, asked),
        "conversations.history" => history::of_channel(world, asked),
        "conversations.replies" => history::of_thread(world, asked),
        "chat.postMessage" => messages::post(world, asked),
        "chat.postEphemeral" => interactions::post_ephemeral(world, asked),
        "chat.update" => messages::update(world, asked),
        "chat.delete" => messages::delete(world, asked),
        "reactions.add" => messages::react(world, asked),
        "files.info" => history::describe_file(world, asked),
        "users.info" if world.slack.missing_scopes.contains(&"users:read") => Err(wrong("missing_scope", "users:read")),
        "users.info" => {
            let user = read_id(asked.text("user")).ok_or_else(|| error("user_not_found"))?;
            Ok(
                json!({"user": {"id": user_id(user), "profile": {"display_name": "", "real_name": format!("Person {user}")}}}),
            )
        }
        "files.getUploadURLExternal" => messages::begin_upload(world, asked),
        "upload" => messages::upload(world, asked, last_part()),
        "files.completeUploadExternal" => messages::share(world, asked),
        "views.open" => interactions::open_form(world, asked),
        "respond" => interactions::follow_up(world, asked, last_part()),
        other => Err(wrong("unknown_method", other)),
    }
}

pub fn respond(world: &World, result: Result<Value, Refusal>) -> Response {
    let refusal = match result {
        Ok(mut body) => {
            body["ok"] = true.into();
            let scopes = SCOPES.split(',').filter(|scope| !world.slack.missing_scopes.contains(scope));
            return ([("x-oauth-scopes", Vec::from_iter(scopes).join(","))], Json(body)).into_response();
        }
        Err(refusal) => refusal,
    };
    let (word, detail) = refusal.text.split_once(' ').unwrap_or((&refusal.text, ""));
    let (status, word) = match refusal.status {
        401 => (200, "invalid_auth"),
        429 => (429, "ratelimited"),
        500 => (200, "internal_error"),
        status => (status, word),
    };
    let mut body = json!({"ok": false, "error": word});
    if word == "missing_scope" {
        body["needed"] = detail.into();
    }
    let retry_after = refusal.retry_after().map(|seconds| [(header::RETRY_AFTER, seconds)]);
    (StatusCode::from_u16(status).unwrap(), retry_after, Json(body)).into_response()
}

/// The number of a channel that the bot is in.
fn reach(world: &World, channel: &str) -> Result<i64, Refusal> {
    let room = read_id(channel).filter(|room| channel == channel_id(*room) && world.chats.contains_key(room));
    let room = room.ok_or_else(|| error("channel_not_found"))?;
    let chat = &world.chats[&room];
    require(!chat.shut_out, || error(if chat.is_direct() { "messages_tab_disabled" } else { "not_in_channel" }))?;
    Ok(room)
}

/// As on the other platforms, a direct chat that the test has not added takes no message.
fn open_direct(world: &World, asked: &Asked) -> Result<Value, Refusal> {
    let kind = ChatKind::Direct(read_id(asked.text("users")).ok_or_else(|| error("user_not_found"))?);
    Ok(json!({"channel": {"id": channel_id(world.chat_id(kind))}}))
}
