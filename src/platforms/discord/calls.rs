//! The outbox's calls, as REST requests.

use std::sync::Arc;

use async_trait::async_trait;
use serde::de::IgnoredAny;
use serde_json::json;
use serenity::all::{
    self, AutoArchiveDuration, ChannelId, CreateForumPost, CreateThread, EditThread, MessageReference, Nonce,
};
use serenity::http::{LightMethod, Request, Route};

use super::api::Api;
use super::errors::{ApiError, MISSING_PERMISSIONS, NO_VOICE_MESSAGES, THREAD_EXISTS};
use super::ids::{Entity, id_of, snowflake};
use super::{listener, outbound};
use crate::domain::{MessageId, Place, Posted, RoomId, UserId};
use crate::platforms::{Download, EventHandler, Fault, Links, Message, Messenger, ThreadStart, Threading, queue};
use crate::text::clip;

/// 👌, as it stands in an address.
const RECEIVED: &str = "%F0%9F%91%8C";
const LONGEST_THREAD_NAME: usize = 100;
/// The longest there is, since buttons can fail in an archived thread.
const ARCHIVE_AFTER: AutoArchiveDuration = AutoArchiveDuration::OneWeek;
/// A reply takes Read Message History.
const CANNOT_REPLY: u32 = 160002;

#[async_trait]
impl Messenger for Api {
    async fn threading(&self, room: RoomId) -> Result<Threading, Fault> {
        Ok(match self.channel(room).await? {
            channel if channel.takes_threads() => Threading::FromMessage,
            channel if channel.is_forum() => Threading::Posts,
            _ => Threading::Replies,
        })
    }

    async fn links(&self, room: RoomId) -> Result<Option<Links>, Fault> {
        let guild = self.channel(room).await?.guild_id.map_or("@me".into(), |guild| guild.to_string());
        Ok(Some(Arc::new(move |Posted { room, message }| {
            format!("https://discord.com/channels/{guild}/{room}/{message}")
        })))
    }

    async fn send(&self, place: Place, message: &Message) -> Result<Posted, Fault> {
        let channel_id = snowflake(place.room.0)?;
        let mut body = outbound::new_message(message)?;
        if !message.nonce.is_empty() {
            body = body.nonce(Nonce::String(message.nonce.clone())).enforce_nonce(true);
        }
        if let Some(target) = place.reply_to {
            let target = MessageReference::from((channel_id, snowflake::<all::MessageId>(target.0)?));
            body = body.reference_message(target.fail_if_not_exists(false));
        }
        let (route, file) = (Route::ChannelMessages { channel_id }, message.attachment.as_ref());
        let mut sent =
            self.post::<Entity<all::MessageId>>(route, &outbound::with_voice_note(body.clone(), message), file).await;
        if sent.as_ref().is_err_and(|failure| failure.reason == Some(NO_VOICE_MESSAGES)) {
            sent = self.post(route, &body, file).await;
        }
        match sent {
            Ok(created) => Ok(Posted { room: place.room, message: MessageId(id_of(created.id)) }),
            Err(ApiError { reason: Some(CANNOT_REPLY), .. }) if place.reply_to.is_some() => {
                Messenger::send(self, Place { reply_to: None, ..place }, message).await
            }
            // Writing in threads is a permission of its own, so the channel above may still be open to the bot.
            // A file needs another permission still, and the words that replace it will tell which one is missing.
            Err(failure)
                if failure.reason == Some(MISSING_PERMISSIONS)
                    && message.file.is_none()
                    && self.channel(place.room).await?.parent().is_some() =>
            {
                Err(failure.about_thread())
            }
            Err(failure) => Err(failure.fault),
        }
    }

    async fn edit(&self, posted: Posted, message: &Message) -> Result<(), Fault> {
        let route =
            Route::ChannelMessage { channel_id: snowflake(posted.room.0)?, message_id: snowflake(posted.message.0)? };
        let IgnoredAny = self.call(LightMethod::Patch, route, &outbound::edited(message)?).await?;
        Ok(())
    }

    async fn delete(&self, posted: Posted) -> Result<(), Fault> {
        let route =
            Route::ChannelMessage { channel_id: snowflake(posted.room.0)?, message_id: snowflake(posted.message.0)? };
        let IgnoredAny = self.execute(Request::new(route, LightMethod::Delete)).await?;
        Ok(())
    }

    async fn open_thread(&self, room: RoomId, name: &str, start: ThreadStart<'_>) -> Result<Place, Fault> {
        let name = clip(name, LONGEST_THREAD_NAME);
        let thread = match start {
            ThreadStart::Topic => return Err(Fault::ThreadRefused("a Discord thread starts with a message".into())),
            ThreadStart::From(posted) => self.thread_from(posted, name).await?,
            ThreadStart::Post(message) => {
                let route = Route::ChannelForumPosts { channel_id: snowflake(room.0)? };
                let post = CreateForumPost::new(name, outbound::new_message(message)?);
                let post = post.auto_archive_duration(ARCHIVE_AFTER);
                RoomId(id_of(self.post::<Entity<ChannelId>>(route, &post, message.attachment.as_ref()).await?.id))
            }
        };
        Ok(Place::room(thread))
    }

    async fn close_thread(&self, thread: Place) -> Result<(), Fault> {
        match self.set_archived(thread.room, true).await {
            Err(Fault::ThreadClosed) => Ok(()),
            result => result,
        }
    }

    async fn reopen_thread(&self, thread: Place) -> Result<(), Fault> {
        self.set_archived(thread.room, false).await
    }

    async fn react(&self, posted: Posted) -> Result<(), Fault> {
        let (channel_id, message_id) = (snowflake(posted.room.0)?, snowflake(posted.message.0)?);
        let route = Route::ChannelMessageReactionMe { channel_id, message_id, reaction: RECEIVED };
        let IgnoredAny = self.execute(Request::new(route, LightMethod::Put)).await?;
        Ok(())
    }

    async fn download(&self, handle: &str) -> Result<Download, Fault> {
        self.fetch(handle).await
    }

    async fn direct_room(&self, user: UserId) -> Result<RoomId, Fault> {
        let body = json!({"recipient_id": snowflake::<all::UserId>(user.0)?});
        Ok(RoomId(id_of(self.post::<Entity<ChannelId>>(Route::UserMeDmChannels, &body, None).await?.id)))
    }

    async fn probe(&self) -> Result<(), Fault> {
        self.get::<Entity<all::UserId>>(Route::UserMe).await?;
        Ok(())
    }

    async fn listen(self: Arc<Self>, handler: Arc<dyn EventHandler>) {
        queue::run(self.clone(), handler, &self.clock, |feed| listener::listen(self.clone(), feed)).await;
    }
}

impl Api {
    /// A thread has the id of the message that it grew from.
    async fn thread_from(&self, posted: Posted, name: String) -> Result<RoomId, Fault> {
        let (channel_id, message_id) = (snowflake(posted.room.0)?, snowflake(posted.message.0)?);
        let thread = CreateThread::new(name).auto_archive_duration(ARCHIVE_AFTER);
        match self.post(Route::ChannelMessageThreads { channel_id, message_id }, &thread, None).await {
            Ok(IgnoredAny) | Err(ApiError { reason: Some(THREAD_EXISTS), .. }) => Ok(RoomId(posted.message.0)),
            Err(failure) => Err(failure.about_thread()),
        }
    }

    async fn set_archived(&self, thread: RoomId, archived: bool) -> Result<(), Fault> {
        let route = Route::Channel { channel_id: snowflake(thread.0)? };
        let change = EditThread::new().archived(archived);
        self.call::<IgnoredAny>(LightMethod::Patch, route, &change).await.map(drop).map_err(ApiError::about_thread)
    }
}
