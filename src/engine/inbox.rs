//! Agents' inboxes: what requests write to them, and reading them.

use super::roster::{self, Speaker};
use super::{Engine, Op, Result};
use crate::domain::access::Grant;
use crate::domain::ids::MailId;
use crate::domain::mail::{Mail, MailKind};
use crate::domain::names::{AgentName, TeamName, listed};
use crate::domain::request::{Kind, Outcome, Request, State};
use crate::store::{self, Topic};

const PAGE: i64 = 500;

/// Puts a request before the agent that must answer it.
pub(super) async fn ask(op: &mut Op, request: &Request, agent: &AgentName) -> Result<()> {
    let text = match (request.kind, request.question().filter(|question| !question.options.is_empty())) {
        (Kind::Call, _) => super::calls::prompt(&mut op.tx, request).await?,
        (Kind::Handoff | Kind::Shutdown, _) => request.body.clone(),
        (_, Some(question)) => {
            format!("{}\n\n{}\n\nOptions:\n- {}", request.title, request.body, question.options.join("\n- "))
        }
        (_, None) => format!("{}\n\n{}", request.title, request.body).trim_end().into(),
    };
    let handoff = request.work().and_then(|work| work.brief.as_deref().cloned());
    let mail = Mail { handoff, ..Mail::new(request.kind.into(), &request.from, text, op.now).about(request) };
    op.mail(&request.team, agent, mail).await
}

/// Tells `reader` the state that a request has come to.
pub(super) async fn update(op: &mut Op, request: &Request, reader: &AgentName, by: &str, words: &str) -> Result<()> {
    let text = match words {
        "" => format!("The {} \"{}\" is now {}.", request.kind, request.title, request.verdict()),
        words => words.into(),
    };
    op.mail(&request.team, reader, Mail::new(MailKind::Update, by, text, op.now).about(request)).await
}

/// Tells each side that didn't bring the outcome about.
pub(super) async fn announce_outcome(op: &mut Op, request: &Request, outcome: &Outcome) -> Result<()> {
    let by = if outcome.by.is_empty() { AgentName::bridge().to_string() } else { listed(&outcome.by) };
    let words = outcome.answer().unwrap_or_default();
    let chose_it = |agent: &AgentName| outcome.by.iter().any(|name| name == agent.as_str());
    // The author of a call or a permission is blocked on it, and would hear twice.
    if !matches!(request.kind, Kind::Call | Kind::Permission) && !chose_it(&request.from) {
        update(op, request, &request.from, &by, words).await?;
    }
    match request.to.agent() {
        // A call that is over is no use to an agent that never picked it up.
        Some(agent) if request.kind == Kind::Call => {
            Ok(store::mail::recall(&mut op.tx, &request.team, agent, &request.id).await?)
        }
        Some(agent) if !chose_it(agent) && request.state != State::Failed => {
            update(op, request, agent, &by, words).await
        }
        _ => Ok(()),
    }
}

async fn reader(engine: &Engine, grant: &Grant, team: &TeamName, agent: &AgentName) -> Result<Speaker> {
    let mut db = engine.store.read().await?;
    // Boxed for the same reason as the reads in `wait_for`.
    Ok(Box::pin(roster::identify(&mut db, &engine.config(), grant, team, agent)).await?.0)
}

/// The unacknowledged mail, oldest first. With none, waits for some until `patience` ends.
pub async fn read(
    engine: &Engine,
    grant: &Grant,
    team: &TeamName,
    agent: &AgentName,
    patience: impl Future<Output = ()>,
) -> Result<Vec<Mail>> {
    let speaker = reader(engine, grant, team, agent).await?;
    let read = async || Ok(store::mail::unread(&mut *engine.store.read().await?, team, &speaker.name, PAGE).await?);
    engine.wait_for(Topic::Inbox(team.clone(), speaker.name.clone()), patience, read, |mail| !mail.is_empty()).await
}

/// Like [`read`], for only the calls and handoffs that still wait. There are none while the team is paused.
pub async fn read_work(
    engine: &Engine,
    grant: &Grant,
    team: &TeamName,
    agent: &AgentName,
    patience: impl Future<Output = ()>,
) -> Result<Vec<Mail>> {
    let speaker = reader(engine, grant, team, agent).await?;
    let read = async || {
        let mut db = engine.store.read().await?;
        if store::facts::pause(&mut db, team).await?.is_some() {
            return Ok(Vec::new());
        }
        let mut mail = store::mail::about_waiting(&mut db, team, &speaker.name).await?;
        mail.retain(|mail| matches!(mail.kind, MailKind::Call | MailKind::Handoff));
        mail.truncate(PAGE as usize);
        Ok(mail)
    };
    engine.wait_for(Topic::Inbox(team.clone(), speaker.name.clone()), patience, read, |mail| !mail.is_empty()).await
}

/// An agent that waits for work has returned, if it had shut down.
pub async fn note_waiting(engine: &Engine, grant: &Grant, team: &TeamName, agent: &AgentName) -> Result<()> {
    let speaker = reader(engine, grant, team, agent).await?;
    if speaker.had_shut_down {
        let mut op = engine.begin().await?;
        roster::note_return(&mut op, &speaker).await?;
        op.commit().await?;
    }
    Ok(())
}

/// Returns how many were still there.
pub async fn acknowledge(op: &mut Op, speaker: &Speaker, ids: &[MailId]) -> Result<usize> {
    let mut removed = 0;
    for id in ids {
        removed += usize::from(store::mail::acknowledge(&mut op.tx, &speaker.team.name, &speaker.name, id).await?);
    }
    Ok(removed)
}
