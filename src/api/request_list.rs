//! Lists a team's requests. The answer is streamed, so that it holds one request at a time however many there are.

use futures::{Stream, StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Caller, JsonResponse, Result};
use crate::domain::requests::selection::{Page, Selection};
use crate::domain::requests::summary::Summary;
use crate::domain::{AgentName, KindName, PersonName, Refusal, RequestId, TeamName, Time};
use crate::engine::requests::views;
use crate::engine::{self, Engine};
use crate::wire::RequestPage;

const LONGEST_PAGE: usize = 1000;
/// How many are looked up at once when there is no `limit`.
pub const BATCH: usize = 200;

#[derive(Deserialize, IntoParams)]
pub struct Query {
    /// `waiting` (the default), `finished`, `all`, or one state such as `approved`.
    state: Option<String>,
    kind: Option<KindName>,
    /// The author.
    from: Option<AgentName>,
    /// The author or the target.
    agent: Option<AgentName>,
    /// Someone who wrote it, was asked by name, decided or acknowledged it.
    person: Option<PersonName>,
    /// Words that must all be in its title, text or answer, in any letter case.
    q: Option<String>,
    /// At most 1,000. Without it, all are returned. With `q` or `person`, a page may be short or empty and have a `next`.
    limit: Option<usize>,
    /// The `next` of the page before.
    after: Option<RequestId>,
}

pub fn require_page_length(limit: Option<usize>) -> Result<(), Refusal> {
    let wrong = || Refusal::invalid("limit", "`limit` is from 1 to 1,000. Leave it out to get all.");
    limit.is_none_or(|limit| (1..=LONGEST_PAGE).contains(&limit)).then_some(()).ok_or_else(wrong)
}

pub async fn list(caller: Caller, team: TeamName, query: Query) -> Result<JsonResponse<RequestPage>> {
    let Query { state, kind, from, agent, person, q, limit, after } = query;
    require_page_length(limit)?;
    let mut selection = Selection {
        stage: state.as_deref().unwrap_or("waiting").parse()?,
        terms: q.unwrap_or_default().parse()?,
        kinds: Vec::from_iter(kind),
        from,
        agent,
        person,
        ..Selection::of(&caller.team(&team)?.name)
    };
    if let Some(id) = after {
        views::go_past(&caller.engine, &mut selection, &id).await?;
    }
    let (engine, stage) = (caller.engine.clone(), selection.stage);
    let Page { requests: first, next } = views::page(&engine, &selection, limit.unwrap_or(BATCH)).await?;
    let (next, rest) = if limit.is_some() { (next, None) } else { (None, next) };
    let items = stream::iter([Ok(first)])
        .chain(pages(engine.clone(), selection, rest))
        .map_ok(|page| stream::iter(page).map(engine::Result::Ok))
        .try_flatten()
        .try_filter_map(move |(_, summary)| {
            let engine = engine.clone();
            async move { views::listed(&engine, &summary.id, stage).await }
        });
    Ok(JsonResponse::listing(caller, items, next.map(|(_, id)| id)))
}

/// All that follow `after`, and none without it.
fn pages(
    engine: Engine,
    selection: Selection,
    after: Option<(Time, RequestId)>,
) -> impl Stream<Item = engine::Result<Vec<(Time, Summary)>>> {
    stream::try_unfold((engine, Selection { after, ..selection }), async |(engine, selection)| {
        if selection.after.is_none() {
            return Ok(None);
        }
        let Page { requests, next } = views::page(&engine, &selection, BATCH).await?;
        Ok(Some((requests, (engine, Selection { after: next, ..selection }))))
    })
}
