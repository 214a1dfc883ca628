//! Turns Slack's events, interactions and commands into what the handler understands.

use regex::regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{content, ids};
use crate::domain::{MessageId, Place, Posted, RoomId, TopicId, UserId};
use crate::platforms::reading::{joined, list, text};
use crate::platforms::{Command, InboundMessage, OwnMessage, Sender, Tap, mentions};

/// The block and the element of a form's one field.
pub const FIELD: &str = "text";

/// A form's submission names no channel or message, so the form carries them.
#[derive(Serialize, Deserialize)]
pub struct FormOrigin {
    pub data: String,
    pub on: Option<Posted>,
    pub place: Place,
}

/// `None` for bots, our own posts among them, and for notices of what happened.
pub fn writer(message: &Value) -> Option<UserId> {
    let is_said = matches!(text(&message["subtype"]), "" | "file_share" | "thread_broadcast" | "me_message");
    ids::of(&message["user"]).filter(|_| is_said && message["bot_id"].is_null()).map(UserId)
}

pub fn event(event: &Value, me: UserId) -> Option<InboundMessage> {
    match (text(&event["type"]), text(&event["subtype"])) {
        ("message", "message_changed") => {
            let mut changed = event["message"].as_object().cloned()?;
            changed.insert("channel".into(), event["channel"].clone());
            // It also fires when Slack adds a preview, or counts a reply.
            message(&changed.into(), me).filter(|changed| changed.edited_at.is_some())
        }
        ("message", _) => message(event, me),
        _ => None,
    }
}

/// What a reply to one of our own messages shows of that is left empty, since the event doesn't say.
pub fn message(message: &Value, me: UserId) -> Option<InboundMessage> {
    let (user, ts, room) = (writer(message)?, ids::ts_of(message)?, RoomId(ids::of(&message["channel"])?));
    let root = ids::of(&message["thread_ts"]).filter(|root| *root != ts.0);
    let is_own = root.is_some() && ids::of(&message["parent_user_id"]) == Some(me.0);
    let mentioned =
        mentions::ids_in(&format!("{}{}", message["text"], message["attachments"]), regex!("<@([0-9A-Z]+)"));
    Some(InboundMessage {
        sender: Sender::User(user),
        fragment: content::read(ts, message, me),
        edited_at: ids::time_of(&message["edited"]["ts"]),
        direct: is_direct(room),
        mentions_bot: text(&message["text"]).contains(&format!("<@{me}>")),
        mentions: mentioned.iter().filter_map(|id| Some((UserId(id.parse().ok()?), None))).collect(),
        place: Place { room, topic: root.map(TopicId), reply_to: root.map(MessageId) },
        replied_to_own: is_own.then(|| own_message(&Value::Null)),
        parent: None,
        in_own_thread: is_own,
    })
}

pub fn is_direct(room: RoomId) -> bool {
    room.0.as_str().starts_with('D')
}

pub fn own_message(message: &Value) -> OwnMessage {
    let blocks = list(&message["blocks"]);
    let button = blocks.iter().flat_map(|block| list(&block["elements"])).find_map(|element| element["value"].as_str());
    OwnMessage { text: joined(blocks.iter().map(content::words_in), "\n"), button: button.map(Into::into) }
}

pub fn tap(payload: &Value) -> Option<Tap> {
    let (id, user) = (payload["trigger_id"].as_str()?.into(), UserId(ids::of(&payload["user"]["id"])?));
    let (FormOrigin { data, on, place }, typed) = match text(&payload["type"]) {
        "block_actions" => (tapped(payload)?, None),
        "view_submission" => {
            let typed = text(&payload["view"]["state"]["values"][FIELD][FIELD]["value"]);
            (serde_json::from_str(text(&payload["view"]["private_metadata"])).ok()?, Some(typed.into()))
        }
        _ => return None,
    };
    Some(Tap { id, user, data, on, place, typed, is_read_only: false })
}

fn tapped(payload: &Value) -> Option<FormOrigin> {
    let container = &payload["container"];
    let (room, ts) = (RoomId(ids::of(&container["channel_id"])?), ids::of(&container["message_ts"]));
    // A thread's first message, and a reply that was also sent to the channel, are mostly tapped in the channel.
    let root = ids::of(&container["thread_ts"]).or(ids::of(&payload["message"]["thread_ts"]));
    let root = root.filter(|root| Some(*root) != ts && payload["message"]["subtype"] != "thread_broadcast");
    let on = ts.filter(|_| container["is_ephemeral"] != true).map(|ts| Posted { room, message: MessageId(ts) });
    let place = Place { topic: root.map(TopicId), ..Place::room(room) };
    Some(FormOrigin { data: text(&payload["actions"][0]["value"]).into(), on, place })
}

/// The first word after the slash command names ours. Whether a direct chat is the bot's is yet to be found out.
pub fn command(payload: &Value) -> Option<Command> {
    // The manifest asks for it as it was typed.
    let line = text(&payload["text"]).trim();
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let name = name.trim_start_matches('/');
    Some(Command {
        id: payload["trigger_id"].as_str()?.into(),
        sender: Sender::User(UserId(ids::of(&payload["user_id"])?)),
        place: Place::room(RoomId(ids::of(&payload["channel_id"])?)),
        parent: None,
        direct: false,
        name: if name.is_empty() { Ok(crate::domain::CommandName::Help) } else { name.parse().or(Err(name.into())) },
        arguments: arguments.trim().into(),
        flaw: None,
    })
}
