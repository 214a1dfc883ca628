//! Sending, editing and reading back.

use chrono::TimeDelta;
use serde_json::Value;

use super::super::asked::{Asked, length, number};
use super::super::refusal::{Refusal, require};
use super::super::world::World;
use super::super::{Author, ChatKind, Ping, Right, Seen, Spot};
use super::gateway::{DIRECT_MESSAGES, Event, GUILD_MESSAGES};
use super::{channels, content, invalid_form, missing_permissions, objects, unknown_message};

/// Discord says only "a few minutes".
const NONCE_LIFETIME: TimeDelta = TimeDelta::minutes(3);

/// A message is found only through its own channel, not through its thread's parent.
pub fn find(world: &World, spot: Spot, id: i64) -> Option<usize> {
    world.find(spot.room, id).filter(|&position| world.messages[position].spot() == spot)
}

pub fn send(world: &mut World, asked: &Asked, channel: i64) -> Result<Value, Refusal> {
    let spot = writable(world, channel)?;
    let nonce = match &asked.fields["nonce"] {
        Value::Number(number) => number.to_string(),
        _ => asked.text("nonce").to_owned(),
    };
    require(length(&nonce) <= 25, || invalid_form("nonce must be 25 or fewer in length"))?;
    let earlier = world.ledger.nonces.get(&nonce).map(|&position| &world.messages[position]);
    if let Some(earlier) = earlier.filter(|it| asked.flag("enforce_nonce") && world.now() - it.at < NONCE_LIFETIME) {
        require(!earlier.deleted, unknown_message)?;
        return Ok(objects::message(world, earlier, true));
    }
    let mut message = content::compose(world, asked, &asked.fields, spot)?;
    message.reply_to = reply_target(world, asked, spot)?;
    let replied = message.reply_to.and_then(|id| world.find(spot.room, id)).map(|at| world.messages[at].author);
    let allowed = &asked.fields["allowed_mentions"];
    if let Some(Author::Person(user)) = replied.filter(|_| allowed.is_null() || allowed["replied_user"] == true) {
        message.pinged.push(Ping::User(user));
    }
    if !nonce.is_empty() {
        world.ledger.nonces.insert(nonce, world.messages.len());
    }
    Ok(publish(world, message))
}

fn writable(world: &mut World, channel: i64) -> Result<Spot, Refusal> {
    let spot = channels::reach(world, channel)?;
    let locked = world.thread(spot).is_some_and(|thread| thread.locked);
    let chat = world.chat(spot.room);
    require(!chat.shut_out, || Refusal::new(403, 50007, "Cannot send messages to this user"))?;
    let takes_text = chat.kind != ChatKind::Forum || spot.thread.is_some();
    require(takes_text, || Refusal::new(400, 50008, "Cannot send messages in a non-text channel").blamed())?;
    require(chat.allows(Right::Send), missing_permissions)?;
    require(!locked || chat.allows(Right::Moderate), channels::locked)?;
    Ok(spot)
}

fn reply_target(world: &World, asked: &Asked, spot: Spot) -> Result<Option<i64>, Refusal> {
    let reference = &asked.fields["message_reference"];
    let Some(id) = number(&reference["message_id"]) else { return Ok(None) };
    let history = || Refusal::new(403, 160_002, "Cannot reply without permission to read message history");
    require(world.chats[&spot.room].allows(Right::History), history)?;
    let exists = find(world, spot, id).is_some();
    let unknown = || Refusal::new(400, 50035, "Invalid Form Body: message_reference is an unknown message");
    require(exists || reference["fail_if_not_exists"] == false, unknown)?;
    Ok(exists.then_some(id))
}

/// Posts the bot's message, which the gateway then tells the bot about.
pub fn publish(world: &mut World, message: Seen) -> Value {
    let position = world.post(message);
    announce_message(world, position);
    objects::message(world, &world.messages[position], true)
}

pub fn react(world: &mut World, channel: i64, id: i64, emoji: &str) -> Result<Value, Refusal> {
    let spot = channels::reach(world, channel)?;
    let position = find(world, spot, id).ok_or_else(unknown_message)?;
    let emoji = percent_encoding::percent_decode_str(emoji).decode_utf8_lossy().into_owned();
    require(!emoji.is_ascii(), || Refusal::new(400, 10014, "Unknown Emoji").blamed())?;
    require(world.chats[&spot.room].allows(Right::React), missing_permissions)?;
    require(world.thread(spot).is_none_or(|thread| !thread.closed), channels::archived)?;
    world.messages[position].reactions = vec![emoji];
    Ok(Value::Null)
}

pub fn announce_message(world: &mut World, position: usize) {
    announce(world, position, "MESSAGE_CREATE");
}

pub fn announce_edit(world: &mut World, position: usize) {
    world.ledger.edits.insert(position, world.clock.now());
    announce(world, position, "MESSAGE_UPDATE");
}

fn announce(world: &mut World, position: usize, name: &'static str) {
    let message = &world.messages[position];
    if let Some(thread) = message.thread.and_then(|id| world.threads.get_mut(&(message.room, id))) {
        thread.closed = false;
        for ping in &message.pinged {
            if let Ping::User(user) = ping {
                channels::join(thread, *user);
            }
        }
    }
    let chat = &world.chats[&message.room];
    if chat.shut_out || world.ledger.is_guild_down && !chat.is_direct() {
        return;
    }
    let object = |with_content| {
        let mut object = objects::message(world, message, with_content);
        if let Some(guild) = objects::guild_id(world, message.room) {
            object["guild_id"] = guild.into();
        }
        object.to_string()
    };
    let event = Event {
        name,
        intent: if chat.is_direct() { DIRECT_MESSAGES } else { GUILD_MESSAGES },
        data: object(true),
        without_content: (message.author != Author::Bot).then(|| object(false)),
    };
    world.gateway.dispatch(event, message.author != Author::Bot);
}

pub fn edit(world: &mut World, asked: &Asked, channel: i64, id: i64) -> Result<Value, Refusal> {
    let spot = channels::reach(world, channel)?;
    let position = find(world, spot, id).filter(|&at| world.messages[at].only_for.is_none());
    let position = position.ok_or_else(unknown_message)?;
    let foreign = || Refusal::new(403, 50005, "Cannot edit a message authored by another user").blamed();
    require(world.messages[position].author == Author::Bot, foreign)?;
    require(world.thread(spot).is_none_or(|thread| !thread.closed), channels::archived)?;
    content::revise(world, position, &asked.fields)?;
    Ok(objects::message(world, &world.messages[position], true))
}

pub fn delete(world: &mut World, channel: i64, id: i64) -> Result<Value, Refusal> {
    let spot = channels::reach(world, channel)?;
    let position = find(world, spot, id).ok_or_else(unknown_message)?;
    require(world.messages[position].author == Author::Bot, || missing_permissions().blamed())?;
    world.messages[position].deleted = true;
    Ok(Value::Null)
}

pub fn history(world: &World, asked: &Asked, channel: i64) -> Result<Value, Refusal> {
    let spot = channels::reach(world, channel)?;
    let limit = asked.number("limit").unwrap_or(50);
    require((1..=100).contains(&limit), || invalid_form("limit must be 1 to 100"))?;
    let (after, before) = (asked.number("after"), asked.number("before").unwrap_or(i64::MAX));
    let positions = world.by_spot.get(&spot).filter(|_| world.chats[&spot.room].allows(Right::History));
    let found: Vec<&Seen> = (positions.into_iter().flatten().map(|&position| &world.messages[position]))
        .filter(|it| !it.deleted && it.only_for.is_none() && it.id > after.unwrap_or(0) && it.id < before)
        .collect();
    // A page lies next to its anchor, and is always listed newest first.
    let size = found.len().min(limit as usize);
    let page = if after.is_some() { &found[..size] } else { &found[found.len() - size..] };
    Ok(page.iter().rev().map(|message| objects::message(world, message, world.reads_everything)).collect())
}
