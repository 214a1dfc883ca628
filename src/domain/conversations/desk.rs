//! An agent's interactive session at someone's desk, as its hooks and its listener report it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{AgentName, PersonName, RequestId, SessionId, TeamName, Time, between};

/// Without a listener, nothing says that a terminal was closed.
const SILENT_AT_MOST: Duration = Duration::from_secs(24 * 3600);
const LISTENER_BACK_WITHIN: Duration = Duration::from_secs(10 * 60);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SessionState {
    Working,
    /// It waits for a decision.
    Blocked,
    #[default]
    Idle,
    Offline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SessionEvent {
    Started,
    /// It was given a prompt.
    Prompted,
    /// It calls a tool.
    Working,
    Blocked,
    Unblocked,
    /// Its listener is about to give it a person's turn.
    Took,
    /// Its turn ended with a last message.
    Finished,
    Failed,
    /// It has said something for now, and waits for work that it began in the background.
    Waiting,
    /// Its turn was cut short at the desk.
    Interrupted,
    /// It waits for a prompt, and has nothing to say.
    Rested,
    Ended,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DeskSession {
    pub id: SessionId,
    pub team: TeamName,
    pub agent: AgentName,
    /// What people call it. No agent of the team has this name.
    pub name: AgentName,
    pub folder: String,
    /// Whom its settings name as the one to steer it.
    pub person: Option<PersonName>,
    pub reported: SessionState,
    /// The first line of its latest prompt.
    pub task: Option<String>,
    pub activity: Option<String>,
    /// By the desk's clock, which puts its reports in order.
    pub reported_at: Time,
    /// When it took its latest turn, by the same clock.
    pub took_at: Time,
    pub seen_at: Time,
    /// A listener is expected to come back.
    pub has_listener: bool,
    pub listening_until: Option<Time>,
    /// Its listener stops it each time this goes up.
    pub stops: u64,
    /// It has had no prompt since it was stopped.
    pub was_stopped: bool,
    /// Its latest prompt came from a phone.
    pub is_awaited: bool,
    /// Its last message, while someone at the desk may yet answer that.
    pub unsaid: Option<String>,
    pub conversation: Option<RequestId>,
    /// It is blocked, and has no card any more.
    pub is_stuck: bool,
    /// What its program calls it, and can resume it by.
    pub own_id: Option<String>,
    /// Of its latest turn.
    pub tally: super::evidence::Tally,
    pub base_tree: Option<String>,
}

impl DeskSession {
    pub fn is_listening(&self, now: Time) -> bool {
        self.reported != SessionState::Offline && self.listening_until.is_some_and(|end| end > now)
    }

    pub fn state(&self, now: Time) -> SessionState {
        let is_there = if self.has_listener { self.is_listening(now) } else { !self.is_long_silent(now) };
        if is_there { self.reported } else { SessionState::Offline }
    }

    /// If so, any that was last heard from before it is offline too.
    pub fn is_long_silent(&self, now: Time) -> bool {
        between(self.seen_at, now) >= SILENT_AT_MOST
    }

    /// It is at work, and a stop would reach it now or once a listener that has just gone is back.
    pub fn is_busy(&self, now: Time) -> bool {
        matches!(self.reported, SessionState::Working | SessionState::Blocked)
            && (self.state(now) != SessionState::Offline || between(self.seen_at, now) < LISTENER_BACK_WITHIN)
    }

    /// The one person who may steer it.
    pub fn steerer<'a>(&self, approvers: &'a [PersonName]) -> Option<&'a PersonName> {
        match approvers {
            [only] => Some(only),
            several => several.iter().find(|approver| Some(*approver) == self.person.as_ref()),
        }
    }

    /// Takes in the state that an event shows. Each report comes from a process of its own, so one may be overtaken.
    pub fn observe(&mut self, event: SessionEvent, at: Time, text: Option<String>) {
        use SessionEvent as Event;
        use SessionState::{Blocked, Idle, Offline, Working};
        if at < self.reported_at || (self.reported == Offline && !matches!(event, Event::Started | Event::Prompted)) {
            return;
        }
        match (event, self.reported) {
            // These come from hooks that race with the next event's, so they hold no other report back.
            (Event::Unblocked, Blocked) => return self.reported = Working,
            (Event::Unblocked, _) | (Event::Working | Event::Rested | Event::Waiting, Blocked) => return,
            (Event::Waiting, _) => (self.reported, self.activity) = (Working, text),
            (Event::Working, _) => return (self.reported, self.activity) = (Working, text),
            // A session that has compacted its context starts anew in the middle of its work.
            (Event::Started, Working | Blocked | Idle) => return,
            (Event::Took, Blocked) => self.task = text,
            (Event::Prompted | Event::Took, _) => (self.reported, self.task, self.activity) = (Working, text, None),
            (Event::Blocked, _) => (self.reported, self.activity) = (Blocked, text),
            (Event::Ended, _) => (self.reported, self.activity) = (Offline, None),
            (Event::Started | Event::Finished | Event::Failed | Event::Interrupted | Event::Rested, _) => {
                (self.reported, self.activity) = (Idle, None)
            }
        }
        self.reported_at = at;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::SessionEvent::*;
    use super::*;

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn a_finished_turn_leaves_it_idle_in_whatever_order_the_reports_come(
            order in Just(vec![0, 1, 2, 3, 4, 5]).prop_shuffle()
        ) {
            let (events, mut session) = ([Started, Prompted, Working, Blocked, Unblocked, Finished], DeskSession::default());
            for index in order {
                session.observe(events[index], Time::from_timestamp(index as i64 + 1, 0).unwrap(), None);
            }
            prop_assert_eq!(session.reported, SessionState::Idle);
        }
    }
}
