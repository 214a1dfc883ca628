//! Reads what people wrote in a room while no socket was listening.

use serde_json::{Value, json};

use super::api::Api;
use super::{ids, inbound};
use crate::domain::{MessageId, Posted, RoomId};
use crate::platforms::backoff::{persist, stored};
use crate::platforms::reading::{list, text};
use crate::platforms::{EventHandler, Fault, Watched};

const PAGE: usize = 200;
/// Of one room or thread. A busy channel may hold a card that has been open for months.
const MOST_PAGES: usize = 50;

/// The messages of a room, newest first and without replies, or those of one thread, oldest first.
#[derive(Clone)]
pub struct History {
    room: RoomId,
    thread: Option<MessageId>,
    oldest: MessageId,
    /// `None` after the last page.
    cursor: Option<String>,
}

impl History {
    pub fn new(room: RoomId, thread: Option<MessageId>, oldest: MessageId) -> Self {
        Self { room, thread, oldest, cursor: Some(String::new()) }
    }

    pub async fn next_page(&mut self, api: &Api) -> Result<Option<Vec<Value>>, Fault> {
        let Some(cursor) = &self.cursor else { return Ok(None) };
        let fields = json!({
            "channel": self.room, "ts": self.thread, "oldest": self.oldest, "inclusive": true, "limit": PAGE,
            "include_all_metadata": true, "cursor": Some(cursor).filter(|cursor| !cursor.is_empty()),
        });
        let method = if self.thread.is_some() { "conversations.replies" } else { "conversations.history" };
        let page = api.call(method, &fields).await?;
        self.cursor = Some(text(&page["response_metadata"]["next_cursor"]).to_owned()).filter(|next| !next.is_empty());
        Ok(Some(list(&page["messages"]).to_vec()))
    }

    /// Those that are `wanted`, oldest first.
    async fn read(mut self, api: &Api, wanted: impl Fn(&Value) -> bool) -> Result<Vec<Value>, Fault> {
        let mut all = Vec::new();
        for _ in 0..MOST_PAGES {
            let fetch = || async {
                let mut rest = self.clone();
                Ok((rest.next_page(api).await?, rest))
            };
            let (Some(page), rest) = persist(&api.clock, fetch).await? else { break };
            all.extend(page.into_iter().filter(&wanted));
            self = rest;
        }
        all.sort_by_key(ids::ts_of);
        Ok(all)
    }
}

pub async fn read_room(api: &Api, handler: &dyn EventHandler, watched: Watched) {
    let (room, began) = (watched.room, ids::message_before(api.clock.now()));
    match read_news(api, handler, watched).await {
        // Whatever is written from now on comes through the socket.
        Ok(()) => stored(&api.clock, || handler.caught_up(Posted { room, message: began })).await,
        Err(fault) => tracing::warn!("missed replies in Slack channel {room} can't be read: {fault}"),
    }
}

/// History leaves out replies, but says of each thread when its latest was written.
async fn read_news(api: &Api, handler: &dyn EventHandler, watched: Watched) -> Result<(), Fault> {
    let (me, Posted { room, message: start }) = (api.identity().await?.user, watched.start());
    let is_new = |ts: &Value| ids::of(ts).is_some_and(|ts| MessageId(ts) > start);
    let is_news = |message: &Value| {
        inbound::writer(message).is_some() && (is_new(&message["ts"]) || is_new(&message["edited"]["ts"]))
    };
    let has_news = |message: &Value| is_news(message) || is_new(&message["latest_reply"]);
    for first in History::new(room, None, watched.since).read(api, has_news).await? {
        let mut messages = match ids::ts_of(&first).filter(|_| is_new(&first["latest_reply"])) {
            Some(root) => History::new(room, Some(root), root).read(api, is_news).await?,
            // A reply that was also sent to the channel is read with its thread.
            None if first["subtype"] == "thread_broadcast" => Vec::new(),
            None => vec![first.clone()],
        };
        for message in &mut messages {
            (message["channel"], message["parent_user_id"]) = (json!(room), first["user"].clone());
            if let Some(mut inbound) = inbound::message(message, me) {
                inbound.replied_to_own = inbound.replied_to_own.map(|_| inbound::own_message(&first));
                stored(&api.clock, || handler.message(inbound.clone())).await;
            }
        }
    }
    Ok(())
}
