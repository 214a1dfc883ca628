//! Escalations that the bridge itself raises. Each is taken back when its cause goes away, and its answer goes to
//! the agents that can act on it.

use crate::config::Team;
use crate::domain::requests::selection::Selection;
use crate::domain::requests::summary::Reference;
use crate::domain::wall_clock::end_of_day;
use crate::domain::{
    Addressee, AgentName, Cause, FollowUpStep, Kind, Lateness, Mail, MailKind, Outcome, Question, Request, Span, State,
    Timer, between, listed,
};
use crate::engine::access::roster::Speaker;
use crate::engine::{Op, Result, requests};
use crate::store::requests::Cursor;
use crate::store::{self, receipts};

const KEEP_WAITING: &str = "Keep waiting";
const CALL_IT_OFF: &str = "Call it off";
pub const RAISE_FOR_TODAY: &str = "Raise for today";

/// Asks `to`, and people after that if it is an agent that doesn't answer.
pub async fn raise(op: &mut Op, team: &Team, to: Addressee, cause: Cause, title: String, body: String) -> Result<()> {
    let (thread, options) = match &cause {
        Cause::Stuck(id) => (Some(id.clone()), vec![KEEP_WAITING.into(), CALL_IT_OFF.into()]),
        Cause::Declined(id) => (Some(id.clone()), Vec::new()),
        Cause::Silent(_) | Cause::Task(_) => (None, Vec::new()),
        Cause::Budget => (None, vec![RAISE_FOR_TODAY.into(), "Leave it".into()]),
    };
    let expires_in = (cause == Cause::Budget).then(|| Span(between(op.now, end_of_day(op.now, team.zone))));
    let kind = Kind::Escalation(Question { options, climbs: true, cause: Some(cause), ..Question::default() });
    let base = Request::new(kind, &team.name, &AgentName::bridge(), to, op.now);
    let speaker = Speaker::bridge(op.config.team(&team.name)?);
    requests::open(op, &speaker, Request { title, body, thread, expires_in, ..base }).await.map(drop)
}

/// Asks people, unless they have been asked about this lately.
pub async fn raise_once(op: &mut Op, team: &Team, cause: Cause, title: String, body: String) -> Result<()> {
    let receipt = format!("concern/{}", serde_json::json!(cause));
    if receipts::add(&mut op.tx, &receipt, op.now, &()).await? {
        raise(op, team, Addressee::People, cause, title, body).await?;
    }
    Ok(())
}

/// The escalation about `cause` that still waits, if one does.
pub async fn waiting(op: &mut Op, team: &Team, cause: &Cause) -> Result<Option<Request>> {
    let about_it = Selection::referring_to(&team.name, Reference::Cause(cause.clone()));
    Ok(Cursor::over(about_it).next_whole(&mut op.tx).await?)
}

/// Withdraws the escalation about `cause`, if one still waits.
pub async fn resolve(op: &mut Op, team: &Team, cause: Cause, why: String) -> Result<()> {
    let Some(mut request) = waiting(op, team, &cause).await? else { return Ok(()) };
    let outcome = Outcome::of_bridge(Some(why), op.now);
    requests::end(op, team, &mut request, State::Withdrawn, outcome).await
}

/// Carries out the answer to its cause, or passes it on.
pub async fn answered(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let cause = request.question().and_then(|question| question.cause.as_ref());
    let (Some(cause), Some(outcome), State::Answered) = (cause, &request.outcome, request.state) else {
        return Ok(());
    };
    if let Cause::Stuck(id) | Cause::Declined(id) = cause {
        let Some(mut handoff) = store::requests::get(&mut op.tx, id).await? else { return Ok(()) };
        if outcome.option.as_deref() == Some(CALL_IT_OFF) && handoff.state.is_waiting() {
            let called_off = Outcome { text: None, option: None, ..outcome.clone() };
            return requests::end(op, team, &mut handoff, State::Withdrawn, called_off).await;
        }
        keep_waiting(op, team, &handoff).await?;
    }
    let readers = requests::comments::concerned_by(op, team, cause).await?;
    let (by, text) = (listed(&outcome.by), format!("{}\n\n{}", request.title, outcome.answer().unwrap_or_default()));
    for reader in readers.into_iter().filter(|reader| reader.as_str() != by) {
        op.mail(&team.name, &reader, Mail::new(MailKind::Update, &by, &text, op.now).about(request)).await?;
    }
    Ok(())
}

/// People have answered and left the handoff standing. They are asked again once it is twice as old.
async fn keep_waiting(op: &mut Op, team: &Team, handoff: &Request) -> Result<()> {
    let lateness = match handoff.state {
        State::Open => Lateness::Unaccepted,
        State::Accepted => Lateness::Overdue,
        _ => return Ok(()),
    };
    let wait = Span(between(handoff.created_at, op.now).max(team.patience.handoff.0));
    op.set_timer_in(&Timer::FollowUp(handoff.id.clone(), lateness, FollowUpStep::Escalate), wait).await
}
