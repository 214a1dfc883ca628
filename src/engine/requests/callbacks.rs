//! Keeps the post of each outcome to a request's `callback_url`, from the commit until it has arrived.

use std::time::Duration;

use super::views;
use crate::config::Team;
use crate::domain::{
    Callback, CallbackState, Event, EventKind, Mail, MailKind, OutboxItem, Refusal, Request, TeamName, later, limits,
};
use crate::engine::{Op, Result};
use crate::json;
use crate::store::{self, Db, Topic};
use crate::wire::CallbackStatus;

/// Longer than a try may take. A try that a crash cuts short is repeated after this long.
const CLAIMED_FOR: Duration = Duration::from_secs(30);
const RETRIED_AT_ONCE: i64 = 100;

/// Why a try failed, in words that hold no part of the path.
pub enum CallbackError {
    Passing(String),
    Final(String),
}

pub(super) fn check(team: &Team, request: &Request) -> Result<(), Refusal> {
    let is_too_long = |metadata| serde_json::to_vec(metadata).is_ok_and(|json| json.len() > limits::METADATA_BYTES);
    if request.metadata.as_ref().is_some_and(is_too_long) {
        let detail = "`metadata` is over the limit of 4 KiB. Keep the data, and send its key.";
        return Err(Refusal::invalid("metadata", detail));
    }
    request.callback_url.iter().try_for_each(|url| url.require_under(&team.callbacks))
}

pub(super) async fn queue(op: &mut Op, request: &Request) -> Result<()> {
    let Some(url) = request.callback_url.clone() else { return Ok(()) };
    let data = views::of(&mut op.tx, &op.config, request.clone()).await?;
    let body = serde_json::json!({"type": "request.settled", "timestamp": op.now, "data": json::to_value(&data)});
    let callback = Callback {
        id: format!("msg_{}", OutboxItem::new_id()),
        team: request.team.clone(),
        request: request.id.clone(),
        url,
        body: json::unwrapped(&body.to_string()).into_owned(),
        queued_at: op.now,
        tries: 0,
        state: CallbackState::Due(op.now),
        error: None,
    };
    Ok(store::callbacks::put(&mut op.tx, &callback).await?)
}

/// Takes some of what is due for one origin, so that no other replica tries it meanwhile.
pub async fn claim(op: &mut Op, origin: &str, most: usize) -> Result<Vec<Callback>> {
    let mut claimed = Vec::new();
    for mut callback in store::callbacks::due(&mut op.tx, origin, op.now, most).await? {
        callback.state = CallbackState::Due(later(op.now, CLAIMED_FOR));
        store::callbacks::put(&mut op.tx, &callback).await?;
        let team = op.config.teams.get(&callback.team);
        if team.is_some_and(|team| callback.url.require_under(&team.callbacks).is_ok()) {
            claimed.push(callback);
        } else {
            let gone = CallbackError::Final("its address is no longer among the team's `callbacks`".into());
            tried(op, &callback.id, Err(&gone)).await?;
        }
    }
    Ok(claimed)
}

pub async fn tried(op: &mut Op, id: &str, result: Result<(), &CallbackError>) -> Result<()> {
    let found = store::callbacks::get(&mut op.tx, id).await?;
    let Some(mut callback) = found.filter(|callback| matches!(callback.state, CallbackState::Due(_))) else {
        return Ok(());
    };
    callback.tries = callback.tries.saturating_add(1);
    (callback.state, callback.error) = match (result, callback.next_gap(op.now)) {
        (Ok(()), _) => (CallbackState::Sent, None),
        (Err(CallbackError::Passing(cause)), Some(gap)) => {
            (CallbackState::Due(later(op.now, gap)), Some(cause.clone()))
        }
        (Err(CallbackError::Passing(cause) | CallbackError::Final(cause)), _) => {
            (CallbackState::Failed, Some(cause.clone()))
        }
    };
    match callback.state {
        CallbackState::Sent => callback.body.clear(),
        CallbackState::Failed => give_up(op, &callback).await?,
        CallbackState::Due(_) => {}
    }
    op.tx.wake(Topic::Request(callback.request.clone()));
    Ok(store::callbacks::put(&mut op.tx, &callback).await?)
}

async fn give_up(op: &mut Op, callback: &Callback) -> Result<()> {
    let Some(request) = store::requests::get(&mut op.tx, &callback.request).await? else { return Ok(()) };
    let what =
        format!("The callback to {} failed: {}", callback.url.origin(), callback.error.as_deref().unwrap_or_default());
    tracing::warn!(request = %request.id, "{what}");
    op.record(Event::about(EventKind::DeliveryFailed, &request, op.now).saying(&what)).await?;
    let text = format!("{what}.\n\nIt is kept. Once that is mended, run `crewline retry`.");
    op.mail(&request.team, &request.from, Mail::from_bridge(MailKind::Notice, text, op.now).about(&request)).await
}

/// Queues again those that were given up on, and returns how many they are.
pub async fn retry(op: &mut Op, team: &TeamName) -> Result<usize> {
    let mut count = 0;
    while let failed = store::callbacks::oldest(&mut op.tx, team, "failed", RETRIED_AT_ONCE).await?
        && !failed.is_empty()
    {
        count += failed.len();
        for callback in failed {
            store::callbacks::put(&mut op.tx, &Callback { state: CallbackState::Due(op.now), tries: 0, ..callback })
                .await?;
        }
    }
    Ok(count)
}

/// `None` when all have arrived.
pub async fn status(db: &mut Db, team: &TeamName) -> Result<Option<CallbackStatus>> {
    let (pending, failed) =
        (store::callbacks::count(db, team, "pending").await?, store::callbacks::count(db, team, "failed").await?);
    let oldest = store::callbacks::oldest(db, team, if failed > 0 { "failed" } else { "pending" }, 1).await?.pop();
    Ok(oldest.map(|oldest| CallbackStatus {
        pending,
        failed,
        since: oldest.queued_at,
        origin: oldest.url.origin(),
        error: oldest.error,
    }))
}
