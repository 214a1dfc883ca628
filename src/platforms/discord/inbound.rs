//! Turns Discord's messages and interactions into what the handler understands.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serenity::all::{
    self, ActionRow, ActionRowComponent, ButtonKind, ChannelId, ChannelType, CommandInteraction, Interaction,
    InteractionId, Message, MessageFlags, MessageType, User,
};

use super::ids::id_of;
use crate::domain::{MessageId, Place, Posted, RoomId, UserId};
use crate::platforms::{Command, InboundMessage, OwnMessage, Sender, Tap};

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

/// `None` for bots, notices, and messages whose text is withheld for want of the Message Content intent.
pub fn message(message: Value, me: all::UserId) -> Option<InboundMessage> {
    // Most of what arrives is the bot's own, and not worth parsing.
    if message["author"]["bot"] == true {
        return None;
    }
    let message: Message = parse(message)?;
    let reply_to = match message.kind {
        MessageType::Regular => None,
        MessageType::InlineReply => message.message_reference.and_then(|reference| reference.message_id),
        _ => return None,
    };
    // Without the intent, mentioning the bot is the way to be heard.
    let text = message.content.strip_prefix(&format!("<@{me}>")).unwrap_or(&message.content).trim();
    if text.is_empty() || message.webhook_id.is_some() || message.author.system {
        return None;
    }
    let replied = message.referenced_message.filter(|replied| replied.author.id == me);
    Some(InboundMessage {
        sender: Sender::User(UserId(id_of(message.author.id))),
        message: MessageId(id_of(message.id)),
        place: Place { reply_to: reply_to.map(|id| MessageId(id_of(id))), ..place(message.channel_id) },
        replied_to_own: replied.map(|own| OwnMessage { button: first_button(&own.components), text: own.content }),
        text: text.to_owned(),
    })
}

pub fn act(interaction: Interaction) -> Option<Act> {
    match interaction {
        Interaction::Component(it) => {
            tap(it.id, &it.user, it.channel_id, Some(&it.message), it.data.custom_id).map(Act::Tap)
        }
        Interaction::Modal(it) => {
            let tap = tap(it.id, &it.user, it.channel_id, it.message.as_deref(), it.data.custom_id)?;
            Some(Act::Tap(Tap { typed: Some(typed(&it.data.components).unwrap_or_default()), ..tap }))
        }
        Interaction::Command(it) => command(it),
        _ => None,
    }
}

fn tap(id: InteractionId, user: &User, channel: ChannelId, on: Option<&Message>, data: String) -> Option<Tap> {
    let place = place(channel);
    let public = on.filter(|message| !message.flags.is_some_and(|flags| flags.contains(MessageFlags::EPHEMERAL)));
    let on = public.map(|message| Posted { room: place.room, message: MessageId(id_of(message.id)) });
    Some(Tap { id: id.to_string(), user: person(user)?, data, on, place, typed: None })
}

fn command(it: CommandInteraction) -> Option<Act> {
    let thread = it.channel.filter(|channel| is_thread(channel.kind));
    let arguments = it.data.options.iter().find_map(|option| option.value.as_str());
    Some(Act::Command(Command {
        id: it.id.to_string(),
        sender: Sender::User(person(&it.user)?),
        place: place(it.channel_id),
        parent: thread.and_then(|thread| thread.parent_id).map(|parent| RoomId(id_of(parent))),
        direct: it.guild_id.is_none(),
        name: it.data.name.to_lowercase(),
        arguments: arguments.unwrap_or_default().trim().to_owned(),
    }))
}

/// serenity fills in a default user when an interaction names none.
fn person(user: &User) -> Option<UserId> {
    (!user.bot && user.id != all::UserId::default()).then(|| UserId(id_of(user.id)))
}

fn place(channel: ChannelId) -> Place {
    Place::room(RoomId(id_of(channel)))
}

fn first_button(rows: &[ActionRow]) -> Option<String> {
    rows.iter().flat_map(|row| &row.components).find_map(|component| match component {
        ActionRowComponent::Button(all::Button { data: ButtonKind::NonLink { custom_id, .. }, .. }) => {
            Some(custom_id.clone())
        }
        _ => None,
    })
}

fn typed(rows: &[ActionRow]) -> Option<String> {
    rows.iter().flat_map(|row| &row.components).find_map(|component| match component {
        ActionRowComponent::InputText(input) => input.value.clone(),
        _ => None,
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
        let inbound = super::message(message(reply), ME).unwrap();
        assert_eq!(inbound.place.reply_to, Some(MessageId(20.into())));
        assert_eq!(inbound.replied_to_own.unwrap().button.as_deref(), Some("a:7"));
        assert_eq!(inbound.text, "go on");
    }

    #[test]
    fn only_people_with_something_to_say_are_heard() {
        assert_eq!(super::message(message(json!({})), ME).unwrap().sender, Sender::User(UserId(9001.into())));
        let bot = json!({"author": {"id": "7", "username": "b", "bot": true}});
        for fields in [bot, json!({"webhook_id": "7"}), json!({"type": 18}), json!({"content": ""})] {
            assert!(super::message(message(fields.clone()), ME).is_none(), "{fields}");
        }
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
    fn a_form_comes_back_as_a_tap_with_its_text() {
        let row = json!({"type": 1, "components": [{"type": 4, "custom_id": "text", "value": "Add a rollback"}]});
        let act = acted(json!({"type": 5, "data": {"custom_id": "c:7", "components": [row]}}));
        let Some(Act::Tap(tap)) = act else { panic!("not a tap") };
        assert_eq!((tap.data.as_str(), tap.typed.as_deref()), ("c:7", Some("Add a rollback")));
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
