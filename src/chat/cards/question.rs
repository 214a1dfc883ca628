//! Cards for escalations.

use super::{Card, Readers, agent_text, headline};
use crate::domain::{Question, Request};
use crate::text::{Line, Text};

pub(super) fn card(readers: Readers, request: &Request, question: &Question) -> Card {
    let mut body = agent_text(request.kind.name(), &request.title, &request.body);
    super::keyboard::write_out_options(request, &mut body);

    let mut foot = Text::new();
    if question.repeats > 0 {
        foot.push(Line::new().plain(format!("🔁 Asked {} times", question.repeats + 1)));
    }
    match (&request.outcome, &question.acknowledged_by) {
        (Some(outcome), _) => foot.append(readers.outcome(request, request.state, outcome)),
        (None, Some(person)) => {
            let line = Line::new().plain("👀 ").bold(format!("Acknowledged by {person}")).plain(", not answered yet");
            foot.push(readers.with_expiry(line, request));
        }
        (None, None) => foot.push(readers.waiting(request)),
    }
    let wants = request.to.agent().map_or("asks".into(), |agent| format!("asks {agent}"));
    Card { head: headline(request, &wants, &request.title), body, changes: Text::new(), foot }
}
