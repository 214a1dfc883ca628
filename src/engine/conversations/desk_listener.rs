//! The bridge's side of a desk session's listener, which brings that session its turns and its stops.

use std::time::Duration;

use super::{desk, queue};
use crate::domain::{DeskSession, Refusal, SessionId, SessionState, TurnPrompt, later};
use crate::engine::access::roster::Speaker;
use crate::engine::requests::turns;
use crate::engine::{Engine, Op, Result, Wait};
use crate::store::{self, Topic};
use crate::wire::Instructions;

/// A listener asks again well within this.
const BETWEEN_WAITS: Duration = Duration::from_secs(15);

fn unknown() -> Refusal {
    Refusal::NotFound("There is no such session. Report `started` first.".into())
}

/// Answers once there is a turn, or a stop after the first `stops`, or else when `patience` ends.
pub async fn listen(
    engine: &Engine,
    speaker: &Speaker,
    id: &SessionId,
    stops: Option<u64>,
    wait: Duration,
    patience: impl Wait,
) -> Result<Instructions> {
    let listen = async |op: &mut Op| {
        let mut session = desk::own(&mut op.tx, speaker, id).await?.ok_or_else(unknown)?;
        let (was_listening, until) = (session.is_listening(op.now), later(op.now, wait + BETWEEN_WAITS));
        (session.has_listener, session.listening_until, session.seen_at) = (true, Some(until), op.now);
        store::desk_sessions::put(&mut op.tx, &session).await?;
        if !was_listening {
            op.note_progress(&session.team).await?;
        }
        Ok(session)
    };
    let mut hang_up = HangUp(Some((engine.clone(), engine.operate(listen).await?)));
    let read = async || {
        let db = &mut *engine.read().await?;
        let session = desk::own(db, speaker, id).await?.ok_or_else(unknown)?;
        let turn = next_turn(db, &session).await?;
        let is_stopping = session.was_stopped && session.is_busy(engine.clock.now());
        let has_ended = session.reported == SessionState::Offline;
        Ok(Instructions { stops: session.stops, is_stopping, turn, has_ended })
    };
    let has_news = |found: &Instructions| found.turn.is_some() || found.has_ended || Some(found.stops) != stops;
    let instructions = engine.wait_for(Topic::Desk(id.clone()), patience, read, has_news).await;
    hang_up.0 = None;
    instructions
}

async fn next_turn(db: &mut store::Db, session: &DeskSession) -> Result<Option<TurnPrompt>> {
    let conversation = desk::existing_conversation(db, session).await?.filter(|_| !session.is_stuck);
    let Some(conversation) = conversation else { return Ok(None) };
    let Some(turn) = queue::next_untaken(db, &conversation).await? else { return Ok(None) };
    turns::prompt(db, &turn).await.map(Some)
}

/// Notes at once that a listener has gone, when its wait is dropped before it was answered.
struct HangUp(Option<(Engine, DeskSession)>);

impl Drop for HangUp {
    fn drop(&mut self) {
        if let (Some((engine, session)), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move { engine.operate(async |op| note_gone(op, &session).await).await });
        }
    }
}

/// Unless another wait has begun since the session was as it is in `before`.
async fn note_gone(op: &mut Op, before: &DeskSession) -> Result<()> {
    let session = store::desk_sessions::get(&mut op.tx, &before.team, &before.id).await?;
    if let Some(session) = session.filter(|session| session.listening_until == before.listening_until) {
        store::desk_sessions::put(&mut op.tx, &DeskSession { listening_until: None, ..session }).await?;
        op.note_progress(&before.team).await?;
    }
    Ok(())
}
