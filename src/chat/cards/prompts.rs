//! Asks a person for feedback or an answer.

use super::{HEADLINE_CHARS, Readers, footer};
use crate::chat::buttons::Press;
use crate::config::Team;
use crate::domain::{Choice, PersonName, Request, Wanted};
use crate::platforms::{Button, Message, Tone};
use crate::text::{Line, Text, clip};

/// A message to reply to, for a platform without forms.
pub fn of_prompt(readers: Readers, request: &Request, revision: u32, person: &PersonName, wanted: Wanted) -> Message {
    let (question, placeholder) = match wanted {
        Wanted::Reason => {
            (format!(", what should {} change? Tap a reason, or reply to this message.", request.from), None)
        }
        Wanted::Feedback => {
            (format!(", what should {} change? Reply to this message.", request.from), Some("Your feedback"))
        }
        Wanted::Answer => {
            (format!(", reply to this message with your answer for {}.", request.from), Some("Your answer"))
        }
    };
    let mut text = Text::from(readers.mention(Line::new().plain("✏️ "), std::slice::from_ref(person)).plain(question));
    text.append(Text::from(Line::new().plain(clip(request.title_of(revision), HEADLINE_CHARS))).quoted());
    text.push(footer(request, revision, revision > 1));
    let buttons = if wanted == Wanted::Reason { reasons(readers.team, request) } else { Vec::new() };
    Message { text, buttons, force_reply: placeholder.map(Into::into), ..Message::default() }
}

/// What a prompt with buttons becomes once they would do nothing.
pub fn spent(request: &Request) -> Message {
    let line = Line::new().plain("✏️ No more feedback is needed on ").bold(clip(&request.title, HEADLINE_CHARS));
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
