//! A team's requests, the newest first, with a search and filters.

use maud::{Markup, html};
use strum::VariantArray;

use crate::domain::requests::selection::{Order, Selection, Stage};
use crate::domain::{KindName, State};
use crate::engine::access::roster;
use crate::engine::requests::views;
use crate::web::view::{Icon, Page, Section, parts, text};
use crate::web::{Result, Visit};

const PAGE: usize = 50;

pub async fn show(visit: Visit) -> Result {
    let query = &visit.query;
    let (words, state) = (query.filter::<String>("q")?, query.filter::<String>("state")?);
    // The two halves of the plain list are paged by `state`.
    let is_filtered = state.as_deref().is_some_and(|state| !["waiting", "finished"].contains(&state))
        || ["q", "kind", "agent", "person"].iter().any(|name| query.get(name).is_some_and(|value| !value.is_empty()));
    let mut selection = Selection {
        kinds: Vec::from_iter(query.filter("kind")?),
        agent: query.filter("agent")?,
        person: query.filter("person")?,
        terms: words.as_deref().unwrap_or_default().parse()?,
        // A check-in's calls would fill the plain list.
        only_top_level: !is_filtered,
        order: Order::Newest,
        ..Selection::of(&visit.team.name)
    };
    if let Some(id) = query.filter("after")? {
        views::go_past(&visit.engine, &mut selection, &id).await?;
    }
    let mut lists = Vec::new();
    for state in state.as_deref().map_or(vec!["waiting", "finished"], |only| vec![only]) {
        lists.extend(list(&visit, &selection, state).await?);
    }

    let content = html! {
        (parts::search(&visit, "/threads", "Search titles and text", filters(&visit).await?))
        @match (lists.is_empty(), is_filtered || state.is_some()) {
            (true, true) => (parts::empty(Icon::Threads, "Nothing matches", html! { "Try fewer words, or fewer filters." })),
            (true, false) => (parts::empty(Icon::Threads, "No threads yet", html! { "Every plan, question, handoff and review gets one." })),
            (false, _) => @for list in lists { (list) },
        }
    };
    Page::with_query(&visit, Section::Threads, content).respond(&visit).await
}

/// `None` if it is empty.
async fn list(visit: &Visit, selection: &Selection, state: &str) -> Result<Option<Markup>> {
    let stage = state.parse()?;
    let (requests, has_more) = views::page(&visit.engine, &Selection { stage, ..selection.clone() }, PAGE).await?;
    let heading = if stage == Stage::Waiting { "Open".into() } else { text::label(state) };
    Ok(requests.last().map(|last| html! {
        (parts::request_list(visit, &heading, &requests))
        @if has_more {
            a.button href=(visit.href_with("/threads", &[("state", state), ("after", last.id.as_str())])) { "Older " (heading.to_lowercase()) " threads" }
        }
    }))
}

async fn filters(visit: &Visit) -> Result<Markup> {
    let labelled = |value: String| (value.clone(), text::label(value));
    let named = |name: String| (name.clone(), name);
    let states =
        ["waiting", "finished"].map(String::from).into_iter().chain(State::VARIANTS.iter().map(State::to_string));
    let agents = roster::list(&visit.engine, &visit.team, None).await?;
    Ok(html! {
        (parts::filter(visit, "kind", "Any kind", KindName::VARIANTS.iter().map(KindName::to_string).map(labelled)))
        (parts::filter(visit, "state", "Any state", states.map(labelled)))
        (parts::filter(visit, "agent", "Any agent", agents.iter().map(|agent| named(agent.name.to_string()))))
        (parts::filter(visit, "person", "Anyone", visit.team.members.iter().map(|person| named(person.to_string()))))
    })
}
