//! The audit log of one team or of all the person's, the newest first, as a page and as a file.

use std::collections::HashMap;
use std::io;

use axum::body::Body;
use axum::http::header;
use axum::response::IntoResponse;
use chrono::{Days, NaiveDate, NaiveTime};
use clap::ValueEnum;
use futures::{StreamExt, stream};
use maud::{Markup, html};

use super::run::Ending;
use crate::domain::PersonName;
use crate::domain::requests::selection::EventFilter;
use crate::domain::wall_clock::first_instant;
use crate::domain::{Event, EventKind, RunId};
use crate::engine::access::roster;
use crate::engine::checkins;
use crate::engine::upkeep::audit;
use crate::engine::upkeep::log_search::{self, Search};
use crate::text::csv;
use crate::web::view::parts::{self, href};
use crate::web::view::{Icon, Page, Section, Tone, events, text};
use crate::web::{Result, Visit};

const PAGE: usize = 100;
const EXPORTED_AT_ONCE: usize = 500;

/// How the runs on a page ended.
type Endings = HashMap<RunId, Ending>;

/// The days are the person's own, and both count.
fn search(visit: &Visit, place: &str) -> Result<Search> {
    let query = &visit.query;
    let midnight = |day: NaiveDate| first_instant(day.and_time(NaiveTime::MIN), visit.zone());
    let filter = EventFilter {
        kinds: Vec::from_iter(query.filter("kind")?),
        by: query.filter("by")?,
        thread: query.filter("thread")?,
        since: query.filter("since")?.and_then(midnight),
        until: query.filter("until")?.and_then(|last: NaiveDate| midnight(last.checked_add_days(Days::new(1))?)),
        terms: query.get("q").unwrap_or_default().parse()?,
        ..EventFilter::default()
    };
    Ok(Search::new(visit.teams_asked_for(), filter, place))
}

pub async fn show(visit: Visit) -> Result {
    let (engine, query) = (&visit.engine, &visit.query);
    let mut search = search(&visit, query.get("before").unwrap_or_default())?;
    let log_search::Page { events: entries, goes_on_from } = search.next(engine, PAGE).await?;
    let older = visit.href_with("/log", &[("before", &search.place())]);

    let mut endings = Endings::new();
    for id in entries.iter().flat_map(|event| &event.run) {
        endings.extend(checkins::views::get(engine, id).await?.map(|run| (id.clone(), Ending::of(&run))));
    }

    let day = |event: &Event| event.at.with_timezone(&visit.zone()).format("%A %-d %B %Y").to_string();
    let is_blank = entries.is_empty() && goes_on_from.is_none();
    let is_first_page = query.get("before").is_none();
    let content = html! {
        (parts::search(&visit, "/log", "Search titles, ids and what was said", filters(&visit).await?))
        p.hint {
            "Times are in " (visit.zone().name()) ". "
            @if query.get("thread").is_some() { "Only one thread is shown. " }
        }
        @if !is_blank || !is_first_page { a.button href=(visit.href_with("/log.csv", &[("before", "")])) download { "Export all matches as CSV" } }
        @if is_blank && is_first_page {
            (parts::empty(Icon::Log, "Nothing on record", html! { "No entry matches." }))
        } @else if is_blank {
            (parts::end_of_search(Icon::Log))
        }
        @for entries in entries.chunk_by(|a, b| day(a) == day(b)) {
            section {
                h2 { (day(&entries[0])) }
                div.list {
                    @for run in entries.chunk_by(|a, b| is_delivery(a) && is_delivery(b)) { (rows(&visit, run, &endings)) }
                }
            }
        }
        @if let Some(time) = goes_on_from {
            @if entries.len() < PAGE { (parts::searched_to(&visit, time)) }
            a.button href=(older) { "Older entries" }
        }
    };
    Page::with_query(&visit, Section::Log, content).respond(&visit).await
}

/// A database that fails midway breaks the download off, so that a part can't pass for the whole.
pub async fn export(visit: Visit) -> Result {
    let zone = visit.zone();
    let rows = stream::try_unfold((Some(search(&visit, "")?), visit.engine), move |(search, engine)| async move {
        let Some(mut search) = search else { return io::Result::Ok(None) };
        let page = search.next(&engine, EXPORTED_AT_ONCE).await.map_err(io::Error::other)?;
        let rows: String = page.events.iter().map(|event| csv::row(event, &zone)).collect();
        Ok(Some((rows, (page.goes_on_from.map(|_| search), engine))))
    });
    // Excel takes a file for UTF-8 only with this mark.
    let head = stream::iter([Ok(format!("\u{feff}{}", csv::HEAD))]);
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=audit-log.csv"),
    ];
    Ok((headers, Body::from_stream(head.chain(rows))).into_response())
}

/// A retry is a person's or an admin's doing, and so keeps its own row.
fn is_delivery(event: &Event) -> bool {
    matches!(event.kind, EventKind::DeliveryFailed | EventKind::DeliveryRepaired)
}

async fn filters(visit: &Visit) -> Result<Markup> {
    let mut kinds: Vec<_> =
        EventKind::value_variants().iter().map(|kind| (kind.to_string(), text::label(kind))).collect();
    kinds.sort();
    let is_member = |person: &&PersonName| visit.teams_asked_for().iter().any(|team| team.members.contains(person));
    let mut names = Vec::from_iter(visit.config.people.keys().filter(is_member).map(ToString::to_string));
    for team in &audit::last_active(&visit.engine, visit.teams_asked_for()).await? {
        let former = audit::former_members(&visit.engine, &team.name).await?;
        names.extend(former.iter().map(ToString::to_string));
        names.extend(roster::list(&visit.engine, team, None).await?.into_iter().map(|agent| agent.name.to_string()));
    }
    Ok(html! {
        (parts::filter(visit, "kind", "Any kind", kinds))
        (parts::name_filter(visit, "by", "By anyone", names))
        @for (name, label) in [("since", "From"), ("until", "Up to and including")] {
            label { (label) input id=(name) type="date" name=(name) value=[visit.query.get(name)] max="9999-12-31"; }
        }
    })
}

/// Several are folded into one.
fn rows(visit: &Visit, run: &[Event], endings: &Endings) -> Markup {
    let [latest, .., first] = run else { return html! { @for event in run { (row(visit, event, endings)) } } };
    let worst = run.iter().find(|event| event.kind == EventKind::DeliveryFailed).unwrap_or(latest);
    html! {
        details.drawer id={ "since-" (events::id(first)) } {
            summary {
                (clock(visit, latest))
                span.grow { b { (run.len()) " delivery events" } small { (text::brief(worst.text.as_deref().unwrap_or_default())) } }
                (parts::pill(events::tone_of(worst.kind), &text::label(worst.kind)))
            }
            @for event in run { (row(visit, event, endings)) }
        }
    }
}

fn clock(visit: &Visit, event: &Event) -> Markup {
    html! { small.clock title={ "Entry " (event.seq) } { (event.at.with_timezone(&visit.zone()).format("%H:%M")) } }
}

fn row(visit: &Visit, event: &Event, endings: &Endings) -> Markup {
    let run = event.run.as_ref().and_then(|id| endings.get_key_value(id));
    let request = event.subject().filter(|_| event.title.is_some());
    let link = request.map(href).or(run.map(|(id, _)| format!("/runs/{id}")));
    let content = html! {
        (clock(visit, event))
        span.grow {
            span {
                b { (text::plain(&events::author(event))) } (event.via.spoken())
                @if visit.teams_asked_for().len() > 1 { " · " (event.team) }
            }
            @if let Some(title) = &event.title { span { (text::brief(title)) } }
            @if let Some(words) = event.text_in(&visit.zone()).filter(|_| event.text != event.title) { small { (text::gist(&words)) } }
            @if event.kind == EventKind::Voted { small { "It still needed another approval." } }
            @if let Some(hash) = &event.sha256 { small { code { "SHA-256 " (hash) } } }
        }
        @match run {
            Some((_, Ending::Failed)) => (parts::pill(Tone::Bad, "Check-in failed")),
            _ if event.kind.is_approval() => (parts::pill(Tone::Good, "Approved")),
            _ => (parts::pill(events::tone_of(event.kind), &text::label(event.kind))),
        }
    };
    html! {
        @match link {
            Some(link) => a.row href=(link) id=(events::id(event)) { (content) },
            None => div.row id=(events::id(event)) { (content) },
        }
    }
}
