//! Reads and empties agents' inboxes.

use std::time::Duration;

use crate::domain::requests::selection::Selection;
use crate::domain::{AgentName, Bearer, KindName, Mail, MailId, MailKind, State, TeamName, later, limits};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::happened::Happened;
use crate::engine::{Engine, Op, Result, Wait, requests};
use crate::store::{self, Db, Topic};

const PAGE: usize = 500;
const WORK_PAGE: usize = 20;
const WORK_LOOKED_AT: usize = 100;
/// An agent still counts as listening for this long after a wait has ended, which also saves a write for each wait.
const BETWEEN_WAITS: Duration = Duration::from_secs(30);

pub async fn reader(engine: &Engine, bearer: &Bearer, team: &TeamName, agent: &AgentName) -> Result<Speaker> {
    let mut db = engine.read().await?;
    // Boxed for the same reason as the reads in `wait_for`.
    Ok(Box::pin(roster::identify(&mut db, &engine.config(), bearer, team, agent)).await?.0)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Filter {
    All,
    /// The calls and handoffs that nobody has accepted, whether or not their mail is unread. There are none while the team is paused.
    Work,
}

/// The unacknowledged mail, oldest first. With none, waits for some until `patience` ends.
pub async fn read(engine: &Engine, reader: &Speaker, filter: Filter, patience: impl Wait) -> Result<Vec<Mail>> {
    let (team, agent) = (&reader.team.name, &reader.name);
    let read = async || {
        let mut db = engine.read().await?;
        if filter == Filter::All {
            return Ok(store::mail::unread(&mut db, team, agent, PAGE).await?);
        }
        if store::facts::pause(&mut db, team).await?.is_some() {
            return Ok(Vec::new());
        }
        Box::pin(work(&mut db, team, agent)).await
    };
    engine.wait_for(Topic::Inbox(team.clone(), agent.clone()), patience, read, |mail| !mail.is_empty()).await
}

async fn work(db: &mut Db, team: &TeamName, agent: &AgentName) -> Result<Vec<Mail>> {
    let open = Selection::for_agent(team, agent).of_kinds(&[KindName::Call, KindName::Handoff]).in_state(State::Open);
    let (mut page, mut bytes) = (Vec::new(), 0);
    for summary in store::requests::summaries(db, &open, WORK_LOOKED_AT).await? {
        if page.len() == WORK_PAGE || bytes >= limits::PAGE_BYTES {
            break;
        }
        // The rest wait behind an earlier turn, or are for a session at a desk.
        if summary.turn().is_some_and(|turn| !turn.is_handed_over) {
            continue;
        }
        let mut unread = store::mail::about(db, team, agent, &summary.id)
            .await?
            .into_iter()
            .find(|mail| mail.kind == summary.kind.name().into());
        if unread.is_none()
            && let Some(request) = store::requests::get(db, &summary.id).await?
        {
            unread = Some(requests::mail::asking(db, &request, request.created_at).await?);
        }
        bytes += unread.as_ref().map_or(0, |mail| mail.text.len());
        page.extend(unread);
    }
    Ok(page)
}

/// Notes that the agent waits for up to `wait`. One that had shut down has returned if it waits for all of its mail.
pub async fn note_waiting(engine: &Engine, speaker: &Speaker, filter: Filter, wait: Duration) -> Result<()> {
    let (team, agent, end) = (&speaker.team.name, &speaker.name, later(engine.clock.now(), wait));
    let known = store::agents::get(&mut *engine.read().await?, team, agent).await?.and_then(|it| it.listening_until);
    let returns = speaker.had_shut_down && filter == Filter::All;
    if returns || known.is_none_or(|known| known <= end) {
        engine
            .operate(async |op| {
                let now = op.now;
                roster::update(op, team, agent, |presence| {
                    presence.shut_down &= !returns;
                    presence.listening_until = Some(later(end, BETWEEN_WAITS));
                    presence.last_seen = presence.last_seen.max((filter == Filter::Work).then_some(now));
                })
                .await?;
                Ok(())
            })
            .await?;
    }
    Ok(())
}

/// Returns how many were still there.
pub async fn acknowledge(op: &mut Op, speaker: &Speaker, ids: &[MailId]) -> Result<usize> {
    let mut removed = 0;
    for id in ids {
        let Some(mail) = store::mail::acknowledge(&mut op.tx, &speaker.team.name, &speaker.name, id).await? else {
            continue;
        };
        if let (MailKind::Call, Some(_), Some(turn)) = (mail.kind, &mail.conversation, &mail.request_id) {
            op.react(Happened::TurnRead(&speaker.team, turn)).await?;
        }
        removed += 1;
    }
    Ok(removed)
}
