//! What one agent holds and waits on, and whether it is in trouble with that.

use crate::config::Team;
use crate::domain::selection::Selection;
use crate::domain::summary::Summary;
use crate::domain::{AgentName, Kind, State, TeamName, between};
use crate::engine::{Engine, Result};
use crate::store::{self, Db};

/// How many of the oldest are looked at for trouble.
const EXAMINED: usize = 20;

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Trouble {
    /// It has not answered the watchdog.
    Silent,
    /// It is past a handoff's deadline.
    Overdue,
    /// It has left a handoff unaccepted, although it works on nothing else.
    Stuck,
}

pub struct Workload {
    /// The oldest, the accepted first.
    pub given: Vec<Summary>,
    pub asked: Vec<Summary>,
    /// Of both kinds.
    pub total: usize,
    pub troubles: Vec<Trouble>,
}

pub async fn is_busy(db: &mut Db, team: &TeamName, agent: &AgentName) -> Result<bool> {
    Ok(store::requests::first(db, &Selection::for_agent(team, agent).in_state(State::Accepted)).await?.is_some())
}

pub async fn of(engine: &Engine, team: &Team, agent: &AgentName) -> Result<Workload> {
    let (db, now) = (&mut *engine.read().await?, engine.clock.now());
    let (for_it, from_it) =
        (Selection::for_agent(&team.name, agent), Selection { from: Some(agent.clone()), ..Selection::of(&team.name) });
    let mut given = store::requests::summaries(db, &for_it.clone().in_state(State::Accepted), EXAMINED).await?;
    let is_busy = !given.is_empty();
    given.extend(store::requests::summaries(db, &for_it.clone().in_state(State::Open), EXAMINED).await?);

    let is_silent =
        store::agents::get(db, &team.name, agent).await?.is_some_and(|presence| presence.unanswered_tries > 0);
    let is_overdue =
        given.iter().any(|request| request.work().and_then(|work| work.due_at).is_some_and(|due| due <= now));
    let is_left = |request: &Summary| {
        request.kind == Kind::Handoff && between(request.created_at, now) >= team.patience.handoff.0
    };
    let troubles = [
        (Trouble::Silent, is_silent),
        (Trouble::Overdue, is_overdue),
        (Trouble::Stuck, !is_busy && given.iter().any(is_left)),
    ];
    Ok(Workload {
        troubles: troubles.into_iter().filter_map(|(trouble, applies)| applies.then_some(trouble)).collect(),
        total: store::requests::count(db, &for_it).await? + store::requests::count(db, &from_it).await?,
        asked: store::requests::summaries(db, &from_it, EXAMINED).await?,
        given,
    })
}
