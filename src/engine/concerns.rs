//! Escalations that the bridge itself raises. Each is taken back when its cause goes away, and its answer goes to
//! the agents that can act on it.

use futures::future::BoxFuture;

use super::roster::Speaker;
use super::{Op, Result, chasing, requests};
use crate::config::Team;
use crate::domain::mail::{Mail, MailKind};
use crate::domain::names::{AgentName, listed};
use crate::domain::request::{Addressee, Concern, Detail, Kind, Outcome, Question, Request, State};
use crate::store::{self, receipts};

const KEEP_WAITING: &str = "Keep waiting";
const CALL_IT_OFF: &str = "Call it off";

/// Asks `to`, and people after that if it is an agent that doesn't answer.
pub fn raise<'a>(
    op: &'a mut Op,
    team: &'a Team,
    to: Addressee,
    concern: Concern,
    title: String,
    body: String,
) -> BoxFuture<'a, Result<()>> {
    // Boxed, since an outcome can raise a concern, which is a request with an outcome of its own.
    Box::pin(async move {
        let (thread, options) = match &concern {
            Concern::Stuck(id) => (Some(id.clone()), vec![KEEP_WAITING.into(), CALL_IT_OFF.into()]),
            Concern::Declined(id) => (Some(id.clone()), Vec::new()),
            Concern::Silent(_) | Concern::Task(_) => (None, Vec::new()),
        };
        let detail =
            Detail::Question(Question { options, climbs: true, concern: Some(concern), ..Question::default() });
        let base = Request::new(Kind::Escalation, team.name.clone(), AgentName::bridge(), to, op.now);
        let speaker = Speaker::bridge(op.config.team(&team.name)?);
        requests::open(op, &speaker, Request { title, body, thread, detail, ..base }).await.map(drop)
    })
}

/// Asks people, unless they have been asked about this lately.
pub async fn raise_once(op: &mut Op, team: &Team, concern: Concern, title: String, body: String) -> Result<()> {
    let receipt = format!("concern/{}", serde_json::json!(concern));
    if receipts::add(&mut op.tx, &receipt, op.now, &()).await? {
        raise(op, team, Addressee::People, concern, title, body).await?;
    }
    Ok(())
}

fn concern_of(request: &Request) -> Option<&Concern> {
    request.question()?.concern.as_ref()
}

/// The escalation about `concern` that still waits, if one does.
pub async fn waiting(op: &mut Op, team: &Team, concern: &Concern) -> Result<Option<Request>> {
    let candidates = match concern {
        Concern::Stuck(id) | Concern::Declined(id) => {
            let Some(subject) = store::requests::get(&mut op.tx, id).await? else { return Ok(None) };
            store::requests::in_thread(&mut op.tx, subject.root()).await?
        }
        Concern::Silent(_) | Concern::Task(_) => {
            store::requests::waiting_from(&mut op.tx, &team.name, &AgentName::bridge()).await?
        }
    };
    Ok(candidates.into_iter().find(|request| request.state.is_waiting() && concern_of(request) == Some(concern)))
}

/// Withdraws the escalation about `concern`, if one still waits.
pub fn resolve<'a>(op: &'a mut Op, team: &'a Team, concern: Concern, why: String) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        let Some(mut request) = waiting(op, team, &concern).await? else { return Ok(()) };
        let outcome = Outcome::of_bridge(Some(why), op.now);
        requests::end(op, team, &mut request, State::Withdrawn, outcome).await
    })
}

/// Carries out the answer to a concern, or passes it on.
pub fn answered<'a>(op: &'a mut Op, team: &'a Team, request: &'a Request) -> BoxFuture<'a, Result<()>> {
    Box::pin(async move {
        let (Some(concern), Some(outcome), State::Answered) = (concern_of(request), &request.outcome, request.state)
        else {
            return Ok(());
        };
        let readers = match concern {
            Concern::Stuck(id) | Concern::Declined(id) => {
                let Some(mut handoff) = store::requests::get(&mut op.tx, id).await? else { return Ok(()) };
                if outcome.option.as_deref() == Some(CALL_IT_OFF) && handoff.state.is_waiting() {
                    let called_off = Outcome { text: None, option: None, ..outcome.clone() };
                    return requests::end(op, team, &mut handoff, State::Withdrawn, called_off).await;
                }
                chasing::keep_waiting(op, team, &handoff).await?;
                vec![Some(handoff.from.clone()), handoff.to.agent().cloned()]
            }
            Concern::Silent(agent) => vec![Some(agent.clone()), team.supervisor_of(agent).cloned()],
            Concern::Task(id) => store::tasks::get(&mut op.tx, id)
                .await?
                .map(|task| vec![Some(task.from), task.owner])
                .unwrap_or_default(),
        };
        let (by, text) =
            (listed(&outcome.by), format!("{}\n\n{}", request.title, outcome.answer().unwrap_or_default()));
        for reader in readers.into_iter().flatten().filter(|reader| reader.as_str() != by) {
            op.mail(&team.name, &reader, Mail::new(MailKind::Update, &by, &text, op.now).about(request)).await?;
        }
        Ok(())
    })
}
