//! Asks a person for feedback or an answer.

use super::wording::Wording;
use super::{HEADLINE_CHARS, Readers, footer};
use crate::chat::buttons::{Choice, Press};
use crate::chat::messenger::{Button, Message, Tone};
use crate::chat::text::{Line, Text, clip};
use crate::config::Team;
use crate::domain::ids::RequestId;
use crate::domain::names::PersonName;
use crate::domain::post::Wanted;
use crate::domain::request::{Kind, Request};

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
    text.append(Text::from(Line::new().plain(clip(request.text_of(revision).0, HEADLINE_CHARS))).quoted());
    text.push(footer(request, revision, revision > 1));
    let buttons = if wanted == Wanted::Reason { reasons(readers.team, request) } else { Vec::new() };
    Message { text, buttons, force_reply: placeholder.map(Into::into), ..Message::default() }
}

/// The request and revision in a message's last line. Any text may end so: only [`wanted_by`] proves a prompt.
pub fn named_in(text: &str) -> Option<(RequestId, u32)> {
    let mut last_words = text.lines().next_back()?.split(" · ").skip(1).filter_map(|part| part.rsplit(' ').next());
    Some((last_words.next()?.parse().ok()?, last_words.next().map_or(Some(1), |revision| revision.parse().ok())?))
}

/// What a message asks for, if it is word for word a forced reply about this revision.
pub fn wanted_by(wording: &Wording, readers: Readers, request: &Request, revision: u32) -> Option<Wanted> {
    let wanted = if request.kind == Kind::Escalation { Wanted::Answer } else { Wanted::Feedback };
    let mut prompts = readers.team.members.iter().map(|person| of_prompt(readers, request, revision, person, wanted));
    prompts.any(|prompt| Wording::of(&prompt, readers.platform) == *wording).then_some(wanted)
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
