//! Tells whether a message that a platform shows is one that the bridge wrote.

use super::notes::THREAD_LABEL;
use super::readers::team_label;
use super::{Readers, prompts, work};
use regex::regex;

use crate::domain::{Request, RequestId, Role, Wanted, sha256};
use crate::text::{ChatMarkup, Line, Text};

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
    let line = unlabelled(text).next_back()?.trim_end_matches('*');
    let label = regex!(r"[a-z]+ ([a-z0-9]+)(?: · revision ([0-9]+))?$").captures(line)?;
    Some((label[1].parse().ok()?, label.get(2).map_or(Some(1), |revision| revision.as_str().parse().ok())?))
}

/// What a message without buttons is to the request that it names, if it is the card of its work or a prompt about it.
/// Both are known by a first line that no agent's message begins with.
pub fn role_of(text: &str, readers: Readers, request: &Request, revision: u32) -> Option<Role> {
    let shown = Wording::read(text.lines().next()?);
    let begins_with = |line: Line| shown == Wording::of(&line.into(), readers.adapter.markup());
    if request.work().is_some() {
        let is_card =
            [work::head(request), work::head(request).join(&team_label(readers.team))].into_iter().any(begins_with);
        return is_card.then_some(Role::Card { revision });
    }
    let wanted = if request.kind.is_escalation() { Wanted::Answer } else { Wanted::Feedback };
    let mut asked = readers.team.members.iter().map(Some).chain([None]);
    let is_prompt = asked.any(|person| begins_with(prompts::question(readers, request, person, wanted)));
    is_prompt.then_some(Role::Prompt { revision, wanted })
}
