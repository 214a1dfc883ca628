//! Ends a launch's record, with or without an answer.

use std::sync::Arc;

use crate::config::Team;
use crate::domain::{LaunchRecord, Outcome, Request, State};
use crate::engine::{Engine, Error, Op, Result, requests};
use crate::store;

pub const INTERRUPTED: &str = "interrupted when the bridge went down, and not run again";

/// Work that a dead process had claimed may be half done, so it fails and is never run again.
pub async fn fail_interrupted(op: &mut Op, engine: &Engine) -> Result<()> {
    for record in store::launches::all(&mut op.tx).await? {
        let is_seen_to = match &record.process {
            Some(process) if *process == engine.process => engine.active_launches.contains(&record.request),
            Some(process) => engine.store.is_alive(&mut op.tx, process).await?,
            None => true,
        };
        if !is_seen_to {
            abandon(op, &record, INTERRUPTED).await?;
        }
    }
    Ok(())
}

/// Ends a launch that will give no answer, and fails its request.
pub async fn abandon(op: &mut Op, record: &LaunchRecord, cause: &str) -> Result<()> {
    if let Some((team, mut request)) = request_of(op, record).await?
        && request.state.is_waiting()
    {
        requests::end(op, &team, &mut request, State::Failed, Outcome::of_bridge(Some(cause.into()), op.now)).await?;
    }
    discard(op, record).await
}

pub async fn discard(op: &mut Op, record: &LaunchRecord) -> Result<()> {
    if let Some(token) = &record.token {
        store::tokens::remove(&mut op.tx, token).await?;
    }
    if record.token.is_some() && record.run.is_none() {
        // The agent had the work as its prompt, and may never read its inbox.
        store::mail::recall(&mut op.tx, &record.team, &record.agent, &record.request).await?;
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
