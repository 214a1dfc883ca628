//! Several permissions of one session on one card, to be ticked and decided together.

use maud::{Markup, html};

use super::inbox;
use crate::domain::requests::summary::Summary;
use crate::domain::{Choice, Refusal, RequestId, counted, sha256};
use crate::engine::requests::{self, decisions, views};
use crate::engine::{self, Error, Op};
use crate::web::view::card::{self, Card};
use crate::web::view::form::Form;
use crate::web::view::{controls, parts, text};
use crate::web::{Done, Fields, Result, Submission, Visit};

/// On one page.
pub const MOST: usize = 50;

/// The same for permissions that belong on one card. A session's are in its thread.
pub fn session_of(request: &Summary) -> Option<String> {
    let session = serde_json::json!((request.team.key(), request.from.key(), &request.thread, request.priority));
    request.kind.is_permission().then(|| format!("{:.12}", sha256(session.to_string())))
}

/// Whether its text is all that there is to know, and a plain Allow settles it.
pub fn can_be_ticked(visit: &Visit, card: &Card) -> bool {
    let Card { team, request, comments, .. } = card;
    let has_allow = controls::choices(visit, team, request).iter().any(|(choice, _)| *choice == Choice::Approve);
    let is_plain = request.kind.is_permission() && request.files.is_empty() && request.rules().is_none();
    is_plain && has_allow && request.approval().is_some_and(|it| !it.has_option_that(false)) && comments.is_empty()
}

/// `cards` are those of the `session` that `first` is in.
pub async fn together(visit: &Visit, session: &str, first: &Summary, cards: &[Card]) -> Result<Markup> {
    let thread = match &first.thread {
        Some(root) => views::summary(&visit.engine, root).await?,
        None => None,
    };
    let form = Form::new(visit, format!("permissions-{session}"));
    let fields = html! {
        input type="submit" disabled hidden;
        @for Card { request, .. } in cards {
            div.tick id={ "tick-" (request.id) } data-decides=(card::decides(request)) {
                (form.checkbox("tick", request.id.as_str(), request.id.as_str(), &request.title, false))
                (text::body(request.kind.name(), &request.body))
                @if let Some(place) = request.call_place() { p.hint { (text::plain(&crate::domain::names::capitalised(&place))) } }
                footer {
                    span.grow { @if let Some(deadline) = request.expires_at { "Expires " (parts::relative(visit, deadline)) } }
                    a href=(parts::href(&request.id)) { "Other answers" }
                }
            }
        }
        fieldset.controls id=(form.id_of("controls")) aria-label="Your answer" {
            (form.cause("tick"))
            button.scripted type="button" data-ticks { "Tick all " (cards.len()) }
            button.go name="action" value=(Choice::Approve) { "Allow the ticked" }
            button.stop name="action" value=(Choice::Reject) { "Deny the ticked" }
        }
    };
    Ok(html! {
        article.card id={ "card-" (session) } tabindex="-1" {
            header {
                (parts::avatar(visit, first.from.as_str()))
                span.grow {
                    span { strong { (first.from) } " asks for " (counted(cards.len(), "permission")) }
                    @if visit.teams.len() > 1 { small { (first.team) } }
                    @if let Some(thread) = thread { a.about href=(parts::href(&thread.id)) { (text::brief(&thread.title)) } }
                }
            }
            (form.post("/permissions", fields))
        }
    })
}

pub async fn decide(sent: Submission) -> Result {
    let done = sent.visit.engine.operate(async |op| decide_each(op, &sent.visit, &sent.form).await).await;
    sent.answer(done, inbox::show).await
}

/// One that is refused holds up no other.
async fn decide_each(op: &mut Op, visit: &Visit, form: &Fields) -> engine::Result<Done> {
    let ticked: Vec<RequestId> = form.all("tick").filter_map(|id| id.parse().ok()).collect();
    let (choice, verb) = match form.parsed("action") {
        _ if !(1..=MOST).contains(&ticked.len()) => return Err(Refusal::invalid("tick", "Tick at least one.").into()),
        Some(Choice::Approve) => (Choice::Approve, "Allowed"),
        Some(Choice::Reject) => (Choice::Reject, "Denied"),
        _ => return Err(Refusal::invalid("tick", "Use one of the buttons below.").into()),
    };
    let mut refusals = Vec::new();
    for id in &ticked {
        match op.attempt(async |op| decide_one(op, visit, id, &choice).await).await {
            Err(Error::Refused(refusal)) => refusals.push(refusal),
            other => other?,
        }
    }
    let decided = format!("{verb} {}", ticked.len() - refusals.len());
    let toast = match refusals.first() {
        None => format!("{decided}."),
        Some(first) if refusals.len() == ticked.len() => return Err(first.clone().into()),
        Some(first) => format!("{decided} of {}. {first}", ticked.len()),
    };
    Ok(Done { to: "/".into(), toast })
}

async fn decide_one(op: &mut Op, visit: &Visit, id: &RequestId, choice: &Choice) -> engine::Result<()> {
    let (team, request) = requests::load(op, id).await?;
    if visit.team_named(&team.name).is_none() || !request.kind.is_permission() {
        return Err(requests::unknown(id).into());
    }
    if !views::comments(&mut op.tx, &request, 1).await?.is_empty() {
        return Err(Refusal::Conflict("One has a new comment, so it waits on a card of its own.".into()).into());
    }
    decisions::decide(op, &visit.visitor(), id, request.revision, choice.act(None, None)).await.map(drop)
}
