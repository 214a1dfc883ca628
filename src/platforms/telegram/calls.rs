//! The outbox's calls, as Bot API payloads.

use std::sync::Arc;

use async_trait::async_trait;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use teloxide::payloads::{
    CloseForumTopic, CreateForumTopic, DeleteMessage, EditMessageCaption, EditMessageText, GetChat, GetFile, GetMe,
    ReopenForumTopic, SendDocument, SendMessage, SendPhoto, SendVoice, SetMessageReaction,
};
use teloxide::requests::Payload;
use teloxide::types::{
    self, ChatId, InputFile, LinkPreviewOptions, ParseMode, ReactionType, ReplyParameters, ThreadId,
};

use super::api::Api;
use super::errors::ApiError;
use super::listener;
use super::markup::HTML;
use crate::domain::{Id, MessageId, Place, Posted, RoomId, TopicId, UserId};
use crate::platforms::audio::is_opus;
use crate::platforms::{
    Attachment, Button, Download, EventHandler, Fault, Links, Message, Messenger, ThreadStart, Threading, Tone,
};
use crate::text::clip;

/// Telegram refuses this topic's id, and posts there when given none.
const GENERAL: &str = "1";
const LONGEST_TOPIC_NAME: usize = 128;
const LARGEST_PHOTO: u64 = 10_000_000;
/// Bots may react only with emoji from a fixed list.
const RECEIVED: &str = "👌";
const LONGEST_PLACEHOLDER: usize = 64;

const NO_PREVIEW: LinkPreviewOptions = LinkPreviewOptions {
    is_disabled: true,
    url: None,
    prefer_small_media: false,
    prefer_large_media: false,
    show_above_text: false,
};

#[derive(Deserialize)]
struct HasTopics {
    /// A group's field, or for direct chats the bot's own.
    #[serde(default, alias = "has_topics_enabled")]
    is_forum: bool,
}

/// A payload with its buttons, whose styles teloxide doesn't know.
#[derive(Serialize)]
struct WithMarkup<P> {
    #[serde(flatten)]
    payload: P,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply_markup: Option<Value>,
}

impl<P: Payload> Payload for WithMarkup<P> {
    type Output = P::Output;
    const NAME: &str = P::NAME;
}

#[derive(Deserialize)]
struct Sent {
    message_id: MessageId,
}

#[derive(Deserialize)]
struct Prepared {
    file_path: String,
}

#[derive(Deserialize)]
struct Topic {
    message_thread_id: TopicId,
}

/// The payloads that send a message share these fields, but no trait.
macro_rules! addressed {
    ($payload:ident { $field:ident: $value:expr }, $content:expr, $place:expr, $message:expr) => {
        WithMarkup {
            reply_markup: reply_markup($message),
            payload: $payload {
                message_thread_id: thread_id($place)?,
                parse_mode: parse_mode($message),
                disable_notification: Some(!$message.sound),
                reply_parameters: reply_parameters($place)?,
                $field: Some($value),
                ..$payload::new(chat_id($place.room)?, $content)
            },
        }
    };
}

impl Api {
    async fn send_file(&self, place: Place, message: &Message, file: &Attachment) -> Result<Sent, Fault> {
        let stand_in = || InputFile::file_id(String::new().into());
        macro_rules! upload_as {
            ($payload:ident, $field:literal) => {{
                let payload = addressed!($payload { caption: rendered(message) }, stand_in(), place, message);
                self.upload(&payload, $field, file).await
            }};
        }
        let as_medium = match file {
            Attachment::Voice(audio) if is_opus(audio) || matches!(file.name(), "voice.mp3" | "voice.m4a") => {
                Some(upload_as!(SendVoice, "voice"))
            }
            // A GIF would stop moving.
            Attachment::Stored(stored, _)
                if stored.is_picture() && stored.media_type != "image/gif" && stored.size <= LARGEST_PHOTO =>
            {
                Some(upload_as!(SendPhoto, "photo"))
            }
            _ => None,
        };
        Ok(match as_medium.filter(|result| !result.as_ref().is_err_and(ApiError::refuses_medium)) {
            Some(result) => result?,
            None => upload_as!(SendDocument, "document")?,
        })
    }
}

#[async_trait]
impl Messenger for Api {
    async fn threading(&self, room: RoomId) -> Result<Threading, Fault> {
        let (HasTopics { is_forum }, topics) = match is_group(room) {
            true => (self.call(&GetChat::new(chat_id(room)?)).await?, Threading::Topics),
            false => (self.call(&GetMe::new()).await?, Threading::LastingTopics),
        };
        Ok(if is_forum { topics } else { Threading::Replies })
    }

    fn counts_minutes(&self, room: RoomId) -> bool {
        is_group(room)
    }

    async fn links(&self, room: RoomId) -> Result<Option<Links>, Fault> {
        // Only a supergroup has them.
        let group = room.0.as_number().map(|id| -1_000_000_000_000 - id).filter(|group| *group > 0);
        Ok(group
            .map(|group| Arc::new(move |posted: Posted| format!("https://t.me/c/{group}/{}", posted.message)) as Links))
    }

    async fn send(&self, place: Place, message: &Message) -> Result<Posted, Fault> {
        let sent: Sent = match &message.attachment {
            Some(file) => self.send_file(place, message, file).await?,
            None => {
                let payload =
                    addressed!(SendMessage { link_preview_options: NO_PREVIEW }, rendered(message), place, message);
                self.call(&payload).await?
            }
        };
        Ok(Posted { room: place.room, message: sent.message_id })
    }

    async fn edit(&self, posted: Posted, message: &Message) -> Result<(), Fault> {
        let (chat, id) = (chat_id(posted.room)?, message_id(posted.message.0)?);
        let (text, parse_mode) = (rendered(message), parse_mode(message));
        let reply_markup = Some(keyboard(&message.buttons));
        let result = if message.attachment.is_some() {
            let blank = EditMessageCaption::new(chat, id);
            let payload = EditMessageCaption { caption: Some(text), parse_mode, ..blank };
            self.call(&WithMarkup { payload, reply_markup }).await
        } else {
            let bare = EditMessageText::new(chat, id, text);
            let payload = EditMessageText { parse_mode, link_preview_options: Some(NO_PREVIEW), ..bare };
            self.call(&WithMarkup { payload, reply_markup }).await
        };
        Ok(done(result)?)
    }

    async fn delete(&self, posted: Posted) -> Result<(), Fault> {
        Ok(done(self.call(&DeleteMessage::new(chat_id(posted.room)?, message_id(posted.message.0)?)).await)?)
    }

    async fn open_thread(&self, room: RoomId, name: &str, start: ThreadStart<'_>) -> Result<Place, Fault> {
        let ThreadStart::Topic = start else {
            return Err(Fault::ThreadRefused("Telegram's only threads are topics".into()));
        };
        let payload = CreateForumTopic::new(chat_id(room)?, clip(name, LONGEST_TOPIC_NAME));
        let topic: Topic = self.call(&payload).await.map_err(ApiError::about_topic)?;
        Ok(Place { topic: Some(topic.message_thread_id), ..Place::room(room) })
    }

    async fn close_thread(&self, thread: Place) -> Result<(), Fault> {
        let Some(topic) = thread_id(thread)?.filter(|_| is_group(thread.room)) else { return Ok(()) };
        done(self.call(&CloseForumTopic::new(chat_id(thread.room)?, topic)).await).map_err(ApiError::about_topic)
    }

    async fn reopen_thread(&self, thread: Place) -> Result<(), Fault> {
        let Some(topic) = thread_id(thread)? else {
            return Err(Fault::ThreadRefused("the General topic is closed. An admin must reopen it".into()));
        };
        done(self.call(&ReopenForumTopic::new(chat_id(thread.room)?, topic)).await).map_err(ApiError::about_topic)
    }

    async fn react(&self, posted: Posted) -> Result<(), Fault> {
        let bare = SetMessageReaction::new(chat_id(posted.room)?, message_id(posted.message.0)?);
        let reaction = Some(vec![ReactionType::Emoji { emoji: RECEIVED.into() }]);
        Ok(done(self.call(&SetMessageReaction { reaction, ..bare }).await)?)
    }

    async fn download(&self, handle: &str) -> Result<Download, Fault> {
        let file: Prepared = self.call(&GetFile::new(handle.to_owned().into())).await?;
        self.fetch(&file.file_path).await
    }

    async fn direct_room(&self, user: UserId) -> Result<RoomId, Fault> {
        Ok(RoomId(user.0))
    }

    async fn probe(&self) -> Result<(), Fault> {
        Ok(done(self.call(&GetMe::new()).await)?)
    }

    async fn listen(self: Arc<Self>, handler: Arc<dyn EventHandler>) {
        listener::listen(&self, &*handler).await;
    }
}

fn done(result: Result<IgnoredAny, ApiError>) -> Result<(), ApiError> {
    match result {
        Err(failure) if !failure.changed_nothing() => Err(failure),
        _ => Ok(()),
    }
}

fn is_group(room: RoomId) -> bool {
    room.0.as_number().is_none_or(i64::is_negative)
}

pub fn chat_id(room: RoomId) -> Result<ChatId, Fault> {
    let wrong = || Fault::Refused(format!("{room} is not a Telegram chat's id. Check the config"));
    room.0.as_number().map(ChatId).ok_or_else(wrong)
}

fn message_id(id: Id) -> Result<types::MessageId, Fault> {
    let too_large = |_| Fault::Refused(format!("{id} is too large for a Telegram topic or message. Check the config"));
    id.as_str().parse().map(types::MessageId).map_err(too_large)
}

fn thread_id(place: Place) -> Result<Option<ThreadId>, Fault> {
    place.topic.filter(|topic| topic.0.as_str() != GENERAL).map(|topic| message_id(topic.0).map(ThreadId)).transpose()
}

fn reply_parameters(place: Place) -> Result<Option<ReplyParameters>, Fault> {
    let reply_to = place.reply_to.map(|id| message_id(id.0)).transpose()?;
    Ok(reply_to.map(|id| ReplyParameters::new(id).allow_sending_without_reply()))
}

fn rendered(message: &Message) -> String {
    if message.plain { message.text.to_plain() } else { message.text.render(&HTML) }
}

fn parse_mode(message: &Message) -> Option<ParseMode> {
    (!message.plain).then_some(ParseMode::Html)
}

fn keyboard(rows: &[Vec<Button>]) -> Value {
    let key = |button: &Button| {
        let mut key = json!({"text": button.label, "callback_data": button.data});
        match button.tone {
            Tone::Go => key["style"] = "success".into(),
            Tone::Choice => key["style"] = "primary".into(),
            Tone::Stop => key["style"] = "danger".into(),
            Tone::Neutral => {}
        }
        key
    };
    let rows = rows.iter().filter(|row| !row.is_empty()).map(|row| Value::from_iter(row.iter().map(key)));
    json!({"inline_keyboard": Value::from_iter(rows)})
}

fn reply_markup(message: &Message) -> Option<Value> {
    let Some(placeholder) = &message.force_reply else {
        return (!message.buttons.is_empty()).then(|| keyboard(&message.buttons));
    };
    // Without a mention, a selective box would open for nobody.
    let selective = !message.plain && !message.text.mentions().is_empty();
    let placeholder = clip(placeholder, LONGEST_PLACEHOLDER);
    Some(json!({"force_reply": true, "input_field_placeholder": placeholder, "selective": selective}))
}
