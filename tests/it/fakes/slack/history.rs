//! Messages as Slack gives them out: in events, and in pages of history.

use serde_json::{Value, json};

use super::{DIRECT, channel_id, error, reach, read_id, read_ts, ts, user_id};
use crate::fakes::asked::Asked;
use crate::fakes::refusal::{Refusal, require};
use crate::fakes::seen::overlay;
use crate::fakes::world::World;
use crate::fakes::{Author, BOT_ID, Right, Seen, Spot};

/// Slack may give fewer than were asked for, so that a client must follow the cursor.
const LONGEST_PAGE: usize = 100;

fn user_of(author: Author) -> String {
    user_id(match author {
        Author::Bot => BOT_ID,
        Author::Person(user) => user,
        Author::OtherBot | Author::Anonymous => 9999,
    })
}

fn replies(world: &World, first: &Seen) -> Vec<usize> {
    let all = world.by_spot.get(&Spot { room: first.room, thread: Some(first.id) }).into_iter().flatten();
    all.copied().filter(|at| is_stored(&world.messages[*at])).collect()
}

fn is_stored(message: &Seen) -> bool {
    !message.deleted && message.only_for.is_none()
}

/// A deleted message that has replies stays as a tombstone.
fn is_in_history(world: &World, message: &Seen) -> bool {
    is_stored(message) || message.only_for.is_none() && !replies(world, message).is_empty()
}

fn file_of(world: &World, position: usize) -> Option<Value> {
    let message = world.messages.get(position)?;
    let file = message.attachment.as_ref()?;
    // Its download answers with a redirect.
    let url = format!("http://{}/files-pri/moved/{}_{}", world.address, message.room, message.id);
    let mut shared =
        json!({"id": format!("FM{position}"), "name": file.name, "size": file.content.len(), "url_private": url});
    if file.voice {
        overlay(&mut shared, &json!({"subtype": "slack_audio", "name": "audio_message.mp4", "mimetype": "video/mp4"}));
    }
    Some(shared)
}

pub fn describe_file(world: &World, asked: &Asked) -> Result<Value, Refusal> {
    let position = asked.text("file").strip_prefix("FM").and_then(|position| position.parse().ok());
    Ok(json!({"file": position.and_then(|position| file_of(world, position)).ok_or_else(|| error("file_not_found"))?}))
}

pub fn object(world: &World, position: usize) -> Value {
    let message = &world.messages[position];
    let escaped = message.text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut object = json!({"type": "message", "ts": ts(message.id), "user": user_of(message.author), "text": escaped});
    if !matches!(message.author, Author::Person(_)) {
        object["bot_id"] = if message.author == Author::Bot { "B4242" } else { "B9999" }.into();
        overlay(&mut object, &json!({"blocks": serde_json::from_str::<Value>(&message.markup).ok()}));
    }
    if let Some(root) = message.thread {
        let first = &world.messages[world.positions[&(message.room, root)]];
        (object["thread_ts"], object["parent_user_id"]) = (ts(root).into(), user_of(first.author).into());
    } else if let Some(latest) = replies(world, message).pop() {
        (object["thread_ts"], object["latest_reply"]) = (ts(message.id).into(), ts(world.messages[latest].id).into());
    }
    if let Some(mut shared) = file_of(world, position) {
        if world.slack.is_shared {
            shared = json!({"id": shared["id"], "mode": "file_access", "file_access": "check_file_info"});
        }
        (object["subtype"], object["files"]) = ("file_share".into(), json!([shared]));
    }
    overlay(&mut object, world.slack.extras.get(&position).unwrap_or(&Value::Null));
    overlay(&mut object, &message.fields);
    if message.deleted {
        let (ts, latest) = (&object["ts"], &object["latest_reply"]);
        return json!({
            "type": "message", "subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted.",
            "hidden": true, "ts": ts, "thread_ts": ts, "latest_reply": latest,
        });
    }
    object
}

/// The bot's own posts come back too.
pub fn announce_message(world: &mut World, position: usize) {
    announce(world, position, object(world, position));
}

pub fn announce_edit(world: &mut World, position: usize) {
    let now = ts(world.next_id(0));
    let edited = json!({"user": user_of(world.messages[position].author), "ts": now});
    world.slack.extras.entry(position).or_insert(json!({}))["edited"] = edited;
    let event = json!({"type": "message", "subtype": "message_changed", "hidden": true, "ts": now, "message": object(world, position)});
    announce(world, position, event);
}

fn announce(world: &mut World, position: usize, mut event: Value) {
    let (room, is_own) = (world.messages[position].room, world.messages[position].author == Author::Bot);
    if world.chat(room).shut_out {
        return;
    }
    event["channel"] = channel_id(room).into();
    event["channel_type"] = if world.chat(room).is_direct() { "im" } else { "channel" }.into();
    let event_id = format!("Ev{}", world.touched.len());
    let payload =
        json!({"type": "event_callback", "team_id": "T1", "api_app_id": "A4242", "event_id": event_id, "event": event});
    world.slack.sockets.deliver_event(payload, !is_own);
}

fn readable(world: &mut World, asked: &Asked) -> Result<i64, Refusal> {
    // A direct chat that takes no messages can still be read.
    let direct = read_id(asked.text("channel")).filter(|room| *room > DIRECT);
    let room = direct.map_or_else(|| reach(world, asked.text("channel")), Ok)?;
    require(world.chat(room).allows(Right::History), || error("missing_scope channels:history")).map(|()| room)
}

/// Newest first, and without the replies that stayed in their threads.
pub fn of_channel(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let room = readable(world, asked)?;
    let is_broadcast =
        |at: &usize| world.slack.extras.get(at).is_some_and(|extras| extras["subtype"] == "thread_broadcast");
    let is_listed = |at: &usize| {
        let message = &world.messages[*at];
        message.room == room && is_in_history(world, message) && (message.thread.is_none() || is_broadcast(at))
    };
    let is_recent = |at: &usize| is_after(asked, &world.messages[*at]);
    Ok(page(world, asked, (0..world.messages.len()).rev().take_while(is_recent).filter(is_listed).collect()))
}

/// The first message leads, whatever `oldest` is.
pub fn of_thread(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let room = readable(world, asked)?;
    let first = read_ts(asked.text("ts")).and_then(|id| world.positions.get(&(room, id)).copied());
    let first =
        first.filter(|at| is_in_history(world, &world.messages[*at])).ok_or_else(|| error("thread_not_found"))?;
    let replies = replies(world, &world.messages[first]).into_iter().filter(|at| is_after(asked, &world.messages[*at]));
    Ok(page(world, asked, std::iter::once(first).chain(replies).collect()))
}

fn is_after(asked: &Asked, message: &Seen) -> bool {
    read_ts(asked.text("oldest")).is_none_or(|oldest| message.id + i64::from(asked.flag("inclusive")) > oldest)
}

/// The cursor is the position of the page's first message.
fn page(world: &World, asked: &Asked, positions: Vec<usize>) -> Value {
    let limit = asked.number("limit").map_or(LONGEST_PAGE, |limit| LONGEST_PAGE.min(limit as usize));
    let mut rest =
        positions.into_iter().skip_while(|at| asked.number("cursor").is_some_and(|cursor| cursor != *at as i64));
    let mut messages: Vec<_> = rest.by_ref().take(limit).map(|at| object(world, at)).collect();
    if !asked.flag("include_all_metadata") {
        messages.iter_mut().for_each(|message| overlay(message, &json!({"metadata": null})));
    }
    let next = rest.next().map(|at| at.to_string()).unwrap_or_default();
    json!({"messages": messages, "has_more": !next.is_empty(), "response_metadata": {"next_cursor": next}})
}
