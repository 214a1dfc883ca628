//! What waits for me, in all my teams.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use maud::{Markup, html};

use crate::domain::requests::selection::{Order, Selection, Stage};
use crate::domain::{TeamName, counted, later};
use crate::engine::access::roster;
use crate::engine::delivery::{self, connections, unreached};
use crate::engine::requests::views;
use crate::engine::upkeep::audit;
use crate::web::view::controls::{self, Setting};
use crate::web::view::{Icon, Page, Section, Tone, card, events, parts, text};
use crate::web::{Result, Visit};

/// The rest are listed, and get their cards as these are answered.
const MOST_CARDS: usize = 20;
const MOST_RECENT: usize = 5;

/// Threads has the rest.
const MOST_LISTED: usize = 20;

pub async fn show(visit: Visit) -> Result {
    let content = content(&visit).await?;
    Page::of(&visit, Section::Inbox, content).respond(&visit).await
}

async fn content(visit: &Visit) -> Result<Markup> {
    let engine = &visit.engine;
    let (my_groups, other_groups): (Vec<_>, Vec<_>) =
        visit.waiting().await?.iter().cloned().partition(|group| controls::is_mine(visit, group));
    let soon = later(visit.now, parts::SOON);
    let mine = views::most_pressing(engine, &my_groups, soon, MOST_CARDS + MOST_LISTED).await?;
    let others = views::most_pressing(engine, &other_groups, soon, MOST_LISTED).await?;
    let left_out = |team: &TeamName| {
        let groups = my_groups.iter().chain(&other_groups).filter(|group| group.oldest.team == *team);
        let shown = mine.iter().chain(&others).filter(|request| request.team == *team).count();
        groups.map(|group| group.count).sum::<usize>().saturating_sub(shown)
    };
    let mut cards = Vec::new();
    for summary in mine.iter().take(MOST_CARDS) {
        let Some(team) = visit.team_named(&summary.team) else { continue };
        if summary.body.bytes > card::LONGEST_IN_INBOX {
            cards.push(card::teaser(visit, team, summary));
        } else if let Some((request, texts)) = views::for_card(engine, &summary.id).await? {
            cards.push(card::card(visit, team, &request, &texts, Setting::Inbox));
        }
    }

    let (mut settled, mut news) = (Vec::new(), Vec::new());
    for team in &visit.teams {
        let ended =
            Selection { stage: Stage::Finished, order: Order::LatestEnded, ..Selection::for_people(&team.name) };
        settled.extend(views::page(engine, &ended, MOST_RECENT).await?.0);
        news.extend(audit::news(engine, &team.name, MOST_RECENT).await?);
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
        @for team in &visit.teams {
            @if let count @ 1.. = left_out(&team.name) {
                a.button href=(visit.href("/threads", &team.name, &[("state", "waiting")])) {
                    (count) " more wait in Threads" @if visit.teams.len() > 1 { " of " (team.name) }
                }
            }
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
                a.button href=(visit.href("/log", &news[0].team, &[("kind", "notice")])) { "All notices" }
            }
        }
    })
}

async fn warnings(visit: &Visit) -> Result<Markup> {
    let (mut undelivered, mut unrung, mut outages) = (0, 0, BTreeSet::new());
    for team in &visit.teams {
        unrung += unreached::count(&visit.engine, &team.name).await?;
        outages.extend(connections::outages_of(&visit.engine, team).await?);
        undelivered += delivery::views::failing_chats_of(&visit.engine, team)
            .await?
            .iter()
            .map(|chat| chat.failed + chat.dropped)
            .sum::<usize>();
    }
    Ok(html! {
        @if unrung > 0 {
            (parts::banner(Tone::Bad, html! { (counted(unrung, "item")) " rang nobody's phone. " a href="/delivery" { "See which" } }))
        }
        @if undelivered == 0 {
            @for outage in outages { (parts::banner(Tone::Warning, html! { (outage) ". " a href="/delivery" { "See why" } })) }
        } @else {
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
