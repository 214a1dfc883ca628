//! All that follows from an outcome.

use super::{callbacks, mail, permissions, pickup};
use crate::config::Team;
use crate::domain::{Event, EventKind, Note, Outcome, Priority, Request, State, Via, listed};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::happened::Happened;
use crate::engine::{Op, Result};
use crate::store;

/// Gives a waiting request an outcome that no lifecycle act stands behind, such as expiry or a failed launch.
pub async fn end(op: &mut Op, team: &Team, request: &mut Request, state: State, outcome: Outcome) -> Result<()> {
    request.settle(state, outcome);
    op.save(request).await?;
    posting::refresh(op, team, request).await?;
    settled(op, team, request).await
}

pub(super) async fn settled(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let Some(outcome) = &request.outcome else { return Ok(()) };
    store::timers::cancel_all_for(&mut op.tx, &request.id).await?;
    pickup::expect(op, request).await?;
    // Of several approvers, the earlier ones are on record already, each with their own note.
    let (by, notes) = (outcome.by.last(), request.vote_notes(request.revision));
    let has_vote_notes = request.outcome_joins_notes();
    let answer = match has_vote_notes {
        true => notes.last().filter(|note| !note.before_edit && Some(&note.vote.by) == by).map(|note| note.words),
        false => outcome.answer(),
    };
    let answer = answer.unwrap_or_default();
    let said = outcome.grant.as_ref().map_or(answer.into(), |id| format!("By grant {id}"));
    let event = Event::about(request.state.into(), request, op.now).saying(said).with(&outcome.files);
    op.record(Event { by: by.cloned(), via: outcome.via, ..event }).await?;
    if let Some(rule) = &outcome.granted {
        let event = Event::about(EventKind::Granted, request, op.now).by(listed(&outcome.by), outcome.via);
        op.record(event.saying(rule)).await?;
    }
    tracing::info!(request = %request.id, team = %request.team, kind = %request.kind, state = %request.state, "settled");

    // What was sent in a chat is there already.
    let files = if matches!(outcome.via, Via::Chat(_)) { &[] } else { outcome.files.as_slice() };
    let ending = match request.state {
        _ if request.kind.is_turn() => None,
        State::Completed => Some(("✅", "completed it")),
        State::Declined => Some(("🙅", "declined")),
        State::Failed => Some(("❌", "failed")),
        // The card has room for a line or two, so anything longer is also posted whole.
        _ if !has_vote_notes && (answer.chars().count() > LONGEST_ON_CARD || answer.lines().count() > 2) => {
            Some(("💬", "wrote"))
        }
        _ if !files.is_empty() => Some(("💬", "sent")),
        _ => None,
    };
    if let Some((icon, what)) = ending {
        let note = Note::new(icon, by.map_or(request.to.name(), String::as_str), what).saying(answer).with(files);
        posting::to_thread(op, team, request, Draft::note(note, Priority::Low)).await?;
    }
    Box::pin(permissions::settled(op, team, request)).await?;
    mail::announce_outcome(op, request, outcome).await?;
    callbacks::queue(op, request).await?;
    op.react(Happened::Settled(team, request)).await?;
    if request.state != State::ChangesRequested {
        posting::close_thread(op, team, request).await?;
    }
    Ok(())
}

/// How many characters of an answer a card shows.
pub const LONGEST_ON_CARD: usize = 160;
