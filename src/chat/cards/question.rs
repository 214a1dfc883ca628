//! Cards for escalations.

use super::{Card, Readers, agent_text, headline, words_with};
use crate::domain::{Question, Request};
use crate::text::{Line, Text};

pub(super) fn card(readers: Readers, request: &Request, question: &Question) -> Card {
    let mut body = agent_text(request.kind.name(), &request.title, &request.body);
    super::keyboard::write_out_options(request, &mut body);

    let mut foot = Text::new();
    if question.repeats > 0 && request.state.is_waiting() {
        foot.push(Line::new().plain(match question.key {
            Some(_) if question.repeats == 1 => "🔁 Updated once".into(),
            Some(_) => format!("🔁 Updated {} times", question.repeats),
            None => format!("🔁 Asked {} times", question.repeats + 1),
        }));
    }
    if let Some(hold) = request.ring_after.filter(|_| question.alerts.is_some() && request.state.is_waiting()) {
        foot.push(Line::new().plain(format!("〰️ It keeps coming back, so it rings only if it lasts {hold}")));
    }
    let acknowledged =
        |person| Line::new().plain("👀 ").bold(format!("Acknowledged by {person}")).plain(", not answered yet");
    let who_has_it = question.acknowledged_by.as_ref().map(acknowledged).or_else(|| readers.awaited(request));
    match &request.outcome {
        Some(outcome) => foot.append(words_with(request, request.state, outcome)),
        None => readers.until(who_has_it, request).into_iter().for_each(|line| foot.push(line)),
    }
    let verb = if question.alerts.is_some() { "reports" } else { "asks" };
    let wants = request.to.agent().map_or(verb.into(), |agent| format!("{verb} {agent}"));
    Card { head: headline(readers, request, &wants, &request.title), body, changes: Text::new(), foot }
}
