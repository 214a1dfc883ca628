//! Running check-ins, and reading what came of them.

use serde::Deserialize;
use utoipa::IntoParams;

use super::routes::CREATED;
use super::{Caller, JsonResponse, NoQuery, Result, Routes, Write};
use crate::domain::{CheckinName, RunId, TeamName, Trigger};
use crate::engine::checkins::{self, views};
use crate::wire::{CheckinView, Items, LineupView, NewRun, RunView, UsageView};

const USUAL_PAGE: u32 = 20;
const LARGEST_PAGE: u32 = 500;

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/v1/checkins", "List check-ins, with their next and last runs", list)
        .get("/v1/checkins/{name}/lineup", "Who would run now, and why each other agent would not", lineup)
        .get("/v1/checkins/{name}/runs", "List a check-in's runs, the latest first", history)
        .post("/v1/checkins/{name}/runs", CREATED, "Run a check-in now", start)
        .get("/v1/runs/{id}", "Read a run, or wait for its end", read)
        .get("/v1/teams/{team}/usage", "Sum up launches and their costs, for today and this month", usage)
}

async fn list(caller: Caller, (): (), _: NoQuery) -> Result<JsonResponse<Items<CheckinView>>> {
    Ok(JsonResponse::of(&Items { items: views::list(&caller.engine, &caller.bearer.access).await? }))
}

#[derive(Deserialize, IntoParams)]
struct Forced {
    /// As if the run were forced.
    #[serde(default)]
    force: bool,
}

async fn lineup(caller: Caller, name: CheckinName, query: Forced) -> Result<JsonResponse<LineupView>> {
    let checkin = checkins::named(&caller.engine.config(), &caller.bearer.access, &name)?;
    Ok(JsonResponse::of(&views::lineup(&caller.engine, &checkin, query.force).await?))
}

#[derive(Deserialize, IntoParams)]
struct Page {
    /// 20 by default, and at most 500.
    limit: Option<u32>,
}

async fn history(caller: Caller, name: CheckinName, query: Page) -> Result<JsonResponse<Items<RunView>>> {
    let (config, limit) = (caller.engine.config(), query.limit.unwrap_or(USUAL_PAGE).min(LARGEST_PAGE));
    let checkin = checkins::named(&config, &caller.bearer.access, &name)?;
    Ok(JsonResponse::of(&Items { items: views::history(&caller.engine, &checkin, limit).await? }))
}

async fn start(name: CheckinName, write: Write<NewRun>) -> Result<JsonResponse<RunView>> {
    write
        .run(async move |op, bearer, input| {
            let checkin = checkins::named(&op.config, &bearer.access, &name)?;
            let run = checkins::request(op, &checkin, Trigger::Api, input.force).await?;
            views::of(&mut op.tx, &op.config, run).await
        })
        .await
}

#[derive(Deserialize, IntoParams)]
struct Progress {
    /// Seconds to wait for the run to end, at most 300.
    wait: Option<f64>,
    /// Also stop waiting once more agents than this have ended.
    seen: Option<usize>,
}

async fn read(caller: Caller, id: RunId, query: Progress) -> Result<JsonResponse<RunView>> {
    let read = |patience| views::wait(&caller.engine, &caller.bearer.access, &id, query.seen, patience);
    Ok(JsonResponse::of(&caller.wait(query.wait, read).await?))
}

async fn usage(caller: Caller, team: TeamName, _: NoQuery) -> Result<JsonResponse<UsageView>> {
    Ok(JsonResponse::of(&crate::engine::usage::read(&caller.engine, &*caller.team(&team)?).await?))
}
