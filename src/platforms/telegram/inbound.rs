//! Turns Telegram's updates into what the handler understands.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use teloxide::types::{self, CallbackQuery, InlineKeyboardButtonKind, Message};

use crate::domain::{Id, MessageId, Place, Posted, RoomId, TopicId, UserId};
use crate::platforms::{Command, CommandSpec, InboundMessage, OwnMessage, Sender, Tap};

/// The bot's own account.
#[derive(Clone, Debug, Deserialize)]
pub struct Identity {
    id: types::UserId,
    username: String,
}

#[derive(Debug)]
pub enum Update {
    Tap(Tap),
    Message(InboundMessage),
    Command(Command),
    Moved { from: RoomId, to: RoomId },
}

/// `None` for whatever the bridge has no use for.
pub fn translate(mut update: Value, me: &Identity, commands: &[CommandSpec]) -> Option<Update> {
    drop_entities(&mut update);
    update.as_object_mut()?.iter_mut().find_map(|(kind, content)| match kind.as_str() {
        "callback_query" => tap(parse(content.take())?),
        "message" | "channel_post" => written(&parse(content.take())?, me, commands),
        _ => None,
    })
}

/// A kind of entity that teloxide doesn't know would cost a message its text.
fn drop_entities(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.retain(|name, _| !name.ends_with("entities"));
        fields.values_mut().for_each(drop_entities);
    }
}

fn parse<T: DeserializeOwned>(content: Value) -> Option<T> {
    serde_json::from_value(content).inspect_err(|error| tracing::warn!("skipped a Telegram update: {error}")).ok()
}

fn tap(query: CallbackQuery) -> Option<Update> {
    let message = query.message.filter(|_| !query.from.is_bot)?;
    let room = RoomId(message.chat().id.0.into());
    Some(Update::Tap(Tap {
        id: query.id.0,
        user: user_id(query.from.id)?,
        data: query.data?,
        on: Some(Posted { room, message: MessageId(id_of(message.id())) }),
        place: Place { room, topic: message.regular_message().and_then(topic), reply_to: None },
        typed: None,
    }))
}

fn written(message: &Message, me: &Identity, commands: &[CommandSpec]) -> Option<Update> {
    let room = RoomId(message.chat.id.0.into());
    if let Some(to) = message.migrate_to_chat_id() {
        return Some(Update::Moved { from: room, to: RoomId(to.0.into()) });
    }
    if let Some(from) = message.migrate_from_chat_id() {
        return Some(Update::Moved { from: RoomId(from.0.into()), to: room });
    }
    let sender = sender(message)?;
    let text = message.text().or(message.caption())?;
    let id = MessageId(id_of(message.id));
    let place = |reply_to| Place { room, topic: topic(message), reply_to };
    // Every plain message in a topic poses as a reply to the topic's creation.
    let replied = message.reply_to_message().filter(|replied| {
        replied.forum_topic_created().is_none() && topic(message) != Some(TopicId(id_of(replied.id)))
    });

    // A forwarded command was someone else's.
    if let Some(typed) = Typed::read(text).filter(|_| message.forward_origin().is_none()) {
        if typed.bot.is_some_and(|bot| !bot.eq_ignore_ascii_case(&me.username)) {
            return None;
        }
        // A reply such as "/tmp is full" is an answer.
        if replied.is_none() || typed.bot.is_some() || commands.iter().any(|spec| spec.name == typed.name) {
            return Some(Update::Command(Command {
                id: format!("{room}:{id}"),
                sender,
                place: place(Some(id)),
                parent: None,
                direct: message.chat.is_private(),
                name: typed.name,
                arguments: typed.arguments.to_owned(),
            }));
        }
    }
    Some(Update::Message(InboundMessage {
        sender,
        message: id,
        place: place(replied.map(|replied| MessageId(id_of(replied.id)))),
        replied_to_own: replied.and_then(|replied| own_message(replied, me)),
        text: text.to_owned(),
    }))
}

/// `/name@bot arguments`
struct Typed<'a> {
    name: String,
    bot: Option<&'a str>,
    arguments: &'a str,
}

impl<'a> Typed<'a> {
    fn read(text: &'a str) -> Option<Self> {
        let text = text.strip_prefix('/')?;
        let (word, arguments) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let (name, bot) = word.split_once('@').map_or((word, None), |(name, bot)| (name, Some(bot)));
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name.then(|| Self { name: name.to_lowercase(), bot, arguments: arguments.trim() })
    }
}

fn sender(message: &Message) -> Option<Sender> {
    match &message.from {
        // A linked channel's post, copied into the group by Telegram.
        _ if message.is_automatic_forward() => None,
        // These come from stand-in accounts that are marked as bots.
        _ if message.sender_chat.is_some() => Some(Sender::Anonymous),
        Some(user) if user.is_anonymous() || user.is_channel() || user.is_telegram() => Some(Sender::Anonymous),
        Some(user) if user.is_bot => None,
        Some(user) => user_id(user.id).map(Sender::User),
        None => Some(Sender::Anonymous),
    }
}

fn user_id(id: types::UserId) -> Option<UserId> {
    i64::try_from(id.0).ok().map(|id| UserId(id.into()))
}

fn id_of(message: types::MessageId) -> Id {
    i64::from(message.0).into()
}

/// Replies carry a thread id outside topics too, and nothing can be sent to that.
fn topic(message: &Message) -> Option<TopicId> {
    message.thread_id.filter(|_| message.is_topic_message).map(|thread| TopicId(id_of(thread.0)))
}

fn own_message(message: &Message, me: &Identity) -> Option<OwnMessage> {
    message.from.as_ref().filter(|author| author.id == me.id)?;
    let mut buttons = message.reply_markup().into_iter().flat_map(|markup| markup.inline_keyboard.iter().flatten());
    let button = buttons.find_map(|button| match &button.kind {
        InlineKeyboardButtonKind::CallbackData(data) => Some(data.clone()),
        _ => None,
    });
    Some(OwnMessage { text: message.text().or(message.caption())?.to_owned(), button })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn room(id: i64) -> RoomId {
        RoomId(id.into())
    }

    fn user(id: u64, is_bot: bool) -> Value {
        json!({"id": id, "is_bot": is_bot, "first_name": "A"})
    }

    fn chat() -> Value {
        json!({"id": room(-1001), "type": "supergroup", "title": "Shop", "is_forum": true})
    }

    fn message(fields: Value) -> Value {
        let mut message = json!({"message_id": 30, "date": 1, "chat": chat(), "from": user(501, false)});
        message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        message
    }

    fn read(kind: &str, content: Value) -> Option<Update> {
        let me = Identity { id: types::UserId(42), username: "crew_bot".into() };
        let commands = [CommandSpec { name: "status", description: "", arguments: None }];
        translate(json!({"update_id": 1, kind: content}), &me, &commands)
    }

    fn inbound(fields: Value) -> InboundMessage {
        match read("message", message(fields)) {
            Some(Update::Message(inbound)) => inbound,
            other => panic!("{other:?}"),
        }
    }

    fn card(author: u64) -> Value {
        let markup = json!({"inline_keyboard": [[{"text": "Approve", "callback_data": "a:7"}]]});
        message(json!({"message_id": 20, "from": user(author, true), "text": "Plan", "reply_markup": markup}))
    }

    #[test]
    fn a_plain_message_in_a_topic_is_no_reply() {
        let creation = message(json!({"message_id": 9, "forum_topic_created": {"name": "T", "icon_color": 7322096}}));
        let inbound = inbound(
            json!({"text": "hi", "message_thread_id": 9, "is_topic_message": true, "reply_to_message": creation}),
        );
        assert_eq!(inbound.place, Place { room: room(-1001), topic: Some(TopicId(9.into())), reply_to: None });
    }

    #[test]
    fn a_reply_outside_topics_names_its_card_and_no_topic() {
        let reply = inbound(json!({"text": "hi", "message_thread_id": 20, "reply_to_message": card(42)}));
        assert_eq!(reply.place, Place { room: room(-1001), topic: None, reply_to: Some(MessageId(20.into())) });
        assert_eq!(reply.replied_to_own, Some(OwnMessage { text: "Plan".into(), button: Some("a:7".into()) }));
        assert_eq!(inbound(json!({"text": "hi", "reply_to_message": card(43)})).replied_to_own, None);
    }

    #[test]
    fn an_unknown_entity_keeps_the_text() {
        let entities = json!([{"type": "date_time", "offset": 0, "length": 4}]);
        assert_eq!(inbound(json!({"text": "noon", "entities": entities})).text, "noon");
    }

    #[test]
    fn bots_are_ignored_and_anonymous_admins_are_nobody() {
        assert!(read("message", message(json!({"text": "hi", "from": user(77, true)}))).is_none());
        let admin = inbound(json!({"text": "hi", "from": user(1087968824, true), "sender_chat": chat()}));
        assert_eq!(admin.sender, Sender::Anonymous);
    }

    #[test]
    fn commands_are_ours_or_ignored() {
        let Some(Update::Command(command)) = read("message", message(json!({"text": "/Status@Crew_Bot  shop\n"})))
        else {
            panic!("not a command");
        };
        assert_eq!((command.name.as_str(), command.arguments.as_str()), ("status", "shop"));
        assert_eq!(command.place.reply_to, Some(MessageId(30.into())));
        assert!(read("message", message(json!({"text": "/status@other_bot"}))).is_none());
    }

    #[test]
    fn paths_are_not_commands() {
        assert_eq!(inbound(json!({"text": "/etc/hosts is wrong"})).text, "/etc/hosts is wrong");
        assert_eq!(inbound(json!({"text": "/tmp is full", "reply_to_message": card(42)})).text, "/tmp is full");
    }

    #[test]
    fn both_migration_messages_tell_of_the_move() {
        let old = read("message", message(json!({"migrate_to_chat_id": -1002})));
        assert!(matches!(old, Some(Update::Moved { from, to }) if (from, to) == (room(-1001), room(-1002))), "{old:?}");
        let new = read("message", message(json!({"migrate_from_chat_id": -5, "from": user(1087968824, true)})));
        assert!(matches!(new, Some(Update::Moved { from, to }) if (from, to) == (room(-5), room(-1001))), "{new:?}");
    }

    #[test]
    fn a_tap_on_an_inaccessible_message_counts() {
        let on = json!({"chat": chat(), "message_id": 20, "date": 0});
        let query = json!({"id": "q", "from": user(501, false), "chat_instance": "1", "data": "a:7", "message": on});
        let Some(Update::Tap(tap)) = read("callback_query", query) else { panic!("not a tap") };
        assert_eq!(
            (tap.user, tap.on),
            (UserId(501.into()), Some(Posted { room: room(-1001), message: MessageId(20.into()) }))
        );
    }
}
