//! The audit log, in pages or as a stream.

use axum::response::sse::{self, KeepAlive, Sse};
use futures::{Stream, StreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Caller, JsonResponse, Result, Routes};
use crate::domain::TeamName;
use crate::engine::upkeep::audit;
use crate::wire::EventPage;

const PAGE: u32 = 200;
const LARGEST_PAGE: u32 = 1000;

pub fn routes(routes: Routes) -> Routes {
    let summary = "Read the audit log. With `Accept: text/event-stream`, follow it as server-sent events";
    routes.get("/v1/teams/{team}/events", summary, events)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Paging {
    /// The number of the last event already read.
    after: Option<i64>,
    /// At most 1,000.
    limit: Option<u32>,
    /// Seconds to wait for an event, at most 300.
    wait: Option<f64>,
}

async fn events(caller: Caller, team: TeamName, query: Paging) -> Result<JsonResponse<EventPage>> {
    let team = caller.team(&team)?.name.clone();
    let after = query.after.unwrap_or_default();
    if caller.header("accept").contains("text/event-stream") {
        let after = caller.header("last-event-id").parse().unwrap_or(after);
        return Ok(JsonResponse::other(Sse::new(follow(caller, team, after)).keep_alive(KeepAlive::default())));
    }
    let limit = query.limit.unwrap_or(PAGE).clamp(1, LARGEST_PAGE);
    let read = |patience| audit::page(&caller.engine, &team, after, limit, patience);
    Ok(JsonResponse::of(&caller.wait(query.wait, read).await?))
}

/// Ends with the token, and when the bridge stops or the database fails. A client resumes with `Last-Event-ID`.
fn follow(caller: Caller, team: TeamName, after: i64) -> impl Stream<Item = Result<sse::Event, axum::Error>> {
    let pages = stream::unfold((caller, team, after), async |(caller, team, after)| {
        let read = audit::page(&caller.engine, &team, after, PAGE, caller.engine.stopping.cancelled());
        let page = caller.while_valid(read).await.ok()?;
        (!page.items.is_empty()).then(|| (stream::iter(page.items), (caller, team, page.next)))
    });
    pages.flatten().map(|event| sse::Event::default().id(event.seq.to_string()).json_data(event))
}
