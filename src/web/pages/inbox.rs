//! What waits for me, in all my teams.

use std::cmp::Reverse;
use std::sync::Arc;

use maud::{Markup, html};

use super::request;
use crate::config::Team;
use crate::domain::event::{Event, EventKind};
use crate::domain::names::counted;
use crate::domain::request::{Priority, Request};
use crate::store::{self, Db, facts};
use crate::web::trouble::Result;
use crate::web::view::card::{Setting, card};
use crate::web::view::icon::Icon;
use crate::web::view::parts::{self, Tone};
use crate::web::view::shell::{Page, Section};
use crate::web::view::{controls, events, text};
use crate::web::visit::Visit;

/// The rest are listed, and get their cards as these are answered.
const MOST_CARDS: usize = 20;
const MOST_RECENT: usize = 5;

/// How far back in a team's log its news is looked for.
const NEWS_AMONG: i64 = 100;

/// What waits for people, the urgent first and then the oldest.
async fn waiting<'a>(db: &mut Db, visit: &'a Visit) -> Result<Vec<(&'a Arc<Team>, Request)>> {
    let mut all = Vec::new();
    for team in &visit.teams {
        let requests = store::requests::waiting(db, &team.name).await?;
        all.extend(requests.into_iter().filter(Request::waits_for_people).map(|request| (team, request)));
    }
    all.sort_by_key(|(_, request)| (request.priority != Priority::Urgent, request.revised_at()));
    Ok(all)
}

fn is_mine(visit: &Visit, team: &Team, request: &Request) -> bool {
    controls::may_answer(visit, team, request) && !controls::has_voted(visit, request)
}

pub async fn count(visit: &Visit) -> Result<usize> {
    let waiting = waiting(&mut *visit.engine.store.read().await?, visit).await?;
    Ok(waiting.iter().filter(|(team, request)| is_mine(visit, team, request)).count())
}

pub async fn show(visit: Visit) -> Result {
    let content = content(&mut *visit.engine.store.read().await?, &visit).await?;
    Page::of(&visit, Section::Inbox, content).respond(&visit).await
}

async fn content(db: &mut Db, visit: &Visit) -> Result<Markup> {
    let (mine, others): (Vec<_>, Vec<_>) =
        waiting(db, visit).await?.into_iter().partition(|(team, request)| is_mine(visit, team, request));
    let (mut settled, mut news) = (Vec::new(), Vec::new());
    for team in &visit.teams {
        let closed = store::requests::closed(db, &team.name, 10 * MOST_RECENT as i64).await?;
        settled.extend(closed.into_iter().filter(|request| request.to.agent().is_none()));
        news.extend(store::events::before(db, &team.name, i64::MAX, NEWS_AMONG).await?.into_iter().filter(is_news));
    }
    settled.sort_by_key(|request| Reverse(request.outcome.as_ref().map(|outcome| outcome.at)));
    news.sort_by_key(|event| Reverse(event.at));
    // A sign-in is in the log of each of the person's teams.
    news.dedup_by(|a, b| (a.at, &a.by, &a.text) == (b.at, &b.by, &b.text));

    Ok(html! {
        (warnings(db, visit).await?)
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
                            @if let Some(id) = &event.request { a.about href=(request::href(id)) { "In a thread" } }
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

async fn warnings(db: &mut Db, visit: &Visit) -> Result<Markup> {
    let failed = store::outbox::failed(db).await?;
    let teams = failed.iter().filter_map(|queued| queued.parcel.team.as_ref());
    let undelivered = teams.filter(|team| visit.team_named(team).is_some()).count();
    Ok(html! {
        @if undelivered > 0 {
            (parts::banner(Tone::Bad, html! {
                (counted(undelivered, "message")) " did not reach a chat. " a href="/delivery" { "See why" }
            }))
        }
        @for team in &visit.teams {
            @if let Some(pause) = facts::pause(db, &team.name).await? {
                (parts::banner(Tone::Warning, html! { strong { (team.name) } " · " (text::plain(&pause.to_string())) }))
            }
        }
    })
}
