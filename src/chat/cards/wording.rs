//! Tells whether a message that a platform shows is one that the bridge wrote.

use super::notes::THREAD_LABEL;
use super::{Readers, icon, prompts, work};
use crate::domain::{Request, RequestId, Role, Wanted, sha256};
use crate::text::{ChatMarkup, Text};

/// A hash of a message's words, without what differs between two sends of it: spacing, the marks that stand in for
/// refused markup, and a thread's label.
#[derive(Debug, PartialEq)]
pub struct Wording(String);

impl Wording {
    pub fn of(text: &Text, markup: &ChatMarkup) -> Self {
        Self::read(&if markup.is_read_back { text.render(markup) } else { text.to_plain() })
    }

    /// From the text that the platform gives back.
    pub fn read(text: &str) -> Self {
        let characters = unlabelled(text).flat_map(str::chars);
        Self(sha256(
            characters.filter(|c| !c.is_whitespace() && !matches!(c, '>' | '`' | '~' | '\u{2060}')).collect::<String>(),
        ))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn unlabelled(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.lines().filter(|line| !line.trim_start_matches(['>', ' ', '*']).starts_with(THREAD_LABEL))
}

/// The request and revision in a message's last line. An agent's text may end so too: see [`role_of`].
pub fn named_in(text: &str) -> Option<(RequestId, u32)> {
    let footer = unlabelled(text).next_back()?.trim_end_matches('*');
    let mut last_words = footer.split(" · ").skip(1).filter_map(|part| part.rsplit(' ').next());
    Some((last_words.next()?.parse().ok()?, last_words.next().map_or(Some(1), |revision| revision.parse().ok())?))
}

/// What a message without buttons is to the request that it names, if it is the card of its work or a prompt about it.
/// Both are known by a first line that no agent's message begins with.
pub fn role_of(text: &str, readers: Readers, request: &Request, revision: u32) -> Option<Role> {
    let reads = |shown: &str, written: Text| Wording::read(shown) == Wording::of(&written, readers.adapter.markup());
    if request.work().is_some() {
        let is_card = reads(text.lines().next()?, work::head(request, icon(request)).into());
        return is_card.then_some(Role::Card { revision });
    }
    let wanted = if request.kind.is_escalation() { Wanted::Answer } else { Wanted::Feedback };
    let prompt = |person| prompts::of_prompt(readers, request, revision, person, wanted).text;
    readers.team.members.iter().any(|person| reads(text, prompt(person))).then_some(Role::Prompt { revision, wanted })
}
