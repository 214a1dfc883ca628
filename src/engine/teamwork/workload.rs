//! What one agent holds and waits on, and whether it is in trouble with that.

use crate::config::Team;
use crate::domain::requests::selection::{Order, Selection, Target};
use crate::domain::requests::summary::Summary;
use crate::domain::{AgentName, KindName, State, TeamName, between};
use crate::domain::{TaskOrder, TaskSelection};
use crate::engine::teamwork::tasks::lists::{self, Head};
use crate::engine::{Engine, Result};
use crate::store::{self, Db};

/// How many of the oldest are listed.
const LISTED: usize = 20;
const TASKS_LISTED: usize = 3;

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Trouble {
    /// It has not answered the watchdog.
    Silent,
    /// It is past a handoff's deadline, or a task's.
    Overdue,
    /// It has left a handoff unaccepted, although it works on nothing else.
    Stuck,
    #[strum(to_string = "Last launch failed")]
    Failing,
}

pub struct Workload {
    /// The oldest, the accepted first.
    pub given: Vec<Summary>,
    pub asked: Vec<Summary>,
    /// Of the given, those past their deadline.
    pub late: Vec<Summary>,
    /// Of both kinds.
    pub total: usize,
    pub troubles: Vec<Trouble>,
    /// The soonest due first.
    pub tasks: Head,
}

pub async fn is_busy(db: &mut Db, team: &TeamName, agent: &AgentName) -> Result<bool> {
    Ok(store::requests::first(db, &Selection::for_agent(team, agent).in_state(State::Accepted)).await?.is_some())
}

pub async fn of(engine: &Engine, team: &Team, agent: &AgentName) -> Result<Workload> {
    let (db, now) = (&mut *engine.read().await?, engine.clock.now());
    let (for_it, from_it) =
        (Selection::for_agent(&team.name, agent), Selection { from: Some(agent.clone()), ..Selection::of(&team.name) });
    let mut given = store::requests::summaries(db, &for_it.clone().in_state(State::Accepted), LISTED).await?;
    let is_busy = !given.is_empty();
    given.extend(store::requests::summaries(db, &for_it.clone().in_state(State::Open), LISTED).await?);

    let presence = store::agents::get(db, &team.name, agent).await?.unwrap_or_default();
    let late =
        store::requests::summaries(db, &Selection { order: Order::DueBy(now), ..for_it.clone() }, LISTED).await?;
    let unaccepted =
        store::requests::first(db, &for_it.clone().in_state(State::Open).of_kinds(&[KindName::Handoff])).await?;
    let is_left = unaccepted.is_some_and(|oldest| between(oldest.created_at, now) >= team.patience.handoff.0);
    let own = TaskSelection::of(&team.name).owned_by(Some(agent.clone())).in_order(TaskOrder::Due);
    let tasks = lists::head(db, &own, TASKS_LISTED).await?;
    let is_task_late = tasks.tasks.iter().any(|task| task.due.is_some_and(|due| due <= now));
    let troubles = [
        (Trouble::Failing, presence.last_launch_failed),
        (Trouble::Silent, presence.unanswered_tries > 0),
        (Trouble::Overdue, !late.is_empty() || is_task_late),
        (Trouble::Stuck, !is_busy && is_left),
    ];
    Ok(Workload {
        troubles: troubles.into_iter().filter_map(|(trouble, applies)| applies.then_some(trouble)).collect(),
        total: store::requests::waiting_for(db, &team.name, &Target::Agent(agent.clone())).await?
            + store::requests::waiting_from(db, &team.name, agent).await?,
        asked: store::requests::summaries(db, &from_it, LISTED).await?,
        given,
        late,
        tasks,
    })
}
