//! Opens a run's calls, and starts the agents that can be launched.

use std::num::NonZeroUsize;

use tokio::task::JoinSet;

use super::conclusion;
use super::lineup::{self, Lineup};
use crate::config::{Checkin, Team};
use crate::domain::launch::Ticket;
use crate::domain::names::AgentName;
use crate::domain::request::{Addressee, Detail, Kind, Request, Work};
use crate::domain::run::guard::Passage;
use crate::domain::run::{DEFAULT_PROMPT, Part, Run, RunState, told_time};
use crate::domain::time::Time;
use crate::engine::launches::{self, Entry, Flight, Recipe};
use crate::engine::roster::Speaker;
use crate::engine::{Engine, Error, Op, Result, requests};
use crate::runner;
use crate::store::{self, facts};

/// Returns once the agents that it launched have ended.
pub(super) async fn dispatch(engine: &Engine, run: &Run) -> Result<()> {
    let config = engine.config();
    let Some(checkin) = config.checkins.get(&run.checkin).filter(|checkin| checkin.team == run.team) else {
        return cancel(engine, run, None).await;
    };
    let lineup = Lineup::read(&config, checkin).await?;
    let mut op = engine.begin().await?;
    let opened = open(&mut op, engine, run, checkin, lineup).await;
    let tickets = match op.finish(opened).await {
        Err(Error::Refused(refusal)) => return cancel(engine, run, Some(refusal.to_string())).await,
        other => other?,
    };

    let mut flights = JoinSet::new();
    for (ticket, recipe, entry) in tickets {
        if flights.len() >= checkin.concurrency.map_or(usize::MAX, NonZeroUsize::get) {
            flights.join_next().await;
        }
        flights.spawn(launch(engine.clone(), ticket, recipe, entry));
    }
    while flights.join_next().await.is_some() {}
    Ok(())
}

async fn pending(op: &mut Op, run: &Run) -> Result<Option<Run>> {
    Ok(store::runs::get(&mut op.tx, &run.id).await?.filter(|run| run.state == RunState::Pending))
}

async fn cancel(engine: &Engine, run: &Run, cause: Option<String>) -> Result<()> {
    let mut op = engine.begin().await?;
    if let Some(mut run) = pending(&mut op, run).await? {
        run.problems.extend(cause);
        conclusion::end(&mut op, &mut run, RunState::Cancelled).await?;
    }
    Ok(op.commit().await?)
}

async fn open(
    op: &mut Op,
    engine: &Engine,
    run: &Run,
    checkin: &Checkin,
    mut lineup: Lineup,
) -> Result<Vec<(Ticket, Recipe, Entry)>> {
    let Some(mut run) = pending(op, run).await? else { return Ok(Vec::new()) };
    let team = op.config.team(&run.team)?;
    lineup::enrol(op, checkin, &lineup.found).await?;
    lineup.drop_shut_down(&mut op.tx, &team).await?;

    let stored = facts::checkin_memory(&checkin.name);
    let mut memory = stored.get(&mut op.tx).await?.unwrap_or_default();
    let passage = lineup.passage(&mut op.tx, (&team, checkin), &mut memory, run.nominal_time(), run.force).await?;
    stored.set(&mut op.tx, &memory).await?;
    (run.problems, run.warnings) = (lineup.problems, lineup.warnings);
    match passage {
        Passage::Go(lifted_by) => run.lifted_by = lifted_by,
        Passage::Skip(state) => {
            run.saved_launches = if state == RunState::Paused { 0 } else { lineup.members.len() };
            return conclusion::end(op, &mut run, state).await.map(|()| Vec::new());
        }
    }
    if lineup.members.is_empty() {
        run.problems.push(format!("There is no agent to run. See crewline checkin run {} --dry-run", checkin.name));
    }

    let (speaker, mut tickets) = (Speaker::bridge(team.clone()), Vec::new());
    for member in lineup.members {
        let to = Addressee::Agent(member.name.clone());
        let call = Request {
            title: format!("Check-in: {}", checkin.name),
            body: prompt(checkin, &team, &member.name, op.now),
            // A launch is timed from when it starts, which a cap on concurrency may put off.
            expires_in: member.recipe.is_none().then_some(checkin.timeout),
            detail: Detail::Work(Work { run: Some(run.id.clone()), ..Work::default() }),
            ..Request::new(Kind::Call, team.name.clone(), AgentName::bridge(), to, op.now)
        };
        let call = match member.recipe {
            None => requests::open(op, &speaker, call).await?,
            Some(recipe) => {
                // It needs no mail, card or deadline, which leaves only the row.
                let ticket = Ticket { process: Some(engine.process.clone()), ..Ticket::new(&call, &member.name) };
                store::requests::put(&mut op.tx, &call).await?;
                store::launches::put(&mut op.tx, &ticket).await?;
                tickets.push((ticket, recipe, engine.flying.enter(&call.id)));
                call
            }
        };
        run.agents.push(Part::new(member.name, member.emoji, call.id));
    }
    (run.state, run.dispatched_at) = (RunState::Running, Some(op.now));
    store::runs::put(&mut op.tx, &run).await?;
    Ok(tickets)
}

fn prompt(checkin: &Checkin, team: &Team, agent: &AgentName, now: Time) -> String {
    let template = match checkin.prompt.as_deref().unwrap_or(DEFAULT_PROMPT) {
        timed if timed.contains("{time}") => timed.to_owned(),
        untimed => format!("It is now {{time}}.\n\n{untimed}"),
    };
    let time = told_time(now, team.zone);
    let values =
        [("time", &*time), ("agent", agent.as_str()), ("team", team.name.as_str()), ("checkin", checkin.name.as_str())];
    runner::fill(&[template], &values).concat()
}

async fn launch(engine: Engine, ticket: Ticket, recipe: Recipe, _in_hand: Entry) {
    let claim = async || {
        let mut op = engine.begin().await?;
        let flight = match facts::pause(&mut op.tx, &ticket.team).await?.is_some() {
            true => launches::abandon(&mut op, &ticket, "the team was paused").await.map(|()| None),
            false => Flight::claim(&mut op, &engine, ticket.clone()).await,
        };
        op.finish(flight).await
    };
    if let Some(flight) = engine.persist(claim).await.flatten() {
        flight.fly(engine, Some(recipe)).await;
    }
}
