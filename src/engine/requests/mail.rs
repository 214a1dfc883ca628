//! What requests write to agents' inboxes.

use super::turns;
use crate::domain::conversations::launch::call_prompt;
use crate::domain::{AgentName, Approval, Kind, KindName, Mail, MailKind, Outcome, Request, State, listed};
use crate::engine::{Op, Result, Time};
use crate::store::{self, Db};

/// Puts a request before the agent that must answer it.
pub async fn ask(op: &mut Op, request: &Request, agent: &AgentName) -> Result<()> {
    let mail = asking(&mut op.tx, request, op.now).await?;
    op.mail(&request.team, agent, mail).await
}

pub async fn asking(db: &mut Db, request: &Request, now: Time) -> Result<Mail> {
    if let Some(turn) = request.turn() {
        let prompt = turns::prompt(db, request).await?;
        let is_bare = prompt.history.is_empty() && turn.context.is_none() && turn.comments.is_empty();
        let text = if is_bare { request.body.clone() } else { prompt.history + &prompt.text };
        let mail = Mail::new(MailKind::Call, &request.from, text, now).about(request).with(&prompt.files);
        return Ok(Mail { via: Some(turn.via), conversation: Some(prompt.conversation), ..mail });
    }
    let text = match (&request.kind, request.question().filter(|question| !question.options.is_empty())) {
        (Kind::Call(_) | Kind::CheckinCall(..), _) => call_text(db, request).await?,
        (Kind::Handoff(_) | Kind::Shutdown(_), _) => request.body.clone(),
        (_, Some(question)) => {
            format!("{}\n\n{}\n\nOptions:\n- {}", request.title, request.body, question.options.join("\n- "))
        }
        (_, None) => format!("{}\n\n{}", request.title, request.body).trim_end().into(),
    };
    let handoff = request.work().and_then(|work| work.brief.as_deref().cloned());
    Ok(Mail {
        handoff,
        ..Mail::new(request.kind.name().into(), &request.from, text, now).about(request).with(&request.files)
    })
}

/// Tells `reader` the state that a request has come to.
pub async fn update(op: &mut Op, request: &Request, reader: &AgentName, by: &str, words: &str) -> Result<()> {
    let text = match words {
        "" => format!("The {} \"{}\" is now {}.", request.kind, request.title, request.verdict()),
        words => words.into(),
    };
    let text = match request.approval().and_then(Approval::editor).filter(|_| request.state == State::Approved) {
        Some(editor) => {
            format!("{text}\n\n{editor} edited it first. Follow this text, and not yours:\n\n{}", request.body)
        }
        None => text,
    };
    let files = request.outcome.as_ref().map_or(&[][..], |outcome| &outcome.files);
    // The run that asked may be over, so the next is told.
    let via =
        request.asked_in().and(request.outcome.as_ref()).map(|outcome| outcome.via).filter(|via| via.is_personal());
    let mail = Mail::new(MailKind::Update, by, text, op.now).about(request).with(files);
    op.mail(&request.team, reader, Mail { via, ..mail }).await
}

/// Tells each side that didn't bring the outcome about.
pub async fn announce_outcome(op: &mut Op, request: &Request, outcome: &Outcome) -> Result<()> {
    let by = if outcome.by.is_empty() { AgentName::bridge().to_string() } else { listed(&outcome.by) };
    let words = outcome.answer().unwrap_or_default();
    let chose_it = |agent: &AgentName| outcome.by.iter().any(|name| name == agent.as_str());
    // The author of a call or a permission is blocked on it, and would hear twice. But a bare yes is all that some
    // agents can take from a permission's answer, so a note with it is mailed too.
    let has_note = request.state == State::Approved && (outcome.text.is_some() || !outcome.files.is_empty());
    if (has_note || !matches!(request.kind.name(), KindName::Call | KindName::Permission)) && !chose_it(&request.from) {
        update(op, request, &request.from, &by, words).await?;
    }
    match request.to.agent() {
        // A call that is over is no use to an agent that never picked it up.
        Some(agent) if request.kind.name() == KindName::Call => {
            Ok(store::mail::recall(&mut op.tx, &request.team, agent, &request.id).await?)
        }
        Some(agent) if !chose_it(agent) && request.state != State::Failed => {
            update(op, request, agent, &by, words).await
        }
        _ => Ok(()),
    }
}

/// What the target of a call is given: its text, after the conversation that it continues.
pub async fn call_text(db: &mut Db, call: &Request) -> store::Result<String> {
    let before = |call: &Request| call.work().and_then(|work| work.follows.clone());
    let mut earlier = Vec::new();
    while let Some(id) = before(earlier.last().unwrap_or(call))
        && let Some(turn) = store::requests::get(db, &id).await?
    {
        earlier.push(turn);
    }
    earlier.reverse();
    Ok(call_prompt(call, &earlier))
}
