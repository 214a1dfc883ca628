//! Cards for escalations.

use super::{Card, Readers, agent_text, headline};
use crate::domain::{Question, Request};
use crate::text::{Line, Text};

pub(super) fn card(readers: Readers, request: &Request, question: &Question) -> Card {
    let mut body = agent_text(request.kind.name(), &request.title, &request.body);
    super::keyboard::write_out_options(request, &mut body);

    let mut foot = Text::new();
    if question.repeats > 0 {
        foot.push(Line::new().plain(match question.key {
            Some(_) if question.repeats == 1 => "🔁 Updated once".into(),
            Some(_) => format!("🔁 Updated {} times", question.repeats),
            None => format!("🔁 Asked {} times", question.repeats + 1),
        }));
    }
    if let Some(hold) = request.ring_after.filter(|_| question.alerts.is_some() && request.state.is_waiting()) {
        foot.push(Line::new().plain(format!("〰️ It keeps coming back, so it rings only if it lasts {hold}")));
    }
    match (&request.outcome, &question.acknowledged_by) {
        (Some(outcome), _) => foot.append(readers.outcome(request, request.state, outcome)),
        (None, Some(person)) => {
            let line = Line::new().plain("👀 ").bold(format!("Acknowledged by {person}")).plain(", not answered yet");
            foot.push(readers.with_expiry(line, request));
        }
        (None, None) => foot.push(readers.waiting(request)),
    }
    let verb = if question.alerts.is_some() { "reports" } else { "asks" };
    let wants = request.to.agent().map_or(verb.into(), |agent| format!("{verb} {agent}"));
    Card { head: headline(request, &wants, &request.title), body, changes: Text::new(), foot }
}
