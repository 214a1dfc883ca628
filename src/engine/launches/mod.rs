//! Starts the agents that calls and handoffs are for. A ticket is claimed in a transaction, so a launch happens once.

mod flight;
mod flying;
mod recipe;

use std::collections::HashMap;
use std::num::NonZeroUsize;

use tokio_util::task::TaskTracker;

pub(super) use self::flight::Flight;
pub(super) use self::flying::{Entry, Flying};
pub use self::recipe::{Recipe, discover};
use super::{DATABASE_RETRY, Engine, Op, Result, requests};
use crate::config::Team;
use crate::domain::launch::Ticket;
use crate::domain::names::{AgentName, TeamName};
use crate::domain::request::{Outcome, Request, State};
use crate::store::{self, Topic, facts};

const INTERRUPTED: &str = "interrupted when the bridge went down, and not run again";

/// Gives new work a ticket, if its target can be launched. A check-in sees to its own calls.
pub(super) async fn queue(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let Some(agent) = request.to.agent().filter(|_| request.work().is_some_and(|work| work.run.is_none())) else {
        return Ok(());
    };
    if recipe::source(&mut op.tx, &op.config, team, agent).await?.is_some() {
        store::launches::put(&mut op.tx, &Ticket::new(request, agent)).await?;
    }
    Ok(())
}

/// Runs until the bridge stops, and until every agent that it started has ended.
pub async fn run(engine: Engine) {
    let (mut changes, mut configs) = (engine.store.wakeups.watch(Topic::Launches), engine.configs.subscribe());
    let flights = TaskTracker::new();
    while !engine.stopping.is_cancelled() {
        match claim_due(&engine).await {
            Ok(claimed) => {
                for flight in claimed {
                    flights.spawn(flight.fly(engine.clone(), None));
                }
                tokio::select! {
                    () = changes.changed() => {}
                    _ = configs.changed() => {}
                    () = engine.stopping.cancelled() => {}
                }
            }
            Err(error) => {
                tracing::warn!(%error, "launches are held up");
                tokio::time::sleep(DATABASE_RETRY).await;
            }
        }
    }
    flights.close();
    flights.wait().await;
}

async fn claim_due(engine: &Engine) -> Result<Vec<Flight>> {
    let mut op = engine.begin().await?;
    fail_interrupted(&mut op, engine).await?;
    let mut tickets = store::launches::all(&mut op.tx).await?;
    tickets.retain(|ticket| ticket.run.is_none());
    let (running, waiting): (Vec<_>, Vec<_>) = tickets.into_iter().partition(|ticket| ticket.process.is_some());
    let mut busy: HashMap<(TeamName, AgentName), usize> = HashMap::new();
    for ticket in running {
        *busy.entry((ticket.team, ticket.agent)).or_default() += 1;
    }

    let mut claimed = Vec::new();
    for ticket in waiting {
        let settings = op.config.teams.get(&ticket.team).and_then(|team| team.agents.get(&ticket.agent));
        let most = settings.and_then(|agent| agent.concurrency).map_or(1, NonZeroUsize::get);
        let busy = busy.entry((ticket.team.clone(), ticket.agent.clone())).or_default();
        if *busy < most
            && facts::pause(&mut op.tx, &ticket.team).await?.is_none()
            && let Some(flight) = Flight::claim(&mut op, engine, ticket).await?
        {
            *busy += 1;
            claimed.push(flight);
        }
    }
    op.commit().await?;
    Ok(claimed)
}

/// Work that a dead process had claimed may be half done, so it fails and is never run again.
pub(super) async fn fail_interrupted(op: &mut Op, engine: &Engine) -> Result<()> {
    for ticket in store::launches::all(&mut op.tx).await? {
        let is_seen_to = match &ticket.process {
            Some(process) if *process == engine.process => engine.flying.contains(&ticket.request),
            Some(process) => engine.store.is_alive(&mut op.tx, process).await?,
            None => true,
        };
        if !is_seen_to {
            abandon(op, &ticket, INTERRUPTED).await?;
        }
    }
    Ok(())
}

/// Ends a launch that will give no answer, and fails its request.
pub(super) async fn abandon(op: &mut Op, ticket: &Ticket, cause: &str) -> Result<()> {
    if let Some((team, mut request)) = flight::request_of(op, ticket).await?
        && request.state.is_waiting()
    {
        requests::end(op, &team, &mut request, State::Failed, Outcome::of_bridge(Some(cause.into()), op.now)).await?;
    }
    discard(op, ticket).await
}

async fn discard(op: &mut Op, ticket: &Ticket) -> Result<()> {
    if let Some(token) = &ticket.token {
        store::tokens::remove(&mut op.tx, token).await?;
    }
    if ticket.token.is_some() && ticket.run.is_none() {
        // The agent had the work as its prompt, and may never read its inbox.
        store::mail::recall(&mut op.tx, &ticket.team, &ticket.agent, &ticket.request).await?;
    }
    Ok(store::launches::remove(&mut op.tx, ticket).await?)
}
