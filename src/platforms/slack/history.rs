//! Reads what people wrote in a chat and its threads while no socket was listening.

use serde_json::{Value, json};

use super::api::Api;
use super::{ids, inbound};
use crate::domain::{MessageId, RoomId};
use crate::platforms::Fault;
use crate::platforms::history::{MOST_MESSAGES, MOST_THREADS, Reading};
use crate::platforms::reading::{list, text};

/// The most that Slack gives at once.
const PAGE: usize = 999;
/// How many messages from before a gap are looked at for new replies, unless open work is older.
const LOOK_BACK: usize = 5000;

/// The messages of a room, newest first and without replies, or those of one thread, oldest first.
#[derive(Clone)]
pub struct History<'a> {
    api: &'a Api,
    room: RoomId,
    thread: Option<MessageId>,
    oldest: Option<MessageId>,
    /// `None` after the last page.
    cursor: Option<String>,
    /// Of the messages that have been read.
    count: usize,
}

impl<'a> History<'a> {
    pub fn new(api: &'a Api, room: RoomId, thread: Option<MessageId>, oldest: Option<MessageId>) -> Self {
        Self { api, room, thread, oldest, cursor: Some(String::new()), count: 0 }
    }

    pub async fn next_page(&mut self) -> Result<Option<Vec<Value>>, Fault> {
        let Some(cursor) = &self.cursor else { return Ok(None) };
        let fields = json!({
            "channel": self.room, "ts": self.thread, "oldest": self.oldest, "inclusive": true, "limit": PAGE,
            "include_all_metadata": true, "cursor": Some(cursor).filter(|cursor| !cursor.is_empty()),
        });
        let method = if self.thread.is_some() { "conversations.replies" } else { "conversations.history" };
        let mut page = match self.api.call(method, &fields).await.map_err(Fault::from) {
            Err(Fault::ThreadRefused(_)) => return Ok(None),
            page => page?,
        };
        self.cursor = Some(text(&page["response_metadata"]["next_cursor"]).to_owned()).filter(|next| !next.is_empty());
        let in_room = |mut message: Value| {
            message.as_object_mut()?.insert("channel".into(), json!(self.room));
            Some(message)
        };
        Ok(Some(list(&page["messages"].take()).iter().cloned().filter_map(in_room).collect()))
    }

    /// The next page, unless the limit has been reached.
    async fn read(&mut self, reading: &mut Reading<'_>) -> Result<Option<Vec<Value>>, Fault> {
        if self.count >= MOST_MESSAGES && self.cursor.is_some() {
            reading.is_cut_short = true;
            return Ok(None);
        }
        let fetch = || async {
            let mut rest = self.clone();
            Ok((rest.next_page().await?, rest))
        };
        let page;
        (page, *self) = reading.call(fetch).await?;
        // An empty page may still have a cursor.
        self.count += page.as_ref().map_or(0, Vec::len).max(PAGE / 10);
        Ok(page)
    }
}

/// History leaves out replies, but says of each thread when its latest was written. A thread of any age may have news.
pub async fn read_chat(api: &Api, room: RoomId, reading: &mut Reading<'_>) -> Result<(), Fault> {
    let (me, missed) = (api.identity().await?.user, reading.missed);
    let outside_threads =
        missed.written.iter().filter(|written| written.topic.is_none()).map(|written| written.message);
    let oldest_wanted = outside_threads.chain(missed.open_since.map(ids::message_before)).min();
    let (mut history, mut threads, mut older) = (History::new(api, room, None, None), Vec::new(), 0);
    while let Some(page) = history.read(reading).await? {
        for message in &page {
            older += usize::from(!reading.is_in_gap(ids::time_of(&message["ts"])));
            threads.extend(ids::ts_of(message).filter(|_| reading.is_in_gap(ids::time_of(&message["latest_reply"]))));
            inbound::message(message, me).into_iter().for_each(|inbound| reading.add(inbound));
        }
        let reached = page.last().and_then(ids::ts_of);
        if older >= LOOK_BACK && oldest_wanted.is_none_or(|wanted| reached.is_some_and(|reached| reached <= wanted)) {
            break;
        }
    }
    reading.is_cut_short |= threads.len() > MOST_THREADS;
    for thread in threads.into_iter().take(MOST_THREADS) {
        read_thread(History::new(api, room, Some(thread), Some(ids::message_before(missed.since))), reading).await?;
    }
    Ok(())
}

pub async fn read_thread(mut history: History<'_>, reading: &mut Reading<'_>) -> Result<(), Fault> {
    let me = history.api.identity().await?.user;
    let mut own_first = None;
    while let Some(page) = history.read(reading).await? {
        for message in &page {
            if ids::ts_of(message) == history.thread && message["user"] == json!(me) {
                own_first = Some(inbound::own_message(message));
            } else if let Some(mut inbound) = inbound::message(message, me) {
                inbound.replied_to_own = own_first.clone().or(inbound.replied_to_own);
                reading.add(inbound);
            }
        }
    }
    Ok(())
}
