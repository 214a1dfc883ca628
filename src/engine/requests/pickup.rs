//! Tells people when their decision reached nobody, because the program that asked has gone.

use std::time::Duration;

use crate::config::Team;
use crate::domain::{Event, EventKind, OutcomePickup, Request, RequestId, Span, Timer};
use crate::engine::delivery::posting;
use crate::engine::{Op, Result, requests};
use crate::store;

/// A program that waits has its outcome at once. This leaves room for a restart of the bridge.
const PATIENCE: Span = Span(Duration::from_secs(20));

pub(super) async fn expect(op: &mut Op, request: &Request) -> Result<()> {
    if request.pickup.is_some() && request.outcome.as_ref().is_some_and(|outcome| outcome.via.is_personal()) {
        op.set_timer_in(&Timer::Collect(request.id.clone()), PATIENCE).await?;
    }
    Ok(())
}

/// The author has read the outcome, so a repeated submission is a new request.
pub(super) async fn collected(op: &mut Op, team: &Team, request: &mut Request) -> Result<()> {
    if request.state.is_waiting() || (request.fingerprint.is_none() && request.pickup.is_none()) {
        return Ok(());
    }
    let was_missed = request.pickup == Some(OutcomePickup::Missed);
    (request.fingerprint, request.pickup) = (None, request.pickup.map(|_| OutcomePickup::Done));
    store::timers::cancel(&mut op.tx, &Timer::Collect(request.id.clone())).await?;
    if was_missed { posting::touch(op, team, request).await } else { op.save(request).await }
}

pub async fn missed(op: &mut Op, id: &RequestId) -> Result<()> {
    let (team, mut request) = requests::load(op, id).await?;
    request.pickup = Some(OutcomePickup::Missed);
    let words = format!("{} is no longer waiting, and has not got the answer", request.from);
    op.record(Event::about(EventKind::Uncollected, &request, op.now).saying(words)).await?;
    posting::touch(op, &team, &mut request).await
}
