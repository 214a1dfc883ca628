//! Sending and editing.

use chrono::TimeDelta;
use serde_json::Value;

use super::super::asked::{Asked, length, list, number, text};
use super::super::refusal::{Refusal, require};
use super::super::world::{Progress, World};
use super::super::{Attachment, Author, Button, Right, Seen};
use super::html::{self, Parsed};
use super::{bad, chats, objects, wrong};

const NOT_MODIFIED: &str = "message is not modified: specified new message content and reply markup are exactly the \
    same as a current content and reply markup of the message";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    File,
    Voice,
    Photo,
}

/// Some of the emoji that a bot may react with. ✅ is not one.
const REACTIONS: [&str; 5] = ["👍", "👌", "👀", "✍", "🤝"];

pub fn react(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let room = chats::reach(world, asked)?;
    let position = asked.number("message_id").and_then(|id| world.find(room, id));
    let position = position.ok_or_else(|| bad("message to react not found"))?;
    let emoji = text(&asked.nested("reaction")[0]["emoji"]).to_owned();
    require(REACTIONS.contains(&emoji.as_str()), || wrong("REACTION_INVALID"))?;
    require(world.chats[&room].allows(Right::React), || bad("REACTION_INVALID"))?;
    if let Some(act) = world.updates.commands.get(&(room, world.messages[position].id)) {
        (world.acts[act.0].progress, world.acts[act.0].toast) = (Progress::Answered, emoji.clone());
    }
    world.messages[position].reactions = vec![emoji];
    Ok(true.into())
}

pub fn delete(world: &mut World, asked: &Asked) -> Result<Value, Refusal> {
    let room = chats::reach(world, asked)?;
    let position = asked.number("message_id").and_then(|id| world.find(room, id));
    let (now, position) = (world.now(), position.ok_or_else(|| bad("message to delete not found"))?);
    let message = &mut world.messages[position];
    require(message.author == Author::Bot, || wrong("message can't be deleted"))?;
    require(now - message.at < TimeDelta::hours(48), || bad("message can't be deleted for everyone"))?;
    message.deleted = true;
    Ok(true.into())
}

pub fn prepare_file(world: &World, asked: &Asked) -> Result<Value, Refusal> {
    let id = asked.text("file_id");
    let size = world.file(id).ok_or_else(|| bad("invalid file_id"))?.len();
    require(size <= 20 << 20, || bad("file is too big"))?;
    Ok(serde_json::json!({"file_id": id, "file_unique_id": id, "file_size": size, "file_path": format!("files/{id}")}))
}

pub fn send(world: &mut World, asked: &Asked, kind: Kind) -> Result<Value, Refusal> {
    let (markup, parsed) = content(asked, kind)?;
    let reply_markup = asked.nested("reply_markup");
    let buttons = keyboard(&reply_markup)?;
    let spot = chats::destination(world, asked)?;
    let attachment = if kind == Kind::Text { None } else { Some(attachment(world, asked, spot.room, kind)?) };
    let message = Seen {
        reply_to: reply_target(world, asked, spot.room)?,
        text: parsed.text,
        markup,
        buttons,
        pinged: parsed.pings,
        sound: !asked.flag("disable_notification"),
        link_previews: kind == Kind::Text && previews(asked),
        force_reply: reply_markup["force_reply"] == true,
        attachment,
        ..world.bot_draft(spot, asked)
    };
    let object = objects::message(world, &message);
    let command = message.reply_to.and_then(|id| world.updates.commands.get(&(spot.room, id)).copied());
    let position = world.post(message);
    if let Some(act) = command {
        world.acts[act.0].progress = Progress::Answered;
        world.acts[act.0].messages.push(position);
    }
    Ok(object)
}

/// Without a `kind`, only the buttons change.
pub fn edit(world: &mut World, asked: &Asked, kind: Option<Kind>) -> Result<Value, Refusal> {
    let content = kind.map(|kind| content(asked, kind)).transpose()?;
    let reply_markup = asked.nested("reply_markup");
    require(reply_markup["force_reply"].is_null(), || wrong("inline keyboard expected"))?;
    let buttons = keyboard(&reply_markup)?;
    let room = chats::reach(world, asked)?;
    let position = asked.number("message_id").and_then(|id| world.find(room, id));
    let position = position.ok_or_else(|| bad("message to edit not found"))?;
    let old = &mut world.messages[position];
    require(old.author == Author::Bot && !old.force_reply, || wrong("message can't be edited"))?;
    match (kind, &old.attachment) {
        (Some(Kind::Text), Some(_)) => return Err(bad("there is no text in the message to edit")),
        (Some(Kind::File), None) => return Err(wrong("there is no caption in the message to edit")),
        _ => {}
    }
    let (markup, text) =
        content.map_or_else(|| (old.markup.clone(), old.text.clone()), |(markup, parsed)| (markup, parsed.text));
    require(markup != old.markup || buttons != old.buttons, || bad(NOT_MODIFIED))?;
    if kind == Some(Kind::Text) {
        old.link_previews = previews(asked);
    }
    world.edit(position, text, markup, buttons);
    Ok(objects::message(world, &world.messages[position]))
}

fn content(asked: &Asked, kind: Kind) -> Result<(String, Parsed), Refusal> {
    let markup = asked.text(if kind == Kind::Text { "text" } else { "caption" });
    require(markup.len() <= 32768, || wrong("text is too long"))?;
    let parsed = match asked.text("parse_mode").to_ascii_lowercase().as_str() {
        "" => html::plain(markup),
        "html" => html::parse(markup).map_err(|why| wrong(&format!("can't parse entities: {why}")))?,
        _ => return Err(wrong("unsupported parse_mode")),
    };
    require(parsed.link_bytes <= 9500, || bad("ENTITIES_TOO_LONG"))?;
    if kind == Kind::Text {
        require(!markup.is_empty(), || wrong("message text is empty"))?;
        require(!parsed.text.is_empty(), || wrong("text must be non-empty"))?;
        let too_long = if asked.number("message_id").is_some() { "MESSAGE_TOO_LONG" } else { "message is too long" };
        require(length(&parsed.text) <= 4096, || wrong(too_long))?;
    } else {
        require(length(&parsed.text) <= 1024, || wrong("message caption is too long"))?;
    }
    Ok((markup.to_owned(), parsed))
}

fn previews(asked: &Asked) -> bool {
    asked.nested("link_preview_options")["is_disabled"] != true && !asked.flag("disable_web_page_preview")
}

fn keyboard(reply_markup: &Value) -> Result<Vec<Vec<Button>>, Refusal> {
    let placeholder = text(&reply_markup["input_field_placeholder"]);
    require(length(placeholder) <= 64, || wrong("input field placeholder is too long"))?;
    let rows = list(&reply_markup["inline_keyboard"]);
    let sizes = || rows.iter().map(|row| list(row).len());
    require(sizes().all(|size| size <= 8) && sizes().sum::<usize>() <= 100, || wrong("reply markup is too long"))?;
    rows.iter().filter(|row| !list(row).is_empty()).map(|row| list(row).iter().map(button).collect()).collect()
}

fn button(button: &Value) -> Result<Button, Refusal> {
    let (label, data) = (text(&button["text"]), text(&button["callback_data"]));
    require(!label.trim().is_empty(), || wrong("BUTTON_TEXT_INVALID"))?;
    let link = button["url"].as_str();
    require(link.is_some() || (1..=64).contains(&data.len()), || wrong("BUTTON_DATA_INVALID"))?;
    let style = button.get("style").map(|style| text(style).to_owned());
    let is_known = style.as_deref().is_none_or(|style| ["danger", "success", "primary"].contains(&style));
    require(is_known, || wrong("invalid button style specified"))?;
    Ok(Button { label: label.to_owned(), data: link.unwrap_or(data).to_owned(), style })
}

fn attachment(world: &World, asked: &Asked, room: i64, kind: Kind) -> Result<Attachment, Refusal> {
    let file = asked.files.first().ok_or_else(|| wrong("there is no document in the request"))?;
    require(!file.content.is_empty(), || wrong("file must be non-empty"))?;
    require(file.content.len() <= 50_000_000, || Refusal::new(413, 0, "Request Entity Too Large").blamed())?;
    require(world.chats[&room].allows(Right::Attach), || bad("not enough rights to send documents to the chat"))?;
    require(kind != Kind::Voice || world.chats[&room].allows(Right::Speak), || bad("VOICE_MESSAGES_FORBIDDEN"))?;
    require(kind != Kind::Photo || file.content.len() <= 10 << 20, || wrong("file is too big for a photo"))?;
    // A real one would be decoded. Here a picture is sound if it is more than its signature.
    require(kind != Kind::Photo || file.content.len() > 8, || bad("IMAGE_PROCESS_FAILED"))?;
    Ok(Attachment { voice: kind == Kind::Voice, picture: kind == Kind::Photo, ..file.clone() })
}

fn reply_target(world: &World, asked: &Asked, room: i64) -> Result<Option<i64>, Refusal> {
    let reply = asked.nested("reply_parameters");
    let Some(id) = number(&reply["message_id"]).or(asked.number("reply_to_message_id")) else { return Ok(None) };
    let exists = world.find(room, id).is_some() || world.threads.contains_key(&(room, id));
    let optional = reply["allow_sending_without_reply"] == true || asked.flag("allow_sending_without_reply");
    require(exists || optional, || bad("message to be replied not found"))?;
    Ok(exists.then_some(id))
}
