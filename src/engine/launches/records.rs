//! Ends a launch's record, with or without an answer.

use std::sync::Arc;

use crate::config::Team;
use crate::domain::{
    Event, EventKind, LaunchRecord, Mail, MailKind, Note, Outcome, Priority, Request, RequestId, State,
};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::teamwork::watchdog;
use crate::engine::{Engine, Error, Op, Result, requests};
use crate::store;

pub const INTERRUPTED: &str = "interrupted when the bridge went down, and not run again";

/// Work that a dead process had claimed may be half done, so it fails and is never run again.
pub async fn fail_interrupted(op: &mut Op, engine: &Engine) -> Result<()> {
    for record in store::launches::running(&mut op.tx).await? {
        let is_seen_to = match &record.process {
            Some(process) if *process == engine.process => engine.active_launches.contains(&record.request),
            Some(process) => engine.store.is_alive(&mut op.tx, process).await?,
            None => true,
        };
        if !is_seen_to && op.config.teams.contains_key(&record.team) {
            // A power cut or the end of a container leaves nobody else to do it.
            record.attachments.iter().for_each(|folder| drop(std::fs::remove_dir_all(folder)));
            abandon(op, &record, INTERRUPTED).await?;
        }
    }
    Ok(())
}

pub async fn note_folder(op: &mut Op, request: &RequestId, folder: &std::path::Path) -> Result<()> {
    let Some(record) = store::launches::get(&mut op.tx, request).await? else { return Ok(()) };
    let attachments = std::path::absolute(folder).ok().and_then(|folder| folder.to_str().map(Into::into));
    Ok(store::launches::put(&mut op.tx, &LaunchRecord { attachments, ..record }).await?)
}

/// Ends a launch that will give no answer, and fails its work unless that waits for a permission.
pub async fn abandon(op: &mut Op, record: &LaunchRecord, cause: &str) -> Result<()> {
    match request_of(op, record).await? {
        Some((team, mut request)) if request.state.is_waiting() && request.work().is_some() => {
            if super::blocked::set_aside(op, &team, record, &request, cause).await? {
                return Ok(());
            }
            requests::end(op, &team, &mut request, State::Failed, Outcome::of_bridge(Some(cause.into()), op.now))
                .await?;
            discard(op, record).await
        }
        _ => end_decision(op, record, cause).await,
    }
}

/// Whether the request still waits for the decision that the launch is for.
pub fn is_awaited(record: &LaunchRecord, request: &Request) -> bool {
    request.state.is_waiting()
        && request.to.agent() == Some(&record.agent)
        && record.revision.is_none_or(|seen| seen == request.revision)
}

/// Ends a launch for a plan or a review. Whatever the agent `said`, only its own act decides.
pub async fn end_decision(op: &mut Op, record: &LaunchRecord, said: &str) -> Result<()> {
    let Some((team, request)) = request_of(op, record).await?.filter(|(_, request)| request.state.is_waiting()) else {
        return discard(op, record).await;
    };
    // Its mail stays, for an agent that also reads its inbox.
    forget(op, record).await?;
    if !is_awaited(record, &request) {
        return super::queue(op, &team, &request).await;
    }
    let what = format!("ended without deciding on this {}, which still waits", request.kind);
    let text = format!("{} {what}.\n\n{said}", record.agent);
    op.record(Event::about(EventKind::Comment, &request, op.now).saying(&text)).await?;
    op.mail(&team.name, &request.from, Mail::from_bridge(MailKind::Notice, text, op.now).about(&request)).await?;
    let note = Note::new("⚠️", &record.agent, what).saying(said);
    posting::to_thread(op, &team, &request, Draft::note(note, Priority::Low)).await?;
    watchdog::follow_request(op, &team, &request).await
}

pub async fn discard(op: &mut Op, record: &LaunchRecord) -> Result<()> {
    if record.token.is_some() && record.run.is_none() {
        // The agent had the work as its prompt, and may never read its inbox.
        store::mail::recall(&mut op.tx, &record.team, &record.agent, &record.request).await?;
    }
    forget(op, record).await
}

async fn forget(op: &mut Op, record: &LaunchRecord) -> Result<()> {
    if let Some(token) = &record.token {
        store::tokens::remove(&mut op.tx, token).await?;
    }
    Ok(store::launches::remove(&mut op.tx, record).await?)
}

/// `None` once the request or its team is gone.
pub async fn request_of(op: &mut Op, record: &LaunchRecord) -> Result<Option<(Arc<Team>, Request)>> {
    match requests::load(op, &record.request).await {
        Err(Error::Refused(_)) => Ok(None),
        loaded => loaded.map(Some),
    }
}
