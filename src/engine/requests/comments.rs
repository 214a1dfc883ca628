//! Talk in a request's thread. It reaches the agents at work there, and never settles anything.

use std::collections::BTreeSet;

use crate::config::Team;
use crate::domain::{
    Actor, AgentName, Cause, Commented, Conversation, Event, EventKind, FileInfo, Mail, MailId, MailKind, Note,
    Priority, Refusal, Request, Via, refusal,
};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::{Op, Result};
use crate::store::{self, Db};
use crate::wire::Comment;

/// How far back in a thread a request's view looks for comments. The inbox has them all.
const EVENTS_SEARCHED: i64 = 100;

/// Files need no words beside them.
pub fn require_content(text: &str, files: &[FileInfo]) -> Result<(), Refusal> {
    if files.is_empty() { refusal::filled("text", text) } else { refusal::bounded("text", text) }
}

/// Returns the agents that it was mailed to.
pub async fn add(
    op: &mut Op,
    team: &Team,
    request: &Request,
    actor: &Actor,
    text: &str,
    files: &[FileInfo],
) -> Result<BTreeSet<AgentName>> {
    require_content(text, files)?;
    // What was typed in a chat is there already.
    if !matches!(actor.via(), Via::Chat(_)) {
        posting::require_room(op, team, request.kind.subject()).await?;
        let draft = Draft::note(Note::new("💬", actor.name(), "").saying(text).with(files), Priority::Low);
        let draft = if let Actor::Agent { name, .. } = actor { draft.from(name) } else { draft };
        posting::to_thread(op, team, request, draft).await?;
        posting::close_thread(op, team, request).await?;
    }
    op.record(Event::about(EventKind::Comment, request, op.now).by_actor(actor).saying(text).with(files)).await?;

    let mut concerned = store::requests::waiting_in_thread(&mut op.tx, request.root()).await?;
    concerned.retain(|other| other.id != request.id);
    concerned.extend(store::requests::get(&mut op.tx, &request.id).await?);
    let mut readers = BTreeSet::new();
    for other in &concerned {
        readers.extend([Some(&other.from), other.to.agent()].into_iter().flatten().cloned());
        if let Some(cause) = other.question().and_then(|question| question.cause.as_ref()) {
            readers.extend(concerned_by(op, team, cause).await?);
        }
    }
    readers.retain(|reader| !matches!(actor, Actor::Agent { name, .. } if name == reader));
    let conversation = store::conversations::around(&mut op.tx, request).await?;
    let mail = Mail::by(actor, MailKind::Comment, text, op.now).about(request).with(files);
    let mail = Mail { conversation: conversation.as_ref().map(|conversation| conversation.id.clone()), ..mail };
    for reader in &readers {
        // The conversation's copy shares this id, so that the turn which carries it can take it out of the inbox.
        let is_carried = conversation.as_ref().is_some_and(|conversation| conversation.agent == *reader);
        let id = if is_carried { mail.id.clone() } else { MailId::new() };
        op.mail(&team.name, reader, Mail { id, ..mail.clone() }).await?;
    }
    if actor.via().is_personal() {
        // On a card, an approver's goes with the decision, and a session at a desk gets everyone's that way.
        let is_approver = team.approvers.iter().any(|approver| approver.as_str() == actor.name());
        let waits_for_turn = |it: &Conversation| request.kind.is_turn() || (!is_approver && it.desk.is_none());
        if let Some(mut conversation) = conversation.filter(waits_for_turn) {
            conversation.keep_comments([mail]);
            store::conversations::put(&mut op.tx, &conversation).await?;
        }
        let last = store::events::last_seq(&mut op.tx, &team.name).await?;
        for mut other in concerned {
            other.commented = Some(Commented { first: other.commented.map_or(last, |earlier| earlier.first), last });
            let is_reason = other.lacks_reason();
            match other.outcome.as_mut().filter(|outcome| is_reason && outcome.by == [actor.name()]) {
                // A rejection doesn't wait for its reason, so the decider's next words are that.
                Some(outcome) => {
                    (outcome.text, outcome.files) = ((!text.is_empty()).then(|| text.into()), files.to_vec());
                    posting::touch(op, team, &mut other).await?;
                }
                None => store::requests::put(&mut op.tx, &other).await?,
            }
        }
    }
    Ok(readers)
}

/// The agents that can act on one of the bridge's own questions.
pub async fn concerned_by(op: &mut Op, team: &Team, cause: &Cause) -> Result<Vec<AgentName>> {
    let agents = match cause {
        Cause::Stuck(id) | Cause::Declined(id) => {
            store::requests::get(&mut op.tx, id).await?.map(|handoff| [handoff.to.agent().cloned(), Some(handoff.from)])
        }
        Cause::Budget => None,
        Cause::Silent(agent) => Some([Some(agent.clone()), team.supervisor_of(agent).cloned()]),
        Cause::Task(id) => store::tasks::get(&mut op.tx, id).await?.map(|task| [Some(task.from), task.owner]),
    };
    Ok(agents.into_iter().flatten().flatten().collect())
}

/// What people have written in the thread since the author's latest text, oldest first.
pub async fn from_people(db: &mut Db, request: &Request) -> store::Result<Vec<Comment>> {
    let Some(Commented { first, last }) = request.commented else { return Ok(Vec::new()) };
    let mut events = store::events::latest_in_thread(db, request.root(), first, EVENTS_SEARCHED).await?;
    events.retain(|event| event.kind == EventKind::Comment && event.via.is_personal() && event.seq <= last);
    let comment = |Event { seq, by, at, text, files, .. }| Comment {
        seq,
        by: by.unwrap_or_default(),
        at,
        text: text.unwrap_or_default(),
        files,
    };
    Ok(events.into_iter().rev().map(comment).collect())
}
