//! The rules for a message's body, by whichever route it comes. Embeds and select menus are not modelled.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::super::asked::{Asked, length, list, number, text};
use super::super::refusal::{Refusal, require};
use super::super::world::World;
use super::super::{Attachment, Button, Ping, Right, Seen, Spot};
use super::objects::{NO_EMBEDS, SILENT, VOICE};
use super::{invalid_form, markdown, missing_permissions};

/// Neither a backslash nor a code span can be relied on to stop a ping.
static MENTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<@([!&]?)([0-9]+)>|@everyone|@here").unwrap());

pub fn has_flag(body: &Value, flag: i64) -> bool {
    number(&body["flags"]).unwrap_or(0) & flag != 0
}

/// A new message, not yet posted.
pub fn compose(world: &mut World, asked: &Asked, body: &Value, spot: Spot) -> Result<Seen, Refusal> {
    let (markup, buttons) = (markup(body)?, buttons(body)?);
    let attachment = attachment(asked, body)?;
    let empty = markup.is_empty() && buttons.is_empty() && attachment.is_none();
    require(!empty, || Refusal::new(400, 50006, "Cannot send an empty message").blamed())?;
    require(attachment.is_none() || world.chat(spot.room).allows(Right::Attach), missing_permissions)?;
    let may_speak = !has_flag(body, VOICE) || world.chat(spot.room).allows(Right::Speak);
    require(may_speak, || Refusal::new(400, 50173, "You cannot send voice messages in this channel"))?;
    Ok(Seen {
        text: markdown::visible(&markup),
        pinged: pings(world, body, &markup)?,
        markup,
        buttons,
        sound: !has_flag(body, SILENT),
        link_previews: !has_flag(body, NO_EMBEDS),
        attachment,
        ..world.bot_draft(spot, asked)
    })
}

/// Fields that are left out stay as they were.
pub fn revise(world: &mut World, position: usize, body: &Value) -> Result<(), Refusal> {
    let old = &world.messages[position];
    let voice = old.attachment.as_ref().is_some_and(|file| file.voice);
    require(!voice, || Refusal::new(400, 50162, "Voice messages cannot be edited").blamed())?;
    let markup = if body.get("content").is_some() { markup(body)? } else { old.markup.clone() };
    let buttons = if body.get("components").is_some() { buttons(body)? } else { old.buttons.clone() };
    pings(world, body, &markup)?;
    if body["flags"].is_number() {
        world.messages[position].link_previews = !has_flag(body, NO_EMBEDS);
    }
    if body["attachments"].as_array().is_some_and(Vec::is_empty) {
        world.messages[position].attachment = None;
    }
    world.edit(position, markdown::visible(&markup), markup, buttons);
    Ok(())
}

fn markup(body: &Value) -> Result<String, Refusal> {
    require(list(&body["embeds"]).is_empty(), || invalid_form("this fake shows no embeds"))?;
    require(length(text(&body["content"])) <= 2000, || invalid_form("content must be 2000 or fewer in length"))?;
    Ok(text(&body["content"]).trim().to_owned())
}

fn buttons(body: &Value) -> Result<Vec<Vec<Button>>, Refusal> {
    let mut ids = HashSet::new();
    let mut button = |button: &Value| {
        let (label, id, link) = (text(&button["label"]), text(&button["custom_id"]), text(&button["url"]));
        require(button["type"] == 2, || invalid_form("this fake shows only buttons"))?;
        require((1..=80).contains(&length(label.trim())), || invalid_form("a label must be 1 to 80 characters"))?;
        if button["style"] == 5 {
            require((1..=512).contains(&length(link)) && id.is_empty(), || invalid_form("a link button's url"))?;
        } else {
            require((1..=100).contains(&length(id)), || invalid_form("custom_id must be 1 to 100 characters"))?;
            require(ids.insert(id.to_owned()), || invalid_form("custom_id cannot be duplicated"))?;
        }
        Ok(Button { label: label.to_owned(), data: if id.is_empty() { link } else { id }.to_owned(), style: None })
    };
    let rows = list(&body["components"]);
    let fits = |row: &Value| row["type"] == 1 && (1..=5).contains(&list(&row["components"]).len());
    require(rows.len() <= 5 && rows.iter().all(fits), || invalid_form("at most 5 rows, each of 1 to 5 buttons"))?;
    rows.iter().map(|row| list(&row["components"]).iter().map(&mut button).collect()).collect()
}

fn attachment(asked: &Asked, body: &Value) -> Result<Option<Attachment>, Refusal> {
    require(asked.files.len() <= 1, || invalid_form("this fake shows one file a message"))?;
    let Some(file) = asked.files.first() else { return Ok(None) };
    require(file.content.len() <= 10 << 20, || Refusal::new(413, 40005, "Request entity too large").blamed())?;
    let (voice, about) = (has_flag(body, VOICE), &body["attachments"][0]);
    let described = about["duration_secs"].is_number() && about["waveform"].is_string();
    let whole = described && text(&body["content"]).is_empty();
    require(!voice || whole, || invalid_form("a voice message has a duration, a waveform and no content"))?;
    require(!voice || file.voice, || {
        Refusal::new(400, 50160, "Voice messages must have a single audio attachment").blamed()
    })?;
    let picture = [".png", ".jpg", ".jpeg", ".gif", ".webp"].iter().any(|extension| file.name.ends_with(extension));
    Ok(Some(Attachment { voice, picture, ..file.clone() }))
}

fn pings(world: &mut World, body: &Value, markup: &str) -> Result<Vec<Ping>, Refusal> {
    let allowed = &body["allowed_mentions"];
    let parses = |kind: &str| allowed.is_null() || list(&allowed["parse"]).iter().any(|parsed| parsed == kind);
    for kind in ["users", "roles"] {
        let named = list(&allowed[kind]).len();
        require(named <= 100 && (named == 0 || !parses(kind)), || invalid_form("allowed_mentions"))?;
    }
    let allows = |kind: &str, id| parses(kind) || list(&allowed[kind]).iter().any(|named| number(named) == Some(id));
    let mut pings = Vec::new();
    for found in MENTION.captures_iter(markup) {
        let ping = match found.get(2).map(|id| id.as_str().parse().unwrap_or(0)) {
            Some(id) if &found[1] == "&" => allows("roles", id).then_some(Ping::Role(id)),
            Some(id) => allows("users", id).then_some(Ping::User(id)),
            None => parses("everyone").then_some(Ping::Everyone),
        };
        pings.extend(ping.filter(|ping| !pings.contains(ping)));
    }
    if allowed.is_null() && !pings.is_empty() {
        world.violations.push(format!("mentions without allowed_mentions: {markup}"));
    }
    Ok(pings)
}
