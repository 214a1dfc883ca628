//! Channels, threads and forum posts.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use super::super::asked::{Asked, length};
use super::super::refusal::{Refusal, require};
use super::super::world::{Chat, World};
use super::super::{ChatKind, Right, Seen, Spot, Thread};
use super::{content, invalid_form, messages, missing_permissions, objects, unknown_message};

fn wrong_type() -> Refusal {
    Refusal::new(400, 50024, "Cannot execute action on this channel type").blamed()
}

pub fn locked() -> Refusal {
    Refusal::new(403, 160_005, "Thread is locked")
}

pub fn archived() -> Refusal {
    Refusal::new(400, 50083, "Thread is archived")
}

/// The chat or thread with this channel id, if the bot can see it.
pub fn reach(world: &World, channel: i64) -> Result<Spot, Refusal> {
    let spot = match world.ledger.parents.get(&channel) {
        Some(&room) if world.threads.contains_key(&(room, channel)) => Spot { room, thread: Some(channel) },
        _ => channel.into(),
    };
    let chat = world.chats.get(&spot.room).ok_or_else(|| Refusal::new(404, 10003, "Unknown Channel"))?;
    require(!chat.shut_out || chat.is_direct(), || Refusal::new(403, 50001, "Missing Access"))?;
    Ok(spot)
}

/// Opening always works. Someone who takes no direct messages refuses the first one.
pub fn open_direct(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let person = asked.number("recipient_id").ok_or_else(|| invalid_form("recipient_id"))?;
    let room = world.chat_id(ChatKind::Direct(person));
    world.ledger.opened.insert(room, person);
    Ok(json!({"id": room.to_string(), "type": 1, "recipients": [objects::user(person.into())]}))
}

/// It is no chat of the world's until the bot writes there, so that reading doesn't change which ids later chats get.
pub fn is_only_opened(world: &World, room: i64) -> bool {
    world.ledger.opened.contains_key(&room) && !world.chats.contains_key(&room)
}

pub fn add_if_only_opened(world: &mut World, room: i64) {
    if is_only_opened(world, room) {
        let chat = Chat::new(world.platform, ChatKind::Direct(world.ledger.opened[&room]), 0);
        world.chats.insert(room, Chat { shut_out: true, ..chat });
    }
}

pub fn active_threads(world: &World) -> Value {
    let active = world.threads.values().filter(|thread| !thread.closed && !world.chats[&thread.room].shut_out);
    json!({"threads": active.map(|thread| objects::channel(world, thread.into())).collect::<Value>(), "members": []})
}

/// The last to be archived comes first.
pub fn archived_threads(world: &World, asked: &Asked, channel: i64) -> Result<Value, Refusal> {
    let spot = reach(world, channel)?;
    require(spot.thread.is_none() && !world.chats[&spot.room].is_direct(), wrong_type)?;
    require(world.chats[&spot.room].allows(Right::History), || Refusal::new(403, 50001, "Missing Access"))?;
    let limit = asked.number("limit").unwrap_or(50) as usize;
    require((2..=100).contains(&limit), || invalid_form("limit must be 2 to 100"))?;
    let before = match asked.text("before") {
        "" => DateTime::<Utc>::MAX_UTC,
        written => written.parse().map_err(|_| invalid_form("before is no time"))?,
    };
    let mut archived = Vec::from_iter(world.threads.values().filter(|thread| thread.room == channel && thread.closed));
    archived.retain(|thread| archived_at(world, thread) < before);
    archived.sort_by_key(|thread| std::cmp::Reverse(archived_at(world, thread)));
    let page = archived.iter().take(limit).map(|&thread| objects::channel(world, thread.into()));
    Ok(json!({"threads": page.collect::<Value>(), "members": [], "has_more": archived.len() > limit}))
}

pub fn last_message(world: &World, spot: Spot) -> Option<&Seen> {
    world.by_spot.get(&spot)?.iter().map(|&position| &world.messages[position]).rfind(|it| it.only_for.is_none())
}

/// A test archives a thread as of its last message. No two are archived in the same microsecond.
pub fn archived_at(world: &World, thread: &Thread) -> DateTime<Utc> {
    let by_bot = world.ledger.own_threads.get(&thread.id).copied().flatten();
    let time = by_bot.max(last_message(world, thread.into()).map(|last| last.at)).unwrap_or_default();
    time + TimeDelta::microseconds(thread.id % (1 << 22))
}

fn thread_name(asked: &Asked) -> Result<String, Refusal> {
    let name = asked.text("name").trim();
    require((1..=100).contains(&length(name)), || invalid_form("name must be 1 to 100 characters"))?;
    let known = asked.number("auto_archive_duration").is_none_or(|minutes| [60, 1440, 4320, 10080].contains(&minutes));
    require(known, || invalid_form("auto_archive_duration"))?;
    Ok(name.to_owned())
}

pub fn open_thread(world: &mut World, asked: &Asked, channel: i64, message: i64) -> Result<Value, Refusal> {
    let (name, spot) = (thread_name(asked)?, reach(world, channel)?);
    let chat = &world.chats[&spot.room];
    require(spot.thread.is_none() && matches!(chat.kind, ChatKind::Group | ChatKind::BasicGroup), wrong_type)?;
    require(chat.allows(Right::Threads), missing_permissions)?;
    messages::find(world, spot, message).ok_or_else(unknown_message)?;
    let exists = world.threads.contains_key(&(channel, message));
    require(!exists, || Refusal::new(400, 160_004, "A thread has already been created for this message"))?;
    world.ledger.own_threads.insert(message, None);
    let thread = world.open_thread(channel, message, name);
    Ok(objects::channel(world, (&thread).into()))
}

pub fn open_post(world: &mut World, asked: &Asked, channel: i64) -> Result<Value, Refusal> {
    let (name, spot) = (thread_name(asked)?, reach(world, channel)?);
    let chat = &world.chats[&spot.room];
    require(spot.thread.is_none() && chat.kind == ChatKind::Forum, wrong_type)?;
    require(chat.allows(Right::Send), missing_permissions)?;
    let mut message = content::compose(world, asked, &asked.fields["message"], spot)?;
    message.thread = Some(message.id);
    world.ledger.own_threads.insert(message.id, None);
    let thread = world.open_thread(channel, message.id, name);
    let mut post = objects::channel(world, (&thread).into());
    post["message"] = messages::publish(world, message);
    Ok(post)
}

fn thread(world: &mut World, channel: i64) -> Result<(&mut Thread, bool), Refusal> {
    let spot = reach(world, channel)?;
    let moderates = world.chat(spot.room).allows(Right::Moderate);
    Ok((world.thread(spot).ok_or_else(wrong_type)?, moderates))
}

pub fn change_thread(world: &mut World, asked: &Asked, channel: i64) -> Result<Value, Refusal> {
    let (thread, moderates) = thread(world, channel)?;
    let (archive, lock) = (asked.fields["archived"].as_bool(), asked.fields["locked"].as_bool());
    require(!thread.closed || archive == Some(false), archived)?;
    require(!thread.locked || moderates, locked)?;
    require(![lock, archive].contains(&Some(true)) || moderates, missing_permissions)?;
    if asked.fields["name"].is_string() {
        thread.name = thread_name(asked)?;
    }
    (thread.closed, thread.locked) = (archive.unwrap_or(thread.closed), lock.unwrap_or(thread.locked));
    let (spot, now) = (Spot::from(&*thread), world.now());
    world.ledger.own_threads.entry(channel).and_modify(|archived| *archived = Some(now));
    Ok(objects::channel(world, spot))
}

pub fn add_member(world: &mut World, channel: i64, user: i64) -> Result<Value, Refusal> {
    let (thread, _) = thread(world, channel)?;
    require(!thread.closed, archived)?;
    join(thread, user);
    Ok(Value::Null)
}

pub fn join(thread: &mut Thread, user: i64) {
    if !thread.members.contains(&user) {
        thread.members.push(user);
    }
}
