//! Messages, tasks and claims.

use axum::http::StatusCode;

use super::{Caller, JsonResponse, NoQuery, Result, Routes, Write};
use crate::domain::{Claim, ClaimId, TaskId, TeamName};
use crate::engine::teamwork::{claims, messages, tasks};
use crate::wire::{
    ClaimAction, ClaimActionBody, Items, MessageView, NewClaim, NewMessage, NewTask, Sender, TaskAction,
    TaskActionBody, TaskView,
};

pub fn routes(routes: Routes) -> Routes {
    routes
        .post("/v1/teams/{team}/messages", StatusCode::CREATED, "Write to one agent or all, or answer a request", send)
        .post("/v1/teams/{team}/tasks", StatusCode::CREATED, "Add a task", add_task)
        .get("/v1/teams/{team}/tasks", "List the unfinished tasks, then the latest completed", list_tasks)
        .post("/v1/teams/{team}/tasks/next", StatusCode::OK, "Claim the next free task", claim_next)
        .get("/v1/tasks/{id}", "Read a task", read_task)
        .post(
            "/v1/tasks/{id}/{action}",
            StatusCode::OK,
            "Claim, complete, fail or release a task, or make it wait",
            act_on_task,
        )
        .post(
            "/v1/teams/{team}/claims",
            StatusCode::CREATED,
            "Claim a file, folder or section, or renew that claim",
            claim,
        )
        .get("/v1/teams/{team}/claims", "List the claims that are held", list_claims)
        .post("/v1/claims/{id}/{action}", StatusCode::OK, "Renew or release a claim", act_on_claim)
}

async fn send(team: TeamName, write: Write<NewMessage>) -> Result<JsonResponse<MessageView>> {
    write.speak(team, messages::send).await
}

async fn add_task(team: TeamName, write: Write<NewTask>) -> Result<JsonResponse<TaskView>> {
    write.speak(team, tasks::agents::add).await
}

async fn list_tasks(caller: Caller, team: TeamName, _: NoQuery) -> Result<JsonResponse<Items<TaskView>>> {
    Ok(JsonResponse::of(&Items { items: tasks::board(&caller.engine, &caller.team(&team)?.name).await? }))
}

async fn claim_next(team: TeamName, write: Write<Sender>) -> Result<JsonResponse<TaskView>> {
    write.speak(team, tasks::agents::claim_next).await
}

async fn read_task(caller: Caller, id: TaskId, _: NoQuery) -> Result<JsonResponse<TaskView>> {
    let view = tasks::get(&caller.engine, &id).await?;
    caller.team(&view.task.team)?;
    Ok(JsonResponse::of(&view))
}

async fn act_on_task(
    (id, action): (TaskId, TaskAction),
    write: Write<TaskActionBody>,
) -> Result<JsonResponse<TaskView>> {
    write.run(async move |op, bearer, input| tasks::agents::perform(op, bearer, &id, action, input).await).await
}

async fn claim(team: TeamName, write: Write<NewClaim>) -> Result<JsonResponse<Claim>> {
    write.speak(team, claims::take).await
}

async fn list_claims(caller: Caller, team: TeamName, _: NoQuery) -> Result<JsonResponse<Items<Claim>>> {
    Ok(JsonResponse::of(&Items { items: claims::list(&caller.engine, &caller.team(&team)?.name).await? }))
}

async fn act_on_claim(
    (id, action): (ClaimId, ClaimAction),
    write: Write<ClaimActionBody>,
) -> Result<JsonResponse<Claim>> {
    write.run(async move |op, bearer, input| claims::perform(op, bearer, &id, action, input).await).await
}
