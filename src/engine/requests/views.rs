//! The queries about requests that the API and the web share, and the wait for an outcome.

use crate::config::Config;
use crate::domain::{Access, Event, Request, RequestId, TeamName};
use crate::engine::{Engine, Result, Wait, delivery, requests};
use crate::store::{self, Db, Topic, values};
use crate::wire::RequestView;

pub async fn of(db: &mut Db, config: &Config, request: Request) -> Result<RequestView> {
    let waiting = request.state.is_waiting();
    let waiting_for = match (request.to.agent(), config.teams.get(&request.team)) {
        (Some(agent), _) if waiting => vec![agent.to_string()],
        (None, Some(team)) if waiting => team.awaited_people(&request).iter().map(ToString::to_string).collect(),
        _ => Vec::new(),
    };
    let pause = if waiting { values::pause(db, &request.team).await? } else { None };
    let (approval, question) = (request.approval(), request.question());
    let votes = match config.teams.get(&request.team) {
        Some(team) => request.votes(&team.authority()).into_iter().cloned().collect(),
        None => approval.map(|approval| approval.votes.clone()).unwrap_or_default(),
    };
    Ok(RequestView {
        comments: requests::comments::from_people(db, &request).await?,
        delivery: delivery::views::of_request(db, &request).await?,
        outlives_run: request.asked_in().is_some(),
        rules: request.rules().cloned().unwrap_or_default(),
        waiting_for,
        paused: pause.map(|pause| pause.to_string()),
        to: request.to.name().into(),
        count: 1 + question.map_or(0, |question| question.repeats),
        votes,
        execution: approval.and_then(|approval| approval.execution.clone()),
        options: question.map(|question| question.options.clone()).unwrap_or_default(),
        acknowledged_by: question.and_then(|question| question.acknowledged_by.clone()),
        handoff: request.work().and_then(|work| work.brief.as_deref().cloned()),
        id: request.id,
        kind: request.kind,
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

/// Oldest first.
pub async fn waiting(engine: &Engine, team: &TeamName) -> Result<Vec<Request>> {
    Ok(store::requests::waiting(&mut *engine.read().await?, team).await?)
}

/// The latest to end, first.
pub async fn finished(engine: &Engine, team: &TeamName, limit: usize) -> Result<Vec<Request>> {
    Ok(store::requests::closed(&mut *engine.read().await?, team, limit as i64).await?)
}

/// The requests and the events of a thread, oldest first.
pub async fn thread(engine: &Engine, root: &RequestId) -> Result<(Vec<Request>, Vec<Event>)> {
    let mut db = engine.read().await?;
    Ok((store::requests::in_thread(&mut db, root).await?, store::events::in_thread(&mut db, root).await?))
}

pub async fn of_all(engine: &Engine, requests: Vec<Request>) -> Result<Vec<RequestView>> {
    let (config, mut db, mut views) = (engine.config(), engine.read().await?, Vec::new());
    for request in requests {
        views.push(of(&mut db, &config, request).await?);
    }
    Ok(views)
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
