//! A conversation is a thread of people's turns with one agent.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{
    AgentName, Body, Chat, Kind, Mail, PersonName, Request, RequestId, SessionId, State, TeamName, Time, Via, between,
    listed, spoken,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conversation {
    /// That of the thread's first request.
    pub id: RequestId,
    pub team: TeamName,
    pub agent: AgentName,
    /// Set if it is with one of the agent's sessions at a desk.
    pub desk: Option<SessionId>,
    /// One of the agent's `folders`, in place of its usual one.
    pub folder: Option<std::path::PathBuf>,
    /// It began in no chat, and so is shown wherever notices are.
    pub is_team_wide: bool,
    /// The team's chats that people have spoken in.
    pub chats: Vec<Chat>,
    pub direct_chats: Vec<(PersonName, Chat)>,
    /// The turns that the agent has yet to take or to finish, oldest first.
    pub queue: Vec<RequestId>,
    pub last_turn: Option<RequestId>,
    pub session: AgentSession,
    /// What people have commented since the last turn. It goes with the next.
    pub comments: Vec<Mail>,
    pub active_at: Time,
}

impl Conversation {
    pub fn new(team: &TeamName, agent: &AgentName, now: Time) -> Self {
        Self { team: team.clone(), agent: agent.clone(), active_at: now, ..Self::default() }
    }

    /// Keeps the latest, in the order that they were written.
    pub fn keep_comments(&mut self, comments: impl IntoIterator<Item = Mail>) {
        self.comments.extend(comments);
        self.comments.sort_by_key(|comment| comment.at);
        self.comments.drain(..self.comments.len().saturating_sub(crate::domain::limits::PROMPT_COMMENTS));
    }
}

/// What lets an agent's program go on where it left off.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AgentSession {
    /// The program's own name for its session.
    pub id: Option<String>,
    /// As in [`Evidence`](super::evidence::Evidence). It outlasts the session.
    pub base_tree: Option<String>,
    /// How many turns the agent has begun. A process that has seen fewer is out of date.
    pub turns: u32,
    /// What the session had cost when its last turn ended, in dollars, if that is known.
    pub cost_usd: Option<f64>,
}

/// The particulars of a person's turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub via: Via,
    #[serde(rename = "standing")]
    pub status: TurnStatus,
    /// It is in the agent's inbox, or waits for its launch.
    pub is_handed_over: bool,
    /// The agent's own words that the person replied to.
    pub context: Option<String>,
    pub comments: Vec<Mail>,
    /// What the agent is on.
    pub activity: Option<String>,
    /// When its card was last brought up to date.
    pub shown_at: Time,
    /// When it fails, unless whatever runs it is heard from.
    pub lapses_at: Option<Time>,
    /// Set if the bridge gave it so that blocked work goes on. Its permissions have that work's scope.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// The session was stopped for it, to ask again for a permission whose card had expired.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub asks_again: bool,
    #[serde(default, skip_serializing_if = "super::evidence::Tally::is_empty")]
    pub tally: super::evidence::Tally,
    /// It replies to a digest, and could become a standing instruction.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub can_be_kept: bool,
}

impl Turn {
    pub fn new(via: Via, status: TurnStatus, now: Time) -> Self {
        Self { via, status, shown_at: now, ..Self::default() }
    }
}

/// What has become of a turn that the agent is not working on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnStatus {
    #[default]
    Behind,
    Paused,
    /// Its agent's account is locked out, as `activity` says.
    Held,
    /// The bridge is about to launch the agent.
    Starting,
    /// The agent is running for other work.
    Busy,
    /// The agent is listening, and should take it any moment.
    Offered,
    Away,
    /// Its session waits in the terminal for a permission whose card has expired.
    Blocked,
    /// The agent has never been heard from.
    Unheard,
    /// The agent took it out of its inbox.
    Read,
    /// The agent took it into the turn that it was working on.
    Steered,
    /// It holds no words, and only opens the thread of a session at a desk.
    Opening,
}

impl<B: Body> Request<B> {
    pub fn turn(&self) -> Option<&Turn> {
        if let Kind::Turn(_, turn) = &self.kind { Some(turn) } else { None }
    }

    /// The bridge gave this turn, for an alert.
    pub fn is_investigation(&self) -> bool {
        self.turn().is_some_and(|turn| turn.via == Via::Bridge && turn.scope.is_none())
    }

    pub fn turn_mut(&mut self) -> Option<&mut Turn> {
        if let Kind::Turn(_, turn) = &mut self.kind { Some(turn) } else { None }
    }

    /// It is a turn that waits for a session which could be made to ask for its permission again.
    pub fn is_blocked(&self) -> bool {
        self.state.is_waiting() && self.turn().is_some_and(|turn| turn.status == TurnStatus::Blocked)
    }

    /// For a turn: an icon, and what has really happened to it.
    pub fn turn_status(&self) -> Option<(&'static str, String)> {
        let (turn, agent, began) = (self.turn()?, self.addressee(), self.work()?.accepted_at);
        let until = self.outcome.as_ref().map_or(turn.shown_at, |outcome| outcome.at);
        let worked = began.map(|began| between(began, until).as_secs()).filter(|seconds| *seconds > 0);
        let took = |lead: &str| {
            worked
                .map(|seconds| format!(" {lead} {}", spoken(std::time::Duration::from_secs(seconds))))
                .unwrap_or_default()
        };
        Some(match (self.state, turn.status) {
            (_, TurnStatus::Opening) => return None,
            (_, TurnStatus::Steered) => ("↪️", format!("Delivered to {agent} while it works")),
            (State::Open | State::Accepted, TurnStatus::Blocked) => {
                ("✋", format!("{agent} is blocked on a permission whose card has expired"))
            }
            (State::Open | State::Accepted, TurnStatus::Held) => {
                ("⏸", format!("Held: {}. {agent} goes on by itself", turn.activity.as_deref().unwrap_or_default()))
            }
            (State::Accepted, _) => ("🔧", format!("Delivered. {agent} is working{}", took("·"))),
            (State::Open, TurnStatus::Behind) => {
                ("⏳", format!("Queued: it waits its turn until {agent} has answered"))
            }
            (State::Open, TurnStatus::Paused) => ("⏸", "Queued: the team is paused, so it waits for /resume".into()),
            (State::Open, TurnStatus::Starting) => ("⏳", format!("Starting {agent}")),
            (State::Open, TurnStatus::Busy) => ("⏳", format!("Queued until {agent} has finished its other work")),
            (State::Open, TurnStatus::Offered) => ("⏳", format!("On its way to {agent}")),
            (State::Open, TurnStatus::Away) => ("📥", format!("Queued until {agent} is back")),
            (State::Open, TurnStatus::Unheard) => {
                ("📭", format!("Nobody is listening as {agent}. It is queued in its inbox"))
            }
            (State::Open, TurnStatus::Read) => ("📬", format!("Delivered. {agent} has read it")),
            (State::Completed, _) => ("✅", format!("Answered{}", took("after"))),
            (State::Withdrawn, _) => {
                let by = self.outcome.iter().flat_map(|outcome| &outcome.by).collect::<Vec<_>>();
                let by = if by.is_empty() { "at the desk".into() } else { format!("by {}", listed(by)) };
                ("🛑", format!("Stopped {by}{}. Write here to go on", took("after")))
            }
            (state, _) => ("❌", format!("{}{}. Write here to go on", state.label(self.kind.name()), took("after"))),
        })
    }
}
