//! A team's requests, open and finished.

use maud::html;

use crate::domain::Request;
use crate::engine::requests::views;
use crate::web::error::Result;
use crate::web::view::icon::Icon;
use crate::web::view::parts;
use crate::web::view::shell::{Page, Section};
use crate::web::visit::Visit;

const PAGE: usize = 50;
const MOST_FINISHED: usize = 2000;

pub async fn show(visit: Visit) -> Result {
    let count = visit.query.parsed("finished").unwrap_or(PAGE).clamp(PAGE, MOST_FINISHED);
    let open = views::waiting(&visit.engine, &visit.team.name).await?;
    let finished = views::finished(&visit.engine, &visit.team.name, count).await?;

    // A check-in's calls are shown with its run, and a conversation's finished turns with its first.
    let stands_alone = |request: &&Request| {
        request.work().is_none_or(|work| {
            work.run.is_none() && (work.turn.is_none() || request.thread.is_none() || request.state.is_waiting())
        })
    };
    let href = |count: usize| visit.href("/threads", &visit.team.name, &[("finished", &count.to_string())]);
    let content = html! {
        @if !open.iter().chain(&finished).any(|request| stands_alone(&request)) {
            (parts::empty(Icon::Threads, "No threads yet", html! { "Every plan, question, handoff and review gets one." }))
        }
        (parts::request_list(&visit, "Open", open.iter().rev().filter(stands_alone)))
        (parts::request_list(&visit, "Finished", finished.iter().filter(stands_alone)))
        @if finished.len() == count && count < MOST_FINISHED { a.button href=(href(count * 2)) { "Show more" } }
    };
    Page { source: Some(href(count)), ..Page::of(&visit, Section::Threads, content) }.respond(&visit).await
}
