//! Turns Discord's messages and interactions into what the handler understands.

use std::num::NonZeroU64;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serenity::all::{self, ApplicationId, ChannelType, InteractionId, InteractionType, MessageFlags, MessageType};

use super::content;
use crate::domain::{Id, MessageId, Place, Posted, RoomId, UserId};
use crate::platforms::reading::{list, text};
use crate::platforms::{Command, InboundMessage, OwnMessage, Sender, Tap};

/// What it takes to answer an interaction, and the rest of it as it came.
#[derive(Deserialize)]
pub struct Interaction {
    pub id: InteractionId,
    pub application_id: ApplicationId,
    pub token: String,
    #[serde(flatten)]
    rest: Value,
}

/// What a person did that awaits an answer.
#[derive(Clone, Debug)]
pub enum Act {
    Tap(Tap),
    Command(Command),
}

pub fn parse<T: DeserializeOwned>(event: Value) -> Option<T> {
    serde_json::from_value(event).inspect_err(|error| tracing::warn!("skipped a Discord event: {error}")).ok()
}

pub fn is_thread(kind: ChannelType) -> bool {
    matches!(kind, ChannelType::PublicThread | ChannelType::PrivateThread | ChannelType::NewsThread)
}

pub fn id(snowflake: &Value) -> Option<Id> {
    text(snowflake).parse::<NonZeroU64>().ok()?.to_string().parse().ok()
}

fn person(user: &Value) -> Option<UserId> {
    id(&user["id"]).filter(|_| user["bot"] != true && user["system"] != true).map(UserId)
}

/// `None` for bots and for notices of what happened.
pub fn message(message: &Value, me: all::UserId) -> Option<InboundMessage> {
    let user = person(&message["author"]).filter(|_| message["webhook_id"].is_null())?;
    let reply_to = match MessageType::deserialize(&message["type"]).ok()? {
        MessageType::Regular => None,
        MessageType::InlineReply => id(&message["message_reference"]["message_id"]).map(MessageId),
        _ => return None,
    };
    let (replied, mention) = (&message["referenced_message"], format!("<@{me}>"));
    let is_own = reply_to.is_some() && replied["author"]["id"] == me.to_string().as_str();
    let button = within(&replied["components"], "custom_id");
    Some(InboundMessage {
        sender: Sender::User(user),
        fragment: content::read(MessageId(id(&message["id"])?), message, &mention),
        edited_at: text(&message["edited_timestamp"]).parse().ok(),
        direct: message["guild_id"].is_null(),
        mentions_bot: text(&message["content"]).replace("<@!", "<@").contains(&mention),
        mentions: content::mentions(message),
        place: Place { reply_to, ..Place::room(RoomId(id(&message["channel_id"])?)) },
        replied_to_own: is_own.then(|| OwnMessage { text: text(&replied["content"]).into(), button }),
        parent: None,
        in_own_thread: false,
    })
}

/// `None` too when Discord itself changed the message, as when it adds a link's preview.
pub fn edited(update: &Value, me: all::UserId) -> Option<InboundMessage> {
    message(update, me).filter(|changed| changed.edited_at.is_some())
}

pub fn act(interaction: Interaction) -> Option<Act> {
    let (it, data) = (&interaction.rest, &interaction.rest["data"]);
    let user = person(&it["member"]["user"]).or_else(|| person(&it["user"]))?;
    let place = Place::room(RoomId(id(&it["channel_id"]).or_else(|| id(&it["channel"]["id"]))?));
    let public = id(&it["message"]["id"]).filter(|_| !content::has_flag(&it["message"], MessageFlags::EPHEMERAL));
    let on = public.map(|message| Posted { room: place.room, message: MessageId(message) });
    let tap = |typed| Tap {
        id: interaction.id.to_string(),
        user,
        data: text(&data["custom_id"]).into(),
        on,
        place,
        typed,
        is_read_only: false,
    };
    Some(match InteractionType::deserialize(&it["type"]).ok()? {
        InteractionType::Component => Act::Tap(tap(None)),
        InteractionType::Modal => Act::Tap(tap(Some(within(&data["components"], "value").unwrap_or_default()))),
        InteractionType::Command => Act::Command(Command {
            id: interaction.id.to_string(),
            sender: Sender::User(user),
            place,
            parent: id(&it["channel"]["parent_id"])
                .filter(|_| ChannelType::deserialize(&it["channel"]["type"]).is_ok_and(is_thread))
                .map(RoomId),
            direct: it["guild_id"].is_null(),
            flaw: None,
            name: text(&data["name"]).parse().or(Err(text(&data["name"]).into())),
            arguments: list(&data["options"])
                .iter()
                .find_map(|option| option["value"].as_str())
                .unwrap_or_default()
                .trim()
                .into(),
        }),
        _ => return None,
    })
}

/// The first `field` among the components of these rows, or of these labels.
fn within(rows: &Value, field: &str) -> Option<String> {
    let mut components = list(rows).iter().flat_map(|row| list(&row["components"]).iter().chain([&row["component"]]));
    components.find_map(|component| component[field].as_str()).map(Into::into)
}

/// The app makes a command only of what is picked from its menu, and a code is usually pasted with its `/link`.
pub fn pasted_link(inbound: &InboundMessage) -> Option<Command> {
    let code = inbound.fragment.text.trim().strip_prefix("/link ")?.trim().trim_start_matches("text:").trim();
    let (message, is_code) = (inbound.fragment.message, !code.contains(char::is_whitespace));
    (is_code && inbound.edited_at.is_none()).then(|| Command {
        id: message.to_string(),
        sender: inbound.sender,
        place: Place { reply_to: Some(message), ..inbound.place },
        parent: inbound.parent,
        direct: inbound.direct,
        name: Ok(crate::domain::CommandName::Link),
        arguments: code.into(),
        flaw: None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const ME: all::UserId = all::UserId::new(42);

    fn merged(mut base: Value, fields: Value) -> Value {
        base.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        base
    }

    fn message(fields: Value) -> Value {
        let base = json!({
            "id": "30", "channel_id": "800", "author": {"id": "9001", "username": "a"}, "content": "hi", "type": 0,
            "timestamp": "2027-01-05T15:04:05Z", "tts": false, "mention_everyone": false, "mentions": [],
            "mention_roles": [], "attachments": [], "embeds": [], "pinned": false,
        });
        merged(base, fields)
    }

    fn acted(fields: Value) -> Option<Act> {
        let base = json!({
            "id": "70", "application_id": "42", "channel_id": "800", "token": "t", "version": 1, "locale": "en-GB",
            "entitlements": [], "attachment_size_limit": 1, "guild_id": "5",
            "member": {"user": {"id": "9001", "username": "a"}, "roles": [], "deaf": false, "mute": false, "flags": 0},
        });
        act(parse(merged(base, fields)).unwrap())
    }

    #[test]
    fn a_reply_names_its_card() {
        let row = json!({"type": 1, "components": [{"type": 2, "style": 3, "label": "Approve", "custom_id": "a:7"}]});
        let card =
            message(json!({"id": "20", "author": {"id": "42", "username": "b", "bot": true}, "components": [row]}));
        let reference = json!({"message_id": "20", "channel_id": "800"});
        let reply =
            json!({"type": 19, "content": "<@42> go on", "message_reference": reference, "referenced_message": card});
        let inbound = super::message(&message(reply), ME).unwrap();
        assert_eq!(inbound.place.reply_to, Some(MessageId(20.into())));
        assert_eq!(inbound.replied_to_own.unwrap().button.as_deref(), Some("a:7"));
        assert_eq!(inbound.fragment.text, "go on");
    }

    #[test]
    fn only_people_are_heard() {
        assert_eq!(super::message(&message(json!({})), ME).unwrap().sender, Sender::User(UserId(9001.into())));
        let bot = json!({"author": {"id": "7", "username": "b", "bot": true}});
        for fields in [bot, json!({"webhook_id": "7"}), json!({"type": 18})] {
            assert!(super::message(&message(fields.clone()), ME).is_none(), "{fields}");
        }
    }

    #[test]
    fn tags_stickers_polls_and_forwards_are_put_into_words() {
        let said = |fields| super::message(&message(fields), ME).unwrap().fragment.text;
        assert_eq!(said(json!({"content": "Ask <@7> <:ok:123>"})), "Ask @7 :ok:");
        assert_eq!(said(json!({"content": "", "sticker_items": [{"name": "Wave"}]})), "Wave (a sticker)");
        let poll = json!({"question": {"text": "When?"}, "answers": [{"poll_media": {"text": "Now"}}]});
        assert_eq!(said(json!({"content": "", "poll": poll})), "Poll: When?\n- Now");
        let alert = json!({"message": {"content": "Look", "embeds": [{"title": "Disk", "fields": [{"name": "Free", "value": "1%"}]}]}});
        assert_eq!(
            said(json!({"content": "", "message_snapshots": [alert]})),
            "Forwarded:\n\nLook\n\nDisk\n\nFree: 1%"
        );
    }

    #[test]
    fn a_tap_names_its_message_unless_that_is_private() {
        for (flags, on) in [(4, Some(Posted { room: RoomId(800.into()), message: MessageId(30.into()) })), (68, None)] {
            let data = json!({"custom_id": "a:7", "component_type": 2});
            let act = acted(json!({"type": 3, "data": data, "message": message(json!({"flags": flags}))}));
            let Some(Act::Tap(tap)) = act else { panic!("not a tap") };
            assert_eq!((tap.user, tap.data.as_str(), tap.on), (UserId(9001.into()), "a:7", on));
        }
    }

    #[test]
    fn a_command_in_a_thread_names_the_channel_above() {
        let data =
            json!({"id": "1", "name": "status", "type": 1, "options": [{"name": "text", "type": 3, "value": "shop"}]});
        for (kind, parent) in [(11, Some(RoomId(700.into()))), (0, None)] {
            let act =
                acted(json!({"type": 2, "data": data, "channel": {"id": "800", "type": kind, "parent_id": "700"}}));
            let Some(Act::Command(command)) = act else { panic!("not a command") };
            assert_eq!((command.parent, command.direct, command.arguments.as_str()), (parent, false, "shop"));
        }
    }

    #[test]
    fn an_interaction_from_nobody_is_dropped() {
        assert!(acted(json!({"type": 2, "member": null, "data": {"id": "1", "name": "status", "type": 1}})).is_none());
    }
}
