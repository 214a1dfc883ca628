//! Stops a session at a desk. That is also the only way to free one whose permission's card has expired.

use super::{SpokenIn, Words, desk, queue};
use crate::config::Team;
use crate::domain::requests::lifecycle::NOT_YOURS;
use crate::domain::{Act, Conversation, DeskSession, Refusal, RequestId, SessionState};
use crate::engine::requests::decisions::Visitor;
use crate::engine::{Op, Result, requests};
use crate::store;

/// Has its listener end its turn. Returns whether there is one to do that now.
pub async fn stop(op: &mut Op, mut session: DeskSession) -> Result<bool> {
    if session.has_listener {
        (session.stops, session.was_stopped) = (session.stops + 1, true);
        (session.is_awaited, session.unsaid) = (false, None);
        // Its hook has gone, so nothing else says that the dialog has closed.
        if std::mem::take(&mut session.is_stuck) {
            session.reported = SessionState::Working;
        }
        store::desk_sessions::put(&mut op.tx, &session).await?;
    }
    Ok(session.is_listening(op.now))
}

/// A card in the conversation has ended without a decision. The session's dialog is still up in its terminal.
pub(super) async fn card_lapsed(op: &mut Op, team: &Team, conversation: &Conversation) -> Result<()> {
    let session = desk::of(&mut op.tx, conversation).await?;
    let Some(session) = session.filter(|it| it.reported == SessionState::Blocked && !it.was_stopped) else {
        return Ok(());
    };
    let waiting = store::requests::waiting_in_thread(&mut op.tx, &conversation.id).await?;
    if waiting.iter().all(|request| request.kind.is_turn()) {
        store::desk_sessions::put(&mut op.tx, &DeskSession { is_stuck: true, ..session }).await?;
        queue::advance(op, team, conversation).await?;
    }
    Ok(())
}

/// Closes the dialog that holds this turn up, and tells the session to make its call again.
pub async fn ask_again(op: &mut Op, by: &Visitor, id: &RequestId) -> Result<String> {
    let (team, turn) = requests::load(op, id).await?;
    let person = by.person.clone().ok_or_else(|| Refusal::Forbidden(NOT_YOURS.into()))?;
    let over = || Refusal::Conflict("It is no longer blocked.".into());
    let conversation = store::conversations::around(&mut op.tx, &turn).await?.ok_or_else(over)?;
    super::require_steerer(&mut op.tx, &team, &conversation, &person).await?;
    let session = desk::of(&mut op.tx, &conversation).await?.filter(|it| it.is_stuck).ok_or_else(over)?;
    let words = Words::new(person, by.via, SpokenIn::Elsewhere, "Ask me again.".into());
    let (name, actor, running) =
        (session.name.clone(), words.actor(), queue::running(&mut op.tx, &conversation).await?);
    let mut next = match queue::next_untaken(&mut op.tx, &conversation).await? {
        Some(next) => next,
        None => super::go_on(op, &team, conversation.clone(), words).await?,
    };
    next.turn_mut().into_iter().for_each(|turn| turn.asks_again = true);
    op.save(&mut next).await?;
    match running {
        Some(mut running) => drop(requests::act(op, &team, &mut running, &actor, Act::Stop).await?),
        None => {
            stop(op, session).await?;
            let conversation = store::conversations::get(&mut op.tx, &conversation.id).await?.ok_or_else(over)?;
            queue::advance(op, &team, &conversation).await?;
        }
    }
    Ok(format!("{name} is told to ask again."))
}
