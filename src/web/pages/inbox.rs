//! What waits for me, in all my teams.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use maud::{Markup, html};

use super::{permissions, request, run};
use crate::config::Team;
use crate::domain::attention::siren::UrgentNotice;
use crate::domain::requests::selection::{Order, Selection, Stage};
use crate::domain::requests::summary::{Group, Summary};
use crate::domain::{Event, RequestId, TeamName, counted, later};
use crate::engine::access::roster;
use crate::engine::attention::acknowledgements;
use crate::engine::checkins;
use crate::engine::delivery::{self, connections, unreached};
use crate::engine::requests::views;
use crate::engine::upkeep::audit;
use crate::web::view::controls::{self, Setting};
use crate::web::view::form::Form;
use crate::web::view::{Icon, Page, Section, Tone, card, events, parts, text};
use crate::web::{Done, Result, Submission, Visit};

/// The rest are listed, and get their cards as these are answered.
const MOST_CARDS: usize = 20;
const MOST_RECENT: usize = 5;
/// Threads has the rest.
const MOST_LISTED: usize = 20;

pub async fn show(visit: Visit) -> Result {
    let content = content(&visit).await?;
    Page::of(&visit, Section::Inbox, content).respond(&visit).await
}

/// The most pressing of what waits for the person, in the groups that are `wanted`.
pub async fn mine(visit: &Visit, wanted: fn(&Group) -> bool, limit: usize) -> Result<Vec<Summary>> {
    let groups = visit.waiting().await?.iter().filter(|group| wanted(group) && controls::is_mine(visit, group));
    let groups = Vec::from_iter(groups.cloned());
    Ok(views::most_pressing(&visit.engine, &groups, later(visit.now, parts::SOON), limit).await?)
}

/// A session's permissions stand together, where the first of them would. Also returns which requests have a card.
async fn cards<'a>(visit: &Visit, all: &'a [Summary]) -> Result<(Vec<Markup>, HashSet<&'a RequestId>)> {
    let (mut cards, mut shown) = (Vec::new(), HashSet::new());
    for first in all {
        let session = permissions::session_of(first);
        let belongs =
            |other: &&Summary| other.id == first.id || session.is_some() && permissions::session_of(other) == session;
        if shown.contains(&first.id) || cards.len() >= MOST_CARDS && all.iter().filter(belongs).count() == 1 {
            continue;
        }
        let (mut ticked, mut apart) = (Vec::new(), Vec::new());
        for summary in all.iter().filter(belongs) {
            shown.insert(&summary.id);
            if summary.body.bytes > card::LONGEST_IN_INBOX {
                apart.extend(visit.team_named(&summary.team).map(|team| card::teaser(visit, team, summary)));
            } else if let Some(request) = views::get(&visit.engine, &summary.id).await? {
                let card = request::card_of(visit, request).await?;
                match permissions::can_be_ticked(visit, &card) {
                    true => ticked.push(card),
                    false => apart.push(card::card(visit, &card, Setting::Inbox)),
                }
            }
        }
        match session.filter(|_| ticked.len() > 1) {
            Some(session) => cards.push(permissions::together(visit, &session, first, &ticked).await?),
            None => cards.extend(ticked.iter().map(|card| card::card(visit, card, Setting::Inbox))),
        }
        cards.extend(apart);
    }
    Ok((cards, shown))
}

async fn content(visit: &Visit) -> Result<Markup> {
    let (engine, groups) = (&visit.engine, visit.waiting().await?);
    let mut all = mine(visit, |_| true, MOST_CARDS + MOST_LISTED).await?;
    let mut permissions = mine(visit, |group| group.oldest.kind.is_permission(), permissions::MOST).await?;
    permissions.retain(|permission| all.iter().all(|known| known.id != permission.id));
    all.extend(permissions);
    let (cards, has_card) = cards(visit, &all).await?;

    let other_groups = Vec::from_iter(groups.iter().filter(|group| !controls::is_mine(visit, group)).cloned());
    let others = views::most_pressing(engine, &other_groups, later(visit.now, parts::SOON), MOST_LISTED).await?;
    let mut left_out: BTreeMap<&TeamName, usize> = BTreeMap::new();
    groups.iter().for_each(|group| *left_out.entry(&group.oldest.team).or_default() += group.count);
    for shown in all.iter().chain(&others) {
        left_out.entry(&shown.team).and_modify(|count| *count = count.saturating_sub(1));
    }
    let (mut settled, mut news) = (Vec::new(), Vec::new());
    for team in &audit::last_active(engine, &visit.teams).await? {
        let ended =
            Selection { stage: Stage::Finished, order: Order::LatestEnded, ..Selection::for_people(&team.name) };
        settled.extend(views::first(engine, &ended, MOST_RECENT).await?);
        news.extend(audit::news(engine, &team.name, MOST_RECENT).await?);
    }
    settled.sort_by_key(|request| Reverse(request.outcome.as_ref().map(|outcome| outcome.at)));
    news.sort_by_key(|event| Reverse(event.at));
    // A sign-in is in the log of each of the person's teams.
    news.dedup_by(|a, b| (a.at, &a.by, &a.text) == (b.at, &b.by, &b.text));

    let warned = audit::with_warnings(engine, &visit.teams).await?;
    let urgent = urgent_notices(visit, &warned).await?;
    Ok(html! {
        (warnings(visit, &warned).await?)
        @for notice in &urgent { (notice) }
        @if all.is_empty() && urgent.is_empty() {
            (parts::empty(Icon::Check, "Nothing waits for you", html! { "Plans and questions show up here as agents send them." }))
        } @else if !all.is_empty() {
            section #queue {
                h2 { "Waiting for you" }
                @for card in cards { (card) }
            }
        }
        (parts::request_list(visit, "Also waiting for you", all.iter().filter(|request| !has_card.contains(&request.id))))
        (parts::request_list(visit, "Waiting for others", &others))
        @for (team, count) in left_out.iter().filter(|(_, count)| **count > 0) {
            a.button href=(visit.href("/threads", team, &[("state", "waiting")])) {
                (count) " more wait in Threads" @if visit.teams.len() > 1 { " of " (team) }
            }
        }
        (parts::request_list(visit, "Settled lately", settled.iter().take(MOST_RECENT)))
        @if !news.is_empty() {
            section {
                h2 { "News" }
                ol.history {
                    @for event in news.iter().take(MOST_RECENT) { (events::entry(visit, event, subject(visit, event).await?)) }
                }
                a.button href=(visit.href("/log", &news[0].team, &[("kind", "notice")])) { "All notices" }
            }
        }
    })
}

/// The latest that nobody has acknowledged, for which pagers may be sounding.
async fn urgent_notices(visit: &Visit, teams: &[Arc<Team>]) -> Result<Vec<Markup>> {
    let mut all = Vec::new();
    for team in teams {
        all.extend(acknowledgements::open_notices(&mut *visit.engine.read().await?, &team.name, visit.now).await?);
    }
    all.sort_by_key(|notice| Reverse(notice.at));
    let banner = |notice: &UrgentNotice| {
        let button = html! { button name="notice" value=(notice.id) { "Acknowledge" } };
        parts::banner(
            Tone::Bad,
            html! {
                p { strong { (text::plain(&notice.line)) } " · " (parts::relative(visit, notice.at)) }
                (Form::new(visit, format!("notice-{}", notice.id)).post("/acknowledge", button))
            },
        )
    };
    Ok(all.iter().take(MOST_RECENT).map(banner).collect())
}

pub async fn acknowledge(sent: Submission) -> Result {
    let (visit, id) = (&sent.visit, sent.form.parsed("notice").unwrap_or_default());
    let done = visit.engine.operate(async |op| acknowledgements::of_notice(op, &visit.visitor(), &id).await).await;
    sent.answer(done.map(|toast| Done { to: "/".into(), toast }), show).await
}

/// What a piece of news is about.
async fn subject(visit: &Visit, event: &Event) -> Result<Markup> {
    Ok(html! {
        @if let Some(id) = &event.request { a.about href=(parts::href(id)) { "In a thread" } }
        @if let Some(id) = &event.run {
            @if let Some(run) = checkins::views::get(&visit.engine, id).await? { (run::news(&run)) }
        }
    })
}

async fn warnings(visit: &Visit, teams: &[Arc<Team>]) -> Result<Markup> {
    let (mut undelivered, mut unrung, outages) = (0, 0, connections::outages_of(&visit.engine, &visit.teams).await?);
    for team in teams {
        unrung += unreached::count(&visit.engine, &team.name).await?;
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
        @for team in teams {
            @if let Some(pause) = roster::pause_of(&visit.engine, &team.name).await? {
                (parts::banner(Tone::Warning, html! { strong { (team.name) } " · " (text::plain(&pause.to_string())) }))
            }
        }
    })
}
