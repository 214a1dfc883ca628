//! A team's roster, notices and inboxes.

use serde::Deserialize;
use utoipa::IntoParams;

use super::routes::{CREATED, OK};
use super::{Caller, JsonResponse, NoQuery, Result, Routes, Wait, Write, wait_time};
use crate::domain::{AgentName, Mail, RingId, TeamName};
use crate::engine::access::roster;
use crate::engine::attention::notices;
use crate::engine::delivery::fallbacks;
use crate::engine::teamwork::inbox;
use crate::wire::{Acknowledgement, AgentView, Count, Items, RingView, TeamView};

pub fn routes(routes: Routes) -> Routes {
    let read_inbox = |caller, owner, query| read_mail(caller, owner, inbox::Filter::All, query);
    let read_work = |caller, owner, query| read_mail(caller, owner, inbox::Filter::Work, query);
    routes
        .get("/v1/teams", "List the teams that this token is for", teams)
        .get("/v1/teams/{team}/agents", "List a team's agents", agents)
        .post("/v1/teams/{team}/notices", CREATED, "Tell people something", as_agent!(notices::send))
        .get("/v1/teams/{team}/notices/{id}/ring", "Learn whether an urgent notice has rung anyone", ring)
        .get("/v1/teams/{team}/agents/{agent}/inbox", "Read an agent's mail, oldest first", read_inbox)
        .get("/v1/teams/{team}/agents/{agent}/work", "Read only the calls and handoffs in an inbox", read_work)
        .post("/v1/teams/{team}/agents/{agent}/inbox/ack", OK, "Take mail out of an inbox", acknowledge)
}

async fn teams(caller: Caller, (): (), _: NoQuery) -> Result<JsonResponse<Items<TeamView>>> {
    let config = caller.engine.config();
    let covered = config.teams.keys().filter(|team| caller.bearer.access.covers(team));
    Ok(JsonResponse::of(&Items { items: covered.map(|name| TeamView { name: name.clone() }).collect() }))
}

#[derive(Deserialize, IntoParams)]
struct Reach {
    /// Only those that this agent may reach.
    #[serde(rename = "for")]
    asker: Option<AgentName>,
}

async fn agents(caller: Caller, team: TeamName, query: Reach) -> Result<JsonResponse<Items<AgentView>>> {
    let team = caller.team(&team)?;
    Ok(JsonResponse::of(&Items { items: roster::list(&caller.engine, &team, query.asker.as_ref()).await? }))
}

async fn ring(caller: Caller, (team, id): (TeamName, RingId), query: Wait) -> Result<JsonResponse<RingView>> {
    let team = caller.team(&team)?;
    let state = caller.wait(query.wait, |patience| fallbacks::wait(&caller.engine, &team.name, &id, patience)).await?;
    Ok(JsonResponse::of(&RingView { state }))
}

async fn read_mail(
    caller: Caller,
    (team, agent): (TeamName, AgentName),
    filter: inbox::Filter,
    query: Wait,
) -> Result<JsonResponse<Items<Mail>>> {
    let reader = inbox::reader(&caller.engine, &caller.bearer, &team, &agent).await?;
    if let Some(wait) = wait_time(query.wait) {
        Box::pin(inbox::note_waiting(&caller.engine, &reader, filter, wait)).await?;
    }
    let items = caller.wait(query.wait, |patience| inbox::read(&caller.engine, &reader, filter, patience)).await?;
    Ok(JsonResponse::of(&Items { items }))
}

async fn acknowledge(
    (team, agent): (TeamName, AgentName),
    write: Write<Acknowledgement>,
) -> Result<JsonResponse<Count>> {
    write
        .run(async move |op, bearer, input| {
            let speaker = roster::speaker(op, bearer, &team, &agent).await?;
            Ok(Count { count: inbox::acknowledge(op, &speaker, &input.ids).await? })
        })
        .await
}
