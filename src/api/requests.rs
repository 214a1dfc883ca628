//! Submitting requests, acting on them and waiting for them.

use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Caller, JsonResponse, Result, Routes, Write, request_list};
use crate::domain::{KindName, Request, RequestId, TeamName};
use crate::engine::access::roster::Speaker;
use crate::engine::requests::{actions, calls, escalations, handoffs, permissions, plans, reviews, views};
use crate::engine::{self, Op};
use crate::wire::{
    Action, ActionBody, AlertGroup, AlertsTaken, FromAgent, NewCall, NewEscalation, NewHandoff, NewPlan, NewReview,
    RequestView,
};

pub fn routes(routes: Routes) -> Routes {
    routes
        .post("/v1/teams/{team}/plans", StatusCode::CREATED, "Submit a plan for approval", plan)
        .post("/v1/teams/{team}/permissions", StatusCode::CREATED, "Ask leave for one tool call", permission)
        .post("/v1/teams/{team}/escalations", StatusCode::CREATED, "Ask people, or an agent higher up", escalation)
        .post("/v1/teams/{team}/alerts", StatusCode::OK, "Take a webhook from Alertmanager or Grafana", alerts)
        .post("/v1/teams/{team}/handoffs", StatusCode::CREATED, "Hand work to another agent", handoff)
        .post("/v1/teams/{team}/calls", StatusCode::CREATED, "Ask another agent", call)
        .post("/v1/teams/{team}/reviews", StatusCode::CREATED, "Pass work through its reviewers in order", review)
        .get("/v1/teams/{team}/requests", "List requests, oldest first: by default all that wait", request_list::list)
        .get("/v1/requests/{id}", "Read a request, or wait for its outcome", read)
        .post("/v1/requests/{id}/{action}", StatusCode::OK, "Act on a request", act)
}

async fn submit<T: FromAgent>(
    team: TeamName,
    write: Write<T>,
    open: impl AsyncFnOnce(&mut Op, &Speaker, T) -> engine::Result<Request>,
) -> Result<JsonResponse<RequestView>> {
    write
        .speak(team, async move |op, speaker, input| {
            let request = open(op, speaker, input).await?;
            views::of(&mut op.tx, &op.config, request).await
        })
        .await
}

async fn plan(team: TeamName, write: Write<NewPlan>) -> Result<JsonResponse<RequestView>> {
    submit(team, write, async |op, speaker, input| plans::submit(op, speaker, KindName::Plan, input).await).await
}

async fn permission(team: TeamName, mut write: Write<NewPlan>) -> Result<JsonResponse<RequestView>> {
    let call = permissions::word(&mut write.input)?;
    submit(team, write, async |op, speaker, input| permissions::submit(op, speaker, input, call).await).await
}

async fn escalation(team: TeamName, write: Write<NewEscalation>) -> Result<JsonResponse<RequestView>> {
    submit(team, write, escalations::raise).await
}

async fn alerts(team: TeamName, write: Write<AlertGroup>) -> Result<JsonResponse<AlertsTaken>> {
    write.run(async move |op, bearer, group| engine::alerts::take(op, bearer, &team, group).await).await
}

async fn handoff(team: TeamName, write: Write<NewHandoff>) -> Result<JsonResponse<RequestView>> {
    submit(team, write, handoffs::submit).await
}

async fn call(team: TeamName, write: Write<NewCall>) -> Result<JsonResponse<RequestView>> {
    submit(team, write, calls::place).await
}

async fn review(team: TeamName, write: Write<NewReview>) -> Result<JsonResponse<RequestView>> {
    submit(team, write, reviews::submit).await
}

#[derive(Deserialize, IntoParams)]
struct Watch {
    /// Seconds to wait for news, at most 300.
    wait: Option<f64>,
    /// Also ends the wait when a person's comment has a higher `seq` than this.
    comments_after: Option<i64>,
}

async fn read(caller: Caller, id: RequestId, query: Watch) -> Result<JsonResponse<RequestView>> {
    let read = |patience| views::wait(&caller.engine, &caller.bearer.access, &id, query.comments_after, patience);
    Ok(JsonResponse::of(&caller.wait(query.wait, read).await?))
}

async fn act((id, action): (RequestId, Action), write: Write<ActionBody>) -> Result<JsonResponse<RequestView>> {
    write
        .run(async move |op, bearer, input| {
            let request = actions::perform(op, bearer, &id, action, input).await?;
            views::of(&mut op.tx, &op.config, request).await
        })
        .await
}
