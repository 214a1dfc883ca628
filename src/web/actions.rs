//! What the forms on a request do.

use std::collections::BTreeSet;

use axum::extract::Path;
use axum::response::{IntoResponse, Redirect};

use super::cookies;
use super::error::Result;
use super::pages::request::{self, Refused};
use super::view::controls::Action;
use super::view::parts;
use super::visit::{Fields, Submission, Visit};
use crate::domain::lifecycle::NOT_YOURS;
use crate::domain::{Act, Refusal, Request, RequestId, Via, refusal};
use crate::engine::requests::decisions::{self, Visitor};
use crate::engine::requests::{self, comments};
use crate::engine::{self, Error, Op};
use crate::text::clean;

pub async fn act(Path(id): Path<String>, Submission { visit, form }: Submission) -> Result {
    let (_, request) = request::find(&visit, &id).await?;
    let mut op = visit.engine.begin().await?;
    let result = perform(&mut op, &visit, &request.id, &form).await;
    match op.finish(result).await {
        Ok(confirmation) => {
            let back = if form.get("back") == Some("inbox") { "/".into() } else { parts::href(&request.id) };
            Ok((cookies::leave_toast(&confirmation), Redirect::to(&back)).into_response())
        }
        Err(Error::Refused(refusal)) => {
            let typed = ["body", "text"].iter().filter_map(|name| words(&form, name)).collect();
            request::render(&visit, &id, Some(Refused { refusal, typed })).await
        }
        Err(error) => Err(error.into()),
    }
}

fn words(form: &Fields, name: &str) -> Option<String> {
    form.get(name).map(str::trim).filter(|words| !words.is_empty()).map(Into::into)
}

fn incomplete() -> Refusal {
    Refusal::invalid("action", "That form is incomplete. Use the buttons on this page.")
}

/// Returns what to tell the person.
async fn perform(op: &mut Op, visit: &Visit, id: &RequestId, form: &Fields) -> engine::Result<String> {
    let (team, request) = requests::load(op, id).await?;
    if !team.members.contains(visit.person()) {
        return Err(Refusal::Forbidden(NOT_YOURS.into()).into());
    }
    let text = words(form, "text");
    refusal::bounded("text", text.as_deref().unwrap_or_default())?;
    let required = |text: Option<String>| text.ok_or_else(|| Refusal::invalid("text", "Write something first."));
    let visitor = Visitor { person: Some(visit.person().clone()), account: String::new(), via: Via::Web };
    let revision = form.parsed("revision").ok_or_else(incomplete)?;

    let act = match form.parsed("action").ok_or_else(incomplete)? {
        Action::Comment => {
            comments::add(op, &team, &request, &visit.actor(), &required(text)?).await?;
            return Ok("Your comment is in the thread.".into());
        }
        Action::Approve => Act::Approve { note: text, edited: None },
        Action::ApproveEdited => Act::Approve { note: text, edited: edit(&request, required(words(form, "body"))?) },
        Action::RequestChanges => {
            let feedback: Vec<_> = form.all("reason").chain(text.as_deref()).collect();
            Act::RequestChanges(required((!feedback.is_empty()).then(|| feedback.join("\n")))?)
        }
        Action::Reject => Act::Reject(text),
        Action::Acknowledge => Act::Acknowledge,
        Action::Answer => Act::Answer(required(text)?),
        Action::Choose => Act::Choose(form.parsed("option").ok_or_else(incomplete)?),
        Action::ChooseSeveral => {
            let flips: Vec<_> = ticks_to_flip(&request, form)?.into_iter().map(Act::Choose).collect();
            decisions::dry_run(op, &visitor, id, revision, &[&flips[..], &[Act::Confirm]].concat()).await?;
            for flip in flips {
                decisions::decide(op, &visitor, id, revision, flip).await?;
            }
            Act::Confirm
        }
    };
    decisions::decide(op, &visitor, id, revision, act).await
}

/// `None` when the text is as it was shown.
fn edit(request: &Request, body: String) -> Option<String> {
    (body != clean(&request.body).trim()).then_some(body)
}

/// The form holds the whole choice, whatever someone has ticked in a chat meanwhile.
fn ticks_to_flip(request: &Request, form: &Fields) -> std::result::Result<Vec<usize>, Refusal> {
    let question = request.question().filter(|question| question.multiple).ok_or_else(incomplete)?;
    let chosen = form.all("option").map(|index| index.parse().map_err(|_| incomplete()));
    let chosen: BTreeSet<usize> = chosen.collect::<std::result::Result<_, _>>()?;
    Ok(chosen.symmetric_difference(&question.ticked.iter().copied().collect()).copied().collect())
}
