//! Asks a person for feedback or an answer.

use super::{HEADLINE_CHARS, Readers, id_label, mention};
use crate::chat::buttons::Press;
use crate::config::Team;
use crate::domain::names::capitalised;
use crate::domain::{Choice, PersonName, Request, Wanted};
use crate::platforms::{Button, Message, Tone};
use crate::text::{Line, Text, clip};

/// The first line of a prompt. In a group it names the `person` whom it asks.
pub(super) fn question(readers: Readers, request: &Request, person: Option<&PersonName>, wanted: Wanted) -> Line {
    let from = request.author();
    let question = match wanted {
        Wanted::Reason => format!("what should {from} change? Tap a reason, or reply to this message."),
        Wanted::Feedback => format!("what should {from} change? Reply to this message."),
        Wanted::Person => "who should take this? Tap a name.".into(),
        Wanted::Answer => format!("reply to this message with your answer for {from}."),
    };
    let line = Line::new().plain("✏️ ");
    match person.map(std::slice::from_ref) {
        Some(person) => mention(readers.config, readers.adapter, line, person).plain(format!(", {question}")),
        None => line.plain(capitalised(&question)),
    }
}

/// A message to reply to, for a platform without forms.
pub fn of_prompt(readers: Readers, request: &Request, revision: u32, person: &PersonName, wanted: Wanted) -> Message {
    let placeholder = match wanted {
        Wanted::Feedback => Some("Your feedback"),
        Wanted::Answer => Some("Your answer"),
        Wanted::Reason | Wanted::Person => None,
    };
    let mut text = Text::from(question(readers, request, Some(person).filter(|_| !readers.is_direct()), wanted));
    text.append(Text::from(Line::new().plain(clip(request.title_of(revision), HEADLINE_CHARS))).quoted());
    placeholder.iter().for_each(|_| text.push(Line::new().italic(id_label(request, revision))));
    let buttons = if wanted == Wanted::Reason { reasons(readers.team, request) } else { Vec::new() };
    Message { text, buttons, force_reply: placeholder.map(Into::into), ..Message::default() }
}

/// What a prompt with buttons becomes once they would do nothing.
pub fn spent(request: &Request) -> Message {
    let lead = if request.kind.is_escalation() {
        "✏️ Nobody else is needed for "
    } else {
        "✏️ No more feedback is needed on "
    };
    let line = Line::new().plain(lead).bold(clip(&request.title, HEADLINE_CHARS));
    Message { text: line.into(), ..Message::default() }
}

/// The team's preset reasons, and a way to write another.
pub fn reasons(team: &Team, request: &Request) -> Vec<Vec<Button>> {
    let presets =
        team.reasons.iter().map(|reason| Press::on(request, Choice::reason(reason)).button(reason, Tone::Choice));
    presets
        .chain([Press::on(request, Choice::Write).button("Write my own…", Tone::Neutral)])
        .map(|button| vec![button])
        .collect()
}

/// A button for each of those to whom an escalation can be passed on.
pub fn people(request: &Request, people: &[PersonName]) -> Vec<Vec<Button>> {
    let button =
        |person: &PersonName| Press::on(request, Choice::pass_to(person)).button(person.as_str(), Tone::Choice);
    // No platform takes more than five rows of five.
    people.chunks(people.len().div_ceil(5).clamp(2, 5)).take(5).map(|row| row.iter().map(button).collect()).collect()
}
