//! What agents do to requests.

use super::{ActWithFiles, comments, pickup};
use crate::domain::conversations::evidence::CallEnd;
use crate::domain::usage::is_cost;
use crate::domain::{Act, Bearer, Event, EventKind, Refusal, Request, RequestId, State, headline, limits, refusal};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::{Error, Op, Result, files, requests, usage};
use crate::wire::{Action, ActionBody};

pub async fn perform(
    op: &mut Op,
    bearer: &Bearer,
    id: &RequestId,
    action: Action,
    input: ActionBody,
) -> Result<Request> {
    let (team, request) = requests::load(op, id).await?;
    let speaker = roster::speaker(op, bearer, &team.name, &input.from).await?;
    perform_as(op, &speaker, request, action, input).await
}

pub async fn perform_as(
    op: &mut Op,
    speaker: &Speaker,
    mut request: Request,
    action: Action,
    input: ActionBody,
) -> Result<Request> {
    let team = speaker.team.clone();
    let actor = speaker.actor();
    let text = input.text.filter(|text| !text.trim().is_empty());
    refusal::bounded("text", text.as_deref().unwrap_or_default())?;
    let words = text.clone().unwrap_or_default();

    refusal::bounded("output", input.output.as_deref().unwrap_or_default())?;
    let files = files::named(op, &team.name, &input.files).await?;
    let act = match action {
        Action::Comment => {
            comments::add(op, &team, &request, &actor, &words, &files).await?;
            return Ok(request);
        }
        Action::Collect if speaker.name != request.from => {
            return Err(Refusal::Forbidden(format!("Only {}, the author, collects the outcome.", request.from)).into());
        }
        Action::Collect => {
            pickup::collected(op, &team, &mut request).await?;
            return Ok(request);
        }
        Action::Withdraw => Act::Withdraw(text),
        Action::Resolve => Act::Resolve(text),
        Action::Revise => {
            let title = input.title.map(|title| refusal::title("title", &title)).transpose()?;
            Act::Revise { title, body: input.body.unwrap_or_default() }
        }
        Action::Accept => Act::Accept(text),
        Action::Complete => Act::Complete(text),
        Action::Decline => Act::Decline(match input.alternatives {
            Some(alternatives) if text.is_some() => format!("{words}\n\n**Alternatives:** {alternatives}"),
            _ => words,
        }),
        Action::Fail => Act::Fail(words),
        Action::Approve => Act::Approve { note: text, edited: None, grants: false },
        Action::RequestChanges => Act::RequestChanges(words),
        Action::Reject => Act::Reject(text),
        Action::Answer => Act::Answer(words),
        Action::Report => Act::Report(CallEnd {
            ok: input.ok.unwrap_or_default(),
            text,
            exit_status: input.exit_status,
            took_ms: input.took_ms,
        }),
    };

    // Who and when come before what, so that the wrong actor is told so whatever they sent.
    if let Err(refusal) = request.permits(&actor, &act, &team.authority()) {
        if !matches!(refusal, Refusal::Forbidden(_)) {
            return Err(refusal.into());
        }
        let event = Event::about(EventKind::Refused, &request, op.now).by_actor(&actor).saying(refusal.to_string());
        return Err(op.refuse_with_event(refusal, event));
    }
    if input.exclusive && request.state == State::Accepted {
        return Err(Refusal::Conflict("It has been accepted already.".into()).into());
    }
    // An agent that was launched to decide has read the revision in its prompt.
    let launch = match speaker.launch.as_ref().filter(|id| **id == request.id) {
        Some(id) => crate::store::launches::get(&mut op.tx, id).await?,
        None => None,
    };
    let is_stale = match input.revision.or(launch.and_then(|record| record.revision)) {
        Some(seen) => seen != request.revision,
        None => matches!(act, Act::Approve { .. }) && has_missed_revision(op, speaker, &request).await?,
    };
    if is_stale {
        let detail = format!(
            "It has been revised, and is now at revision {}. Read that first, and acknowledge its mail.",
            request.revision
        );
        return Err(Error::Refused(Refusal::Conflict(detail)));
    }
    match &act {
        Act::Revise { body, .. } => refusal::filled("body", body)?,
        Act::Decline(text) | Act::RequestChanges(text) | Act::Answer(text) => refusal::filled("text", text)?,
        Act::Reject(None) if request.kind.is_shutdown() => {
            return Err(Refusal::invalid("content", "Say why you can't shut down yet, and how long you need.").into());
        }
        Act::Report(_) if input.ok.is_none() => {
            return Err(Refusal::invalid("ok", "Say whether the work was done, with `ok` as true or false.").into());
        }
        _ => {}
    }
    if let Some(work) = request.kind.work_mut().filter(|_| action == Action::Complete) {
        work.denied = input.denied.iter().take(limits::OPEN_PERMISSIONS).map(|call| headline(call)).collect();
    }
    match (action, input.cost_usd) {
        (_, Some(cost)) if !is_cost(cost) => {
            return Err(Refusal::invalid("cost_usd", "`cost_usd` is a number of dollars, like 0.25.").into());
        }
        // The bridge counts what it has launched itself.
        _ if speaker.launch.is_some() => {}
        (Action::Accept, _) if input.exclusive && request.session.is_none() => {
            usage::count_launch(op, &team, &request).await?
        }
        (Action::Complete | Action::Fail, Some(cost)) => {
            let began = request.work().and_then(|work| work.accepted_at).unwrap_or(op.now);
            usage::add_cost(op, &team, (&speaker.name, began), &mut request, cost).await?
        }
        _ => {}
    }
    let output = input.output.filter(|_| action == Action::Complete);
    requests::act(op, &team, &mut request, &actor, ActWithFiles { act, files, output }).await?;
    Ok(request)
}

/// Whether the text was replaced while it waited, and the agent has yet to read the new one.
async fn has_missed_revision(op: &mut Op, speaker: &Speaker, request: &Request) -> Result<bool> {
    let replaced = request.approval().and_then(|approval| approval.earlier.last());
    if replaced.is_none_or(|replaced| replaced.outcome.is_some()) {
        return Ok(false);
    }
    let unread = crate::store::mail::about(&mut op.tx, &request.team, &speaker.name, &request.id).await?;
    Ok(unread.iter().any(|mail| mail.kind == request.kind.name().into() && mail.revision == Some(request.revision)))
}
