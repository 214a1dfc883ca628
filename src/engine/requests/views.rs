//! The queries about requests that the API and the web share, and the wait for an outcome.

use std::collections::HashSet;
use std::sync::Arc;

use crate::config::{Config, Team, names};
use crate::domain::requests::changes::RevisionText;
use crate::domain::requests::selection::{EventFilter, Order, Page, Selection, Stage, Target};
use crate::domain::requests::summary::{Group, Summary};
use crate::domain::{Access, Event, Priority, Request, RequestId, TeamName};
use crate::engine::{Engine, Refusal, Result, Time, Wait, delivery, requests};
pub use crate::store::requests::{get as find, leading_to};
use crate::store::{self, Db, Topic, facts};
use crate::wire::RequestView;

pub async fn of(db: &mut Db, config: &Config, request: Request) -> Result<RequestView> {
    let waiting = request.state.is_waiting();
    let waiting_for = match (request.to.agent(), config.teams.get(&request.team)) {
        (Some(agent), _) if waiting => vec![agent.to_string()],
        (None, Some(team)) if waiting => team.awaited_people(&request).iter().map(ToString::to_string).collect(),
        _ => Vec::new(),
    };
    let pause = if waiting { facts::pause(db, &request.team).await? } else { None };
    let (approval, question) = (request.approval(), request.question());
    let votes = match config.teams.get(&request.team) {
        Some(team) => request.votes(&team.authority()).into_iter().cloned().collect(),
        None => approval.map(|approval| approval.votes.clone()).unwrap_or_default(),
    };
    Ok(RequestView {
        comments: requests::comments::from_people(db, &request).await?,
        delivery: delivery::views::of_request(db, &request).await?,
        reached_nobody: delivery::unreached::includes(db, &request).await?,
        outlives_run: request.asked_in().is_some(),
        rules: request.rules().cloned().unwrap_or_default(),
        waiting_for,
        paused: pause.map(|pause| pause.to_string()),
        to: request.to.name().into(),
        count: 1 + question.map_or(0, |question| question.repeats),
        key: request.key().map(Into::into),
        votes,
        execution: approval.and_then(|approval| approval.execution.clone()),
        options: request.option_labels(),
        call: approval.and_then(|approval| approval.call.clone()),
        acknowledged_by: question.and_then(|question| question.acknowledged_by.clone()),
        handoff: request.work().and_then(|work| work.brief.as_deref().cloned()),
        id: request.id,
        kind: request.kind.name(),
        team: request.team,
        from: request.from,
        title: request.title,
        body: request.body,
        priority: request.priority,
        revision: request.revision,
        state: request.state,
        outcome: request.outcome,
        created_at: request.created_at,
        expires_at: request.expires_at,
        thread: request.thread,
        files: request.files,
        metadata: request.metadata,
    })
}

pub async fn get(engine: &Engine, id: &RequestId) -> Result<Option<Request>> {
    Ok(store::requests::get(&mut *engine.read().await?, id).await?)
}

pub async fn summary(engine: &Engine, id: &RequestId) -> Result<Option<Summary>> {
    Ok(store::requests::summary(&mut *engine.read().await?, id).await?)
}

pub async fn revision(engine: &Engine, request: &Request, number: u32) -> Result<RevisionText> {
    Ok(store::requests::revision(&mut *engine.read().await?, request, number).await?)
}

/// For people, and for agents.
pub async fn waiting_counts(db: &mut Db, team: &TeamName) -> Result<(usize, usize)> {
    Ok((
        store::requests::waiting_for(db, team, &Target::People).await?,
        store::requests::waiting_for(db, team, &Target::AnyAgent).await?,
    ))
}

/// What waits for people.
pub async fn groups(engine: &Engine, teams: &[Arc<Team>]) -> Result<Vec<Group>> {
    Ok(store::requests::groups_in(&mut *engine.read().await?, &names(teams)).await?)
}

/// The urgent first, then those that expire by `soon`, and then those that have waited longest.
pub async fn most_pressing(engine: &Engine, groups: &[Group], soon: Time, limit: usize) -> Result<Vec<Summary>> {
    let db = &mut *engine.read().await?;
    let mut all = store::requests::oldest_in(db, groups, limit).await?;
    for group in groups.iter().filter(|group| group.next_expiry.is_some_and(|expiry| expiry <= soon)) {
        let expiring = Selection {
            group: Some(group.key),
            order: Order::DueBy(soon),
            ..Selection::for_people(&group.oldest.team)
        };
        all.extend(store::requests::summaries(db, &expiring, limit).await?);
    }
    all.sort_by_key(|request| {
        let deadline = request.expires_at.filter(|deadline| *deadline <= soon);
        (request.priority != Priority::Urgent, deadline.is_none(), deadline, request.revised_at())
    });
    let mut listed = HashSet::new();
    all.retain(|request| listed.len() < limit && listed.insert(request.id.clone()));
    Ok(all)
}

/// Has the selection begin behind this request.
pub async fn go_past(engine: &Engine, selection: &mut Selection, id: &RequestId) -> Result<()> {
    let gone =
        || Refusal::invalid("after", "`after` must be the id of one of this team's requests. Start the list again.");
    let last = summary(engine, id).await?.filter(|last| last.team == selection.team).ok_or_else(gone)?;
    selection.go_past(&last);
    Ok(())
}

pub async fn first(engine: &Engine, selection: &Selection, limit: usize) -> Result<Vec<Summary>> {
    Ok(store::requests::summaries(&mut *engine.read().await?, selection, limit).await?)
}

pub async fn page(engine: &Engine, selection: &Selection, limit: usize) -> Result<Page> {
    let (mut db, _turn) = engine.store.read_at_length().await?;
    // Stored records hold a name as the config spells it.
    let person =
        selection.person.as_ref().map(|typed| engine.config().person_named(typed.as_str()).unwrap_or(typed).clone());
    Ok(store::requests::page(&mut db, &Selection { person, ..selection.clone() }, limit).await?)
}

/// `None` if it has left that stage since it was listed.
pub async fn listed(engine: &Engine, id: &RequestId, stage: Stage) -> Result<Option<RequestView>> {
    let (mut db, _turn) = engine.store.read_at_length().await?;
    match store::requests::get(&mut db, id).await?.filter(|request| stage.holds(request.state)) {
        Some(request) => of(&mut db, &engine.config(), request).await.map(Some),
        None => Ok(None),
    }
}

/// The end of a thread, oldest first.
pub struct Thread {
    pub requests: Vec<Summary>,
    pub events: Vec<Event>,
    /// There are earlier ones.
    pub is_cut: bool,
}

pub async fn thread(engine: &Engine, request: &Request, limit: usize) -> Result<Thread> {
    let (mut db, root, team) = (engine.read().await?, request.root(), &request.team);
    let latest =
        Selection { thread: Some(root.clone()), stage: Stage::Any, order: Order::Newest, ..Selection::of(team) };
    let mut requests = store::requests::summaries(&mut db, &latest, limit).await?;
    let mut events = store::events::latest_in_thread(&mut db, root, 0, limit as i64).await?;
    let filter = EventFilter { thread: Some(root.clone()), ..EventFilter::default() };
    let mut earlier = 0..events.last().map_or(0, |first| first.seq);
    let is_cut = !store::events::find(&mut db, team, &filter, &mut earlier, 1).await?.is_empty();
    requests.reverse();
    events.reverse();
    Ok(Thread { requests, events, is_cut })
}

/// The latest comments in the request's thread since it was opened, of which a long one keeps only its start. Its
/// author's own come last, so that they push out nobody's objection. Otherwise the newest is first.
pub async fn comments(db: &mut Db, request: &Request, limit: usize) -> Result<Vec<Event>> {
    let mut found = store::events::comments_on(db, request, limit).await?;
    found.sort_by_key(|comment| comment.by.as_deref() == Some(request.from.as_str()));
    found.truncate(limit);
    Ok(found)
}

/// Answers once there is an outcome, or a comment after the one `seen`, else with the state so far when `patience` ends.
pub async fn wait(
    engine: &Engine,
    access: &Access,
    id: &RequestId,
    seen: Option<i64>,
    patience: impl Wait,
) -> Result<RequestView> {
    let read = async || {
        let request = get(engine, id).await?.ok_or_else(|| requests::unknown(id))?;
        access.require_team(&request.team)?;
        Ok(request)
    };
    let has_news = |request: &Request| {
        !request.state.is_waiting() || request.commented.zip(seen).is_some_and(|(comments, seen)| comments.last > seen)
    };
    let request = engine.wait_for(Topic::Request(id.clone()), patience, read, has_news).await?;
    // Boxed for the same reason as the reads in `wait_for`.
    Box::pin(async { of(&mut *engine.read().await?, &engine.config(), request).await }).await
}
