//! A chat command, once its sender is known to be a member.

use std::sync::Arc;

use crate::config::Team;
use crate::domain::{
    Actor, Chat, CommandName, Event, EventKind, PersonName, Refusal, RoomId, Span, Subject, Time, Via, later, listed,
    match_key, refusal, suggestion,
};
use crate::engine::Op;
use crate::engine::conversations::{SpokenIn, Words};

/// A command from a member.
#[derive(Clone, Copy)]
pub struct MemberCommand<'a> {
    pub name: CommandName,
    pub person: &'a PersonName,
    /// The person's teams that it may be for. Never empty.
    pub teams: &'a [Arc<Team>],
    /// It could have been for several.
    pub has_choice_of_teams: bool,
    pub chat: Chat,
    /// Another id that the chat's room may be listed under.
    pub around: RoomId,
    pub direct: bool,
    /// What followed the command's name.
    pub words: &'a str,
}

impl MemberCommand<'_> {
    /// Whether the answer may speak of `subject`: others in a group read it too.
    pub(super) fn may_show(&self, team: &Team, subject: Subject) -> bool {
        let room = (self.chat.platform, self.chat.room);
        let mut here = team.chats.iter().filter(|own| (own.chat.platform, own.chat.room) == room).peekable();
        self.direct || here.peek().is_none() || here.any(|own| own.takes(subject))
    }

    /// Where it could be for several teams, its first word may name one.
    pub(super) fn narrowed(self) -> Self {
        let (first, rest) = self.words.split_once(char::is_whitespace).unwrap_or((self.words, ""));
        match self.teams.iter().find(|team| team.name.key() == match_key(first)).filter(|_| self.teams.len() > 1) {
            Some(team) => Self { teams: std::slice::from_ref(team), words: rest.trim(), ..self },
            None => self,
        }
    }

    /// For a command that acts on each of its teams, where a mistyped name would have it act on all. `all` means all.
    pub(super) fn without_typo(self) -> Result<Self, Refusal> {
        let (name, takes_reason) = (self.name, self.name == CommandName::Pause);
        let (first, rest) = self.words.split_once(char::is_whitespace).unwrap_or((self.words, ""));
        let is_close = |team: &Arc<Team>| {
            strsim::damerau_levenshtein(&match_key(first), &team.name.key()) <= 1 + team.name.key().len() / 6
        };
        match self.teams {
            [_] => Ok(self),
            _ if first.is_empty() || first.eq_ignore_ascii_case("all") => Ok(Self { words: rest.trim(), ..self }),
            teams if takes_reason && !teams.iter().any(is_close) => Ok(self),
            teams => {
                let hint = suggestion(first, teams.iter().map(|team| &team.name));
                let detail = format!("There is no team `{first}` here. {hint} For every team, use `/{name} all`.");
                Err(Refusal::invalid("team", detail))
            }
        }
    }

    /// What an answer calls one of its teams.
    pub(super) fn name_of<'t>(&self, team: &'t Team) -> &'t str {
        if self.has_choice_of_teams { team.name.as_str() } else { "The team" }
    }

    pub(super) fn only_team(&self) -> Result<&Team, Refusal> {
        if let [only] = self.teams {
            return Ok(only);
        }
        let (names, first) = (listed(self.teams.iter().map(|team| &team.name)), &self.teams[0].name);
        let detail = format!("This could be for {names}. Put the team first, like `/{} {first} …`.", self.name);
        Err(Refusal::invalid("team", detail))
    }

    /// For a command whose words are a length of time like `example`. `None` for `off`.
    pub(super) fn end_of_spell(&self, example: &str, now: Time) -> Result<Option<Time>, Refusal> {
        if self.words.eq_ignore_ascii_case("off") {
            return Ok(None);
        }
        let name = self.name.to_string();
        refusal::require_unit(&name, self.words)?;
        let unclear = |_| Refusal::invalid(&name, format!("Say how long, like `/{name} {example}`, or `/{name} off`."));
        Ok(Some(later(now, self.words.parse::<Span>().map_err(unclear)?.0)))
    }

    pub(super) fn saying(&self, team: &Team, text: &str) -> Words {
        let spoken_in = SpokenIn::chat(team, self.chat, self.around, self.direct);
        Words::new(self.person.clone(), Via::Chat(self.chat.platform), spoken_in, text.into())
    }

    pub(super) fn by(&self) -> (&PersonName, Via) {
        (self.person, Via::Chat(self.chat.platform))
    }

    pub(super) fn actor(&self) -> Actor {
        Actor::Person { name: self.person.clone(), via: Via::Chat(self.chat.platform) }
    }

    pub(super) fn event(&self, op: &Op, kind: EventKind, team: &Team) -> Event {
        Event::new(kind, &team.name, op.now).by(self.person, Via::Chat(self.chat.platform))
    }
}
