//! Telegram's JSON objects.

use serde_json::{Value, json};

use super::super::world::World;
use super::super::{ActId, Author, BOT_ID, BOT_NAME, ChatKind, Seen, Thread};

const FIRST_QUERY_ID: i64 = 7_000_000_000;
const TOPIC_COLOR: u32 = 0x6F_B9_F0;

pub fn query_id(act: ActId) -> String {
    (FIRST_QUERY_ID + act.0 as i64).to_string()
}

pub fn act_of_query(id: i64) -> Option<usize> {
    usize::try_from(id.checked_sub(FIRST_QUERY_ID)?).ok()
}

pub fn user(author: Author) -> Value {
    let (id, name) = match author {
        Author::Bot => (BOT_ID, BOT_NAME.to_owned()),
        Author::Person(id) => (id, format!("user{id}")),
        Author::OtherBot => (4343, "other_bot".to_owned()),
        Author::Anonymous => (1_087_968_824, "GroupAnonymousBot".to_owned()),
    };
    json!({"id": id, "is_bot": !matches!(author, Author::Person(_)), "first_name": name, "username": name})
}

pub fn me(world: &World) -> Value {
    let mut me = user(Author::Bot);
    me["can_join_groups"] = true.into();
    me["can_read_all_group_messages"] = world.reads_everything.into();
    me["has_topics_enabled"] = world.has_direct_topics.into();
    me["supports_inline_queries"] = false.into();
    me["can_connect_to_business"] = false.into();
    me["has_main_web_app"] = false.into();
    me
}

pub fn chat(world: &World, room: i64) -> Value {
    let chat = &world.chats[&room];
    match chat.kind {
        _ if chat.is_channel => json!({"id": room, "type": "channel", "title": chat.name}),
        ChatKind::Direct(user) => json!({"id": room, "type": "private", "first_name": format!("user{user}")}),
        ChatKind::BasicGroup => json!({"id": room, "type": "group", "title": chat.name}),
        ChatKind::Group => json!({"id": room, "type": "supergroup", "title": chat.name}),
        ChatKind::Forum => json!({"id": room, "type": "supergroup", "title": chat.name, "is_forum": true}),
    }
}

pub fn topic(topic: &Thread) -> Value {
    json!({"message_thread_id": topic.id, "name": topic.name, "icon_color": TOPIC_COLOR})
}

/// The fields that every message has.
pub fn envelope(world: &World, room: i64, id: i64, author: Author) -> Value {
    json!({"message_id": id, "date": world.now().timestamp(), "chat": chat(world, room), "from": user(author)})
}

pub fn message(world: &World, seen: &Seen) -> Value {
    let mut message = without_reply(world, seen);
    if let Some(replied) = seen.reply_to.and_then(|id| world.find(seen.room, id)) {
        message["reply_to_message"] = without_reply(world, &world.messages[replied]);
        // Outside forums a reply carries a thread id that is no topic's.
        if world.chats[&seen.room].kind == ChatKind::Group {
            message["message_thread_id"] = seen.reply_to.into();
        }
    } else if let Some(topic) = seen.thread.and_then(|id| world.threads.get(&(seen.room, id)))
        && seen.room < 0
    {
        // A plain message in a group's topic seems to reply to the topic's creation.
        let creator = if world.updates.own_topics.contains(&(seen.room, topic.id)) { Author::Bot } else { seen.author };
        let mut creation = envelope(world, seen.room, topic.id, creator);
        creation["message_thread_id"] = topic.id.into();
        creation["is_topic_message"] = true.into();
        creation["forum_topic_created"] = json!({"name": topic.name, "icon_color": TOPIC_COLOR});
        message["reply_to_message"] = creation;
    }
    message
}

fn without_reply(world: &World, seen: &Seen) -> Value {
    let mut message = envelope(world, seen.room, seen.id, seen.author);
    message["date"] = seen.at.timestamp().into();
    if seen.author == Author::Anonymous {
        message["sender_chat"] = chat(world, seen.room);
    }
    if let Some(topic) = seen.thread {
        message["message_thread_id"] = topic.into();
        message["is_topic_message"] = true.into();
    }
    if let Some(file) = &seen.attachment {
        let id = format!("{}_{}", seen.room, seen.id);
        let mut media = json!({"file_id": id, "file_unique_id": id, "file_size": file.content.len()});
        if file.voice {
            (media["duration"], media["mime_type"]) = (1.into(), "audio/ogg".into());
            message["voice"] = media;
        } else if file.picture {
            let small = |width: u32| json!({"file_id": format!("{id}_small"), "file_unique_id": "s", "width": width, "height": 90});
            (media["width"], media["height"]) = (1280.into(), 720.into());
            message["photo"] = json!([small(160), media, small(320)]);
        } else {
            media["file_name"] = file.name.as_str().into();
            message["document"] = media;
        }
        message["caption"] = seen.text.as_str().into();
    } else {
        message["text"] = seen.text.as_str().into();
    }
    if let Some(command) = seen.text.split_whitespace().next().filter(|_| seen.text.starts_with('/')) {
        message["entities"] = json!([{"type": "bot_command", "offset": 0, "length": command.encode_utf16().count()}]);
    }
    if !seen.buttons.is_empty() {
        let rows = seen.buttons.iter().map(|row| {
            row.iter().map(|button| json!({"text": button.label, "callback_data": button.data})).collect::<Value>()
        });
        message["reply_markup"] = json!({"inline_keyboard": rows.collect::<Value>()});
    }
    super::super::seen::overlay(&mut message, &seen.fields);
    message
}
