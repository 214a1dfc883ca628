//! Cards for handoffs and calls.

use super::{Card, HEADLINE_CHARS, Readers, icon, state_icon};
use crate::domain::{Request, State, TurnStatus, Work, stamp};
use crate::text::{Line, Text, clip};

pub(super) fn card(readers: Readers, request: &Request, work: &Work) -> Card {
    let target = request.to.name();
    let icon = if request.state.is_waiting() { icon(request) } else { state_icon(request.state) };
    // The result has a message of its own in the thread, so the card has only the verdict.
    let status_lines = match &request.outcome {
        Some(outcome) => readers.verdict(request, request.state, outcome),
        None => {
            let line = match request.state {
                State::Accepted => Line::new().plain("🔧 ").bold(format!("Accepted by {target}")),
                _ => readers.waiting(request),
            };
            work.due_at.iter().fold(line, |line, due| line.plain(format!(" · due {}", stamp(*due, readers.team.zone))))
        }
    };
    // The first line has usually said all of the task.
    let task = format!("**Task:** {}\n\n", clip(&request.title, HEADLINE_CHARS));
    let body = Text::markdown(request.body.strip_prefix(&task).unwrap_or(&request.body)).quoted();
    Card { head: head(request, icon), body, changes: Text::new(), foot: status_lines.into() }
}

pub(super) fn head(request: &Request, icon: &str) -> Line {
    if request.turn().is_some_and(|turn| turn.status == TurnStatus::Opening) {
        return Line::new()
            .plain(format!("{icon} "))
            .bold(request.to.name())
            .plain(format!(" · {}", clip(&request.title, HEADLINE_CHARS)));
    }
    let parties = Line::new().plain(format!("{icon} ")).bold(format!("{} → {}", request.from, request.to.name()));
    parties.plain(": ").plain(clip(&request.title, HEADLINE_CHARS))
}
