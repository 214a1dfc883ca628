//! A team's requests, by their latest activity, with a search and filters.

use maud::{Markup, html};
use strum::VariantArray;

use crate::domain::requests::selection::{self, Order, Selection, Stage};
use crate::domain::{KindName, PersonName, RequestId, State, Time};
use crate::engine::access::roster;
use crate::engine::requests::views;
use crate::engine::upkeep::audit;
use crate::web::view::{Icon, Page, Section, parts, text};
use crate::web::{Result, Visit};

const PAGE: usize = 50;

pub async fn show(visit: Visit) -> Result {
    let query = &visit.query;
    let (words, state) = (query.filter::<String>("q")?, query.filter::<String>("state")?);
    // The two halves of the plain list are paged by `state`.
    let is_filtered = state.as_deref().is_some_and(|state| !["waiting", "finished"].contains(&state))
        || ["q", "kind", "agent", "person", "checkins"]
            .iter()
            .any(|name| query.get(name).is_some_and(|value| !value.is_empty()));
    // It is typed, and what is no name matches nothing.
    let person = query.filter::<String>("person")?.map(|name| name.parse::<PersonName>()).transpose().ok();
    let selection = Selection {
        kinds: Vec::from_iter(query.filter("kind")?),
        agent: query.filter("agent")?,
        person: person.clone().flatten(),
        terms: words.as_deref().unwrap_or_default().parse()?,
        with_comments: words.is_some(),
        // A check-in's calls would fill the plain list.
        only_top_level: !is_filtered,
        without_checkin_prompts: query.filter::<String>("checkins")?.is_none() && state.as_deref() != Some("failed"),
        order: Order::LatestActive,
        after: query.get("after").and_then(place),
        ..Selection::of(&visit.team.name)
    };
    let states = match state.as_deref() {
        _ if person.is_none() => Vec::new(),
        Some(only) => vec![only],
        None if selection.is_search() => vec!["all"],
        None => vec!["waiting", "finished"],
    };
    let mut lists = Vec::new();
    for state in states {
        lists.extend(list(&visit, &selection, state).await?);
    }

    let content = html! {
        (parts::search(&visit, "/threads", "Search titles, text and comments", filters(&visit).await?))
        @match (lists.is_empty(), is_filtered || state.is_some()) {
            (true, _) if selection.after.is_some() => (parts::end_of_search(Icon::Threads)),
            (true, true) => (parts::empty(Icon::Threads, "Nothing matches", html! { "Try fewer words, or fewer filters." })),
            (true, false) => (parts::empty(Icon::Threads, "No threads yet", html! { "Every plan, question, handoff and review gets one." })),
            (false, _) => @for list in lists { (list) },
        }
    };
    Page::with_query(&visit, Section::Threads, content).respond(&visit).await
}

/// Reads the time and the id at which the page before has ended.
fn place(after: &str) -> Option<(Time, RequestId)> {
    let (millis, id) = after.split_once('-')?;
    Some((Time::from_timestamp_millis(millis.parse().ok()?)?, id.parse().ok()?))
}

/// `None` if it is empty, and no more follow.
async fn list(visit: &Visit, selection: &Selection, state: &str) -> Result<Option<Markup>> {
    let stage = state.parse()?;
    let selection::Page { requests, next } =
        views::page(&visit.engine, &Selection { stage, ..selection.clone() }, PAGE).await?;
    let heading = match stage {
        Stage::Waiting => "Open".into(),
        Stage::Any => "Matching".into(),
        Stage::Finished | Stage::In(_) => text::label(state),
    };
    let list = html! {
        (parts::timed_list(visit, &heading, requests.iter().map(|(at, request)| (*at, request))))
        @if let Some((at, id)) = &next {
            @if requests.len() < PAGE { (parts::searched_to(visit, *at)) }
            a.button href=(visit.href_with("/threads", &[("state", state), ("after", &format!("{}-{id}", at.timestamp_millis()))])) {
                "Older " (heading.to_lowercase()) " threads"
            }
        }
    };
    Ok((!requests.is_empty() || next.is_some()).then_some(list))
}

async fn filters(visit: &Visit) -> Result<Markup> {
    let labelled = |value: String| (value.clone(), text::label(value));
    let named = |name: String| (name.clone(), name);
    let former = audit::former_members(&visit.engine, &visit.team.name).await?;
    let states =
        ["waiting", "finished"].map(String::from).into_iter().chain(State::VARIANTS.iter().map(State::to_string));
    let agents = roster::list(&visit.engine, &visit.team, None).await?;
    Ok(html! {
        (parts::filter(visit, "kind", "Any kind", KindName::VARIANTS.iter().map(KindName::to_string).map(labelled)))
        (parts::filter(visit, "state", "Any state", states.map(labelled)))
        (parts::filter(visit, "agent", "Any agent", agents.iter().map(|agent| named(agent.name.to_string()))))
        (parts::name_filter(visit, "person", "Any person", visit.team.members.iter().chain(&former).map(ToString::to_string)))
        @if visit.config.checkins.values().any(|checkin| checkin.team == visit.team.name) {
            (parts::filter(visit, "checkins", "No check-in prompts", [("yes".into(), "With check-in prompts".into())]))
        }
    })
}
