//! Lists a team's requests. The answer is streamed, so that it holds one request at a time however many there are.

use axum::http::header;
use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;

use super::caller::Caller;
use super::problem::Result;
use super::response::JsonResponse;
use crate::domain::requests::selection::Selection;
use crate::domain::requests::summary::Summary;
use crate::domain::{AgentName, KindName, PersonName, Refusal, RequestId, TeamName};
use crate::engine::requests::views;
use crate::engine::{self, Engine};
use crate::store::StoreError;
use crate::wire::RequestPage;

const LONGEST_PAGE: usize = 1000;
/// How many are looked up at once when there is no `limit`.
const BATCH: usize = 200;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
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

pub async fn list(caller: Caller, team: TeamName, query: Query) -> Result<JsonResponse<RequestPage>> {
    let Query { state, kind, from, agent, person, q, limit, after } = query;
    if limit.is_some_and(|limit| !(1..=LONGEST_PAGE).contains(&limit)) {
        return Err(Refusal::invalid("limit", "`limit` is from 1 to 1,000. Leave it out to get all.").into());
    }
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
    let next = first.last().filter(|_| has_more && limit.is_some()).map(|last| format!(r#","next":"{}""#, last.id));

    let mut before = "";
    let items = ids(engine.clone(), selection, first, has_more && limit.is_none())
        .try_filter_map(move |id| {
            let engine = engine.clone();
            async move { views::listed(&engine, &id, stage).await }
        })
        .map(move |view| {
            let view = serde_json::to_string(&view?).map_err(StoreError::from)?;
            Ok(format!("{}{view}", std::mem::replace(&mut before, ",")))
        });
    let piece = |text: String| stream::iter([Ok::<_, engine::Error>(text)]);
    let body = piece(r#"{"items":["#.into()).chain(items).chain(piece(format!("]{}}}", next.unwrap_or_default())));
    Ok(JsonResponse::other(([(header::CONTENT_TYPE, "application/json")], caller.streamed(body))))
}

/// Those of `first`, and with `goes_on` of every later page.
fn ids(
    engine: Engine,
    selection: Selection,
    first: Vec<Summary>,
    goes_on: bool,
) -> impl futures::Stream<Item = engine::Result<RequestId>> {
    let next = async |(engine, mut selection, mut page, mut goes_on): (
        Engine,
        Selection,
        std::vec::IntoIter<Summary>,
        bool,
    )| {
        if page.len() == 0 && goes_on {
            let (later, has_more) = views::page(&engine, &selection, BATCH).await?;
            (page, goes_on) = (later.into_iter(), has_more);
        }
        let Some(request) = page.next() else { return Ok(None) };
        selection.go_past(&request);
        Ok(Some((request.id.clone(), (engine, selection, page, goes_on))))
    };
    stream::try_unfold((engine, selection, first.into_iter(), goes_on), next)
}
