//! What waits for me, in all my teams.

use std::cmp::Reverse;

use maud::{Markup, html};

use crate::domain::selection::{EventFilter, Order, Selection, Stage};
use crate::domain::summary::total;
use crate::domain::{Event, EventKind, counted};
use crate::engine::access::roster;
use crate::engine::delivery::failures;
use crate::engine::requests::views;
use crate::engine::upkeep::audit;
use crate::web::error::Result;
use crate::web::view::card;
use crate::web::view::controls::{self, Setting};
use crate::web::view::icon::Icon;
use crate::web::view::parts::{self, Tone};
use crate::web::view::shell::{Page, Section};
use crate::web::view::{events, text};
use crate::web::visit::Visit;

/// The rest are listed, and get their cards as these are answered.
const MOST_CARDS: usize = 20;
const MOST_RECENT: usize = 5;

/// Threads has the rest.
const MOST_LISTED: usize = 20;
/// How far back in a team's log its news is looked for.
const NEWS_AMONG: usize = 50;

pub async fn show(visit: Visit) -> Result {
    let content = content(&visit).await?;
    Page::of(&visit, Section::Inbox, content).respond(&visit).await
}

async fn content(visit: &Visit) -> Result<Markup> {
    let engine = &visit.engine;
    let (my_groups, other_groups): (Vec<_>, Vec<_>) =
        visit.waiting().await?.iter().cloned().partition(|group| controls::is_mine(visit, group));
    let mine = views::oldest_in(engine, &my_groups, MOST_CARDS + MOST_LISTED).await?;
    let others = views::oldest_in(engine, &other_groups, MOST_LISTED).await?;
    let left_out = total(visit.waiting().await?).saturating_sub(mine.len() + others.len());
    let mut cards = Vec::new();
    for summary in mine.iter().take(MOST_CARDS) {
        let Some(team) = visit.team_named(&summary.team) else { continue };
        if summary.body_bytes > card::LONGEST_IN_INBOX {
            cards.push(card::teaser(visit, team, summary));
        } else if let Some(request) = views::for_card(engine, &summary.id).await? {
            cards.push(card::card(visit, team, &request, Setting::Inbox));
        }
    }

    let (mut settled, mut news) = (Vec::new(), Vec::new());
    for team in &visit.teams {
        let ended =
            Selection { stage: Stage::Finished, order: Order::LatestEnded, ..Selection::for_people(&team.name) };
        settled.extend(views::page(engine, &ended, MOST_RECENT).await?.0);
        news.extend(
            audit::before(engine, &team.name, &EventFilter::default(), i64::MAX, NEWS_AMONG)
                .await?
                .into_iter()
                .filter(is_news),
        );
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
                @for card in cards { (card) }
            }
        }
        (parts::request_list(visit, "Also waiting for you", mine.iter().skip(MOST_CARDS)))
        (parts::request_list(visit, "Waiting for others", &others))
        @if left_out > 0 {
            a.button href=(visit.href("/threads", &visit.team.name, &[("state", "waiting")])) { (left_out) " more wait in Threads" }
        }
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
    let mut undelivered = 0;
    for team in &visit.teams {
        undelivered +=
            failures::of_team(&visit.engine, team).await?.iter().map(|chat| chat.failed + chat.dropped).sum::<usize>();
    }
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
