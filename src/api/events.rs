//! The audit log, in pages or as a stream.

use axum::response::sse::{self, KeepAlive, Sse};
use chrono::{DateTime, Utc};
use clap::ValueEnum;
use futures::{Stream, StreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Caller, JsonResponse, Result, Routes};
use crate::domain::requests::selection::EventFilter;
use crate::domain::{EventKind, Refusal, RequestId, TeamName};
use crate::engine::upkeep::audit::{self, Reading};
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
    /// Begins so that only this many of the matching events are left, the latest.
    last: Option<usize>,
    /// How many events are looked at. At most 1,000. With a filter a page may be empty, and `next` still moves on.
    limit: Option<u32>,
    /// Seconds to wait for an event, at most 300.
    wait: Option<f64>,
    /// Only these kinds, separated by commas. `approved` includes `voted`.
    kind: Option<String>,
    /// Only what this agent or person did.
    actor: Option<String>,
    /// Only what happened to this request, or in its thread.
    request: Option<RequestId>,
    /// Only from this time on.
    since: Option<DateTime<Utc>>,
    /// Only before this time.
    until: Option<DateTime<Utc>>,
    /// Adds each event's `title`, and an approval's `sha256`.
    details: Option<bool>,
}

async fn events(caller: Caller, team: TeamName, query: Paging) -> Result<JsonResponse<EventPage>> {
    let team = caller.team(&team)?.name.clone();
    let kind = |name: &str| {
        EventKind::from_str(name.trim(), true)
            .map_err(|_| Refusal::invalid("kind", format!("There is no `kind` {name:?}.")))
    };
    let kinds = query.kind.iter().flat_map(|kinds| kinds.split(',')).map(kind).collect::<Result<_, Refusal>>()?;
    let Paging { actor: by, request: thread, since, until, .. } = query;
    let filter = EventFilter { kinds, by, thread, since, until, ..EventFilter::default() };
    let wanted = Reading { team, filter, with_details: query.details.unwrap_or_default() };
    let mut after = query.after.unwrap_or_default();
    if let Some(count) = query.last {
        after = after.max(audit::before_latest(&caller.engine, &wanted, count).await?);
    }
    if caller.header("accept").contains("text/event-stream") {
        let after = caller.header("last-event-id").parse().unwrap_or(after);
        return Ok(JsonResponse::other(Sse::new(follow(caller, wanted, after)).keep_alive(KeepAlive::default())));
    }
    let limit = query.limit.unwrap_or(PAGE).clamp(1, LARGEST_PAGE);
    let read = |patience| audit::page(&caller.engine, &wanted, after, limit, patience);
    Ok(JsonResponse::of(&caller.wait(query.wait, read).await?))
}

/// Ends with the token, and when the bridge stops or the database fails. A client resumes with `Last-Event-ID`.
fn follow(caller: Caller, wanted: Reading, after: i64) -> impl Stream<Item = Result<sse::Event, axum::Error>> {
    let pages = stream::unfold((caller, wanted, after), async |(caller, wanted, after)| {
        let read = audit::page(&caller.engine, &wanted, after, PAGE, caller.engine.stopping.cancelled());
        let page = caller.while_valid(read).await.ok()?;
        (page.next > after).then(|| (stream::iter(page.items), (caller, wanted, page.next)))
    });
    pages.flatten().map(|event| sse::Event::default().id(event.seq.to_string()).json_data(event))
}
