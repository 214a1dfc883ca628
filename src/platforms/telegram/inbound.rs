//! Turns Telegram's updates into what the handler understands.

use serde::Deserialize;
use serde_json::Value;

use super::content;
use crate::domain::{Id, MessageId, Place, Posted, RoomId, TopicId, UserId};
use crate::platforms::reading::{list, text};
use crate::platforms::{Command, Flaw, InboundMessage, OwnMessage, Sender, Tap};

/// The accounts that stand in for an anonymous admin, a channel, and Telegram itself.
const STAND_INS: [i64; 3] = [1_087_968_824, 136_817_688, 777_000];

/// How the fields start that make a message a notice of something that happened, and not something that was sent.
const SERVICE_FIELDS: &str = "new_chat_ left_chat_ chat_ delete_chat_ group_chat_ supergroup_ channel_chat_ message_auto_ \
    pinned_ successful_ refunded_ users_shared gift unique_gift connected_ write_access_ proximity_ boost_ checklist_tasks_ \
    direct_message_price forum_topic_ general_forum_ giveaway_c managed_bot_ paid_message_ poll_option_ suggested_post_ video_chat_";

/// The bot's own account.
#[derive(Clone, Debug, Deserialize)]
pub struct Identity {
    id: i64,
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
pub fn translate(update: Value, me: &Identity) -> Option<Update> {
    update.as_object()?.iter().find_map(|(kind, content)| match kind.as_str() {
        "callback_query" => tap(content),
        "message" | "channel_post" => written(content, me),
        // A live location is edited at every step that its sender takes.
        "edited_message" if content["location"].is_null() => match written(content, me)? {
            Update::Message(inbound) => {
                let edited_at = Some(content::time(&content["edit_date"]).unwrap_or_default());
                Some(Update::Message(InboundMessage { edited_at, ..inbound }))
            }
            Update::Command(command) => {
                let id = format!("{}:{}", command.id, content["edit_date"]);
                Some(Update::Command(Command { id, flaw: Some(Flaw::Edited), ..command }))
            }
            _ => None,
        },
        _ => None,
    })
}

fn id(number: &Value) -> Option<Id> {
    number.as_i64().map(Id::from)
}

fn tap(query: &Value) -> Option<Update> {
    let message = query.get("message").filter(|_| query["from"]["is_bot"] != true)?;
    let room = RoomId(id(&message["chat"]["id"])?);
    Some(Update::Tap(Tap {
        id: query["id"].as_str()?.into(),
        user: UserId(id(&query["from"]["id"])?),
        data: query["data"].as_str()?.into(),
        on: Some(Posted { room, message: MessageId(id(&message["message_id"])?) }),
        place: Place { room, topic: topic(message), reply_to: None },
        typed: None,
        is_read_only: message["chat"]["type"] == "channel",
    }))
}

fn written(message: &Value, me: &Identity) -> Option<Update> {
    let room = RoomId(id(&message["chat"]["id"])?);
    if let Some(to) = id(&message["migrate_to_chat_id"]) {
        return Some(Update::Moved { from: room, to: RoomId(to) });
    }
    if let Some(from) = id(&message["migrate_from_chat_id"]) {
        return Some(Update::Moved { from: RoomId(from), to: room });
    }
    let (sender, own_id) = (sender(message)?, MessageId(id(&message["message_id"])?));
    let (typed, direct) = (plain_text(message), message["chat"]["type"] == "private");
    let place = |reply_to| Place { room, topic: topic(message), reply_to };

    // Every plain message in a topic poses as a reply to the topic's creation.
    let replied = &message["reply_to_message"];
    let is_reply = |id: &Id| replied["forum_topic_created"].is_null() && topic(message) != Some(TopicId(*id));
    let reply_to = id(&replied["message_id"]).filter(is_reply).map(MessageId);
    let fragment = content::read(own_id, message);
    // A forwarded command was someone else's.
    if let Some(typed) = Typed::read(typed).filter(|_| message["forward_origin"].is_null()) {
        if typed.bot.is_some_and(|bot| !bot.eq_ignore_ascii_case(&me.username)) {
            return None;
        }
        // In a reply or a thread, "/tmp is full" is meant for an agent.
        let name = typed.name.parse().or(Err(typed.name.clone()));
        if name.is_ok() || typed.bot.is_some() || (direct && reply_to.is_none()) {
            let as_typed = content::with_entities(plain_text(message), &message["entities"]);
            return Some(Update::Command(Command {
                id: format!("{room}:{own_id}"),
                sender,
                place: place(Some(own_id)),
                parent: None,
                direct,
                name,
                arguments: Typed::read(&as_typed).map_or(typed.arguments, |marked| marked.arguments).to_owned(),
                flaw: (!fragment.files.is_empty()).then_some(Flaw::HasFiles),
            }));
        }
    }
    let is_service = |field: &String| SERVICE_FIELDS.split(' ').any(|start| field.starts_with(start));
    if fragment.is_empty() && message.as_object()?.keys().any(is_service) {
        return None;
    }
    let is_me = |name: std::ops::Range<usize>| typed[name.start + 1..name.end].eq_ignore_ascii_case(&me.username);
    // A reply from another topic or chat doesn't come with its message.
    let quotes_bot = message["external_reply"]["origin"]["sender_user"]["id"] == me.id;
    Some(Update::Message(InboundMessage {
        sender,
        fragment,
        edited_at: None,
        direct,
        mentions_bot: quotes_bot || crate::text::usernames(typed).into_iter().any(is_me),
        mentions: Vec::new(),
        place: place(reply_to),
        replied_to_own: reply_to.and_then(|_| own_message(replied, me)),
        parent: None,
        in_own_thread: !replied["forum_topic_created"].is_null() && replied["from"]["id"] == me.id,
    }))
}

fn plain_text(message: &Value) -> &str {
    message["text"].as_str().unwrap_or(text(&message["caption"]))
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

fn sender(message: &Value) -> Option<Sender> {
    match message["from"]["id"].as_i64() {
        // A linked channel's post, copied into the group by Telegram.
        _ if message["is_automatic_forward"] == true => None,
        Some(user) if message["sender_chat"].is_null() && !STAND_INS.contains(&user) => {
            (message["from"]["is_bot"] != true).then(|| Sender::User(UserId(user.into())))
        }
        _ => Some(Sender::Anonymous),
    }
}

/// Replies carry a thread id outside topics too, and nothing can be sent to that.
fn topic(message: &Value) -> Option<TopicId> {
    id(&message["message_thread_id"]).filter(|_| message["is_topic_message"] == true).map(TopicId)
}

fn own_message(message: &Value, me: &Identity) -> Option<OwnMessage> {
    let mut buttons = list(&message["reply_markup"]["inline_keyboard"]).iter().flat_map(list);
    let button = buttons.find_map(|button| button["callback_data"].as_str()).map(Into::into);
    (message["from"]["id"] == me.id).then(|| OwnMessage { text: plain_text(message).into(), button })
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
        let me = Identity { id: 42, username: "crew_bot".into() };
        translate(json!({"update_id": 1, kind: content}), &me)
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
        assert_eq!(inbound(json!({"text": "noon", "entities": entities})).fragment.text, "noon");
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
        assert_eq!(
            (command.name.clone().ok(), command.arguments.as_str()),
            (Some(crate::domain::CommandName::Status), "shop")
        );
        assert_eq!(command.place.reply_to, Some(MessageId(30.into())));
        assert!(read("message", message(json!({"text": "/status@other_bot"}))).is_none());
    }

    #[test]
    fn paths_are_not_commands() {
        assert_eq!(inbound(json!({"text": "/etc/hosts is wrong"})).fragment.text, "/etc/hosts is wrong");
        assert_eq!(
            inbound(json!({"text": "/tmp is full", "reply_to_message": card(42)})).fragment.text,
            "/tmp is full"
        );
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
