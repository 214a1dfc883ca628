//! One request: all of its text, its revisions and the history of its thread.

use axum::extract::Path;
use maud::{Markup, html};

use super::{conversation, inbox};
use crate::domain::{Comparison, Event, Request};
use crate::engine::requests::views::{self, Thread};
use crate::engine::{conversations, files};
use crate::text::{Syntax, clip};
use crate::web::view::card::{self, Card};
use crate::web::view::controls::{self, Setting};
use crate::web::view::parts::{self, href};
use crate::web::view::{Page, Section, events, text};
use crate::web::{PageError, Result, Visit};

/// The audit log has the rest.
const LONGEST_HISTORY: usize = 300;
/// How much of its files' text a card holds. Each file also has a page.
const FILE_BYTES_ON_CARD: u64 = 32 * 1024;

/// Finds the request, and makes its team the visit's.
pub async fn enter(visit: &mut Visit, id: &str) -> Result<Request> {
    let id = id.parse().map_err(|_| PageError::not_found())?;
    let request = views::get(&visit.engine, &id).await?.ok_or_else(PageError::not_found)?;
    visit.team = visit.team_named(&request.team).ok_or_else(PageError::not_found)?.clone();
    Ok(request)
}

pub async fn card_of(visit: &Visit, request: Request) -> Result<Card> {
    let team = visit.team_named(&request.team).ok_or_else(PageError::not_found)?.clone();
    let (mut file_texts, mut room) = (Vec::new(), FILE_BYTES_ON_CARD);
    for file in &request.files {
        let fits = !file.is_picture() && file.size <= room;
        room -= if fits { file.size } else { 0 };
        file_texts.push(if fits { files::text(&visit.engine, file, file.size as usize).await? } else { None });
    }
    let db = &mut *visit.engine.read().await?;
    let comments = match request.waits_for_people() {
        true => views::comments(db, &request, card::MOST_COMMENTS + 1).await?,
        false => Vec::new(),
    };
    Ok(Card { texts: views::leading_to(db, &request, request.revision).await?, team, request, comments, file_texts })
}

pub async fn show(Path(id): Path<String>, mut visit: Visit) -> Result {
    let request = enter(&mut visit, &id).await?;
    let (visit, team) = (&visit, &visit.team);
    let thread = views::thread(&visit.engine, &request, LONGEST_HISTORY).await?;
    let talk =
        conversations::open_to(&visit.engine, team, &request, visit.person()).await?.filter(|_| request.kind.is_turn());
    let content = match &talk {
        Some((talk, obstacle)) => conversation::content(visit, &request, &thread, talk, obstacle.as_ref()).await?,
        None => content(visit, &card_of(visit, request.clone()).await?, &thread).await?,
    };
    let page = Page {
        section: if request.waits_for_people() { Section::Inbox } else { Section::Threads },
        subject: Some(clip(&request.title, 80)),
        source: Some(visit.href_with(&href(&request.id), &[])),
        content,
    };
    page.respond(visit).await
}

async fn content(visit: &Visit, card: &Card, thread: &Thread) -> Result<Markup> {
    let request = &card.request;
    let chosen = |name| visit.query.parsed(name).filter(|revision| (1..=request.revision).contains(revision));
    let text = |number| views::revision(&visit.engine, request, number);
    let compared = match chosen("from").zip(chosen("to")) {
        Some((from, to)) => Some(Comparison { from: text(from).await?, to: text(to).await? }),
        None => None,
    };
    let is_dealt_with = request.to.agent().is_none() && !controls::is_wanted(visit, request);
    let next = if is_dealt_with { inbox::mine(visit, |_| true, 1).await? } else { Vec::new() };
    // Before the card, which would take a cause that belongs here.
    let comment = controls::comment(visit, &card.team, request);
    Ok(html! {
        (card::card(visit, card, Setting::OwnPage))
        @for next in next { a.button.primary #next href=(href(&next.id)) { span { "Next: " (text::brief(&next.title)) } } }
        (source(request))
        (revisions(visit, request, compared.as_ref()))
        (parts::request_list(visit, "Also in this thread", thread.requests.iter().filter(|other| other.id != request.id)))
        (history(visit, request, thread))
        (comment)
    })
}

/// The text as the agent sent it.
fn source(request: &Request) -> Markup {
    html! {
        @if !request.body.trim().is_empty() {
            div.list { details.drawer #source { summary { span.grow { "Markdown source" } } pre { (Syntax::of(request.kind.name()).clean(&request.body)) } } }
        }
    }
}

/// The earlier of two `compared` revisions is also shown whole.
fn revisions(visit: &Visit, request: &Request, compared: Option<&Comparison>) -> Markup {
    let (from, to) = compared.map_or((request.revision - 1, request.revision), |it| (it.from.number, it.to.number));
    let choice = |name: &str, chosen: u32| {
        html! {
            select id={ "compare-" (name) "-" (request.revision) } name=(name) aria-label={ "Compare " (name) } {
                @for revision in 1..=request.revision { option value=(revision) selected[revision == chosen] { (text::label(name)) " revision " (revision) } }
            }
        }
    };
    let replaced = compared.zip(request.replaced(from));
    html! {
        @if request.revision > 1 {
            section #revisions {
                h2 { "Revisions" }
                form.filters action={ (href(&request.id)) "#revisions" } { (choice("from", from)) (choice("to", to)) button { "Compare" } }
                @if let Some(compared) = compared { div.panel { (card::changes(&request.id, compared, true)) } }
                @if let Some((compared, replaced)) = replaced {
                    div.list {
                        details.drawer id={ "revision-" (from) } {
                            summary { span.grow { "Revision " (from) } small { "replaced " (parts::relative(visit, replaced.replaced_at)) } }
                            h3.title { (text::plain(&replaced.title)) }
                            (text::quoted(&compared.from.body))
                            (text::files(&replaced.files))
                        }
                    }
                }
            }
        }
    }
}

fn history(visit: &Visit, request: &Request, thread: &Thread) -> Markup {
    let about = |event: &Event| {
        let other =
            thread.requests.iter().find(|other| Some(&other.id) == event.request.as_ref() && other.id != request.id);
        html! { @if let Some(other) = other { a.about href=(href(&other.id)) { (text::brief(&other.title)) } } }
    };
    html! {
        section #history {
            h2 { "History" }
            (events::earlier_entries(visit, request, thread))
            ol.history { @for event in &thread.events { (events::entry(visit, event, about(event))) } }
        }
    }
}
