//! Posts, edits, reactions and uploads.

use serde_json::{Value, json};

use super::{blocks, channel_id, error, history, reach, read_ts, ts, wrong};
use crate::fakes::asked::{Asked, text};
use crate::fakes::refusal::{Refusal, require};
use crate::fakes::world::World;
use crate::fakes::{Attachment, Author, Right, Seen, Spot};

/// Where a call posts. A thread is named by its first message, never by a reply.
pub fn spot(world: &mut World, channel: &str, asked: &Asked) -> Result<Spot, Refusal> {
    let room = reach(world, channel)?;
    require(world.chat(room).allows(Right::Send), || error("restricted_action"))?;
    if asked.fields["thread_ts"].is_null() {
        return Ok(room.into());
    }
    let root = read_ts(asked.text("thread_ts")).ok_or_else(|| wrong("invalid_thread_ts", "it is no ts"))?;
    let first = world.find(room, root).ok_or_else(|| error("thread_not_found"))?;
    require(world.messages[first].thread.is_none(), || wrong("invalid_thread_ts", "it names a reply"))?;
    require(world.messages[first].only_for.is_none(), || wrong("invalid_thread_ts", "it names an ephemeral"))?;
    Ok(Spot { room, thread: Some(root) })
}

/// A new message, not yet posted. Only a mention or a direct message rings.
pub fn compose(world: &mut World, spot: Spot, blocks: &Value, preview: &str) -> Result<Seen, Refusal> {
    let blocks::Shown { text, buttons, pinged } = blocks::read(blocks, preview)?;
    let sound = !pinged.is_empty() || world.chat(spot.room).is_direct();
    let markup = blocks.to_string();
    Ok(Seen { text, markup, buttons, pinged, sound, reply_to: spot.thread, ..world.draft(spot, Author::Bot) })
}

fn publish(world: &mut World, asked: &Asked, message: Seen, extras: Value) -> usize {
    let position = world.post(Seen { in_doubt: asked.in_doubt, arrived: asked.arrived, ..message });
    world.slack.extras.insert(position, extras);
    history::announce_message(world, position);
    position
}

pub fn post(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let (spot, metadata) = (spot(world, asked.text("channel"), asked)?, asked.nested("metadata"));
    let is_sound = !text(&metadata["event_type"]).contains('.') && metadata["event_payload"].is_object();
    require(metadata.is_null() || is_sound, || wrong("invalid_metadata_format", ""))?;
    require(!asked.flag("link_names") && asked.fields["parse"].is_null(), || {
        wrong("invalid_arguments", "bare names would ping")
    })?;
    let mut message = compose(world, spot, &asked.nested("blocks"), asked.text("text"))?;
    message.link_previews = ["unfurl_links", "unfurl_media"].iter().any(|key| asked.nested(key) != false);
    let subtype = (spot.thread.is_some() && asked.flag("reply_broadcast")).then_some("thread_broadcast");
    let position = publish(world, asked, message, json!({"metadata": metadata, "subtype": subtype}));
    let object = history::object(world, position);
    Ok(json!({"channel": channel_id(spot.room), "ts": object["ts"], "message": object}))
}

fn find(world: &World, asked: &Asked, key: &str) -> Result<usize, Refusal> {
    let room = reach(world, asked.text("channel"))?;
    let position = read_ts(asked.text(key)).and_then(|id| world.find(room, id));
    position.filter(|at| world.messages[*at].only_for.is_none()).ok_or_else(|| error("message_not_found"))
}

pub fn update(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let (position, blocks) = (find(world, asked, "ts")?, asked.nested("blocks"));
    require(world.messages[position].author == Author::Bot, || error("cant_update_message").blamed())?;
    let shown = blocks::read(&blocks, asked.text("text"))?;
    world.edit(position, shown.text, blocks.to_string(), shown.buttons);
    history::announce_edit(world, position);
    Ok(json!({"channel": asked.text("channel"), "ts": ts(world.messages[position].id)}))
}

pub fn delete(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let position = find(world, asked, "ts")?;
    require(world.messages[position].author == Author::Bot, || error("cant_delete_message").blamed())?;
    world.messages[position].deleted = true;
    Ok(json!({"channel": asked.text("channel"), "ts": asked.text("ts")}))
}

pub fn react(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let position = find(world, asked, "timestamp")?;
    require(world.chat(world.messages[position].room).allows(Right::React), || error("missing_scope reactions:write"))?;
    let (name, reactions) = (asked.text("name").to_owned(), &mut world.messages[position].reactions);
    require(!name.is_empty() && name.is_ascii(), || wrong("invalid_name", &name))?;
    require(!reactions.contains(&name), || error("already_reacted"))?;
    reactions.push(name);
    Ok(json!({}))
}

pub fn begin_upload(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let (name, length) = (asked.text("filename"), asked.number("length").unwrap_or(0));
    require(!name.is_empty() && length > 0, || wrong("invalid_arguments", "filename or length"))?;
    let has_extension = |extensions: &[&str]| extensions.iter().any(|extension| name.ends_with(extension));
    let (voice, picture) = (has_extension(&[".ogg", ".mp3", ".m4a"]), has_extension(&[".png", ".jpg", ".gif"]));
    let number = world.slack.uploads.len();
    world
        .slack
        .uploads
        .push(Some((Attachment { name: name.into(), content: Vec::new(), voice, picture }, length as usize)));
    Ok(json!({"file_id": format!("F{number}"), "upload_url": format!("http://{}/upload/{number}", world.address)}))
}

pub fn upload(world: &mut World, asked: &Asked, number: Option<usize>) -> Result<Value, Refusal> {
    let slot = number.and_then(|number| world.slack.uploads.get_mut(number)?.as_mut());
    let (file, _) = slot.ok_or_else(|| Refusal::new(404, 0, "no_such_upload").blamed())?;
    file.content = asked.files.first().map(|sent| sent.content.clone()).unwrap_or_default();
    Ok(json!({}))
}

/// It works once for each file, and its answer names no message.
pub fn share(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let (spot, files) = (spot(world, asked.text("channel_id"), asked)?, asked.nested("files"));
    require(world.chat(spot.room).allows(Right::Attach), || error("missing_scope files:write"))?;
    let number = text(&files[0]["id"]).strip_prefix('F').and_then(|number| number.parse::<usize>().ok());
    let slot = number.and_then(|number| world.slack.uploads.get_mut(number)?.take());
    let (file, length) = slot.ok_or_else(|| wrong("file_not_found", ""))?;
    // An injected fault may have lost the content.
    require(!file.content.is_empty(), || error("file_upload_failed"))?;
    require(file.content.len() == length, || wrong("file_upload_failed", "the length differs"))?;
    let (text, sound) = (asked.text("initial_comment").into(), world.chat(spot.room).is_direct());
    let message = Seen {
        text,
        sound,
        link_previews: false,
        attachment: Some(file),
        reply_to: spot.thread,
        ..world.draft(spot, Author::Bot)
    };
    publish(world, asked, message, json!({}));
    Ok(json!({"files": files}))
}
