//! One request: all of its text, its revisions and the history of its thread.

use std::sync::Arc;

use axum::extract::Path;
use axum::response::IntoResponse;
use maud::{Markup, html};

use crate::config::Team;
use crate::domain::{Event, Refusal, Request};
use crate::engine::requests;
use crate::text::{clean, clip};
use crate::web::error::{PageError, Result, status_of};
use crate::web::view::controls::{self, Setting};
use crate::web::view::parts::{self, Tone, href};
use crate::web::view::shell::{Page, Section};
use crate::web::view::{card, events, text};
use crate::web::visit::Visit;

use super::conversation;
use crate::engine::conversations;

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
    let (thread, events) = requests::views::thread(&visit.engine, request.root()).await?;

    let talk = conversations::open_to(&visit.engine, team, &request, visit.person())
        .await?
        .filter(|_| request.turn().is_some());
    let content = html! {
        @if let Some(refused) = &refused { (refusal(refused)) }
        @if let Some((conversation, obstacle)) = &talk {
            (conversation::content(visit, team, &request, conversation::Thread { conversation, requests: &thread, events: &events, obstacle: obstacle.as_ref() }))
        } @else {
            (card::card(visit, team, &request, Setting::OwnPage))
            (sources(visit, &request))
            (parts::request_list(visit, "Also in this thread", thread.iter().filter(|other| other.id != request.id)))
            (history(visit, &request, &thread, &events))
            (controls::comment(visit, team, &request))
        }
    };
    let page = Page {
        section: if request.waits_for_people() { Section::Inbox } else { Section::Threads },
        subject: Some(clip(&request.title, 80)),
        // An update would take away the only copy of what was typed.
        source: refused.is_none().then(|| href(&request.id)),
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

/// The text as the agent sent it, and the revisions before it.
fn sources(visit: &Visit, request: &Request) -> Markup {
    let earlier = request.approval().map(|approval| approval.earlier.as_slice()).unwrap_or_default();
    html! {
        @if !request.body.trim().is_empty() {
            div.list {
                details.drawer #source {
                    summary { span.grow { "Markdown source" } }
                    pre { (clean(&request.body)) }
                }
                @for (revision, replaced) in (1..request.revision).zip(earlier).rev() {
                    details.drawer id={ "revision-" (revision) } {
                        summary {
                            span.grow { "Revision " (revision) }
                            small { "replaced " (parts::relative(visit, replaced.replaced_at)) }
                        }
                        h3.title { (text::plain(&replaced.title)) }
                        (text::quoted(&replaced.body))
                        (text::files(&replaced.files))
                        @if revision > 1 { (card::changes(request, revision)) }
                    }
                }
            }
        }
    }
}

fn history(visit: &Visit, request: &Request, thread: &[Request], events: &[Event]) -> Markup {
    let left_out = events.len().saturating_sub(LONGEST_HISTORY);
    let about = |event: &Event| {
        let other = thread.iter().find(|other| Some(&other.id) == event.request.as_ref() && other.id != request.id);
        html! { @if let Some(other) = other { a.about href=(href(&other.id)) { (text::brief(&other.title)) } } }
    };
    html! {
        section {
            h2 { "History" }
            @if left_out > 0 { p.hint { "The audit log has the first " (left_out) " entries." } }
            ol.history { @for event in events.iter().skip(left_out) { (events::entry(visit, event, about(event))) } }
        }
    }
}
