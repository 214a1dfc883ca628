//! The outbox's calls, as Bot API payloads.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde::de::IgnoredAny;
use teloxide::payloads::{
    CloseForumTopic, CreateForumTopic, EditMessageCaption, EditMessageText, GetChat, GetMe, ReopenForumTopic,
    SendDocument, SendMessage, SendVoice,
};
use teloxide::types::{
    self, ChatId, ForceReply, InlineKeyboardButton, InlineKeyboardMarkup, InputFile, LinkPreviewOptions, ParseMode,
    ReplyMarkup, ReplyParameters, ThreadId,
};

use super::api::Upload;
use super::errors::Failure;
use super::{Telegram, listening};
use crate::chat::audio::Format;
use crate::chat::hearing::Desk;
use crate::chat::messenger::{Attachment, Button, Fault, Message, Messenger, ThreadStart, Threading};
use crate::chat::text::clip;
use crate::domain::place::{MessageId, Place, Platform, Posted, RoomId, TopicId, UserId};

/// Telegram refuses this topic's id, and posts there when given none.
const GENERAL: TopicId = TopicId(1);
const LONGEST_TOPIC_NAME: usize = 128;
const LONGEST_PLACEHOLDER: usize = 64;

const NO_PREVIEW: LinkPreviewOptions = LinkPreviewOptions {
    is_disabled: true,
    url: None,
    prefer_small_media: false,
    prefer_large_media: false,
    show_above_text: false,
};

#[derive(Deserialize)]
struct ChatInfo {
    #[serde(default)]
    is_forum: bool,
}

#[derive(Deserialize)]
struct Sent {
    message_id: MessageId,
}

#[derive(Deserialize)]
struct Topic {
    message_thread_id: TopicId,
}

#[async_trait]
impl Messenger for Telegram {
    async fn threading(&self, room: RoomId) -> Result<Threading, Fault> {
        let chat: ChatInfo = self.api.call(&GetChat::new(ChatId(room.0))).await?;
        Ok(if chat.is_forum { Threading::Topics } else { Threading::Replies })
    }

    async fn send(&self, place: Place, message: &Message) -> Result<Posted, Fault> {
        let chat = ChatId(place.room.0);
        let (text, parse_mode) = rendered(message);
        let thread = thread_id(place)?;
        let reply_to = place.reply_to.map(|id| message_id(id.0)).transpose()?;
        // The payloads share these fields, but no trait.
        macro_rules! addressed {
            ($payload:ident { $($field:ident: $value:expr),* }, $content:expr) => {
                $payload {
                    message_thread_id: thread,
                    parse_mode,
                    disable_notification: Some(!message.sound),
                    reply_parameters: reply_to.map(|id| ReplyParameters::new(id).allow_sending_without_reply()),
                    reply_markup: reply_markup(message),
                    $($field: Some($value),)*
                    ..$payload::new(chat, $content)
                }
            };
        }
        let stand_in = || InputFile::file_id(String::new().into());
        let sent: Sent = match message.attachment.as_ref().map(upload) {
            None => self.api.call(&addressed!(SendMessage { link_preview_options: NO_PREVIEW }, text)).await?,
            Some(file @ Upload { field: "voice", .. }) => {
                self.api.upload(&addressed!(SendVoice { caption: text }, stand_in()), file).await?
            }
            Some(file) => self.api.upload(&addressed!(SendDocument { caption: text }, stand_in()), file).await?,
        };
        Ok(Posted { room: place.room, message: sent.message_id })
    }

    async fn edit(&self, posted: Posted, message: &Message) -> Result<(), Fault> {
        let (chat, id) = (ChatId(posted.room.0), message_id(posted.message.0)?);
        let (text, parse_mode) = rendered(message);
        let reply_markup = Some(keyboard(&message.buttons));
        let result = if message.attachment.is_some() {
            let blank = EditMessageCaption::new(chat, id);
            self.api.call(&EditMessageCaption { caption: Some(text), parse_mode, reply_markup, ..blank }).await
        } else {
            let bare = EditMessageText::new(chat, id, text);
            let link_preview_options = Some(NO_PREVIEW);
            self.api.call(&EditMessageText { parse_mode, reply_markup, link_preview_options, ..bare }).await
        };
        Ok(done(result)?)
    }

    async fn open_thread(&self, room: RoomId, name: &str, start: ThreadStart<'_>) -> Result<Place, Fault> {
        let ThreadStart::Topic = start else {
            return Err(Fault::ThreadRefused("Telegram's only threads are topics".into()));
        };
        let payload = CreateForumTopic::new(ChatId(room.0), clip(name, LONGEST_TOPIC_NAME));
        let topic: Topic = self.api.call(&payload).await.map_err(Failure::about_topic)?;
        Ok(Place { topic: Some(topic.message_thread_id), ..Place::room(room) })
    }

    async fn close_thread(&self, thread: Place) -> Result<(), Fault> {
        let Some(topic) = thread_id(thread)? else { return Ok(()) };
        done(self.api.call(&CloseForumTopic::new(ChatId(thread.room.0), topic)).await).map_err(Failure::about_topic)
    }

    async fn reopen_thread(&self, thread: Place) -> Result<(), Fault> {
        let Some(topic) = thread_id(thread)? else {
            return Err(Fault::ThreadRefused("the General topic is closed. An admin must reopen it".into()));
        };
        done(self.api.call(&ReopenForumTopic::new(ChatId(thread.room.0), topic)).await).map_err(Failure::about_topic)
    }

    async fn direct_room(&self, user: UserId) -> Result<RoomId, Fault> {
        Ok(RoomId(user.0))
    }

    async fn probe(&self) -> Result<(), Fault> {
        Ok(done(self.api.call(&GetMe::new()).await)?)
    }

    async fn listen(&self, desk: Arc<dyn Desk>) {
        listening::listen(&self.api, &self.clock, &*desk).await;
    }
}

fn done(result: Result<IgnoredAny, Failure>) -> Result<(), Failure> {
    match result {
        Err(failure) if !failure.changed_nothing() => Err(failure),
        _ => Ok(()),
    }
}

fn message_id(id: i64) -> Result<types::MessageId, Fault> {
    let too_large = |_| Fault::Refused(format!("{id} is too large for a Telegram topic or message. Check the config"));
    i32::try_from(id).map(types::MessageId).map_err(too_large)
}

fn thread_id(place: Place) -> Result<Option<ThreadId>, Fault> {
    place.topic.filter(|topic| *topic != GENERAL).map(|topic| message_id(topic.0).map(ThreadId)).transpose()
}

fn rendered(message: &Message) -> (String, Option<ParseMode>) {
    if message.plain {
        (message.text.to_plain(), None)
    } else {
        (message.text.render(Platform::Telegram), Some(ParseMode::Html))
    }
}

fn keyboard(rows: &[Vec<Button>]) -> InlineKeyboardMarkup {
    let key = |button: &Button| InlineKeyboardButton::callback(&button.label, &button.data);
    InlineKeyboardMarkup::new(rows.iter().filter(|row| !row.is_empty()).map(|row| row.iter().map(key)))
}

fn reply_markup(message: &Message) -> Option<ReplyMarkup> {
    match &message.force_reply {
        Some(placeholder) => Some(ReplyMarkup::ForceReply(ForceReply {
            input_field_placeholder: Some(clip(placeholder, LONGEST_PLACEHOLDER)).filter(|text| !text.is_empty()),
            // Without a mention, a selective box would open for nobody.
            selective: !message.plain && !message.text.mentions().is_empty(),
            ..ForceReply::new()
        })),
        None => (!message.buttons.is_empty()).then(|| keyboard(&message.buttons).into()),
    }
}

fn upload(attachment: &Attachment) -> Upload<'_> {
    match attachment {
        Attachment::Document { name, content } => Upload { field: "document", name, content },
        Attachment::Voice(content) => {
            let format = Format::of(content);
            let field = if matches!(format, Format::Opus | Format::Mp3 | Format::M4a) { "voice" } else { "document" };
            Upload { field, name: format.file_name(), content }
        }
    }
}
