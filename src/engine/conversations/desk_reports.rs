//! What follows from each report of a session at a desk: its state, its turn's answer, and its last message.

use super::{desk, evidence, progress, queue};
use crate::config::Team;
use crate::domain::attention::ring::Timing;
use crate::domain::conversations::evidence::Evidence;
use crate::domain::conversations::turn_prompt;
use crate::domain::{
    Act, Bearer, Conversation, DeskSession, Event, EventKind, Note, Outcome, Priority, Refusal, RequestId,
    SessionEvent, SessionId, SessionState, Span, State, TeamName, Timer, Via, headline, output, refusal,
};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::{Error, Op, Result, requests};
use crate::store;
use crate::wire::{SessionReport, SessionView};

/// Work in the background that ends within this needs no message before its answer.
const BRIEF_WAIT: Span = Span::minutes(1);

/// Nobody reads what a hook's report is answered, so people are told, once a day, if their team refuses the agent.
pub async fn speaker(op: &mut Op, bearer: &Bearer, team: &TeamName, report: &SessionReport) -> Result<Speaker> {
    let refusal = match roster::speaker(op, bearer, team, &report.from).await {
        Ok(speaker) => return roster::note_return(op, &speaker).await.map(|()| speaker),
        Err(Error::Refused(refusal @ Refusal::Invalid { .. })) => refusal,
        Err(error) => return Err(error),
    };
    let team = op.config.team(team)?;
    let Some(why) = team.closed_to(&report.from) else { return Err(refusal.into()) };
    Err(op.refuse_on_record(refusal, move |op| {
        Box::pin(async move {
            if op.is_first(&format!("closed/{}/{}", team.name.key(), op.now.date_naive())).await? {
                op.record(Event::new(EventKind::Notice, &team.name, op.now).saying(&why)).await?;
                let note = Note::new("⚠️", "A session at a desk was refused.", "").saying(why);
                posting::announce(op, &team, note, Priority::Normal).await?;
            }
            Ok(())
        })
    }))
}

pub async fn report(op: &mut Op, speaker: &Speaker, id: &SessionId, report: SessionReport) -> Result<SessionView> {
    let (team, event) = (&speaker.team, report.event);
    let text = report.text.as_deref().map(crate::secrets::redact).unwrap_or_default();
    refusal::bounded("text", &text)?;
    progress::require_session_id("own_id", report.own_id.as_deref())?;
    let mut session = match desk::own(&mut op.tx, speaker, id).await? {
        Some(ended) if ended.reported == SessionState::Offline => {
            DeskSession { name: desk::free_name(op, team, &report.folder, Some(&ended)).await?, ..ended }
        }
        Some(known) => known,
        None => DeskSession {
            id: id.clone(),
            team: team.name.clone(),
            agent: speaker.name.clone(),
            name: desk::free_name(op, team, &report.folder, None).await?,
            folder: headline(&report.folder),
            ..DeskSession::default()
        },
    };
    if let Some(Evidence { tally, base_tree, diff }) = report.evidence {
        progress::require_session_id("base_tree", base_tree.as_deref())?;
        (session.tally, session.base_tree) = (tally, base_tree);
        if let Some(diff) = diff {
            evidence::keep(op, team, &session.name, id.into(), diff).await?;
        }
    }
    // Further words must not take the place of an answer that waits for work in the background.
    if session.is_awaited && matches!(event, SessionEvent::Prompted | SessionEvent::Took) {
        say(op, team, &mut session, Timing::Answer).await?;
    }
    let is_current = report.at >= session.reported_at;
    let line = match &report.background {
        Some(work) => format!("In the background: {}", crate::secrets::redact(work)),
        None => text.rsplit_once(":\n").filter(|_| turn_prompt::is_from_person(&text)).map_or(&*text, |it| it.1).into(),
    };
    session.observe(event, report.at, Some(headline(&line)).filter(|line| !line.is_empty()));
    // Its hooks go on although its listener has gone.
    session.has_listener &= session.is_listening(op.now) || event != SessionEvent::Prompted;
    (session.person, session.seen_at, session.own_id) = (report.person, op.now, report.own_id.or(session.own_id));
    if is_current && matches!(event, SessionEvent::Prompted | SessionEvent::Took | SessionEvent::Ended) {
        (session.unsaid, session.was_stopped) = (None, false);
        session.is_awaited = event == SessionEvent::Took || turn_prompt::is_from_person(&text);
    }
    let is_freed = session.is_stuck && (session.reported != SessionState::Blocked || event == SessionEvent::Blocked);
    session.is_stuck &= !is_freed;
    let conversation = match event {
        SessionEvent::Blocked => Some(desk::conversation(op, team, &mut session).await?),
        _ => desk::existing_conversation(&mut op.tx, &session).await?,
    };
    if let Some(conversation) = conversation.as_ref().filter(|_| is_freed) {
        store::desk_sessions::put(&mut op.tx, &session).await?;
        queue::advance(op, team, conversation).await?;
    }
    let running = match &conversation {
        Some(conversation) if report.at >= session.took_at => queue::running(&mut op.tx, conversation).await?,
        _ => None,
    };
    let (actor, said) = (speaker.actor(), Some(text.trim().to_owned()).filter(|text| !text.is_empty()));
    let unattended = Timer::Unattended(team.name.clone(), id.clone());
    if let (SessionEvent::Waiting, true) = (event, is_current)
        && let Some(wait) = if session.is_awaited { Some(BRIEF_WAIT) } else { report.idle_after }
    {
        session.unsaid = said.clone();
        op.set_timer_in(&unattended, wait).await?;
    }
    match (event, running) {
        (SessionEvent::Took, _) => {
            take(op, speaker, &session, report.turn).await?;
            session.took_at = report.at;
        }
        (SessionEvent::Finished | SessionEvent::Failed, Some(mut turn)) => {
            let ending =
                if event == SessionEvent::Finished { Act::Complete(said) } else { Act::Fail(said.unwrap_or_default()) };
            turn.turn_mut().into_iter().for_each(|turn| turn.tally = session.tally);
            requests::act(op, team, &mut turn, &actor, ending).await?;
            (session.is_awaited, session.unsaid) = (false, None);
        }
        (SessionEvent::Finished | SessionEvent::Failed, None) if is_current => {
            session.unsaid =
                if event == SessionEvent::Failed { Some(format!("The turn failed. {text}")) } else { said };
            match (std::mem::take(&mut session.is_awaited), report.idle_after) {
                (true, _) => say(op, team, &mut session, Timing::Answer).await?,
                (false, Some(wait)) => op.set_timer_in(&unattended, wait).await?,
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
            (session.is_awaited, session.unsaid) = (false, None);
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
    Ok(desk::view(team, session, op.now))
}

/// Records that the listener gives the session its next turn, so that it is given once.
async fn take(op: &mut Op, speaker: &Speaker, session: &DeskSession, wanted: Option<RequestId>) -> Result<()> {
    let not_next = || Refusal::Conflict("That is not this session's next turn.".into());
    let conversation = desk::existing_conversation(&mut op.tx, session).await?.ok_or_else(not_next)?;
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
    say(op, &*op.config.team(team)?, &mut session, Timing::Ordinary).await?;
    Ok(store::desk_sessions::put(&mut op.tx, &session).await?)
}

/// Posts the session's last message in its thread.
async fn say(op: &mut Op, team: &Team, session: &mut DeskSession, timing: Timing) -> Result<()> {
    let Some(text) = session.unsaid.take() else { return Ok(()) };
    let steerer = session.steerer(&team.approvers);
    let what = match session.reported {
        SessionState::Working | SessionState::Blocked => "is still working, and has said this so far.",
        _ if steerer.is_some() && session.is_listening(op.now) => "is idle. Reply to go on.",
        _ => "is idle.",
    };
    let note = Note { calls: steerer.cloned().into_iter().collect(), ..Note::new("🤖", &session.name, what) };
    let note = evidence::with_tally(note.saying(output::for_people(&text)), session.tally, (&session.id).into());
    let draft = Draft::note(note, Priority::Normal).timed(timing);
    post(op, team, session, draft, &text).await
}

async fn post(op: &mut Op, team: &Team, session: &mut DeskSession, draft: Draft, text: &str) -> Result<()> {
    let conversation = Conversation { active_at: op.now, ..desk::conversation(op, team, session).await? };
    store::conversations::put(&mut op.tx, &conversation).await?;
    let (_, opening) = requests::load(op, &conversation.id).await?;
    posting::to_thread(op, team, &opening, draft.awaited()).await?;
    op.record(Event::about(EventKind::Notice, &opening, op.now).by(&session.name, Via::Api).saying(text)).await
}
