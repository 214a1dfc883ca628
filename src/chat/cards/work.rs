//! Cards for handoffs and calls.

use super::{Card, HEADLINE_CHARS, Readers, icon, id_label, verdict};
use crate::domain::{Request, State, Work};
use crate::text::{Line, Text, clip};

pub(super) fn card(readers: Readers, request: &Request, work: &Work) -> Card {
    let (title, target) = (clip(&request.title, HEADLINE_CHARS), request.to.name());
    // The first line has usually said all of the task.
    let brief = request.body.strip_prefix(&format!("**Task:** {title}\n\n")).unwrap_or(&request.body);
    let mut body = Text::markdown(brief).quoted();
    // Each field of a brief begins with its name, and needs no gap.
    body.rows.retain(|row| work.brief.is_none() || row.code.is_some() || !row.line.text().is_empty());
    // The result has a message of its own in the thread, so the card has only the verdict.
    if let Some(outcome) = &request.outcome {
        let head = verdict(readers, request, request.state, outcome);
        let head = head.plain(format!(" · {} → {target}: {title}", request.author()));
        return Card { head, body, changes: Text::new(), foot: Text::new() };
    }
    let status = match request.state {
        State::Accepted => Line::new().plain("🔧 ").bold(format!("Accepted by {target}")),
        _ => readers.waiting(request).unwrap_or_default(),
    };
    let due = work.due_at.map(|due| format!(" · due {}", readers.time(due, request.created_at)));
    let status = status.plain(due.unwrap_or_default()).plain(" · ").italic(id_label(request, 1));
    Card { head: head(request), body, changes: Text::new(), foot: status.into() }
}

pub(super) fn head(request: &Request) -> Line {
    let (line, title) = (Line::new().plain(format!("{} ", icon(request))), clip(&request.title, HEADLINE_CHARS));
    if request.opens_session() {
        return line.bold(title).plain(format!(" · {}", request.to.name()));
    }
    line.bold(format!("{} → {}", request.author(), request.addressee())).plain(": ").plain(title)
}
