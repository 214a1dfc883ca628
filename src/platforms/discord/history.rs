//! Reads what people wrote in a chat, its threads and its posts while no session was listening.

use std::collections::BTreeSet;

use chrono::SecondsFormat;
use serde::Deserialize;
use serde_json::Value;
use serenity::http::{LightMethod, Request, Route};

use super::api::Api;
use super::channels::Channel;
use super::ids::{message_before, snowflake, time_of};
use super::inbound;
use crate::domain::delivery::connection::WrittenIn;
use crate::domain::{MessageId, RoomId, Time};
use crate::platforms::Fault;
use crate::platforms::history::{MOST_MESSAGES, MOST_THREADS, Reading, unless_gone};
use crate::platforms::reading::{list, text};

const PAGE: usize = 100;

pub struct History<'a, 'r> {
    pub api: &'a Api,
    pub reading: &'a mut Reading<'r>,
}

impl History<'_, '_> {
    pub async fn read_chat(&mut self, room: RoomId) -> Result<(), Fault> {
        if let WrittenIn::Direct(_) = self.reading.missed.chat {
            return self.read_room(room).await;
        }
        // Without that right, history is empty and no error says why.
        self.reading.call(|| self.api.require_history(room)).await?;
        let channel = self.reading.call(|| self.api.channel(room)).await?;
        if !channel.is_forum() {
            self.read_room(room).await?;
        }
        if channel.is_forum() || channel.takes_threads() {
            let threads = self.threads_with_news(room, channel).await?;
            self.reading.is_cut_short |= threads.len() > MOST_THREADS;
            for thread in threads.into_iter().rev().take(MOST_THREADS) {
                unless_gone(self.read_room(RoomId(thread.0)).await)?;
            }
        }
        Ok(())
    }

    async fn read_room(&mut self, room: RoomId) -> Result<(), Fault> {
        let mut after = message_before(self.reading.missed.since);
        for _ in 0..MOST_MESSAGES / PAGE {
            match self.read_page(room, after).await? {
                Some(last) => after = last,
                None => return Ok(()),
            }
        }
        self.reading.is_cut_short = true;
        Ok(())
    }

    /// Returns the page's last message, if there may be more.
    pub async fn read_page(&mut self, room: RoomId, after: MessageId) -> Result<Option<MessageId>, Fault> {
        let route = Route::ChannelMessages { channel_id: snowflake(room.0)? };
        let page = self.get(route, vec![("after", after.to_string()), ("limit", PAGE.to_string())]).await?;
        let (page, me) = (list(&page), self.api.me.get().copied());
        for mut inbound in page.iter().filter_map(|message| inbound::message(message, me?)) {
            self.reading.call(|| self.api.channel(room)).await?.locate(&mut inbound, me);
            self.reading.add(inbound);
        }
        let last = page.iter().filter_map(|message| inbound::id(&message["id"]).map(MessageId)).max();
        Ok(last.filter(|_| page.len() >= PAGE))
    }

    /// Writing in a thread makes it active, so one with news is that still, or has been archived since the gap began.
    /// A thread's id sorts as a message's does.
    async fn threads_with_news(&mut self, room: RoomId, channel: Channel) -> Result<BTreeSet<MessageId>, Fault> {
        let Some(guild_id) = channel.guild_id else { return Ok(BTreeSet::new()) };
        let active = Route::GuildThreadsActive { guild_id };
        let archived = Route::ChannelArchivedPublicThreads { channel_id: snowflake(room.0)? };
        let mut pages = vec![self.get(active, Vec::new()).await?];
        let mut before: Option<Time> = None;
        loop {
            let mut query = vec![("limit", PAGE.to_string())];
            query.extend(before.map(|time| ("before", time.to_rfc3339_opts(SecondsFormat::Micros, true))));
            let page = self.get(archived, query).await?;
            let oldest = list(&page["threads"]).last().filter(|_| page["has_more"] == true);
            before = oldest.and_then(|thread| text(&thread["thread_metadata"]["archive_timestamp"]).parse().ok());
            pages.push(page);
            if !self.reading.is_in_gap(before) {
                break;
            } else if pages.len() > MOST_MESSAGES / PAGE {
                self.reading.is_cut_short = true;
                break;
            }
        }
        // One that was reopened between the two lists is in neither.
        pages.push(self.get(active, Vec::new()).await?);

        let mut threads = BTreeSet::new();
        for thread in pages.iter().flat_map(|page| list(&page["threads"])) {
            let written_at = inbound::id(&thread["last_message_id"]).and_then(|last| time_of(MessageId(last)));
            if let (Some(id), Ok(about)) = (inbound::id(&thread["id"]), Channel::deserialize(thread))
                && about.parent() == Some(room)
                && self.reading.is_in_gap(written_at)
            {
                self.api.remember(RoomId(id), about).await;
                threads.insert(MessageId(id));
            }
        }
        Ok(threads)
    }

    async fn get(&self, route: Route<'_>, query: Vec<(&'static str, String)>) -> Result<Value, Fault> {
        let request = || Request::new(route, LightMethod::Get).params(Some(query.clone()));
        self.reading.call(|| async { Ok(self.api.execute(request()).await?) }).await
    }
}
