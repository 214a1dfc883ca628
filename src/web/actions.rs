//! What the form on a request does. All that was typed in it goes with the button that was pressed, or is given back.

use std::collections::BTreeSet;

use axum::extract::{Path, Request as HttpRequest, State};

use super::error::Result;
use super::pages::request::{self, Refused};
use super::view::controls::{COMMENT, SAY};
use super::view::parts;
use super::visit::{Fields, Visit};
use super::{cookies, uploads};
use crate::domain::requests::lifecycle::NOT_YOURS;
use crate::domain::{Act, Choice, FileInfo, Refusal, Request, RequestId, Via, refusal};
use crate::engine::requests::decisions::{self, Visitor};
use crate::engine::requests::{self, ActWithFiles, comments};
use crate::engine::{self, Engine, Error, Op, conversations};
use crate::text::Editable;
use crate::web::PageError;

/// What the form holds beside its button.
struct Written {
    text: Option<String>,
    /// The plan to store, if it was edited.
    edited: Option<String>,
    files: Vec<FileInfo>,
}

pub async fn act(
    State(engine): State<Engine>,
    Path(id): Path<String>,
    visit: Result<Visit>,
    sent: HttpRequest,
) -> Result {
    let found = match visit {
        Ok(visit) => request::find(&visit, &id).await.map(|(_, request)| request).map(|request| (visit, request)),
        Err(error) => Err(error),
    };
    let owner = found
        .as_ref()
        .ok()
        .map(|(visit, request)| move |form: &Fields| visit.is_own(form).then(|| request.team.clone()));
    let (form, files) = uploads::read(&engine, sent, owner).await?;
    let text = Some(texts(&form, "reason").chain(texts(&form, "text")).collect::<Vec<_>>().join("\n"))
        .filter(|text| !text.is_empty());
    let typed =
        |with_body: bool| texts(&form, "body").filter(|_| with_body).map(Into::into).chain(text.clone()).collect();
    let (visit, request) = found.map_err(|error| error.giving_back(typed(true)))?;
    let revision = form.parsed("revision").unwrap_or(request.revision);
    // Against the revision that was shown, whatever has come since.
    let shown = requests::views::revision(&engine, &request, revision).await;
    let shown = shown.map_err(|error| PageError::from(error).giving_back(typed(true)))?;
    let edited = form.get("body").and_then(|body| Editable::new(&shown.body).edited(body));
    let typed = typed(edited.is_some());
    if let Err(error) = visit.check_form(&form).await {
        return Err(error.giving_back(typed));
    }
    let done = async {
        let written = Written { text: text.clone(), edited, files: files? };
        engine.operate(async |op| perform(op, &visit, &request.id, &form, written).await).await
    };
    match done.await {
        Ok(confirmation) => {
            let back = match form.get("back") {
                Some("inbox") => "/".into(),
                Some("thread") => parts::href(request.root()),
                _ => parts::href(&request.id),
            };
            Ok(cookies::redirect_with_toast(&back, &confirmation))
        }
        Err(Error::Refused(refusal)) => request::render(&visit, &id, Some(Refused { refusal, typed: typed.clone() }))
            .await
            .map_err(|error| error.giving_back(typed)),
        Err(error) => Err(PageError::from(error).giving_back(typed)),
    }
}

fn texts<'a>(form: &'a Fields, name: &'a str) -> impl Iterator<Item = &'a str> {
    form.all(name).map(str::trim).filter(|words| !words.is_empty())
}

fn incomplete() -> Refusal {
    Refusal::invalid("action", "That form is incomplete. Use the buttons on this page.")
}

/// Returns what to tell the person.
async fn perform(
    op: &mut Op,
    visit: &Visit,
    id: &RequestId,
    form: &Fields,
    written: Written,
) -> engine::Result<String> {
    let (team, request) = requests::load(op, id).await?;
    if !team.members.contains(visit.person()) {
        return Err(Refusal::Forbidden(NOT_YOURS.into()).into());
    }
    let Written { text, edited, files } = written;
    refusal::bounded("text", text.as_deref().unwrap_or_default())?;
    let has_content = text.is_some() || !files.is_empty();
    let required = || {
        has_content
            .then(|| text.clone().unwrap_or_default())
            .ok_or_else(|| Refusal::invalid("text", "Write something first."))
    };
    let visitor = Visitor { person: Some(visit.person().clone()), account: String::new(), via: Via::Web };
    let revision = form.parsed("revision").ok_or_else(incomplete)?;
    // An option's button has its number for a value, and so can't name an action too.
    let choice = match form.get("action") {
        Some(COMMENT | SAY) => None,
        None | Some("choose") => Some(Choice::Option(form.parsed("option").ok_or_else(incomplete)?)),
        Some(name) => Some(name.parse().map_err(|_| incomplete())?),
    };
    if edited.is_some() && !choice.as_ref().is_some_and(Choice::approves) {
        let detail = "You edited the plan, and only Approve sends an edit. Your version is below.";
        return Err(Refusal::invalid("body", detail).into());
    }

    let Some(choice) = choice else {
        if form.get("action") == Some(COMMENT) {
            comments::add(op, &team, &request, &visit.actor(), &required()?, &files).await?;
            return Ok("Your comment is in the thread.".into());
        }
        let turn = conversations::reply_in(op, &team, &request, visit.words(required()?, files)).await?;
        return Ok(turn.turn_status().map(|(_, status)| format!("{status}.")).unwrap_or_default());
    };
    let words = match choice {
        Choice::Reply => Some(with_ticks(&request, form, required()?)),
        _ if choice.needs_words() => Some(required()?),
        _ => text.clone(),
    };
    let ticks = if choice == Choice::Done { ticks_to_flip(&request, form)? } else { Vec::new() };
    let takes_words = !matches!(choice, Choice::Acknowledge | Choice::Option(_) | Choice::Done);
    let last = ActWithFiles {
        files: if takes_words { files.clone() } else { Vec::new() },
        ..choice.act(words, edited).into()
    };
    let steps: Vec<_> = ticks.into_iter().map(|index| Act::Choose(index).into()).chain([last]).collect();
    if !takes_words {
        decisions::dry_run(op, &visitor, id, revision, &steps).await?;
    }
    // First, so that whoever waits for the answer has them with it.
    if has_content && !takes_words {
        comments::add(op, &team, &request, &visit.actor(), &required()?, &files).await?;
    }
    let mut confirmation = String::new();
    for step in steps {
        confirmation = decisions::decide(op, &visitor, id, revision, step).await?;
    }
    Ok(confirmation)
}

/// An answer in words, after the options that were ticked beside it.
fn with_ticks(request: &Request, form: &Fields, words: String) -> String {
    let option = |index: &str| request.question()?.options.get(index.parse::<usize>().ok()?).cloned();
    let ticked: Vec<_> = form.all("option").filter_map(option).collect();
    if ticked.is_empty() { words } else { format!("{}\n\n{words}", ticked.join(", ")).trim_end().into() }
}

/// The form holds the whole choice, whatever someone has ticked in a chat meanwhile.
fn ticks_to_flip(request: &Request, form: &Fields) -> std::result::Result<Vec<usize>, Refusal> {
    let question = request.question().filter(|question| question.multiple).ok_or_else(incomplete)?;
    let chosen = form.all("option").map(|index| index.parse().map_err(|_| incomplete()));
    let chosen: BTreeSet<usize> = chosen.collect::<std::result::Result<_, _>>()?;
    Ok(chosen.symmetric_difference(&question.ticked.iter().copied().collect()).copied().collect())
}
