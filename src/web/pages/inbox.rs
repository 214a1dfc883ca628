//! What waits for me, in all my teams.

use std::cmp::Reverse;

use maud::{Markup, html};

use crate::domain::{Event, EventKind, counted};
use crate::engine::access::roster;
use crate::engine::delivery::failures;
use crate::engine::requests::views;
use crate::engine::upkeep::audit;
use crate::web::error::Result;
use crate::web::view::card::card;
use crate::web::view::controls::{self, Setting};
use crate::web::view::icon::Icon;
use crate::web::view::parts::{self, Tone};
use crate::web::view::shell::{Page, Section};
use crate::web::view::{events, text};
use crate::web::visit::Visit;

/// The rest are listed, and get their cards as these are answered.
const MOST_CARDS: usize = 20;
const MOST_RECENT: usize = 5;

/// How far back in a team's log its news is looked for.
const NEWS_AMONG: usize = 100;

pub async fn show(visit: Visit) -> Result {
    let content = content(&visit).await?;
    Page::of(&visit, Section::Inbox, content).respond(&visit).await
}

async fn content(visit: &Visit) -> Result<Markup> {
    let (mine, others): (Vec<_>, Vec<_>) =
        visit.waiting().await?.into_iter().partition(|(team, request)| controls::awaits_me(visit, team, request));
    let (mut settled, mut news) = (Vec::new(), Vec::new());
    for team in &visit.teams {
        let closed = views::finished(&visit.engine, &team.name, 10 * MOST_RECENT).await?;
        settled.extend(closed.into_iter().filter(|request| request.to.agent().is_none()));
        news.extend(audit::before(&visit.engine, &team.name, i64::MAX, NEWS_AMONG).await?.into_iter().filter(is_news));
    }
    settled.sort_by_key(|request| Reverse(request.outcome.as_ref().map(|outcome| outcome.at)));
    news.sort_by_key(|event| Reverse(event.at));
    // A sign-in is in the log of each of the person's teams.
    news.dedup_by(|a, b| (a.at, &a.by, &a.text) == (b.at, &b.by, &b.text));

    Ok(html! {
        (warnings(visit).await?)
        @if mine.is_empty() {
            (parts::empty(Icon::Check, "Nothing waits for you", html! { "Plans and questions show up here as agents send them." }))
        } @else {
            section {
                h2 { "Waiting for you" }
                @for (team, request) in mine.iter().take(MOST_CARDS) { (card(visit, team, request, Setting::Inbox)) }
            }
        }
        (parts::request_list(visit, "Also waiting for you", mine.iter().skip(MOST_CARDS).map(|(_, request)| request)))
        (parts::request_list(visit, "Waiting for others", others.iter().map(|(_, request)| request)))
        (parts::request_list(visit, "Settled lately", settled.iter().take(MOST_RECENT)))
        @if !news.is_empty() {
            section {
                h2 { "News" }
                ol.history {
                    @for event in news.iter().take(MOST_RECENT) {
                        (events::entry(visit, event, html! {
                            @if let Some(id) = &event.request { a.about href=(parts::href(id)) { "In a thread" } }
                        }))
                    }
                }
            }
        }
    })
}

/// What a chat would have been told. A team may have none.
fn is_news(event: &Event) -> bool {
    matches!(event.kind, EventKind::Notice | EventKind::Broadcast | EventKind::SignedIn | EventKind::Linked)
}

async fn warnings(visit: &Visit) -> Result<Markup> {
    let undelivered = failures::count(&visit.engine, |team| visit.team_named(team).is_some()).await?;
    Ok(html! {
        @if undelivered > 0 {
            (parts::banner(Tone::Bad, html! {
                (counted(undelivered, "message")) " did not reach a chat. " a href="/delivery" { "See why" }
            }))
        }
        @for team in &visit.teams {
            @if let Some(pause) = roster::pause_of(&visit.engine, &team.name).await? {
                (parts::banner(Tone::Warning, html! { strong { (team.name) } " · " (text::plain(&pause.to_string())) }))
            }
        }
    })
}
