//! Reads and empties agents' inboxes.

use crate::domain::{AgentName, Grant, Mail, MailId, MailKind, TeamName};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::{Engine, Op, Result, Wait};
use crate::store::{self, Topic};

const PAGE: i64 = 500;

pub async fn reader(engine: &Engine, grant: &Grant, team: &TeamName, agent: &AgentName) -> Result<Speaker> {
    let mut db = engine.read().await?;
    // Boxed for the same reason as the reads in `wait_for`.
    Ok(Box::pin(roster::identify(&mut db, &engine.config(), grant, team, agent)).await?.0)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Filter {
    All,
    /// The calls and handoffs that still wait. There are none while the team is paused.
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
        if store::values::pause(&mut db, team).await?.is_some() {
            return Ok(Vec::new());
        }
        let mail = store::mail::about_waiting(&mut db, team, agent).await?.into_iter();
        Ok(mail.filter(|mail| matches!(mail.kind, MailKind::Call | MailKind::Handoff)).take(PAGE as usize).collect())
    };
    engine.wait_for(Topic::Inbox(team.clone(), agent.clone()), patience, read, |mail| !mail.is_empty()).await
}

/// An agent that waits for work has returned, if it had shut down.
pub async fn note_waiting(engine: &Engine, speaker: &Speaker) -> Result<()> {
    if speaker.had_shut_down {
        let mut op = engine.begin().await?;
        roster::note_return(&mut op, speaker).await?;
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
