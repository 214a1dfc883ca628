//! Sessions at people's desks: their names, their threads, and who may steer them.

use std::collections::BTreeSet;

use crate::config::Team;
use crate::domain::{
    Addressee, AgentName, Conversation, DeskSession, Kind, Outcome, PersonName, Refusal, Request, SessionId,
    SessionState, State, Time, Turn, TurnStatus, Via, Work,
};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::{Engine, Op, Result};
use crate::store::{self, Db};
use crate::wire::SessionView;

const NAME_CHARS: usize = 24;
/// Of the sessions that are offline, the latest are listed.
const OFFLINE_LISTED: usize = 5;

pub(super) fn view(team: &Team, session: DeskSession, now: Time) -> SessionView {
    SessionView {
        state: session.state(now),
        listening: session.is_listening(now),
        steerer: session.steerer(&team.approvers).cloned(),
        name: session.name,
        agent: session.agent,
        folder: session.folder,
        task: session.task,
        activity: session.activity,
        thread: session.conversation,
        seen_at: session.seen_at,
    }
}

/// In order of name, with those that are offline last.
fn in_order(team: &Team, sessions: Vec<DeskSession>, now: Time) -> Vec<SessionView> {
    let sessions = sessions.into_iter().map(|session| view(team, session, now));
    let (offline, mut online): (Vec<_>, Vec<_>) = sessions.partition(|session| session.state == SessionState::Offline);
    online.sort_by(|a, b| a.name.cmp(&b.name));
    online.into_iter().chain(offline.into_iter().take(OFFLINE_LISTED)).collect()
}

pub async fn listed(db: &mut Db, team: &Team, now: Time) -> Result<Vec<SessionView>> {
    Ok(in_order(team, store::desk_sessions::latest(db, &team.name).await?, now))
}

/// At most `most` of them, from those last heard from, and whether there are more.
pub async fn first_listed(db: &mut Db, team: &Team, now: Time, most: usize) -> Result<(Vec<SessionView>, bool)> {
    let read = store::desk_sessions::at_most(db, &team.name, most as i64 + 1).await?;
    // Those that went without a word take up places, and may hide one that is still there.
    let may_hide = read.get(most).is_some_and(|it| it.reported != SessionState::Offline && !it.is_long_silent(now));
    let mut sessions = in_order(team, read, now);
    let has_more = may_hide || sessions.len() > most;
    sessions.truncate(most);
    Ok((sessions, has_more))
}

pub async fn list(engine: &Engine, team: &Team) -> Result<Vec<SessionView>> {
    listed(&mut *engine.read().await?, team, engine.clock.now()).await
}

/// The session of that name, or else the open sessions of an agent that has no other way to get work.
pub async fn meant_by(op: &mut Op, team: &Team, name: &AgentName) -> Result<Vec<DeskSession>> {
    if let Some(named) = store::desk_sessions::named(&mut op.tx, &team.name, name).await? {
        return Ok(vec![named]);
    }
    let mut sessions = store::desk_sessions::of_agent(&mut op.tx, &team.name, name).await?;
    let is_launched = team.agents.get(name).is_some_and(|agent| agent.launch.is_some());
    let is_waiting =
        store::agents::get(&mut op.tx, &team.name, name).await?.is_some_and(|agent| agent.is_listening(op.now));
    sessions.retain(|session| !is_launched && !is_waiting && session.state(op.now) != SessionState::Offline);
    Ok(sessions)
}

pub(super) fn has_ended(name: &str) -> Refusal {
    Refusal::Conflict(format!(
        "{name} has ended, so nobody is listening. An agent whose `folders` hold its folder could resume it."
    ))
}

pub(super) fn require_steerable(team: &Team, session: &DeskSession, person: &PersonName) -> Result<(), Refusal> {
    let name = &session.name;
    let is_over = session.reported == SessionState::Offline;
    match session.steerer(&team.approvers) {
        _ if is_over && super::folders::resumer(team, session).is_none() => Err(has_ended(name.as_str())),
        _ if !is_over && !session.has_listener => Err(Refusal::Conflict(format!(
            "Nobody is listening in {name}, so only its terminal can steer it. crewline doctor says why."
        ))),
        None => Err(Refusal::Forbidden(format!(
            "Steering is off for {name}. Turn it on at its desk: crewline hook install --person NAME"
        ))),
        Some(steerer) if steerer != person => Err(Refusal::Forbidden(format!("Only {steerer} can steer {name}."))),
        Some(_) => Ok(()),
    }
}

/// The name that it had, unless another has taken that since. Otherwise its folder's name, and the lowest free number.
pub(super) async fn free_name(op: &mut Op, team: &Team, folder: &str, had: Option<&DeskSession>) -> Result<AgentName> {
    let last = folder.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or_default();
    let stem: String = last.chars().map(|c| if c.is_alphanumeric() { c } else { '-' }).take(NAME_CHARS).collect();
    let stem = Some(stem.trim_matches('-')).filter(|stem| !stem.is_empty()).unwrap_or("session");
    let sessions = store::desk_sessions::latest(&mut op.tx, &team.name).await?.into_iter();
    let others = sessions.filter(|other| had.is_none_or(|own| own.id != other.id)).map(|other| other.name);
    let taken: BTreeSet<_> =
        roster::everyone(&mut op.tx, team).await?.into_iter().map(|agent| agent.name).chain(others).collect();
    let numbered = (1..=taken.len() + 1).filter_map(|number| format!("{stem}-{number}").parse().ok());
    let name = had.map(|own| own.name.clone()).into_iter().chain(numbered).find(|name| !taken.contains(name));
    Ok(name.ok_or_else(|| Refusal::invalid("folder", "No name can be made from `folder`."))?)
}

pub(super) async fn own(db: &mut Db, speaker: &Speaker, id: &SessionId) -> Result<Option<DeskSession>> {
    match store::desk_sessions::get(db, &speaker.team.name, id).await? {
        Some(session) if session.agent != speaker.name => {
            Err(Refusal::Forbidden("That session is another agent's.".into()).into())
        }
        found => Ok(found),
    }
}

/// The session's conversation, whose thread is opened on first use.
pub(super) async fn conversation(op: &mut Op, team: &Team, session: &mut DeskSession) -> Result<Conversation> {
    if let Some(found) = existing_conversation(&mut op.tx, session).await? {
        return Ok(found);
    }
    let conversation = Conversation {
        desk: Some(session.id.clone()),
        is_team_wide: true,
        ..Conversation::new(&team.name, &session.agent, op.now)
    };
    let kind = Kind::Turn(Work::default(), Box::new(Turn::new(Via::Bridge, TurnStatus::Opening, op.now)));
    let mut opening = Request {
        id: conversation.id.clone(),
        title: format!("{} in {}", session.name, session.folder),
        ..Request::new(kind, &team.name, &session.name, Addressee::Agent(session.agent.clone()), op.now)
    };
    opening.settle(State::Completed, Outcome::of_bridge(None, op.now));
    op.save(&mut opening).await?;
    session.conversation = Some(conversation.id.clone());
    store::conversations::put(&mut op.tx, &conversation).await?;
    store::desk_sessions::put(&mut op.tx, session).await?;
    posting::to_thread(op, team, &opening, Draft::card(&opening).awaited()).await?;
    Ok(conversation)
}

pub(super) async fn existing_conversation(db: &mut Db, session: &DeskSession) -> Result<Option<Conversation>> {
    let Some(id) = &session.conversation else { return Ok(None) };
    // The bridge may have resumed it, and has that thread from then on.
    Ok(store::conversations::get(db, id).await?.filter(|conversation| conversation.desk.is_some()))
}

pub(super) async fn of(db: &mut Db, conversation: &Conversation) -> Result<Option<DeskSession>> {
    let Some(id) = &conversation.desk else { return Ok(None) };
    Ok(store::desk_sessions::get(db, &conversation.team, id).await?)
}
