//! Messages, tasks and claims.

use futures::future::OptionFuture;
use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;

use super::request_list::{BATCH, require_page_length};
use super::routes::{CREATED, OK};
use super::{Caller, JsonResponse, NoQuery, Result, Routes, Write};
use crate::domain::{Claim, ClaimId, Refusal, TaskId, TeamName};
use crate::engine::teamwork::tasks::lists::{self, Place};
use crate::engine::teamwork::{claims, messages, tasks};
use crate::wire::{ClaimAction, ClaimActionBody, Items, TaskAction, TaskActionBody, TaskPage, TaskView};

const BRIEF_BYTES: usize = 300;

pub fn routes(routes: Routes) -> Routes {
    let (send, claim) = (as_agent!(messages::send), as_agent!(claims::take));
    routes
        .post("/v1/teams/{team}/messages", CREATED, "Write to one agent or all, or answer a request", send)
        .post("/v1/teams/{team}/tasks", CREATED, "Add a task", as_agent!(tasks::agents::add))
        .get("/v1/teams/{team}/tasks", "List the unfinished tasks, then the latest completed", list_tasks)
        .post("/v1/teams/{team}/tasks/next", OK, "Claim the next free task", as_agent!(tasks::agents::claim_next))
        .get("/v1/tasks/{id}", "Read a task", read_task)
        .post("/v1/tasks/{id}/{action}", OK, "Claim, complete, fail or release a task, or make it wait", act_on_task)
        .post("/v1/teams/{team}/claims", CREATED, "Claim a file, folder or section, or renew that claim", claim)
        .get("/v1/teams/{team}/claims", "List the claims that are held", list_claims)
        .post("/v1/claims/{id}/{action}", OK, "Renew or release a claim", act_on_claim)
}

#[derive(Deserialize, IntoParams)]
struct TaskQuery {
    /// At most 1,000, and a page of long tasks has fewer. Without it, all are returned.
    limit: Option<usize>,
    /// The `next` of the page before.
    after: Option<String>,
    /// Only the first 300 bytes of each text.
    #[serde(default)]
    brief: bool,
}

async fn list_tasks(caller: Caller, team: TeamName, query: TaskQuery) -> Result<JsonResponse<TaskPage>> {
    let (TaskQuery { limit, after, brief }, team) = (query, caller.team(&team)?.name.clone());
    require_page_length(limit)?;
    let start = after.map_or(Some(Place::Unfinished(0)), |after| Place::read(&after));
    let start = start.ok_or_else(|| Refusal::invalid("after", "`after` must be the `next` of an earlier page."))?;
    let (engine, text_bytes) = (caller.engine.clone(), if brief { BRIEF_BYTES } else { usize::MAX });
    let (first, next) = lists::all(&engine, &team, start, limit.unwrap_or(BATCH), text_bytes).await?;
    let rest = stream::try_unfold(next.filter(|_| limit.is_none()), move |place| {
        let (engine, team) = (engine.clone(), team.clone());
        async move {
            OptionFuture::from(place.map(|place| lists::all(&engine, &team, place, BATCH, text_bytes)))
                .await
                .transpose()
        }
    });
    let items = stream::iter([Ok(first)]).chain(rest).map_ok(|page| stream::iter(page).map(Ok)).try_flatten();
    Ok(JsonResponse::listing(caller, items, next.filter(|_| limit.is_some())))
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

async fn list_claims(caller: Caller, team: TeamName, _: NoQuery) -> Result<JsonResponse<Items<Claim>>> {
    Ok(JsonResponse::of(&Items { items: claims::list(&caller.engine, &caller.team(&team)?.name).await? }))
}

async fn act_on_claim(
    (id, action): (ClaimId, ClaimAction),
    write: Write<ClaimActionBody>,
) -> Result<JsonResponse<Claim>> {
    write.run(async move |op, bearer, input| claims::perform(op, bearer, &id, action, input).await).await
}
