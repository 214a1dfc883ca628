//! Lists a team's requests. The answer is streamed, so that it holds one request at a time however many there are.

use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Caller, JsonResponse, Result};
use crate::domain::requests::selection::Selection;
use crate::domain::requests::summary::Summary;
use crate::domain::{AgentName, KindName, PersonName, Refusal, RequestId, TeamName};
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
    /// At most 1,000. Without it, all are returned.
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
    let (first, has_more) = views::page(&engine, &selection, limit.unwrap_or(BATCH)).await?;
    let next = first.last().filter(|_| has_more && limit.is_some()).map(|last| last.id.clone());

    let rest = rest_of(selection, &first, has_more && limit.is_none());
    let items = stream::iter([Ok(first)])
        .chain(pages(engine.clone(), rest))
        .map_ok(|page| stream::iter(page.into_iter().map(Ok::<_, engine::Error>)))
        .try_flatten()
        .try_filter_map(move |summary| {
            let engine = engine.clone();
            async move { views::listed(&engine, &summary.id, stage).await }
        });
    Ok(JsonResponse::listing(caller, items, next))
}

/// What follows `page`, if the list goes on.
fn rest_of(mut selection: Selection, page: &[Summary], goes_on: bool) -> Option<Selection> {
    selection.go_past(page.last().filter(|_| goes_on)?);
    Some(selection)
}

fn pages(engine: Engine, rest: Option<Selection>) -> impl futures::Stream<Item = engine::Result<Vec<Summary>>> {
    stream::try_unfold((engine, rest), async |(engine, rest)| {
        let Some(selection) = rest else { return Ok(None) };
        let (page, has_more) = views::page(&engine, &selection, BATCH).await?;
        let rest = rest_of(selection, &page, has_more);
        Ok(Some((page, (engine, rest))))
    })
}
