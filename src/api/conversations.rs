//! People's turns, for whatever runs an agent, and sessions at desks.

use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Caller, JsonResponse, NoQuery, Result, Routes, Wait, Write, wait_time};
use crate::domain::{AgentName, RequestId, SessionId, TeamName, TurnPrompt};
use crate::engine::conversations::{desk, desk_listener, desk_reports, progress};
use crate::engine::teamwork::inbox;
use crate::wire::{Empty, Instructions, Items, Sender, SessionReport, SessionView, TurnProgress};

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/v1/turns/{id}", "Read the prompt for a person's turn", prompt)
        .get("/v1/turns/{id}/next", "Wait for a later turn that could be steered into this one", next)
        .post("/v1/turns/{id}/progress", StatusCode::OK, "Say what the agent is on", report_progress)
        .post("/v1/turns/{id}/steer", StatusCode::OK, "Take this turn into the one that is under way", steer)
        .get("/v1/teams/{team}/sessions", "List the sessions at desks", sessions)
        .post("/v1/teams/{team}/sessions/{id}", StatusCode::OK, "Report on a session at a desk", report_session)
        .get("/v1/teams/{team}/sessions/{id}/instructions", "Wait for a session's next turn or stop", listen)
}

async fn prompt(caller: Caller, id: RequestId, _: NoQuery) -> Result<JsonResponse<TurnPrompt>> {
    Ok(JsonResponse::of(&progress::prompt(&caller.engine, &caller.bearer, &id).await?))
}

async fn next(caller: Caller, id: RequestId, query: Wait) -> Result<JsonResponse<Items<TurnPrompt>>> {
    let conversation = progress::prompt(&caller.engine, &caller.bearer, &id).await?.conversation;
    let next = caller.wait(query.wait, |patience| progress::next(&caller.engine, &conversation, patience)).await?;
    Ok(JsonResponse::of(&Items { items: Vec::from_iter(next) }))
}

async fn report_progress(id: RequestId, write: Write<TurnProgress>) -> Result<JsonResponse<Empty>> {
    write
        .run(async move |op, bearer, input| {
            let speaker = progress::speaker(op, bearer, &id, &input.from).await?;
            progress::report(op, &speaker.actor(), &id, input).await.map(|()| Empty {})
        })
        .await
}

async fn steer(id: RequestId, write: Write<Sender>) -> Result<JsonResponse<Empty>> {
    write
        .run(async move |op, bearer, input| {
            let speaker = progress::speaker(op, bearer, &id, &input.from).await?;
            progress::steer(op, &speaker.actor(), &id).await.map(|()| Empty {})
        })
        .await
}

async fn sessions(caller: Caller, team: TeamName, _: NoQuery) -> Result<JsonResponse<Items<SessionView>>> {
    Ok(JsonResponse::of(&Items { items: desk::list(&caller.engine, &*caller.team(&team)?).await? }))
}

async fn report_session(
    (team, id): (TeamName, SessionId),
    write: Write<SessionReport>,
) -> Result<JsonResponse<SessionView>> {
    write
        .run(async move |op, bearer, report| {
            let speaker = desk_reports::speaker(op, bearer, &team, &report).await?;
            desk_reports::report(op, &speaker, &id, report).await
        })
        .await
}

#[derive(Deserialize, IntoParams)]
struct Listening {
    /// The session's agent.
    from: AgentName,
    /// The `stops` of the last answer.
    stops: Option<u64>,
    /// Seconds to wait for news, at most 300.
    wait: Option<f64>,
}

async fn listen(
    caller: Caller,
    (team, id): (TeamName, SessionId),
    query: Listening,
) -> Result<JsonResponse<Instructions>> {
    let speaker = inbox::reader(&caller.engine, &caller.bearer, &team, &query.from).await?;
    let wait = wait_time(query.wait).unwrap_or_default();
    let read = |patience| desk_listener::listen(&caller.engine, &speaker, &id, query.stops, wait, patience);
    Ok(JsonResponse::of(&caller.wait(query.wait, read).await?))
}
