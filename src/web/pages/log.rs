//! A team's audit log, the newest first.

use maud::{Markup, html};

use crate::domain::Event;
use crate::engine::upkeep::audit;
use crate::web::error::Result;
use crate::web::view::icon::Icon;
use crate::web::view::parts::{self, href};
use crate::web::view::shell::{Page, Section};
use crate::web::view::{events, text};
use crate::web::visit::Visit;

const PAGE: usize = 100;

pub async fn show(visit: Visit) -> Result {
    let (team, before) = (&visit.team.name, visit.query.parsed::<i64>("before"));
    let mut entries = audit::before(&visit.engine, team, before.unwrap_or(i64::MAX), PAGE + 1).await?;
    let older = (entries.len() > PAGE).then(|| entries.pop()).flatten();

    let page_before = |seq: i64| visit.href("/log", team, &[("before", &seq.to_string())]);
    let day = |event: &Event| event.at.with_timezone(&visit.zone()).format("%A %-d %B %Y").to_string();
    let content = html! {
        @if entries.is_empty() { (parts::empty(Icon::Log, "Nothing on record", html! { "There are no entries this old." })) }
        @for entries in entries.chunk_by(|a, b| day(a) == day(b)) {
            section {
                h2 { @if let Some(first) = entries.first() { (day(first)) } }
                div.list { @for event in entries { (row(&visit, event)) } }
            }
        }
        @if let Some(older) = older { a.button href=(page_before(older.seq + 1)) { "Older entries" } }
    };
    let page = Page::of(&visit, Section::Log, content);
    Page { source: before.map(page_before).or(page.source), ..page }.respond(&visit).await
}

fn row(visit: &Visit, event: &Event) -> Markup {
    let content = html! {
        small.clock title={ "Entry " (event.seq) } { (event.at.with_timezone(&visit.zone()).format("%H:%M")) }
        span.grow {
            span { b { (text::plain(&events::author(event))) } (event.via.spoken()) }
            @if let Some(words) = &event.text { small { (text::brief(words)) } }
        }
        (parts::pill(events::tone_of(event.kind), &text::label(event.kind)))
    };
    html! {
        @match &event.request {
            Some(id) => a.row href=(href(id)) { (content) },
            None => div.row { (content) },
        }
    }
}
