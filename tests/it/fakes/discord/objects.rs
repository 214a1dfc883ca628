//! Discord's JSON objects.

use serde_json::{Value, json};

use super::super::world::World;
use super::super::{Author, BOT_ID, BOT_NAME, ChatKind, Ping, Right, Seen, Spot};
use super::{GUILD_ID, channels};

pub const EPHEMERAL: i64 = 1 << 6;
pub const NO_EMBEDS: i64 = 1 << 2;
pub const SILENT: i64 = 1 << 12;
pub const VOICE: i64 = 1 << 13;

const BOT_ROLE: i64 = GUILD_ID + 1;
/// View, send, embed, attach, history, create threads and send in threads.
const INVITED_WITH: u64 = 309_237_763_072;
const MESSAGE_CONTENT_ALLOWED: u64 = 1 << 19;
const PERMISSIONS: [(Right, u64); 7] = [
    (Right::React, 1 << 6),
    (Right::Speak, 1 << 46),
    (Right::Send, 1 << 11 | 1 << 38),
    (Right::Attach, 1 << 15),
    (Right::History, 1 << 16),
    (Right::Moderate, 1 << 34),
    (Right::Threads, 1 << 35),
];

impl super::super::Fake {
    pub fn own_role(&self) -> i64 {
        BOT_ROLE
    }

    /// How a person mentions the role that Discord made for the bot.
    pub fn role_mention(&self) -> String {
        format!("<@&{BOT_ROLE}>")
    }
}

pub fn channel_id(spot: Spot) -> String {
    spot.thread.unwrap_or(spot.room).to_string()
}

pub fn guild_id(world: &World, room: i64) -> Option<String> {
    (!world.chats[&room].is_direct()).then(|| GUILD_ID.to_string())
}

pub fn user(author: Author) -> Value {
    let (id, name) = match author {
        Author::Bot => (BOT_ID, BOT_NAME.to_owned()),
        Author::Person(id) => (id, format!("user{id}")),
        Author::OtherBot => (4343, "other_bot".to_owned()),
        Author::Anonymous => (4444, "webhook".to_owned()),
    };
    json!({"id": id.to_string(), "username": name, "avatar": null, "bot": !matches!(author, Author::Person(_))})
}

fn user_by_id(id: i64) -> Value {
    user(if id == BOT_ID { Author::Bot } else { id.into() })
}

pub fn member(world: &World, id: i64) -> Value {
    let roles = Vec::from_iter((id == BOT_ID).then(|| BOT_ROLE.to_string()));
    let mut user = user_by_id(id);
    user.as_object_mut().unwrap().extend(world.user_fields.as_object().cloned().unwrap_or_default());
    json!({"user": user, "roles": roles, "joined_at": world.now(), "deaf": false, "mute": false, "flags": 0})
}

pub fn application(world: &World) -> Value {
    json!({
        "id": BOT_ID.to_string(), "name": BOT_NAME, "description": "", "verify_key": "", "bot_public": false,
        "bot_require_code_grant": false, "flags": if world.reads_everything { MESSAGE_CONTENT_ALLOWED } else { 0 },
    })
}

pub fn roles() -> Value {
    let role = |id: i64, name: &str, permissions: u64| {
        let tags = if id == BOT_ROLE { json!({"bot_id": BOT_ID.to_string()}) } else { json!({}) };
        json!({
            "id": id.to_string(), "name": name, "permissions": permissions.to_string(), "position": id - GUILD_ID,
            "color": 0, "colors": {"primary_color": 0}, "hoist": false, "managed": id == BOT_ROLE,
            "mentionable": false, "flags": 0, "tags": tags,
        })
    };
    json!([role(GUILD_ID, "@everyone", 0), role(BOT_ROLE, BOT_NAME, INVITED_WITH)])
}

pub fn guild() -> Value {
    json!({
        "id": GUILD_ID.to_string(), "name": "guild", "owner_id": "1", "roles": roles(), "emojis": [], "stickers": [],
        "features": [], "verification_level": 0, "default_message_notifications": 0, "explicit_content_filter": 0,
        "mfa_level": 0, "nsfw_level": 0, "system_channel_flags": 0, "premium_tier": 0, "preferred_locale": "en-US",
        "premium_progress_bar_enabled": false,
    })
}

pub fn channel(world: &World, spot: Spot) -> Value {
    let (id, chat) = (channel_id(spot), &world.chats[&spot.room]);
    if let Some(thread) = spot.thread.and_then(|id| world.threads.get(&(spot.room, id))) {
        return json!({
            "id": id, "type": 11, "guild_id": GUILD_ID.to_string(), "parent_id": spot.room.to_string(),
            "name": thread.name, "owner_id": if world.ledger.own_threads.contains_key(&thread.id) { BOT_ID } else { 1 }.to_string(),
            "last_message_id": channels::last_message(world, spot).map(|last| last.id.to_string()),
            "thread_metadata": {
                "archived": thread.closed, "locked": thread.locked, "auto_archive_duration": 10080,
                "archive_timestamp": channels::archived_at(world, thread),
            },
        });
    }
    if let ChatKind::Direct(person) = chat.kind {
        return json!({"id": id, "type": 1, "recipients": [user(person.into())]});
    }
    let bits = |held| PERMISSIONS.iter().filter(|(right, _)| chat.allows(*right) == held).map(|(_, bits)| bits).sum();
    let (allow, deny): (u64, u64) = (bits(true), bits(false));
    let overwrite = json!({"id": BOT_ID.to_string(), "type": 1, "allow": allow.to_string(), "deny": deny.to_string()});
    json!({
        "id": id, "type": if chat.kind == ChatKind::Forum { 15 } else { 0 }, "guild_id": GUILD_ID.to_string(),
        "name": chat.name, "position": 0, "permission_overwrites": [overwrite],
    })
}

/// Without the Message Content intent, a message that isn't meant for the bot comes empty.
pub fn message(world: &World, seen: &Seen, with_content: bool) -> Value {
    let mut message = without_reply(world, seen);
    let replied = seen.reply_to.and_then(|id| world.find(seen.room, id)).map(|position| &world.messages[position]);
    if let Some(id) = seen.reply_to {
        message["type"] = 19.into();
        message["message_reference"] = json!({"message_id": id.to_string(), "channel_id": channel_id(seen.spot())});
        message["referenced_message"] = replied.map(|replied| without_reply(world, replied)).into();
    }
    let for_the_bot = seen.author == Author::Bot
        || world.chats[&seen.room].is_direct()
        || seen.markup.contains(&format!("<@{BOT_ID}>"))
        || replied.is_some_and(|replied| replied.author == Author::Bot);
    if !with_content && !for_the_bot {
        (message["content"], message["attachments"]) = ("".into(), json!([]));
    }
    message
}

fn without_reply(world: &World, seen: &Seen) -> Value {
    let rows = seen.buttons.iter().map(|row| {
        let buttons = row.iter().map(|it| json!({"type": 2, "style": 2, "label": it.label, "custom_id": it.data}));
        json!({"type": 1, "components": buttons.collect::<Value>()})
    });
    let mentions = seen.pinged.iter().filter_map(|ping| match ping {
        Ping::User(id) => Some(user_by_id(*id)),
        _ => None,
    });
    let attachments = seen.attachment.iter().map(|file| {
        let url = format!("http://{}/attachments/{}_{}?ex=1&hm=signature", world.address, seen.room, seen.id);
        // What is not ASCII is dropped from the name, which is then kept as the title.
        let title = file.name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_ascii());
        let name = file.name.replace(|c: char| !c.is_ascii(), "");
        json!({"id": seen.id.to_string(), "filename": name, "title": title, "size": file.content.len(), "url": url, "proxy_url": url})
    });
    let mut message = json!({
        "id": seen.id.to_string(), "channel_id": channel_id(seen.spot()), "type": 0, "author": user(seen.author),
        "content": seen.markup, "timestamp": seen.at, "tts": false, "pinned": false, "embeds": [],
        "mention_everyone": false, "mention_roles": [], "mentions": mentions.collect::<Value>(),
        "attachments": attachments.collect::<Value>(), "components": rows.collect::<Value>(),
        "flags": if seen.only_for.is_some() { EPHEMERAL } else { 0 },
    });
    if seen.attachment.as_ref().is_some_and(|file| file.voice) {
        message["flags"] = VOICE.into();
    }
    let edited = world.positions.get(&(seen.room, seen.id)).and_then(|position| world.ledger.edits.get(position));
    message["edited_timestamp"] = json!(edited.copied().or((!seen.earlier.is_empty()).then(|| world.now())));
    super::super::seen::overlay(&mut message, &seen.fields);
    if seen.author == Author::Anonymous {
        message["webhook_id"] = message["author"]["id"].clone();
    }
    message
}
