//! Events, as the lines of a history.

use maud::{Markup, html};

use super::parts::{Tone, avatar, moment};
use super::text;
use crate::domain::{AgentName, Event, EventKind, Request};
use crate::engine::requests::views::Thread;
use crate::web::visit::Visit;

/// As it reads after the name of whoever did it. A kind without a phrase goes by its own name.
fn phrase(kind: EventKind) -> Option<&'static str> {
    Some(match kind {
        EventKind::Submitted => "asked",
        EventKind::Repeated => "asked again",
        EventKind::Revised => "revised it",
        EventKind::Voted | EventKind::Approved => "approved",
        EventKind::Refused => "was refused",
        EventKind::Acknowledged => "acknowledged",
        EventKind::Accepted => "accepted",
        EventKind::ChangesRequested => "requested changes",
        EventKind::Rejected => "rejected",
        EventKind::Answered => "answered",
        EventKind::Completed => "completed it",
        EventKind::Declined => "declined",
        EventKind::Failed => "failed",
        EventKind::Expired => "saw it expire",
        EventKind::Withdrawn => "withdrew it",
        EventKind::Resolved => "said that it has cleared",
        EventKind::PassedOn => "passed it on to",
        EventKind::Reported => "reported back",
        EventKind::Comment => "commented",
        EventKind::Asked | EventKind::Notice | EventKind::Message => "wrote",
        EventKind::Granted => "also allowed",
        EventKind::Revoked => "ended a grant",
        EventKind::Remembered => "gave a standing instruction",
        EventKind::Forgotten => "ended a standing instruction",
        EventKind::AllowedByRule => "used a rule of this session",
        EventKind::Broadcast => "told everyone",
        EventKind::Nudged => "sent a reminder",
        EventKind::Called => "called",
        EventKind::Reminded => "reminded",
        EventKind::SignedIn => "signed in",
        EventKind::Checkin => "ran a check-in",
        _ => return None,
    })
}

pub fn tone_of(kind: EventKind) -> Tone {
    match kind {
        EventKind::Approved | EventKind::Voted | EventKind::Answered | EventKind::Completed => Tone::Good,
        EventKind::ChangesRequested | EventKind::Declined | EventKind::OverBudget | EventKind::SignedIn => {
            Tone::Warning
        }
        EventKind::Rejected | EventKind::Failed | EventKind::Refused | EventKind::DeliveryFailed => Tone::Bad,
        _ => Tone::Plain,
    }
}

/// The bridge's own name stands for nobody.
pub fn author(event: &Event) -> String {
    event.by.clone().unwrap_or_else(|| AgentName::bridge().to_string())
}

/// For its element.
pub fn id(event: &Event) -> String {
    format!("entry-{}-{}", event.team.key(), event.seq)
}

/// Whether its text is something that its author wrote, and not the bridge's remark.
fn is_speech(kind: EventKind) -> bool {
    use EventKind::*;
    let verdicts = [Voted, Approved, ChangesRequested, Rejected, Answered, Accepted, Completed, Declined, Failed];
    verdicts.contains(&kind) || matches!(kind, Asked | Comment | Notice | Withdrawn | Reported)
}

/// Says that a thread's history begins earlier, if it does.
pub fn earlier_entries(visit: &Visit, request: &Request, thread: &Thread) -> Markup {
    let before = thread.events.first().filter(|_| thread.is_cut).map(|first| first.seq.to_string());
    html! {
        @if let Some(before) = before {
            a.button href=(visit.href("/log", &request.team, &[("thread", request.root().as_str()), ("before", &before)])) { "Earlier entries" }
        }
    }
}

/// `about` says which request it concerns, where that isn't plain.
pub fn entry(visit: &Visit, event: &Event, about: Markup) -> Markup {
    let (who, words) = (author(event), &event.text_in(&visit.zone()).unwrap_or_default());
    html! {
        li id=(id(event)) {
            (avatar(visit, &who))
            div.grow {
                p {
                    strong { (text::plain(&who)) } " "
                    @match phrase(event.kind) {
                        Some(phrase) => (phrase),
                        None => { "· " (text::label(event.kind)) }
                    }
                    @if event.kind != EventKind::SignedIn { (event.via.spoken()) } " " small { (moment(visit, event.at)) }
                }
                (about)
                @if event.kind == EventKind::Notice {
                    (text::quoted(&crate::domain::output::for_people(words)))
                    (text::files(&event.files))
                } @else if let (EventKind::Message | EventKind::Broadcast, Some((route, said))) = (event.kind, words.split_once(": ")) {
                    @if event.kind == EventKind::Message { p.hint { (text::plain(route)) } }
                    (text::quoted(said))
                } @else if is_speech(event.kind) {
                    (text::quoted(words))
                    (text::files(&event.files))
                } @else if !matches!(event.kind, EventKind::Submitted | EventKind::Checkin) && !words.is_empty() {
                    p.hint { (text::plain(words)) }
                }
            }
        }
    }
}
