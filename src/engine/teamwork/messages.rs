//! Mail between agents, and the guards that keep it useful.

use crate::domain::requests::{brief, opening};
use crate::domain::{
    Addressee, AgentName, Approval, Destination, Event, EventKind, Kind, KindName, Mail, MailKind, Note, Opening,
    Priority, Refusal, Request, RequestId, Spending, Subject, ThreadKey, earlier, ids, limits, refusal,
};
use crate::engine::access::budget;
use crate::engine::access::roster::{self, Speaker};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::requests::{self, actions, escalations, handoffs, reviews, views};
use crate::engine::{Error, Op, Result};
use crate::store::facts;
use crate::wire::{
    Action, ActionBody, MessageType, MessageView, NewEscalation, NewHandoff, NewMessage, NewReview, Shared,
};

enum Sent {
    Mail { id: String, recipients: Vec<AgentName>, warning: Option<String> },
    Request(Box<Request>),
}

pub async fn send(op: &mut Op, speaker: &Speaker, input: NewMessage) -> Result<MessageView> {
    let (kind, is_for_request) = (input.kind, input.metadata.is_some() || input.callback_url.is_some());
    let sent = match kind {
        MessageType::Message => message(op, speaker, &input).await?,
        MessageType::Broadcast => broadcast(op, speaker, &input).await?,
        MessageType::ShutdownRequest => Sent::Request(ask_to_shut_down(op, speaker, input).await?.into()),
        MessageType::ShutdownResponse => Sent::Request(respond(op, speaker, KindName::Shutdown, input).await?.into()),
        MessageType::PlanApprovalResponse => Sent::Request(respond(op, speaker, KindName::Plan, input).await?.into()),
    };
    if is_for_request && !matches!(&sent, Sent::Request(request) if request.from == speaker.name) {
        let detail = "`metadata` and `callback_url` go with a new request, and this message is none.";
        return Err(Refusal::invalid("callback_url", detail).into());
    }
    let from = speaker.name.clone();
    Ok(match sent {
        Sent::Mail { id, recipients, warning } => {
            MessageView { id, kind, from, recipients, request_id: None, request: None, warning }
        }
        Sent::Request(request) => {
            let other = if request.from == from { request.to.agent() } else { Some(&request.from) };
            let (id, recipients) = (request.id.clone(), other.into_iter().cloned().collect());
            let request = Some(views::of(&mut op.tx, &op.config, *request).await?);
            MessageView { id: id.to_string(), kind, from, recipients, request_id: Some(id), request, warning: None }
        }
    })
}

fn required<'a, T>(field: &str, value: &'a Option<T>) -> Result<&'a T, Refusal> {
    value.as_ref().ok_or_else(|| Refusal::invalid(field, format!("This type of message needs `{field}`. Add it.")))
}

fn mail(op: &Op, kind: MailKind, input: &NewMessage, from: &AgentName) -> Result<Mail, Refusal> {
    let content = required("content", &input.content)?;
    refusal::filled("content", content)?;
    let summary = input.summary.as_deref().filter(|summary| !summary.trim().is_empty());
    let summary = summary.map(|summary| refusal::title("summary", summary)).transpose()?;
    Ok(Mail { summary, request_id: input.thread.clone(), ..Mail::new(kind, from, content, op.now) })
}

async fn message(op: &mut Op, speaker: &Speaker, input: &NewMessage) -> Result<Sent> {
    let Speaker { team, name, .. } = speaker;
    let mail = mail(op, MailKind::Message, input, name)?;
    let recipient = roster::recipient(op, speaker, required("recipient", &input.recipient)?, "recipient").await?;
    let to = &recipient.name;
    let mut warning =
        recipient.shut_down.then(|| format!("{to} has shut down. The message waits in its inbox until it returns."));
    count_unanswered(op, speaker, to).await?;
    if let Some(opening) = opening::of(&mail.text) {
        match as_request(op, speaker, to, input, &mail.text, &opening).await? {
            Ok(request) => return Ok(Sent::Request(request.into())),
            Err(lack) => warning = Some(format!("This went as plain mail, not as a {}. {lack}", opening.kind)),
        }
    }
    let now = op.now;
    roster::update(op, &team.name, to, |recipient| recipient.messaged_at = Some(now)).await?;
    let note = Note::new("✉️", format!("{name} → {to}"), "");
    show(op, speaker, note, input.priority.unwrap_or(Priority::Low), &mail).await?;
    let id = mail.id.to_string();
    op.mail(&team.name, to, mail).await?;
    Ok(Sent::Mail { id, recipients: vec![recipient.name], warning })
}

/// The request that the message opens with, or what it lacks to be one.
async fn as_request(
    op: &mut Op,
    speaker: &Speaker,
    to: &AgentName,
    input: &NewMessage,
    content: &str,
    opening: &Opening<'_>,
) -> Result<Result<Request, String>> {
    let (from, to, priority, thread) = (speaker.name.clone(), to.clone(), input.priority, input.thread.clone());
    let (metadata, callback_url) = (input.metadata.clone(), input.callback_url.clone());
    let shared = Shared { from, priority, thread, metadata, callback_url, ..Shared::default() };
    let title = limits::headline(opening.rest);
    let body = opening.rest.strip_prefix(&title).unwrap_or(opening.rest).trim().to_owned();
    Ok(Ok(match opening.kind {
        KindName::Handoff => {
            // With no Done line, a summary that is followed by what remains is itself the account of what was done.
            let brief = brief::parse(content).map(|parsed| parsed.brief).unwrap_or_default();
            let context =
                brief.task.split_once("\n\n").filter(|_| brief.context.is_empty()).map(|(summary, _)| summary.into());
            let handoff = NewHandoff { to: Some(to), text: Some(content.into()), context, ..shared.into() };
            match op.attempt(async |op| handoffs::submit(op, speaker, handoff).await).await {
                Err(Error::Refused(Refusal::Invalid { fields, detail })) if handoffs::are_lacking(&fields) => {
                    return Ok(Err(detail));
                }
                other => other?,
            }
        }
        _ if title.is_empty() => return Ok(Err("It lacks a subject: say after the colon what it is about.".into())),
        KindName::Escalation => {
            let escalation = NewEscalation { title, body: Some(body), to: Some(to), ..shared.into() };
            escalations::raise(op, speaker, escalation).await?
        }
        _ => {
            let body = if body.is_empty() { title.clone() } else { body };
            reviews::submit(op, speaker, NewReview { title, body, reviewers: vec![to], ..shared.into() }).await?
        }
    }))
}

/// Refuses a storm. A message the other way is an answer, and starts the count again.
async fn count_unanswered(op: &mut Op, speaker: &Speaker, to: &AgentName) -> Result<()> {
    let Speaker { team, name, .. } = speaker;
    let (fact, window) = (facts::unanswered(&team.name, name, to), team.patience.storm);
    let mut sent = fact.get(&mut op.tx).await?.unwrap_or_default();
    sent.retain(|at| *at > earlier(op.now, window.0));
    if sent.len() >= team.limits.unanswered_messages {
        return Err(Refusal::TooMany(format!(
            "You have sent {to} {} messages in {window} with no answer, which is the limit. Get on with other work until it \
             answers, then put all that you have to say in one message.",
            sent.len()
        ))
        .into());
    }
    sent.push(op.now);
    fact.set(&mut op.tx, &sent).await?;
    Ok(facts::unanswered(&team.name, to, name).set(&mut op.tx, &Vec::new()).await?)
}

async fn broadcast(op: &mut Op, speaker: &Speaker, input: &NewMessage) -> Result<Sent> {
    let Speaker { team, name, .. } = speaker;
    let mail = mail(op, MailKind::Broadcast, input, name)?;
    let (budget, now) = (team.limits.broadcasts_per_hour, op.now);
    if roster::update(op, &team.name, name, |agent| agent.broadcasts.spend(budget, now)).await? != Spending::Allowed {
        return Err(Refusal::TooMany(format!(
            "You have used your budget of {budget} broadcasts an hour. Send a direct message to those who need to know, or \
             tell your lead, who can pass it on."
        ))
        .into());
    }
    let note = Note::new("📢", name, "to the whole team");
    show(op, speaker, note, input.priority.unwrap_or(Priority::Normal), &mail).await?;
    let everyone = roster::everyone(&mut op.tx, team).await?.into_iter().map(|agent| agent.name);
    let recipients: Vec<_> = everyone.filter(|other| other != name).collect();
    for recipient in &recipients {
        op.mail(&team.name, recipient, Mail { id: ids::MailId::new(), ..mail.clone() }).await?;
    }
    Ok(Sent::Mail { id: mail.id.to_string(), recipients, warning: None })
}

/// Puts mail in the audit log, and in the chats that take its kind.
async fn show(op: &mut Op, speaker: &Speaker, note: Note, priority: Priority, mail: &Mail) -> Result<()> {
    let team = &speaker.team;
    let root = match &mail.request_id {
        Some(id) => Some(requests::thread_named(op, team, id).await?.root().clone()),
        None => None,
    };
    let (kind, subject) = match mail.kind {
        MailKind::Broadcast => (EventKind::Broadcast, Subject::Broadcast),
        _ => (EventKind::Message, Subject::Message),
    };
    let event = Event { thread: root.clone(), ..Event::new(kind, &team.name, op.now) };
    op.record(event.by_actor(&speaker.actor()).saying(format!("{}: {}", note.who, mail.text))).await?;
    posting::require_room(op, team, subject).await?;
    let draft =
        Draft::note(note.saying(&mail.text), priority).gathered(budget::is_exceeded(op, speaker, priority).await?);
    // The agents have their mail either way, so only an emergency's failure is news to its sender.
    let draft = if priority == Priority::Urgent { draft.from(&speaker.name) } else { draft };
    let destination = root.clone().map_or(Destination::Top, |root| Destination::Thread(ThreadKey::Request(root)));
    posting::to_team(op, team, subject, destination, draft).await?;
    posting::close_again(op, root.as_ref()).await
}

async fn ask_to_shut_down(op: &mut Op, speaker: &Speaker, input: NewMessage) -> Result<Request> {
    let target = roster::recipient(op, speaker, required("recipient", &input.recipient)?, "recipient").await?.name;
    let body = input.content.filter(|content| !content.trim().is_empty()).unwrap_or_else(|| "Please shut down.".into());
    refusal::bounded("content", &body)?;
    let base = Request::new(
        Kind::Shutdown(Approval::default()),
        &speaker.team.name,
        &speaker.name,
        Addressee::Agent(target),
        op.now,
    );
    let NewMessage { thread, metadata, callback_url, .. } = input;
    let request = Request { title: limits::headline(&body), body, thread, metadata, callback_url, ..base };
    requests::open(op, speaker, request).await
}

/// A plan that is turned down with feedback can be revised. Without any, it is rejected.
async fn respond(op: &mut Op, speaker: &Speaker, kind: KindName, input: NewMessage) -> Result<Request> {
    let id: &RequestId = required("request_id", &input.request_id)?;
    let (team, request) = requests::load(op, id).await?;
    if team.name != speaker.team.name {
        return Err(requests::unknown(id).into());
    }
    if request.kind.name() != kind {
        let detail = format!("`{id}` is a {}, and this message answers a {kind}.", request.kind);
        return Err(Refusal::invalid("request_id", detail).into());
    }
    let text = input.content.filter(|content| !content.trim().is_empty());
    let action = match *required("approve", &input.approve)? {
        true => Action::Approve,
        false if kind == KindName::Plan && text.is_some() => Action::RequestChanges,
        false => Action::Reject,
    };
    actions::perform_as(op, speaker, request, action, ActionBody::new(input.from, text)).await
}
