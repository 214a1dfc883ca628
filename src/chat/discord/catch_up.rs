//! Reads what people wrote in a room while no session was listening.

use serde::Deserialize;
use serde_json::Value;
use serenity::all;
use serenity::http::{LightMethod, Request, Route};
use tokio::sync::Semaphore;

use super::api::Api;
use super::queue::stored;
use super::{inbound, snowflake};
use crate::chat::backoff;
use crate::chat::hearing::Desk;
use crate::chat::messenger::Fault;
use crate::domain::place::{MessageId, Posted};

const PAGE: usize = 100;

/// `turns` bounds the requests that all rooms have under way.
pub async fn read_room(api: &Api, desk: &dyn Desk, turns: &Semaphore, me: all::UserId, mut last: Posted) {
    loop {
        let fetch = || async move {
            let _turn = turns.acquire().await;
            page_after(api, last).await
        };
        let page = match backoff::persist(&api.clock, fetch).await {
            Ok(page) if page.is_empty() => return,
            Ok(page) => page,
            Err(Fault::PlaceGone(_)) => return,
            Err(fault) => {
                return tracing::warn!("missed replies in Discord channel {} can't be read: {fault}", last.room);
            }
        };
        let full = page.len() >= PAGE;
        for (id, message) in page {
            if let Some(heard) = inbound::heard(message, me) {
                stored(&api.clock, || desk.hear(heard.clone())).await;
            }
            last.message = id;
        }
        stored(&api.clock, || desk.caught_up(last)).await;
        if !full {
            return;
        }
    }
}

/// Oldest first.
async fn page_after(api: &Api, last: Posted) -> Result<Vec<(MessageId, Value)>, Fault> {
    let route = Route::ChannelMessages { channel_id: snowflake(last.room.0)? };
    let query = vec![("after", last.message.to_string()), ("limit", PAGE.to_string())];
    let messages: Vec<Value> = api.execute(Request::new(route, LightMethod::Get).params(Some(query))).await?;
    let with_id = |message: Value| Some((MessageId(all::MessageId::deserialize(&message["id"]).ok()?.into()), message));
    let mut page: Vec<_> = messages.into_iter().filter_map(with_id).filter(|(id, _)| *id > last.message).collect();
    page.sort_by_key(|(id, _)| *id);
    Ok(page)
}
