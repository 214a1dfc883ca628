//! Reads what people wrote in a room while no session was listening.

use serde::Deserialize;
use serde_json::Value;
use serenity::all;
use serenity::http::{LightMethod, Request, Route};
use tokio::sync::Semaphore;

use super::api::Api;
use super::ids::{id_of, snowflake};
use super::inbound;
use crate::domain::{MessageId, Posted};
use crate::platforms::backoff::{self, stored};
use crate::platforms::{EventHandler, Fault};

const PAGE: usize = 100;

/// `turns` bounds the requests that all rooms have under way.
pub async fn read_room(api: &Api, handler: &dyn EventHandler, turns: &Semaphore, me: all::UserId, mut last: Posted) {
    let direct = tokio::sync::OnceCell::new();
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
            if let Some(mut inbound) = inbound::message(&message, me) {
                // Only the gateway says whether a message is in a server.
                inbound.direct = *direct.get_or_init(|| api.is_direct(last.room)).await;
                stored(&api.clock, || handler.message(inbound.clone())).await;
            }
            last.message = id;
        }
        stored(&api.clock, || handler.caught_up(last)).await;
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
    let with_id = |message: Value| Some((MessageId(id_of(all::MessageId::deserialize(&message["id"]).ok()?)), message));
    let mut page: Vec<_> = messages.into_iter().filter_map(with_id).filter(|(id, _)| *id > last.message).collect();
    page.sort_by_key(|(id, _)| *id);
    Ok(page)
}
