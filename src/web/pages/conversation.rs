//! A conversation: what was said, what is under way, and the place to write the next turn.

use maud::{Markup, html};

use crate::config::Team;
use crate::domain::{Conversation, Event, EventKind, Refusal, Request, Standing};
use crate::web::view::controls::{self, Setting};
use crate::web::view::{card, events, parts, text};
use crate::web::visit::Visit;

const MOST_SHOWN: usize = 200;

pub struct Thread<'a> {
    pub conversation: &'a Conversation,
    pub requests: &'a [Request],
    pub events: &'a [Event],
    /// Why this person's words would not become a turn.
    pub obstacle: Option<&'a Refusal>,
}

pub fn content(visit: &Visit, team: &Team, request: &Request, thread: Thread) -> Markup {
    let of = |event: &Event| thread.requests.iter().find(|request| Some(&request.id) == event.request.as_ref());
    // A turn's card says that it was taken, and one that was steered in has no answer of its own.
    let is_told = |event: &&Event| match (event.kind, of(event).and_then(Request::turn)) {
        (EventKind::Accepted, Some(_)) => false,
        (EventKind::Completed, Some(turn)) => turn.standing != Standing::Steered,
        _ => true,
    };
    let told: Vec<_> = thread.events.iter().filter(is_told).collect();
    let left_out = told.len().saturating_sub(MOST_SHOWN);
    let about = |event: &Event| {
        html! { @if let Some(other) = of(event).filter(|it| it.turn().is_none()) { a.about href=(parts::href(&other.id)) { (text::brief(&other.title)) } } }
    };
    let first = thread.requests.iter().find(|first| first.id == thread.conversation.id).unwrap_or(request);
    html! {
        h1.title { (text::plain(&first.title)) }
        @if left_out > 0 { p.hint { "The audit log has the first " (left_out) " entries." } }
        ol.history { @for event in told.into_iter().skip(left_out) { (events::entry(visit, event, about(event))) } }
        @for waiting in thread.requests.iter().filter(|request| request.state.is_waiting()) { (card::card(visit, team, waiting, Setting::Conversation)) }
        (controls::composer(visit, request, thread.conversation.agent.as_str(), thread.obstacle))
    }
}
