//! A conversation: what was said, what is under way, and the place to write the next turn.

use maud::{Markup, html};

use super::request::card_of;
use crate::domain::{Conversation, Event, EventKind, Refusal, Request, TurnStatus};
use crate::engine::conversations::evidence;
use crate::engine::requests::views::{self, Thread};
use crate::web::view::controls::{self, Setting};
use crate::web::view::{card, events, parts, text};
use crate::web::{Result, Visit};

/// `obstacle` is why this person's words would not become a turn.
pub async fn content(
    visit: &Visit,
    request: &Request,
    thread: &Thread,
    conversation: &Conversation,
    obstacle: Option<&Refusal>,
) -> Result<Markup> {
    let of = |event: &Event| thread.requests.iter().find(|request| Some(&request.id) == event.request.as_ref());
    // A turn's card says that it was taken, and one that was steered in has no answer of its own.
    let is_told = |event: &&Event| match (event.kind, of(event).and_then(|request| request.turn())) {
        (EventKind::Accepted, Some(_)) => false,
        (EventKind::Completed, Some(turn)) => turn.status != TurnStatus::Steered,
        _ => true,
    };
    let about = |event: &Event| {
        html! {
            @if let Some(other) = of(event).filter(|it| !it.kind.is_turn()) {
                a.about href=(parts::href(&other.id)) { (text::brief(&other.title)) }
            } @else if let Some(turn) = of(event).and_then(|it| it.turn()).filter(|_| event.kind == EventKind::Completed) {
                p.hint { (turn.tally.spoken()) }
            }
        }
    };
    let first = views::summary(&visit.engine, &conversation.id).await?;
    let diff_id = evidence::diff_id(conversation);
    let kept = evidence::read(&visit.engine, &diff_id, visit.person()).await.ok();
    let mut waiting = Vec::new();
    for summary in thread.requests.iter().filter(|request| request.state.is_waiting()) {
        if let Some(request) = views::get(&visit.engine, &summary.id).await? {
            waiting.push(card_of(visit, request).await?);
        }
    }
    Ok(html! {
        h1.title { (text::plain(first.as_ref().map_or(&request.title, |first| &first.title))) }
        (events::earlier_entries(visit, request, thread))
        ol.history { @for event in thread.events.iter().filter(is_told) { (events::entry(visit, event, about(event))) } }
        @if let Some(kept) = kept { a.button href={ "/diffs/" (diff_id) } { "Diff · " (kept.diff.changes) } }
        @for card in &waiting { (card::card(visit, card, Setting::Conversation)) }
        (controls::composer(visit, request, conversation.agent.as_str(), obstacle))
    })
}
