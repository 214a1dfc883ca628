//! Sessions at people's desks: their names, their state, and their threads.

use super::{progress, queue};
use crate::config::Team;
use crate::domain::attention::ring::Timing;
use crate::domain::conversations::turn_prompt;
use crate::domain::{
    Act, Addressee, AgentName, Conversation, DeskSession, Event, EventKind, Kind, Note, Outcome, PersonName, Priority,
    Refusal, Request, RequestId, SessionEvent, SessionId, SessionState, State, TeamName, Time, Timer, Turn, TurnStatus,
    Via, Work, headline, output, refusal,
};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::{Engine, Op, Result, requests};
use crate::store::{self, Db};
use crate::wire::{SessionReport, SessionView};

const NAME_CHARS: usize = 24;
/// Of the sessions that are offline, the latest are listed.
const OFFLINE_LISTED: usize = 5;

fn view(team: &Team, session: DeskSession, now: Time) -> SessionView {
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
pub async fn listed(db: &mut Db, team: &Team, now: Time) -> Result<Vec<SessionView>> {
    let sessions =
        store::desk_sessions::latest(db, &team.name).await?.into_iter().map(|session| view(team, session, now));
    let (offline, mut online): (Vec<_>, Vec<_>) = sessions.partition(|session| session.state == SessionState::Offline);
    online.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(online.into_iter().chain(offline.into_iter().take(OFFLINE_LISTED)).collect())
}

pub async fn list(engine: &Engine, team: &Team) -> Result<Vec<SessionView>> {
    listed(&mut *engine.read().await?, team, engine.clock.now()).await
}

/// The session of that name, or else the open sessions of an agent that has no other way to get work.
pub async fn meant_by(op: &mut Op, team: &Team, name: &AgentName) -> Result<Vec<DeskSession>> {
    let mut sessions = store::desk_sessions::latest(&mut op.tx, &team.name).await?;
    if let Some(named) = sessions.iter().position(|session| session.name == *name) {
        return Ok(vec![sessions.swap_remove(named)]);
    }
    let is_launched = team.agents.get(name).is_some_and(|agent| agent.launch.is_some());
    let is_waiting =
        store::agents::get(&mut op.tx, &team.name, name).await?.is_some_and(|agent| agent.is_listening(op.now));
    sessions.retain(|session| {
        !is_launched && !is_waiting && session.agent == *name && session.state(op.now) != SessionState::Offline
    });
    Ok(sessions)
}

pub(super) fn has_ended(name: &str) -> Refusal {
    Refusal::Conflict(format!("{name} has ended, so nobody is listening."))
}

pub(super) fn require_steerable(team: &Team, session: &DeskSession, person: &PersonName) -> Result<(), Refusal> {
    let name = &session.name;
    match session.steerer(&team.approvers) {
        _ if session.reported == SessionState::Offline => Err(has_ended(name.as_str())),
        _ if !session.has_listener => Err(Refusal::Conflict(format!(
            "Nobody is listening in {name}, so only its terminal can steer it. crewline doctor says why."
        ))),
        None => Err(Refusal::Forbidden(format!(
            "Steering is off for {name}. Turn it on at its desk: crewline hook install --person NAME"
        ))),
        Some(steerer) if steerer != person => Err(Refusal::Forbidden(format!("Only {steerer} can steer {name}."))),
        Some(_) => Ok(()),
    }
}

/// Its folder's name, and the lowest number that is free.
async fn new_name(op: &mut Op, team: &Team, folder: &str) -> Result<AgentName> {
    let last = folder.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or_default();
    let stem: String = last.chars().map(|c| if c.is_alphanumeric() { c } else { '-' }).take(NAME_CHARS).collect();
    let stem = Some(stem.trim_matches('-')).filter(|stem| !stem.is_empty()).unwrap_or("session");
    let sessions = store::desk_sessions::latest(&mut op.tx, &team.name).await?.into_iter().map(|session| session.name);
    let taken: Vec<_> =
        roster::everyone(&mut op.tx, team).await?.into_iter().map(|agent| agent.name).chain(sessions).collect();
    let mut names = (1..=taken.len() + 1).filter_map(|number| format!("{stem}-{number}").parse().ok());
    Ok(names
        .find(|name| !taken.contains(name))
        .ok_or_else(|| Refusal::invalid("folder", "No name can be made from `folder`."))?)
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
    Ok(store::conversations::get(db, id).await?)
}

pub async fn report(op: &mut Op, speaker: &Speaker, id: &SessionId, report: SessionReport) -> Result<SessionView> {
    let (team, event) = (&speaker.team, report.event);
    let text = report.text.as_deref().map(crate::secrets::redact).unwrap_or_default();
    refusal::bounded("text", &text)?;
    let mut session = match own(&mut op.tx, speaker, id).await? {
        Some(known) => known,
        None => DeskSession {
            id: id.clone(),
            team: team.name.clone(),
            agent: speaker.name.clone(),
            name: new_name(op, team, &report.folder).await?,
            folder: headline(&report.folder),
            ..DeskSession::default()
        },
    };
    let is_current = report.at >= session.reported_at;
    let own_words =
        text.rsplit_once(":\n").filter(|_| turn_prompt::is_from_person(&text)).map_or(&*text, |(_, words)| words);
    session.observe(event, report.at, Some(headline(own_words)).filter(|line| !line.is_empty()));
    // Its hooks go on although its listener has gone.
    session.has_listener &= session.is_listening(op.now) || event != SessionEvent::Prompted;
    (session.person, session.seen_at) = (report.person, op.now);
    if is_current && matches!(event, SessionEvent::Prompted | SessionEvent::Took | SessionEvent::Ended) {
        (session.unsaid, session.was_stopped) = (None, false);
        session.is_awaited = event == SessionEvent::Took || turn_prompt::is_from_person(&text);
    }
    let conversation = match event {
        SessionEvent::Blocked => Some(conversation(op, team, &mut session).await?),
        _ => existing_conversation(&mut op.tx, &session).await?,
    };
    let running = match &conversation {
        Some(conversation) if report.at >= session.took_at => queue::running(&mut op.tx, conversation).await?,
        _ => None,
    };
    let (actor, said) = (speaker.actor(), Some(text.trim().to_owned()).filter(|text| !text.is_empty()));
    match (event, running) {
        (SessionEvent::Took, _) => {
            take(op, speaker, &session, report.turn).await?;
            session.took_at = report.at;
        }
        (SessionEvent::Finished | SessionEvent::Failed, Some(mut turn)) => {
            let ending =
                if event == SessionEvent::Finished { Act::Complete(said) } else { Act::Fail(said.unwrap_or_default()) };
            requests::act(op, team, &mut turn, &actor, ending).await?;
            session.is_awaited = false;
        }
        (SessionEvent::Finished | SessionEvent::Failed, None) if is_current => {
            session.unsaid =
                if event == SessionEvent::Failed { Some(format!("The turn failed. {text}")) } else { said };
            match (std::mem::take(&mut session.is_awaited), report.idle_after) {
                (true, _) => say(op, team, &mut session, Timing::Answer).await?,
                (false, Some(wait)) => op.set_timer_in(&Timer::Unattended(team.name.clone(), id.clone()), wait).await?,
                (false, None) => session.unsaid = None,
            }
        }
        // The next words from the phone overtook this answer, and have had their turn since.
        (SessionEvent::Finished, None) if report.at < session.took_at && said.is_some() => {
            let note = Note::new("🤖", &session.name, "").saying(output::for_people(&text));
            post(op, team, &mut session, Draft::note(note, Priority::Low), &text).await?;
        }
        (SessionEvent::Interrupted, Some(mut turn)) => {
            requests::end(op, team, &mut turn, State::Withdrawn, Outcome::of_bridge(None, op.now)).await?;
            session.is_awaited = false;
        }
        (SessionEvent::Ended, _) if is_current => fail_turns(op, team, conversation).await?,
        (_, Some(mut turn)) => {
            let blocked =
                if session.reported == SessionState::Blocked { "Blocked, until someone decides on " } else { "" };
            let activity = session.activity.as_ref().map(|what| format!("{blocked}{what}"));
            progress::set_activity(op, team, &mut turn, activity).await?;
        }
        (_, None) => {}
    }
    store::desk_sessions::put(&mut op.tx, &session).await?;
    op.note_progress(&team.name).await?;
    Ok(view(team, session, op.now))
}

/// Records that the listener gives the session its next turn, so that it is given once.
async fn take(op: &mut Op, speaker: &Speaker, session: &DeskSession, wanted: Option<RequestId>) -> Result<()> {
    let not_next = || Refusal::Conflict("That is not this session's next turn.".into());
    let conversation = existing_conversation(&mut op.tx, session).await?.ok_or_else(not_next)?;
    let next = queue::next_untaken(&mut op.tx, &conversation).await?;
    let mut turn = next.filter(|next| Some(&next.id) == wanted.as_ref()).ok_or_else(not_next)?;
    match queue::running(&mut op.tx, &conversation).await? {
        Some(_) => progress::steer(op, &speaker.actor(), &turn.id).await,
        None => requests::act(op, &speaker.team, &mut turn, &speaker.actor(), Act::Accept(None)).await.map(drop),
    }
}

async fn fail_turns(op: &mut Op, team: &Team, conversation: Option<Conversation>) -> Result<()> {
    for id in conversation.map(|conversation| conversation.queue).unwrap_or_default() {
        let (_, mut turn) = requests::load(op, &id).await?;
        let outcome = Outcome::of_bridge(Some("The session was closed at the desk.".into()), op.now);
        requests::end(op, team, &mut turn, State::Failed, outcome).await?;
    }
    Ok(())
}

pub async fn unattended(op: &mut Op, team: &TeamName, id: &SessionId) -> Result<()> {
    let Some(mut session) = store::desk_sessions::get(&mut op.tx, team, id).await? else { return Ok(()) };
    if session.reported == SessionState::Idle {
        say(op, &*op.config.team(team)?, &mut session, Timing::Ordinary).await?;
        store::desk_sessions::put(&mut op.tx, &session).await?;
    }
    Ok(())
}

/// Posts the session's last message in its thread.
async fn say(op: &mut Op, team: &Team, session: &mut DeskSession, timing: Timing) -> Result<()> {
    let Some(text) = session.unsaid.take() else { return Ok(()) };
    let steerer = session.steerer(&team.approvers);
    let what = if steerer.is_some() && session.is_listening(op.now) { "is idle. Reply to go on." } else { "is idle." };
    let note = Note { calls: steerer.cloned().into_iter().collect(), ..Note::new("🤖", &session.name, what) };
    let draft = Draft::note(note.saying(output::for_people(&text)), Priority::Normal).timed(timing);
    post(op, team, session, draft, &text).await
}

async fn post(op: &mut Op, team: &Team, session: &mut DeskSession, draft: Draft, text: &str) -> Result<()> {
    let conversation = Conversation { active_at: op.now, ..conversation(op, team, session).await? };
    store::conversations::put(&mut op.tx, &conversation).await?;
    let (_, opening) = requests::load(op, &conversation.id).await?;
    posting::to_thread(op, team, &opening, draft.awaited()).await?;
    op.record(Event::about(EventKind::Notice, &opening, op.now).by(&session.name, Via::Api).saying(text)).await
}

/// Has its listener end its turn. Returns whether there is one to do that.
pub async fn stop(op: &mut Op, mut session: DeskSession) -> Result<bool> {
    if session.has_listener {
        (session.stops, session.was_stopped, session.is_awaited) = (session.stops + 1, true, false);
        store::desk_sessions::put(&mut op.tx, &session).await?;
    }
    Ok(session.is_listening(op.now))
}
