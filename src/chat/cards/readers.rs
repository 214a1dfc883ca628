//! Whom a message is written for, and so what goes without saying: their own names, their team, and their clock.

use chrono_tz::Tz;

use crate::config::{Config, Team};
use crate::domain::{Chat, PersonName, Request, Time, distinct, stamp};
use crate::platforms::Adapter;
use crate::text::Line;

/// More names than this are counted instead.
pub const MOST_NAMED: usize = 10;

/// The people of one team who read one chat.
#[derive(Clone, Copy)]
pub struct Readers<'a> {
    pub config: &'a Config,
    pub team: &'a Team,
    pub adapter: &'static Adapter,
    chat: Chat,
}

impl<'a> Readers<'a> {
    pub fn new(config: &'a Config, team: &'a Team, adapter: &'static Adapter, chat: Chat) -> Self {
        Self { config, team, adapter, chat }
    }

    fn owner(&self) -> Option<&'a PersonName> {
        self.config.owner_of(self.chat)
    }

    /// Only a direct chat can be missing from the team's.
    pub(super) fn is_direct(&self) -> bool {
        self.owner().is_some() || !self.team.has_chat(&self.chat)
    }

    pub fn are_one_person(&self) -> bool {
        self.is_direct() || self.team.members.len() == 1
    }

    /// Adds the team's name, if another team posts here too.
    pub(super) fn with_team(&self, line: Line) -> Line {
        let posts_here =
            |team: &Team| team.has_chat(&self.chat) || self.owner().is_some_and(|owner| team.members.contains(owner));
        let is_shared = self.config.teams.values().any(|other| other.name != self.team.name && posts_here(other));
        if is_shared { line.join(&team_label(self.team)) } else { line }
    }

    /// The zone in which they all live, if there is one.
    fn common_zone(&self) -> Option<Tz> {
        let people = self.owner().map_or(&self.team.members[..], std::slice::from_ref);
        match distinct(people.iter().map(|person| self.config.zone_of(self.team, person)))[..] {
            [] => Some(self.team.zone),
            [zone] => Some(zone),
            _ => None,
        }
    }

    pub fn zone(&self) -> Tz {
        self.common_zone().unwrap_or(self.team.zone)
    }

    /// What follows a time in this zone: nothing if that is every reader's own.
    pub fn zone_label(&self, zone: &str) -> String {
        if self.common_zone().is_some_and(|own| own.name() == zone) { String::new() } else { format!(" ({zone})") }
    }

    /// Without its day, if that is the one on which the message was `written`.
    pub(super) fn time(&self, time: Time, written: Time) -> String {
        let zone = self.zone();
        let [local, written] = [time, written].map(|time| time.with_timezone(&zone));
        let is_that_day = local.date_naive() == written.date_naive();
        let shown = if is_that_day { local.format("%H:%M").to_string() } else { stamp(time, zone) };
        shown + &self.zone_label(zone.name())
    }

    /// Whom it waits for, unless that is its one reader.
    pub(super) fn awaited(&self, request: &Request) -> Option<Line> {
        let (line, people) = (Line::new().plain("⏳ Waiting for "), self.team.awaited_people(request));
        // A later step of a ladder calls people in their direct chats.
        let was_called = request.kind.is_escalation() && !self.team.has_chat(&self.chat);
        let is_for_reader = was_called || self.owner().is_none_or(|owner| people.contains(owner));
        Some(match request.to.agent() {
            Some(agent) => line.plain(agent),
            None if people.is_empty() && request.kind.is_escalation() => line.plain("anyone on the team"),
            None if people.is_empty() && request.rules().is_some() => {
                line.plain("an approver, but its rules leave none")
            }
            None if people.is_empty() => line.plain("an approver, but this team has none"),
            None if self.are_one_person() && is_for_reader => return None,
            None => mention(self.config, self.adapter, line, &people),
        })
    }

    pub(super) fn deadline(&self, request: &Request) -> Option<String> {
        request.expires_at.map(|deadline| self.time(deadline, request.revised_at()))
    }

    /// A line on who has it, with its deadline.
    pub(super) fn until(&self, line: Option<Line>, request: &Request) -> Option<Line> {
        match (line, self.deadline(request)) {
            (Some(line), Some(deadline)) => Some(line.plain(format!(" · until {deadline}"))),
            (line, deadline) => line.or(deadline.map(|deadline| Line::new().plain(format!("⏳ Until {deadline}")))),
        }
    }

    pub(super) fn waiting(&self, request: &Request) -> Option<Line> {
        self.until(self.awaited(request), request)
    }
}

pub(super) fn team_label(team: &Team) -> Line {
    Line::new().plain(" · ").italic(&team.name)
}

/// Adds the people to `line`, mentioning those who have an account here.
pub fn mention(config: &Config, adapter: &Adapter, mut line: Line, people: &[PersonName]) -> Line {
    for (index, person) in people.iter().enumerate().take(MOST_NAMED) {
        line = line.plain(match index {
            0 => "",
            _ if index + 1 == people.len() => " and ",
            _ => ", ",
        });
        line = match config.account(person, adapter.platform()) {
            Some(user) => line.mention(person, user),
            None => line.plain(person),
        };
    }
    if people.len() > MOST_NAMED { line.plain(format!(" and {} more", people.len() - MOST_NAMED)) } else { line }
}

/// The line that says whom a message calls.
pub fn calling(config: &Config, adapter: &Adapter, people: &[PersonName]) -> Line {
    mention(config, adapter, Line::new().plain("👉 "), people)
}
