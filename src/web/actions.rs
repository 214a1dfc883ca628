//! What the form on a request does. The pressed button takes the fields of its own fold, and those in no fold.

use std::collections::BTreeSet;

use axum::extract::{Path, Request as HttpRequest, State};

use super::error::{PageError, Result};
use super::pages::{inbox, request};
use super::view::card::MOST_COMMENTS;
use super::view::controls::{self, ASK_AGAIN, COMMENT, SAY, Setting};
use super::{Done, Fields, Submission, Visit};
use crate::domain::requests::lifecycle::NOT_YOURS;
use crate::domain::{Act, Choice, Event, FileInfo, Refusal, Request, RequestId, refusal};
use crate::engine::requests::{self, ActWithFiles, comments, decisions};
use crate::engine::{self, Engine, Error, Op, conversations};
use crate::text::Editable;

/// What goes with the button.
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
    let (visit, request) = match visit {
        Ok(mut visit) => match request::enter(&mut visit, &id).await {
            Ok(request) => (Ok(visit), Some(request)),
            Err(error) => (Err(error), None),
        },
        Err(error) => (Err(error), None),
    };
    let mut sent = Submission::read(&engine, visit, sent).await?;
    let request = request.ok_or_else(PageError::not_found)?;
    // Against the revision that was shown, whatever has come since.
    let shown = requests::views::revision(&engine, &request, sent.form.parsed("revision").unwrap_or(request.revision));
    let shown = shown.await.map_err(|error| PageError::from(error).giving_back(&sent.form))?;
    let edited = sent.form.get("body").and_then(|body| Editable::new(&shown.body).edited(body));
    if edited.is_none() {
        sent.form.remove("body");
    }
    let setting = sent.form.parsed("back").unwrap_or(Setting::OwnPage);
    let done = Box::pin(carry_out(&sent, &request, setting, edited)).await;
    let id = if setting == Setting::Conversation { request.root().to_string() } else { id };
    match setting {
        Setting::Inbox => sent.answer(done, inbox::show).await,
        Setting::OwnPage | Setting::Conversation => sent.answer(done, |visit| request::show(Path(id), visit)).await,
    }
}

async fn carry_out(
    sent: &Submission,
    request: &Request,
    setting: Setting,
    edited: Option<String>,
) -> engine::Result<Done> {
    let Submission { visit, form, .. } = sent;
    let fold = controls::sent_fold(request, form);
    let named = |part: &str| fold.as_ref().map_or(part.to_owned(), |fold| format!("{part}-{fold}"));
    let (own_text, own_files) = (named("text"), named("files"));
    let goes =
        |name: &str| ["text", &own_text].contains(&name) || name == "reason" && fold == Some(Choice::RequestChanges);
    let (taken, left): (Vec<_>, Vec<_>) =
        form.typed().filter(|(name, _)| *name != "body").partition(|(name, _)| goes(name));
    let text = taken.into_iter().map(|(_, words)| words.to_owned()).reduce(|all, more| format!("{all}\n{more}"));

    let is_talk = matches!(form.get("action"), Some(COMMENT | SAY));
    let done = async {
        let written = Written { text, edited, files: sent.files(|name| name == "files" || name == own_files)? };
        let work = async |op: &mut Op| match is_talk {
            true => op.once(&sent.key(), async |op| perform(op, visit, &request.id, form, written).await).await,
            false => perform(op, visit, &request.id, form, written).await,
        };
        visit.engine.operate(work).await
    };
    let mut toast = done.await.map_err(|error| match error {
        Error::Refused(Refusal::Invalid { fields, detail }) if fields != ["body"] => {
            Refusal::invalid(&own_text, detail).into()
        }
        other => other,
    })?;
    if !left.is_empty() && !is_talk {
        toast += " What you wrote for another button was not sent.";
    }
    let place = match setting {
        Setting::Inbox => "",
        Setting::OwnPage if !is_talk => "#next",
        Setting::OwnPage | Setting::Conversation => "#end",
    };
    Ok(Done { to: setting.href(request) + place, toast })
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
    let (visitor, revision) = (visit.visitor(), form.parsed("revision").ok_or_else(incomplete)?);
    let choice = controls::sent_choice(form);
    if edited.is_some() && !choice.as_ref().is_some_and(Choice::approves) {
        let detail = "You edited the plan, and only Approve sends an edit. Approve your version, or discard it.";
        return Err(Refusal::invalid("body", detail).into());
    }

    let choice = match (choice, form.get("action")) {
        (Some(choice), _) => choice,
        (None, Some(COMMENT)) => {
            comments::add(op, &team, &request, &visit.actor(), &required()?, &files).await?;
            return Ok("Your comment is in the thread.".into());
        }
        (None, Some(SAY)) => {
            let turn = conversations::reply_in(op, &team, &request, visit.words(required()?, files)).await?;
            return Ok(turn.turn_status().map(|(_, status)| format!("{status}.")).unwrap_or_default());
        }
        (None, Some(ASK_AGAIN)) => return conversations::desk_stops::ask_again(op, &visitor, id).await,
        (None, _) => return Err(incomplete().into()),
    };
    if choice.approves() && request.state.is_waiting() {
        let seen = form.parsed("seen_comment").unwrap_or(0);
        let is_new = |comment: &Event| comment.seq > seen && comment.by.as_deref() != Some(visit.person().as_str());
        if requests::views::comments(&mut op.tx, &request, MOST_COMMENTS).await?.iter().any(is_new) {
            return Err(Refusal::Conflict("There is a new comment. Read it, and then answer again.".into()).into());
        }
    }
    let words = match choice {
        Choice::Reply => Some(with_ticks(&request, form, required()?)),
        Choice::PassOn => {
            let person = form.get("person").filter(|name| !name.is_empty());
            Some(person.ok_or_else(|| Refusal::invalid("person", "Choose someone."))?.into())
        }
        _ if choice.needs_words() => Some(required()?),
        _ => text.clone(),
    };
    let ticks = if choice == Choice::Done { ticks_to_flip(&request, form)? } else { Vec::new() };
    let takes_words =
        !matches!(choice, Choice::Acknowledge | Choice::Option(_) | Choice::Done | Choice::Stop | Choice::PassOn);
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
