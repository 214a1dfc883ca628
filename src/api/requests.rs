//! Submitting requests, acting on them and waiting for them.

use axum::http::StatusCode;

use super::caller::{Caller, NoQuery, Wait};
use super::problem::Result;
use super::routes::{Reply, Routes};
use super::write::Write;
use crate::domain::ids::RequestId;
use crate::domain::names::TeamName;
use crate::domain::request::{Kind, Request};
use crate::engine::roster::Speaker;
use crate::engine::{self, Op, actions, calls, escalations, handoffs, plans, reviews, views};
use crate::store;
use crate::wire::{
    Action, ActionBody, FromAgent, Items, NewCall, NewEscalation, NewHandoff, NewPlan, NewReview, RequestView,
};

pub fn routes(routes: Routes) -> Routes {
    routes
        .post("/v1/teams/{team}/plans", StatusCode::CREATED, "Submit a plan for approval", plan)
        .post("/v1/teams/{team}/permissions", StatusCode::CREATED, "Ask leave for one tool call", permission)
        .post("/v1/teams/{team}/escalations", StatusCode::CREATED, "Ask people, or an agent higher up", escalation)
        .post("/v1/teams/{team}/handoffs", StatusCode::CREATED, "Hand work to another agent", handoff)
        .post("/v1/teams/{team}/calls", StatusCode::CREATED, "Ask another agent", call)
        .post("/v1/teams/{team}/reviews", StatusCode::CREATED, "Pass work through its reviewers in order", review)
        .get("/v1/teams/{team}/requests", "List the requests that wait, oldest first", waiting)
        .get("/v1/requests/{id}", "Read a request, or wait for its outcome", read)
        .post("/v1/requests/{id}/{action}", StatusCode::OK, "Act on a request", act)
}

async fn submit<T: FromAgent>(
    team: TeamName,
    write: Write<T>,
    open: impl AsyncFnOnce(&mut Op, &Speaker, T) -> engine::Result<Request>,
) -> Result<Reply<RequestView>> {
    write
        .speak(team, async move |op, speaker, input| {
            let request = open(op, speaker, input).await?;
            views::of(&mut op.tx, &op.config, request).await
        })
        .await
}

async fn plan(team: TeamName, write: Write<NewPlan>) -> Result<Reply<RequestView>> {
    submit(team, write, async |op, speaker, input| plans::submit(op, speaker, Kind::Plan, input).await).await
}

async fn permission(team: TeamName, write: Write<NewPlan>) -> Result<Reply<RequestView>> {
    submit(team, write, async |op, speaker, input| plans::submit(op, speaker, Kind::Permission, input).await).await
}

async fn escalation(team: TeamName, write: Write<NewEscalation>) -> Result<Reply<RequestView>> {
    submit(team, write, escalations::raise).await
}

async fn handoff(team: TeamName, write: Write<NewHandoff>) -> Result<Reply<RequestView>> {
    submit(team, write, handoffs::submit).await
}

async fn call(team: TeamName, write: Write<NewCall>) -> Result<Reply<RequestView>> {
    submit(team, write, calls::place).await
}

async fn review(team: TeamName, write: Write<NewReview>) -> Result<Reply<RequestView>> {
    submit(team, write, reviews::submit).await
}

async fn waiting(caller: Caller, team: TeamName, _: NoQuery) -> Result<Reply<Items<RequestView>>> {
    let team = caller.team(&team)?;
    let (config, mut db) = (caller.engine.config(), caller.engine.store.read().await?);
    let mut items = Vec::new();
    for request in store::requests::waiting(&mut db, &team.name).await? {
        items.push(views::of(&mut db, &config, request).await?);
    }
    Ok(Reply::of(&Items { items }))
}

async fn read(caller: Caller, id: RequestId, query: Wait) -> Result<Reply<RequestView>> {
    Ok(Reply::of(&views::wait(&caller.engine, &caller.grant.access, &id, caller.patience(query.wait)).await?))
}

async fn act((id, action): (RequestId, Action), write: Write<ActionBody>) -> Result<Reply<RequestView>> {
    write
        .run(async move |op, grant, input| {
            let request = actions::perform(op, grant, &id, action, input).await?;
            views::of(&mut op.tx, &op.config, request).await
        })
        .await
}
