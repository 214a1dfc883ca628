//! A team's audit log, the newest first.

use std::collections::HashMap;

use clap::ValueEnum;
use maud::{Markup, html};

use super::run::Ending;
use crate::domain::requests::selection::EventFilter;
use crate::domain::{Event, EventKind, RequestId, RunId};
use crate::engine::access::roster;
use crate::engine::checkins;
use crate::engine::requests::views;
use crate::engine::upkeep::audit;
use crate::web::view::parts::{self, href};
use crate::web::view::{Icon, Page, Section, Tone, events, text};
use crate::web::{Result, Visit};

const PAGE: usize = 100;

/// What the entries on a page are about.
#[derive(Default)]
struct Subjects {
    titles: HashMap<RequestId, String>,
    endings: HashMap<RunId, Ending>,
}

pub async fn show(visit: Visit) -> Result {
    let (engine, team, query) = (&visit.engine, &visit.team.name, &visit.query);
    let terms = query.get("q").unwrap_or_default().parse()?;
    let filter = EventFilter {
        kinds: Vec::from_iter(query.filter("kind")?),
        by: query.filter("by")?,
        thread: query.filter("thread")?,
        terms,
    };
    let entries = audit::before(engine, team, &filter, query.parsed("before").unwrap_or(i64::MAX), PAGE).await?;
    let oldest = entries.last().map_or(0, |oldest| oldest.seq);
    let has_older = !audit::before(engine, team, &filter, oldest, 1).await?.is_empty();
    let mut subjects = Subjects::default();
    for id in entries.iter().flat_map(|event| &event.run) {
        subjects.endings.extend(checkins::views::get(engine, id).await?.map(|run| (id.clone(), Ending::of(&run))));
    }
    for id in entries.iter().filter_map(subject) {
        if !subjects.titles.contains_key(id)
            && let Some(request) = views::summary(engine, id).await?
        {
            subjects.titles.insert(id.clone(), request.title.clone());
        }
    }

    let day = |event: &Event| event.at.with_timezone(&visit.zone()).format("%A %-d %B %Y").to_string();
    let content = html! {
        (parts::search(&visit, "/log", "Search what was said", filters(&visit).await?))
        p.hint { "Times are in " (visit.zone().name()) "." @if filter.thread.is_some() { " Only one thread is shown." } }
        @if entries.is_empty() { (parts::empty(Icon::Log, "Nothing on record", html! { "No entry matches." })) }
        @for entries in entries.chunk_by(|a, b| day(a) == day(b)) {
            section {
                h2 { (day(&entries[0])) }
                div.list {
                    @for run in entries.chunk_by(|a, b| is_delivery(a) && is_delivery(b)) { (rows(&visit, run, &subjects)) }
                }
            }
        }
        @if has_older { a.button href=(visit.href_with("/log", &[("before", &oldest.to_string())])) { "Older entries" } }
    };
    Page::with_query(&visit, Section::Log, content).respond(&visit).await
}

fn subject(event: &Event) -> Option<&RequestId> {
    event.request.as_ref().or(event.thread.as_ref())
}

/// A retry is a person's or an admin's doing, and so keeps its own row.
fn is_delivery(event: &Event) -> bool {
    matches!(event.kind, EventKind::DeliveryFailed | EventKind::DeliveryRepaired)
}

async fn filters(visit: &Visit) -> Result<Markup> {
    let mut kinds: Vec<_> =
        EventKind::value_variants().iter().map(|kind| (kind.to_string(), text::label(kind))).collect();
    kinds.sort();
    let agents = roster::list(&visit.engine, &visit.team, None).await?.into_iter().map(|agent| agent.name.to_string());
    let names = visit.team.members.iter().map(ToString::to_string).chain(agents);
    Ok(html! {
        (parts::filter(visit, "kind", "Any kind", kinds))
        (parts::filter(visit, "by", "By anyone", names.map(|name| (name.clone(), name))))
    })
}

/// Several are folded into one.
fn rows(visit: &Visit, run: &[Event], subjects: &Subjects) -> Markup {
    let [latest, .., first] = run else { return html! { @for event in run { (row(visit, event, subjects)) } } };
    let worst = run.iter().find(|event| event.kind == EventKind::DeliveryFailed).unwrap_or(latest);
    html! {
        details.drawer id={ "entries-" (first.seq) } {
            summary {
                (clock(visit, latest))
                span.grow { b { (run.len()) " delivery events" } small { (text::brief(worst.text.as_deref().unwrap_or_default())) } }
                (parts::pill(events::tone_of(worst.kind), &text::label(worst.kind)))
            }
            @for event in run { (row(visit, event, subjects)) }
        }
    }
}

fn clock(visit: &Visit, event: &Event) -> Markup {
    html! { small.clock title={ "Entry " (event.seq) } { (event.at.with_timezone(&visit.zone()).format("%H:%M")) } }
}

fn row(visit: &Visit, event: &Event, subjects: &Subjects) -> Markup {
    let about = subject(event).and_then(|id| subjects.titles.get_key_value(id));
    let run = event.run.as_ref().and_then(|id| subjects.endings.get_key_value(id));
    let link = about.map(|(id, _)| href(id)).or(run.map(|(id, _)| format!("/runs/{id}")));
    let content = html! {
        (clock(visit, event))
        span.grow {
            span { b { (text::plain(&events::author(event))) } (event.via.spoken()) }
            @if let Some((_, title)) = about { span { (text::brief(title)) } }
            @if let Some(words) = event.text.as_ref().filter(|words| about.is_none_or(|(_, title)| title != *words)) {
                small { (text::gist(words)) }
            }
        }
        @match run {
            Some((_, Ending::Failed)) => (parts::pill(Tone::Bad, "Check-in failed")),
            _ => (parts::pill(events::tone_of(event.kind), &text::label(event.kind))),
        }
    };
    html! {
        @match link {
            Some(link) => a.row href=(link) data-entry=(event.seq) { (content) },
            None => div.row data-entry=(event.seq) { (content) },
        }
    }
}
