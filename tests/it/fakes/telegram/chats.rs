//! Chats, the bot's standing in them, and topics.

use serde_json::{Value, json};

use super::super::asked::Asked;
use super::super::refusal::{Refusal, require};
use super::super::world::World;
use super::super::{Author, BOT_ID, ChatKind, Right, Spot};
use super::{bad, objects, wrong};

const ADMIN_RIGHTS: &str = "can_be_edited is_anonymous can_manage_chat can_change_info can_delete_messages \
    can_manage_video_chats can_invite_users can_restrict_members can_pin_messages can_promote_members \
    can_post_stories can_edit_stories can_delete_stories";
const MEMBER_RIGHTS: &str = "can_send_messages can_send_audios can_send_documents can_send_photos can_send_videos \
    can_send_video_notes can_send_voice_notes can_send_polls can_send_other_messages can_add_web_page_previews \
    can_change_info can_invite_users can_pin_messages can_manage_topics";

/// The chat that a call names, if the bot can reach it.
pub fn reach(world: &World, asked: &Asked) -> Result<i64, Refusal> {
    let forbidden = |why: &str| Refusal::new(403, 0, format!("Forbidden: {why}"));
    let room = asked.number("chat_id").ok_or_else(|| wrong("chat_id is empty"))?;
    let chat = world.chats.get(&room).ok_or_else(|| match room {
        1.. => forbidden("bot can't initiate conversation with a user"),
        _ => bad("chat not found"),
    })?;
    let moved = || Refusal { moved_to: chat.moved_to, ..bad("group chat was upgraded to a supergroup chat") };
    require(chat.moved_to.is_none(), moved)?;
    require(!chat.shut_out, || match chat.kind {
        ChatKind::Direct(_) => forbidden("bot was blocked by the user"),
        ChatKind::BasicGroup => forbidden("bot was kicked from the group chat"),
        ChatKind::Group | ChatKind::Forum => forbidden("bot was kicked from the supergroup chat"),
    })?;
    Ok(room)
}

/// Where a new message lands.
pub fn destination(world: &mut World, asked: &Asked) -> Result<Spot, Refusal> {
    let room = reach(world, asked)?;
    let chat = &world.chats[&room];
    require(chat.allows(Right::Send), || bad("not enough rights to send text messages to the chat"))?;
    let spot = Spot { room, thread: asked.number("message_thread_id").filter(|_| has_topics(world, room)) };
    if let Some(id) = spot.thread {
        // General is topic 1, but must be addressed without an id.
        let topic = world.thread(spot).ok_or(Refusal { violation: id == 1, ..bad("message thread not found") })?;
        require(!topic.closed, || bad("TOPIC_CLOSED"))?;
    }
    Ok(spot)
}

pub fn describe(world: &World, asked: &Asked) -> Result<Value, Refusal> {
    let mut chat = objects::chat(world, reach(world, asked)?);
    chat["accent_color_id"] = 0.into();
    chat["max_reaction_count"] = 11.into();
    chat["accepted_gift_types"] =
        json!({"unlimited_gifts": false, "limited_gifts": false, "unique_gifts": false, "premium_subscription": false});
    Ok(chat)
}

pub fn member(world: &World, asked: &Asked) -> Result<Value, Refusal> {
    let chat = &world.chats[&reach(world, asked)?];
    let user = asked.number("user_id").ok_or_else(|| wrong("invalid user_id specified"))?;
    if user != BOT_ID {
        return Ok(json!({"status": "member", "user": objects::user(user.into())}));
    }
    let (mut member, denied) = if !chat.allows(Right::Send) {
        (json!({"status": "restricted", "is_member": true, "until_date": 0}), MEMBER_RIGHTS)
    } else if chat.allows(Right::Moderate) {
        (json!({"status": "administrator", "can_manage_topics": chat.allows(Right::Threads)}), ADMIN_RIGHTS)
    } else {
        (json!({"status": "member"}), "")
    };
    for right in denied.split_whitespace() {
        member[right] = false.into();
    }
    member["user"] = objects::user(Author::Bot);
    Ok(member)
}

fn has_topics(world: &World, room: i64) -> bool {
    let chat = &world.chats[&room];
    chat.kind == ChatKind::Forum || chat.is_direct() && world.has_direct_topics
}

fn forum(world: &World, asked: &Asked) -> Result<(i64, bool), Refusal> {
    let room = reach(world, asked)?;
    let chat = &world.chats[&room];
    require(has_topics(world, room), || bad("the chat is not a forum"))?;
    Ok((room, chat.is_direct() || chat.allows(Right::Threads) && chat.allows(Right::Moderate)))
}

pub fn create_topic(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let (room, manages_topics) = forum(world, asked)?;
    require(manages_topics, || bad("not enough rights to create a topic"))?;
    let name: String = asked.text("name").trim().chars().take(128).collect();
    require(!name.is_empty(), || wrong("name must be non-empty"))?;
    let id = world.next_id(room);
    world.updates.own_topics.push((room, id));
    Ok(objects::topic(&world.open_thread(room, id, name)))
}

pub fn set_topic_closed(world: &mut World, asked: &Asked, closed: bool) -> Result<Value, Refusal> {
    let (room, manages_topics) = forum(world, asked)?;
    require(room < 0, || wrong("the chat is not a supergroup"))?;
    let spot = Spot { room, thread: asked.number("message_thread_id") };
    let topic = world.thread(spot).ok_or_else(|| bad("TOPIC_ID_INVALID"))?;
    require(manages_topics && !topic.locked, || bad("not enough rights to close or open the topic"))?;
    require(topic.closed != closed, || bad("TOPIC_NOT_MODIFIED"))?;
    topic.closed = closed;
    Ok(true.into())
}
