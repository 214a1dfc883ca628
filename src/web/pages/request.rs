//! One request: all of its text, its revisions and the history of its thread.

use std::sync::Arc;

use axum::extract::Path;
use axum::response::IntoResponse;
use maud::{Markup, html};

use super::conversation;
use crate::config::Team;
use crate::domain::{Comparison, Event, Refusal, Request};
use crate::engine::requests::views::Thread;
use crate::engine::{conversations, requests};
use crate::text::{Syntax, clip};
use crate::web::view::controls::{self, Setting};
use crate::web::view::parts::{self, href};
use crate::web::view::{Page, Section, Tone, card, events, text};
use crate::web::{PageError, Result, Visit};
use crate::wire::status_of;

/// The audit log has the rest.
const LONGEST_HISTORY: usize = 300;

/// Why a form was turned down, and what had been typed into it.
pub struct Refused {
    pub refusal: Refusal,
    pub typed: Vec<String>,
}

pub async fn find<'a>(visit: &'a Visit, id: &str) -> Result<(&'a Arc<Team>, Request)> {
    let id = id.parse().map_err(|_| PageError::not_found())?;
    let request = requests::views::get(&visit.engine, &id).await?;
    request.and_then(|request| Some((visit.team_named(&request.team)?, request))).ok_or_else(PageError::not_found)
}

pub async fn show(Path(id): Path<String>, mut visit: Visit) -> Result {
    visit.team = find(&visit, &id).await?.0.clone();
    render(&visit, &id, None).await
}

pub async fn render(visit: &Visit, id: &str, refused: Option<Refused>) -> Result {
    let (team, request) = find(visit, id).await?;
    let chosen = |name| visit.query.parsed(name).filter(|revision| (1..=request.revision).contains(revision));
    let text = |number| requests::views::revision(&visit.engine, &request, number);
    let compared = match chosen("from").zip(chosen("to")) {
        Some((from, to)) => Some(Comparison { from: text(from).await?, to: text(to).await? }),
        None => None,
    };
    let texts = requests::views::leading_to(&mut *visit.engine.read().await?, &request, request.revision).await?;
    let thread = requests::views::thread(&visit.engine, &request, LONGEST_HISTORY).await?;

    let talk =
        conversations::open_to(&visit.engine, team, &request, visit.person()).await?.filter(|_| request.kind.is_turn());
    let content = html! {
        @if let Some(refused) = &refused { (refusal(refused)) }
        @if let Some((conversation, obstacle)) = &talk {
            (conversation::content(visit, team, &request, &thread, conversation, obstacle.as_ref()).await?)
        } @else {
            (card::card(visit, team, &request, &texts, Setting::OwnPage))
            (source(&request))
            (revisions(visit, &request, compared.as_ref()))
            (parts::request_list(visit, "Also in this thread", thread.requests.iter().filter(|other| other.id != request.id)))
            (history(visit, &request, &thread))
            (controls::comment(visit, team, &request))
        }
    };
    let page = Page {
        section: if request.waits_for_people() { Section::Inbox } else { Section::Threads },
        subject: Some(clip(&request.title, 80)),
        // An update would take away the only copy of what was typed.
        source: refused.is_none().then(|| visit.href_with(&href(&request.id), &[])),
        content,
    };
    let response = page.respond(visit).await?;
    Ok(match refused {
        Some(refused) => (status_of(&refused.refusal), response).into_response(),
        None => response,
    })
}

fn refusal(refused: &Refused) -> Markup {
    let content = html! {
        p role="alert" { strong { "Not done. " } (text::plain(&refused.refusal.to_string())) }
        (crate::web::document::given_back(&refused.typed))
    };
    parts::banner(Tone::Bad, content)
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
            select name=(name) aria-label={ "Compare " (name) } {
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
        section {
            h2 { "History" }
            (events::earlier_entries(visit, request, thread))
            ol.history { @for event in &thread.events { (events::entry(visit, event, about(event))) } }
        }
    }
}
