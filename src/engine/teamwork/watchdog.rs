//! Idle is not dead. Only an agent that holds work and has gone silent is asked how it is, twice, before people are.

use std::fmt::Display;

use super::auto_escalations;
use crate::config::Team;
use crate::domain::TaskSelection;
use crate::domain::requests::selection::Selection;
use crate::domain::{
    Addressee, AgentName, Body, Cause, Event, EventKind, Kind, KindName, Mail, MailKind, Request, State, Task, TaskId,
    TaskState, TeamName, Time, Timer, between, headline, later, listed, spoken,
};
use crate::engine::access::roster;
use crate::engine::{Op, Result};
use crate::store;

const TRIES: u32 = 2;
/// How many of an agent's oldest requests are looked at.
const EXAMINED: usize = 50;
/// How many pieces of its work an agent is asked about.
const NAMED: usize = 10;

async fn look_again(op: &mut Op, team: &Team, agent: &AgentName, from: Time) -> Result<()> {
    let timer = Timer::Watch(team.name.clone(), agent.clone());
    Ok(store::timers::set(&mut op.tx, &timer, later(from, team.patience.silence.0)).await?)
}

/// Starts watching an agent that has been given work, which also gives it time to work.
pub async fn watch(op: &mut Op, team: &Team, agent: &AgentName) -> Result<()> {
    match store::timers::find(&mut op.tx, &Timer::Watch(team.name.clone(), agent.clone())).await? {
        Some(_) => Ok(()),
        None => look_again(op, team, agent, op.now).await,
    }
}

pub async fn follow_request(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    match request.to.agent().filter(|_| is_held(request)) {
        Some(agent) => watch(op, team, agent).await,
        None => Ok(()),
    }
}

pub async fn follow_task(op: &mut Op, team: &Team, task: &Task) -> Result<()> {
    let stall = Timer::Stall(task.id.clone());
    match (task.owner.as_ref().filter(|owner| op.config.person_named(owner.as_str()).is_none()), task.state) {
        (Some(owner), TaskState::InProgress) => {
            store::timers::set(&mut op.tx, &stall, later(op.now, team.patience.task.0)).await?;
            watch(op, team, owner).await
        }
        (Some(owner), TaskState::Pending) => watch(op, team, owner).await,
        (_, state) if state.is_finished() && task.failures > 0 => {
            auto_escalations::resolve(op, team, Cause::Task(task.id.clone()), format!("The task is now {state}.")).await
        }
        _ => Ok(()),
    }
}

/// Handoffs that nobody accepted and escalations that climb are followed up in their own ways.
fn is_held(request: &Request<impl Body>) -> bool {
    match &request.kind {
        Kind::Handoff(_) => request.state == State::Accepted,
        Kind::Escalation(question) => !question.climbs,
        Kind::Plan(_) | Kind::Review(_) | Kind::Call(_) => true,
        // A turn's card tells its person how it stands, and a check-in has a time-out of its own.
        Kind::Turn(..) | Kind::CheckinCall(..) | Kind::Permission(_) | Kind::Shutdown(_) => false,
    }
}

async fn held_work(op: &mut Op, team: &Team, agent: &AgentName) -> Result<Vec<String>> {
    let (given, mut requests) = (Selection::for_agent(&team.name, agent), Vec::new());
    let to_answer = given.clone().of_kinds(&[KindName::Escalation, KindName::Plan, KindName::Review, KindName::Call]);
    for selection in [given.of_kinds(&[KindName::Handoff]).in_state(State::Accepted), to_answer] {
        for request in store::requests::summaries(&mut op.tx, &selection, EXAMINED).await? {
            // A launch has a time-out of its own.
            if is_held(&request) && store::launches::get(&mut op.tx, &request.id).await?.is_none() {
                requests.push(request);
            }
        }
    }
    let (own, mut tasks) = (TaskSelection::of(&team.name).owned_by(Some(agent.clone())), Vec::new());
    // Nobody else can claim a task that was assigned to it. One that it set itself is only a note to self.
    let assigned = TaskSelection { not_from: Some(agent.clone()), ..own.clone().ready() };
    for selection in [own.in_state(TaskState::InProgress), assigned] {
        tasks.extend(store::tasks::summaries(&mut op.tx, &selection, NAMED).await?);
    }
    let named = |kind: &dyn Display, title: &str, id: &str| format!("the {kind} \"{}\" ({id})", headline(title));
    let requests = requests.iter().map(|request| named(&request.kind, &request.title, request.id.as_str()));
    Ok(requests.chain(tasks.iter().map(|task| named(&"task", &task.title, task.id.as_str()))).take(NAMED).collect())
}

pub async fn look(op: &mut Op, team: &TeamName, agent: &AgentName) -> Result<()> {
    let team = op.config.team(team)?;
    let presence = roster::find(&mut op.tx, &op.config, &team, agent, "agent").await?;
    let work = held_work(op, &team, agent).await?;
    if work.is_empty() {
        return roster::update(op, &team.name, agent, |agent| agent.unanswered_tries = 0).await;
    }
    // A question that another agent put to it lately does the watchdog's work, but only until the first try.
    let recent = presence.last_seen.max(presence.messaged_at.filter(|_| presence.unanswered_tries == 0));
    if let Some(recent) = recent.filter(|recent| between(*recent, op.now) < team.patience.silence.0) {
        return look_again(op, &team, agent, recent).await;
    }
    let blocking = [KindName::Plan, KindName::Permission, KindName::Review, KindName::Escalation, KindName::Call];
    let asked = Selection { from: Some(agent.clone()), ..Selection::of(&team.name) }.of_kinds(&blocking);
    let awaits_an_answer = store::requests::first(&mut op.tx, &asked).await?.is_some();
    if awaits_an_answer || store::facts::pause(&mut op.tx, &team.name).await?.is_some() {
        return look_again(op, &team, agent, op.now).await;
    }

    let tries = presence.unanswered_tries.saturating_add(1);
    roster::update(op, &team.name, agent, |agent| agent.unanswered_tries = tries).await?;
    let work = listed(work);
    if tries <= TRIES {
        let text = format!("How is it going with {work}? Any message or comment will do. If it is done, mark it so.");
        op.mail(&team.name, agent, Mail::from_bridge(MailKind::StatusRequest, text, op.now)).await?;
        op.record(Event::new(EventKind::Nudged, &team.name, op.now).saying(format!("Asked {agent} for its status")))
            .await?;
        return look_again(op, &team, agent, op.now).await;
    }
    if tries == TRIES + 1 {
        let silence = presence.last_seen.map_or("has never been heard from".into(), |seen| {
            format!("has been silent for {}", spoken(between(seen, op.now)))
        });
        let body = format!("It holds {work}, and has not answered {TRIES} requests for its status.");
        let to = team.supervisor_of(agent).cloned().map_or(Addressee::People, Addressee::Agent);
        auto_escalations::raise(op, &team, to, Cause::Silent(agent.clone()), format!("{agent} {silence}"), body)
            .await?;
    }
    Ok(())
}

/// An agent that had been asked for its status has spoken.
pub async fn seen_again(op: &mut Op, team: &Team, agent: &AgentName) -> Result<()> {
    auto_escalations::resolve(op, team, Cause::Silent(agent.clone()), format!("{agent} has been heard from again."))
        .await?;
    look_again(op, team, agent, op.now).await
}

/// A silent agent needs no escalation once its work has been ended or given to another.
pub async fn relieved(op: &mut Op, team: &Team, agent: &AgentName) -> Result<()> {
    let presence = store::agents::get(&mut op.tx, &team.name, agent).await?;
    if presence.is_some_and(|presence| presence.unanswered_tries > TRIES)
        && held_work(op, team, agent).await?.is_empty()
    {
        roster::update(op, &team.name, agent, |agent| agent.unanswered_tries = 0).await?;
        auto_escalations::resolve(op, team, Cause::Silent(agent.clone()), format!("{agent} no longer holds any work."))
            .await?;
    }
    Ok(())
}

/// Agents forget to mark tasks done, even while they are busy and talkative.
pub async fn ask_about_task(op: &mut Op, id: &TaskId) -> Result<()> {
    let Some(task) = store::tasks::get(&mut op.tx, id).await?.filter(|task| task.state == TaskState::InProgress) else {
        return Ok(());
    };
    let (team, Some(owner)) = (op.config.team(&task.team)?, &task.owner) else { return Ok(()) };
    let (presence, taken) =
        (roster::find(&mut op.tx, &op.config, &team, owner, "owner").await?, between(task.updated_at, op.now));
    if presence.unanswered_tries == 0 && store::facts::pause(&mut op.tx, &team.name).await?.is_none() {
        let text = format!(
            "Task {id} has been in progress for {}: {}\n\nIf it is done, complete it. If you have left it, release it.",
            spoken(taken),
            task.title
        );
        op.mail(&team.name, owner, Mail::from_bridge(MailKind::StatusRequest, text, op.now).about_task(&task)).await?;
        op.record(Event::new(EventKind::Nudged, &team.name, op.now).saying(format!("Asked {owner} about task {id}")))
            .await?;
    }
    // Each wait is as long as the task has already taken.
    Ok(store::timers::set(&mut op.tx, &Timer::Stall(id.clone()), later(op.now, taken)).await?)
}
