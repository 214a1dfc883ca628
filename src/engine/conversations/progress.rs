//! A turn while the agent works on it: what its card shows, and the words that are steered into it.

use std::sync::Arc;
use std::time::Duration;

use super::{evidence, queue};
use crate::config::Team;
use crate::domain::access::grant::session_scope;
use crate::domain::conversations::evidence::Evidence;
use crate::domain::{
    Act, Actor, AgentName, Bearer, Conversation, Outcome, Refusal, Request, RequestId, SessionState, Span, State, Time,
    Timer, TurnPrompt, TurnStatus, between, headline, later,
};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::delivery::posting;
use crate::engine::requests::{self, turns};
use crate::engine::teamwork::workload;
use crate::engine::{Engine, Op, Result, Wait};
use crate::store::{self, Topic, facts};
use crate::wire::TurnProgress;

/// A new activity is shown this soon at first. Edits get rarer as the turn goes on, since a chat takes few in a minute.
const SHORTEST_GAP: Duration = Duration::from_secs(3);
const FIRST_TICK: Duration = Duration::from_secs(15);
const LONGEST_GAP: Duration = Duration::from_secs(60);
/// For whatever runs a turn to be heard from again, after it or the bridge was away.
const GRACE: Duration = Duration::from_secs(3 * 60);
const SESSION_ID_BYTES: usize = 200;

fn gap(request: &Request, now: Time, shortest: Duration) -> Duration {
    let worked = request.work().and_then(|work| work.accepted_at).map(|began| between(began, now)).unwrap_or_default();
    (worked / 4).clamp(shortest, LONGEST_GAP)
}

pub async fn began(op: &mut Op, request: &Request) -> Result<()> {
    let Some(mut conversation) =
        store::conversations::around(&mut op.tx, request).await?.filter(|_| request.kind.is_turn())
    else {
        return Ok(());
    };
    conversation.session.turns += 1;
    store::conversations::put(&mut op.tx, &conversation).await?;
    op.set_timer_in(&Timer::Progress(request.id.clone()), Span(FIRST_TICK)).await
}

pub async fn tick(op: &mut Op, id: &RequestId) -> Result<()> {
    let (team, mut request) = requests::load(op, id).await?;
    let (is_working, is_paused) =
        (request.state == State::Accepted, facts::pause(&mut op.tx, &team.name).await?.is_some());
    if is_working && has_lapsed(op, &mut request).await? {
        let outcome =
            Outcome::of_bridge(Some("It is no longer heard from, so what came of this is not known.".into()), op.now);
        return requests::end(op, &team, &mut request, State::Failed, outcome).await;
    }
    let is_busy = match request.to.agent().filter(|_| !is_working) {
        Some(agent) => workload::is_busy(&mut op.tx, &team.name, agent).await?,
        None => false,
    };
    let Some(turn) = request.turn_mut() else { return Ok(()) };
    turn.status = match turn.status {
        _ if is_working => turn.status,
        TurnStatus::Starting | TurnStatus::Offered if is_paused => TurnStatus::Paused,
        TurnStatus::Offered if !turn.is_handed_over || !is_busy => TurnStatus::Away,
        TurnStatus::Starting | TurnStatus::Offered => TurnStatus::Busy,
        other => other,
    };
    show(op, &team, &mut request).await
}

/// Whether its worker has gone, or its session at a desk has gone or come to rest without an answer.
async fn has_lapsed(op: &mut Op, request: &mut Request) -> Result<bool> {
    let desk = store::conversations::around(&mut op.tx, request).await?.and_then(|conversation| conversation.desk);
    let (team, after_grace) = (request.team.clone(), later(op.now, GRACE));
    let Some(turn) = request.turn_mut() else { return Ok(false) };
    if let Some(id) = desk {
        let state = store::desk_sessions::get(&mut op.tx, &team, &id).await?.map(|session| session.state(op.now));
        let is_at_it = matches!(state, Some(SessionState::Working | SessionState::Blocked));
        turn.lapses_at = turn.lapses_at.or(Some(after_grace)).filter(|_| !is_at_it);
    }
    // The bridge itself was away, and could hear nothing.
    if between(turn.shown_at, op.now) > 2 * LONGEST_GAP {
        turn.lapses_at = turn.lapses_at.map(|end| end.max(after_grace));
    }
    Ok(turn.lapses_at.is_some_and(|end| end <= op.now))
}

async fn show(op: &mut Op, team: &Team, request: &mut Request) -> Result<()> {
    request.turn_mut().into_iter().for_each(|turn| turn.shown_at = op.now);
    posting::touch(op, team, request).await?;
    if request.state == State::Accepted && request.turn().is_some_and(|turn| turn.status != TurnStatus::Held) {
        op.set_timer_in(&Timer::Progress(request.id.clone()), Span(gap(request, op.now, FIRST_TICK))).await?;
    }
    op.note_progress(&team.name).await
}

/// Has a turn's card say what holds it back, or with `None` that it goes on.
pub async fn set_hold(op: &mut Op, team: &Team, request: &mut Request, hold: Option<String>) -> Result<()> {
    let Some(turn) = request.turn_mut() else { return Ok(()) };
    (turn.status, turn.activity) = (if hold.is_some() { TurnStatus::Held } else { TurnStatus::Starting }, hold);
    show(op, team, request).await
}

pub async fn set_activity(op: &mut Op, team: &Team, request: &mut Request, activity: Option<String>) -> Result<()> {
    let gap = gap(request, op.now, SHORTEST_GAP);
    let Some(turn) = request.turn_mut().filter(|turn| turn.activity != activity) else { return Ok(()) };
    let due = if turn.activity.is_none() { op.now } else { later(turn.shown_at, gap) };
    turn.activity = activity;
    if due <= op.now {
        return show(op, team, request).await;
    }
    store::requests::put(&mut op.tx, request).await?;
    Ok(store::timers::set(&mut op.tx, &Timer::Progress(request.id.clone()), due).await?)
}

/// A turn that is for this agent, and still waits.
async fn own_turn(op: &mut Op, actor: &Actor, id: &RequestId) -> Result<(Arc<Team>, Request, Conversation)> {
    let (team, request) = requests::load(op, id).await?;
    request.permits(actor, &Act::Accept(None), &team.authority())?;
    let conversation = store::conversations::around(&mut op.tx, &request).await?.filter(|_| request.kind.is_turn());
    Ok((team, request, conversation.ok_or_else(|| Refusal::Conflict(format!("`{id}` is not a person's turn.")))?))
}

/// Who the caller is, in the team of the turn.
pub async fn speaker(op: &mut Op, bearer: &Bearer, id: &RequestId, from: &AgentName) -> Result<Speaker> {
    let request = store::requests::get(&mut op.tx, id).await?.ok_or_else(|| requests::unknown(id))?;
    roster::speaker(op, bearer, &request.team, from).await
}

pub(super) fn require_session_id(field: &str, id: Option<&str>) -> Result<(), Refusal> {
    let too_long = || Refusal::invalid(field, format!("`{field}` is over the limit of {SESSION_ID_BYTES} bytes."));
    id.is_none_or(|id| id.len() <= SESSION_ID_BYTES).then_some(()).ok_or_else(too_long)
}

pub async fn report(op: &mut Op, actor: &Actor, id: &RequestId, progress: TurnProgress) -> Result<()> {
    if let Some(evidence) = progress.evidence {
        return keep_evidence(op, actor, id, evidence).await;
    }
    let (team, mut request, mut conversation) = own_turn(op, actor, id).await?;
    require_session_id("session", progress.session.as_deref())?;
    if progress.session.is_some() && progress.session != conversation.session.id {
        (conversation.session.id, conversation.session.cost_usd) = (progress.session, Some(0.0));
        store::grants::remove_scope(&mut op.tx, &team.name, &session_scope(&conversation.id)).await?;
        store::conversations::put(&mut op.tx, &conversation).await?;
    }
    if let Some((span, turn)) = progress.alive_for.zip(request.turn_mut()) {
        turn.lapses_at = Some(later(op.now, span.0));
        store::requests::put(&mut op.tx, &request).await?;
    }
    let Some(activity) = progress.activity else { return Ok(()) };
    set_activity(op, &team, &mut request, Some(headline(&crate::secrets::redact(&activity)))).await
}

/// A turn that was stopped has done things too, so this one need not wait any more.
async fn keep_evidence(op: &mut Op, actor: &Actor, id: &RequestId, given: Evidence) -> Result<()> {
    let (team, mut request) = requests::load(op, id).await?;
    let is_own = |_: &Conversation| request.kind.is_turn() && request.to.name() == actor.name();
    let conversation = store::conversations::around(&mut op.tx, &request).await?.filter(is_own);
    let mut conversation = conversation.ok_or_else(|| Refusal::Forbidden("That is another agent's turn.".into()))?;
    require_session_id("base_tree", given.base_tree.as_deref())?;
    conversation.session.base_tree = given.base_tree;
    store::conversations::put(&mut op.tx, &conversation).await?;
    request.turn_mut().into_iter().for_each(|turn| turn.tally = given.tally);
    store::requests::put(&mut op.tx, &request).await?;
    let Some(diff) = given.diff else { return Ok(()) };
    evidence::keep(op, &team, &conversation.agent, evidence::diff_id(&conversation), diff).await
}

/// Takes the next turn into the one that the agent is working on, whose answer then stands for both.
pub async fn steer(op: &mut Op, actor: &Actor, id: &RequestId) -> Result<()> {
    let (team, mut request, conversation) = own_turn(op, actor, id).await?;
    let is_next = queue::next_untaken(&mut op.tx, &conversation).await?.is_some_and(|next| next.id == *id);
    if !is_next || queue::running(&mut op.tx, &conversation).await?.is_none() {
        let detail = "Only the next turn can be steered in, and only while another is under way.";
        return Err(Refusal::Conflict(detail.into()).into());
    }
    request.turn_mut().into_iter().for_each(|turn| turn.status = TurnStatus::Steered);
    requests::act(op, &team, &mut request, actor, Act::Complete(None)).await.map(drop)
}

pub async fn prompt(engine: &Engine, bearer: &Bearer, id: &RequestId) -> Result<TurnPrompt> {
    let db = &mut *engine.read().await?;
    let request = store::requests::get(db, id).await?.ok_or_else(|| requests::unknown(id))?;
    bearer.access.require_team(&request.team)?;
    turns::prompt(db, &request).await
}

/// The turn that could be steered in. With none, waits for one until `patience` ends.
pub async fn next(engine: &Engine, conversation: &RequestId, patience: impl Wait) -> Result<Option<TurnPrompt>> {
    let read = async || {
        let db = &mut *engine.read().await?;
        let Some(conversation) = store::conversations::get(db, conversation).await? else { return Ok(None) };
        match queue::next_untaken(db, &conversation).await? {
            Some(turn) if queue::running(db, &conversation).await?.is_some() => {
                turns::prompt(db, &turn).await.map(Some)
            }
            _ => Ok(None),
        }
    };
    engine.wait_for(Topic::Conversation(conversation.clone()), patience, read, Option::is_some).await
}
