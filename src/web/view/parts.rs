//! Small pieces that many pages share.

use std::collections::BTreeSet;
use std::time::Duration;

use maud::{Markup, html};

use super::icon::Icon;
use super::text;
use crate::domain::requests::selection::LONGEST_SEARCH;
use crate::domain::requests::summary::Summary;
use crate::domain::{Body, Priority, Request, RequestId, State, Time, between, match_key, spoken, stamp};
use crate::web::visit::Visit;

/// How many colours the style sheet has for avatars.
const HUES: usize = 8;

/// What a colour means. Words always say the same.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Tone {
    Plain,
    Active,
    Good,
    Warning,
    Bad,
}

pub fn pill(tone: Tone, words: &str) -> Markup {
    html! { span.pill.(tone) { (words) } }
}

pub fn tone_of(state: State) -> Tone {
    match state {
        State::Open | State::Acknowledged | State::Accepted => Tone::Active,
        State::Approved | State::Answered | State::Completed => Tone::Good,
        State::ChangesRequested | State::Declined => Tone::Warning,
        State::Rejected | State::Failed => Tone::Bad,
        State::Expired | State::Withdrawn | State::Resolved => Tone::Plain,
    }
}

/// A request that waits with less than this left stands out.
pub const SOON: Duration = Duration::from_secs(15 * 60);

pub fn expires_soon(visit: &Visit, request: &Request<impl Body>) -> Option<Time> {
    request.expires_at.filter(|deadline| request.state.is_waiting() && between(visit.now, *deadline) <= SOON)
}

pub fn state(visit: &Visit, request: &Request<impl Body>) -> Markup {
    let is_urgent = request.priority == Priority::Urgent && request.state.is_waiting();
    let deadline = expires_soon(visit, request);
    html! {
        span.pills {
            @if is_urgent { (pill(Tone::Bad, "Urgent")) }
            @if let Some(deadline) = deadline { span.pill.warning { "Expires " (relative(visit, deadline)) } }
            @if request.state != State::Open || !is_urgent && deadline.is_none() {
                (pill(tone_of(request.state), &request.state.label(request.kind.name())))
            }
        }
    }
}

/// One of a list's filters. Each choice is its value in the address, and its label.
pub fn filter(visit: &Visit, name: &str, any: &str, choices: impl IntoIterator<Item = (String, String)>) -> Markup {
    let (chosen, mut choices) = (visit.query.get(name).unwrap_or_default(), Vec::from_iter(choices));
    if !chosen.is_empty() && choices.iter().all(|(value, _)| value != chosen) {
        choices.push((chosen.into(), chosen.into()));
    }
    html! {
        select id={ "filter-" (name) } name=(name) aria-label=(text::label(name)) {
            option value="" { (any) }
            @for (value, label) in choices { option value=(value) selected[value == chosen] { (label) } }
        }
    }
}

/// Offers the `names` that are known, and takes any other, such as that of someone who left long ago.
pub fn name_filter(visit: &Visit, name: &str, any: &str, names: impl IntoIterator<Item = String>) -> Markup {
    html! {
        input id={ "filter-" (name) } name=(name) value=[visit.query.get(name)] list="names" placeholder=(any) aria-label=(any) autocapitalize="off";
        datalist #names { @for name in BTreeSet::from_iter(names) { option value=(name) {} } }
    }
}

/// A search field and `filters`, which all end up in the address.
pub fn search(visit: &Visit, path: &str, hint: &str, filters: Markup) -> Markup {
    html! {
        form.filters role="search" action=(path) {
            @if let Some(team) = visit.query.get("team") { input type="hidden" name="team" value=(team); }
            input #search name="q" value=[visit.query.get("q")] placeholder=(hint) aria-label=(hint) maxlength=(LONGEST_SEARCH) enterkeyhint="search";
            (filters)
            button { "Search" }
        }
    }
}

/// For a page of a search that has stopped before it was full.
pub fn searched_to(visit: &Visit, time: Time) -> Markup {
    html! { p.hint { "This page has searched back to " (moment(visit, time)) ". Older ones may match too." } }
}

/// For the last page of a search, if that found nothing more.
pub fn end_of_search(icon: Icon) -> Markup {
    empty(icon, "No older matches", html! { "The search has reached the beginning." })
}

/// An agent's is square and a person's is round.
pub fn avatar(visit: &Visit, name: &str) -> Markup {
    let hue = match_key(name).bytes().fold(0, |hash, byte| (hash * 31 + usize::from(byte)) % 251) % HUES;
    let initial: String = name.chars().take(1).flat_map(char::to_uppercase).collect();
    let is_person = visit.config.person_named(name).is_some();
    html! { span.avatar.person[is_person].{ "hue-" (hue) } aria-hidden="true" { (initial) } }
}

fn time(visit: &Visit, at: Time, words: &str) -> Markup {
    html! { time datetime=(at.to_rfc3339()) title=(stamp(at, visit.zone())) { (words) } }
}

/// `5m ago` or `in 2h`, in the largest unit alone.
pub fn relative(visit: &Visit, at: Time) -> Markup {
    let span = between(at.min(visit.now), at.max(visit.now));
    let length = spoken(span);
    let length = length.split(' ').next().unwrap_or_default();
    let words = match at > visit.now {
        true => format!("in {length}"),
        false if span < Duration::from_secs(60) => "just now".into(),
        false => format!("{length} ago"),
    };
    time(visit, at, &words)
}

/// `Fri 8 Jan 17:00`.
pub fn date(visit: &Visit, at: Time) -> Markup {
    time(visit, at, &stamp(at, visit.zone()))
}

/// The time of day, with the date unless it is today's.
pub fn moment(visit: &Visit, at: Time) -> Markup {
    let (local, today) = (at.with_timezone(&visit.zone()), visit.now.with_timezone(&visit.zone()).date_naive());
    let format = if local.date_naive() == today { "%H:%M" } else { "%-d %b %H:%M" };
    time(visit, at, &local.format(format).to_string())
}

/// What stands where a list has nothing in it.
pub fn empty(icon: Icon, title: &str, hint: Markup) -> Markup {
    html! { div.empty { (icon) strong { (title) } p { (hint) } } }
}

pub fn banner(tone: Tone, content: Markup) -> Markup {
    html! { div.banner.(tone) { (Icon::Alert) div { (content) } } }
}

/// A list of requests under a heading, or nothing.
pub fn request_list<'a>(visit: &Visit, heading: &str, requests: impl IntoIterator<Item = &'a Summary>) -> Markup {
    let at = |request: &Summary| request.outcome.as_ref().map_or(request.revised_at(), |outcome| outcome.at);
    timed_list(visit, heading, requests.into_iter().map(|request| (at(request), request)))
}

/// The same, each with the time to show.
pub fn timed_list<'a>(visit: &Visit, heading: &str, requests: impl Iterator<Item = (Time, &'a Summary)>) -> Markup {
    let rows: Vec<_> = requests.map(|(at, request)| request_row(visit, request, at)).collect();
    html! { @if !rows.is_empty() { section { h2 { (heading) } div.list { @for row in rows { (row) } } } } }
}

fn request_row(visit: &Visit, request: &Summary, at: Time) -> Markup {
    html! {
        a.row id={ "row-" (request.id) } href=(href(&request.id)) {
            (avatar(visit, request.from.as_str()))
            span.grow {
                strong { (text::brief(&request.title)) }
                small {
                    (request.from)
                    @if request.work().is_some() { " → " (request.to.name()) }
                    " · " (request.kind) " · " (relative(visit, at))
                }
            }
            (state(visit, request))
        }
    }
}

pub fn href(id: &RequestId) -> String {
    format!("/requests/{id}")
}
