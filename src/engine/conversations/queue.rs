//! Gives an agent its conversation's turns one at a time, in order.

use std::collections::HashSet;

use crate::config::Team;
use crate::domain::requests::selection::Selection;
use crate::domain::requests::summary::Reference;
use crate::domain::{Conversation, Request, RequestId, Span, State, Timer, TurnStatus};
use crate::engine::delivery::posting;
use crate::engine::{AgentName, Op, Result, requests};
use crate::store::requests::Cursor;
use crate::store::{self, Db, facts};

/// An agent that is there takes a turn well within this.
const TO_TAKE: Span = Span(std::time::Duration::from_secs(5));

/// Stores the conversation, hands over its first turn if that is due, and has each card say what it waits for.
pub async fn advance(op: &mut Op, team: &Team, conversation: &Conversation) -> Result<()> {
    store::conversations::put(&mut op.tx, conversation).await?;
    let is_paused = facts::pause(&mut op.tx, &team.name).await?.is_some();
    let session = super::desk::of(&mut op.tx, conversation).await?;
    let is_stuck = session.as_ref().is_some_and(|session| session.is_stuck);
    let may_change = |request: &Request| is_untaken(request) || request.is_blocked() != is_stuck;
    for (place, id) in conversation.queue.iter().enumerate() {
        let Some(mut request) = store::requests::get(&mut op.tx, id).await?.filter(may_change) else { continue };
        let is_handed_over = !is_paused && place == 0 && conversation.desk.is_none();
        let status = match &conversation.desk {
            _ if is_stuck => TurnStatus::Blocked,
            _ if is_paused => TurnStatus::Paused,
            Some(_) if session.as_ref().is_some_and(|session| session.is_listening(op.now)) => TurnStatus::Offered,
            Some(_) => TurnStatus::Away,
            None if is_handed_over => {
                requests::pass_on(op, team, &request).await?;
                status_with_agent(op, team, &request, &conversation.agent).await?
            }
            None => TurnStatus::Behind,
        };
        if let Some(turn) = request.turn_mut().filter(|turn| turn.status != status) {
            (turn.status, turn.is_handed_over) = (status, is_handed_over);
            posting::touch(op, team, &mut request).await?;
            if matches!(status, TurnStatus::Starting | TurnStatus::Offered) {
                op.set_timer_in(&Timer::Progress(id.clone()), TO_TAKE).await?;
            }
        }
    }
    Ok(())
}

fn is_untaken(request: &Request) -> bool {
    request.state == State::Open && request.turn().is_some_and(|turn| !turn.is_handed_over)
}

async fn status_with_agent(op: &mut Op, team: &Team, turn: &Request, agent: &AgentName) -> Result<TurnStatus> {
    if store::launches::get(&mut op.tx, &turn.id).await?.is_some() {
        return Ok(TurnStatus::Starting);
    }
    Ok(match store::agents::get(&mut op.tx, &team.name, agent).await? {
        Some(agent) if agent.is_listening(op.now) => TurnStatus::Offered,
        Some(agent) if agent.last_seen.or(agent.listening_until).is_some() => TurnStatus::Away,
        _ => TurnStatus::Unheard,
    })
}

/// The first turn that could be steered into the one that the agent is working on.
pub async fn next_untaken(db: &mut Db, conversation: &Conversation) -> Result<Option<Request>> {
    if facts::pause(db, &conversation.team).await?.is_none() {
        for id in &conversation.queue {
            if let Some(request) = store::requests::get(db, id).await?.filter(is_untaken) {
                return Ok(Some(request));
            }
        }
    }
    Ok(None)
}

/// The turn that the agent is working on.
pub async fn running(db: &mut Db, conversation: &Conversation) -> Result<Option<Request>> {
    let Some(first) = conversation.queue.first() else { return Ok(None) };
    Ok(store::requests::get(db, first).await?.filter(|request| request.state == State::Accepted))
}

/// An agent that reads a turn without accepting it may never answer, so the next one doesn't wait for that.
pub async fn read(op: &mut Op, team: &Team, id: &RequestId) -> Result<()> {
    let Some(mut request) = store::requests::get(&mut op.tx, id).await? else { return Ok(()) };
    if request.state != State::Open || store::launches::get(&mut op.tx, id).await?.is_some() {
        return Ok(());
    }
    let Some(mut conversation) = store::conversations::around(&mut op.tx, &request).await? else { return Ok(()) };
    request.turn_mut().into_iter().for_each(|turn| turn.status = TurnStatus::Read);
    posting::touch(op, team, &mut request).await?;
    op.note_progress(&team.name).await?;
    conversation.queue.retain(|queued| queued != id);
    advance(op, team, &conversation).await
}

/// Holds or releases the team's turns, after a pause has begun or ended.
pub async fn advance_all(op: &mut Op, team: &Team) -> Result<()> {
    let mut turns = Cursor::over(Selection::referring_to(&team.name, Reference::Turn).in_state(State::Open));
    let mut roots = HashSet::new();
    while let Some(mut request) = turns.next_whole(&mut op.tx).await? {
        roots.extend(is_untaken(&request).then(|| request.root().clone()));
        let was_held = request.turn().is_some_and(|turn| turn.is_handed_over && turn.status == TurnStatus::Paused);
        if let Some(agent) = request.to.agent().filter(|_| was_held) {
            let status = status_with_agent(op, team, &request, agent).await?;
            request.turn_mut().into_iter().for_each(|turn| turn.status = status);
            posting::touch(op, team, &mut request).await?;
            op.set_timer_in(&Timer::Progress(request.id.clone()), TO_TAKE).await?;
        }
    }
    for root in &roots {
        if let Some(conversation) = store::conversations::get(&mut op.tx, root).await? {
            advance(op, team, &conversation).await?;
        }
    }
    Ok(())
}
